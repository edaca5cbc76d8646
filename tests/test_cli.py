"""The command line, on files as users save them."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sgfit import SparseGridClassifier, SparseGridRegressor, load
from sgfit.cli import commands, reader
from sgfit.cli.main import main

RNG, N = np.random.default_rng(0), 600
TABLE = pd.DataFrame(
    {
        "size": np.where(np.arange(N) % 10, RNG.uniform(0, 3000, N).round(2), np.nan),
        "city": RNG.choice(["Zürich", "Lyon", "Nice"], N),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, N), "D"),
        "new": RNG.random(N) < 0.5,
    }
)
TABLE["price"] = (
    TABLE["size"].fillna(0) / 500
    + (TABLE["city"] == "Zürich")
    + TABLE["day"].dt.month / 4
    + TABLE["new"]
    + RNG.normal(0, 0.1, N)
).round(3)
X = TABLE.drop(columns="price")
EXPECTED = SparseGridRegressor().fit(X, TABLE["price"]).predict(X)
CLEAN = TABLE.to_csv(index=False)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Returns standard output; or, if `fails`, the one line on standard error."""
    monkeypatch.chdir(tmp_path)

    def sgfit(*arguments, fails=False):
        before, status = set(tmp_path.iterdir()), main(list(map(str, arguments)))
        out, err = capfd.readouterr()
        assert bool(status) == fails, err
        if fails:
            assert (out, err.count("\n"), set(tmp_path.iterdir())) == ("", 1, before)
        return err if fails else out

    return sgfit


def save(name, text, encoding="utf-8"):
    with open(name, "w", encoding=encoding, newline="") as file:
        file.write(text)
    return name


def predictions(run, name, *options):
    return pd.read_csv(io.StringIO(run("predict", "m.sgfit", name, *options)))


def folder():
    TABLE.assign(part=np.arange(N) // 200).to_parquet("parts", partition_cols=["part"])
    return "parts"


def with_thousands():
    return TABLE.assign(size=TABLE["size"].map("{:,.2f}".format)).to_csv(index=False)


FILES = {
    "clean": lambda: save("t.csv", CLEAN),
    "tsv": lambda: save("t.tsv", TABLE.to_csv(index=False, sep="\t")),
    "gzip": lambda: TABLE.to_csv("t.csv.gz", index=False) or "t.csv.gz",
    "parquet": lambda: TABLE.to_parquet("t [1].parquet") or "t [1].parquet",
    "decimal commas": lambda: save("t.csv", TABLE.to_csv(index=False, sep=";", decimal=",")),
    "thousands": lambda: save("t.csv", with_thousands()),
    **{
        m: lambda m=m: save("t.csv", TABLE.to_csv(index=False, na_rep=m))
        for m in ("NA", "N/A", "#N/A")
    },
    "separators only": lambda: save("t.csv", CLEAN.replace("\n", "\n,,,,\n", 3) + ",,,,\n"),
    "byte-order mark": lambda: save("t.csv", CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
    "title": lambda: save("t.csv", "Prices in 2024\n\n" + CLEAN),
    "padded title": lambda: save("t.csv", "Prices,,,,\n,,,,\nHouse,,,,Result\n" + CLEAN),
    "trailing separators": lambda: save("t.csv", CLEAN.replace("\n", ",\n")),
    "mixed line ends": lambda: save("t.csv", CLEAN.replace("\n", "\r\n", 9)),
    "a line of blanks": lambda: save("t.csv", CLEAN.replace("\n", "\n  \n", 2)),
    "decomposed accents": lambda: save("t.csv", CLEAN.replace("ü", "u\u0308", 5)),
    "hard spaces": lambda: save("t.csv", CLEAN.replace("Lyon", "Lyon\xa0", 5)),
    "day first": lambda: save("t.csv", TABLE.to_csv(index=False, date_format="%d.%m.%Y")),
    "month first": lambda: save("t.csv", TABLE.to_csv(index=False, date_format="%m/%d/%y")),
}


@pytest.mark.parametrize("make", FILES.values(), ids=FILES)
def test_every_form_of_a_file_gives_the_same_model(run, make):
    name = make()
    assert "Held-out RMSE" in run("fit", name, "--target", "price", "-o", "m.sgfit")
    np.testing.assert_allclose(load("m.sgfit").predict(X), EXPECTED, atol=1e-9)
    np.testing.assert_allclose(predictions(run, name)["prediction"], EXPECTED, atol=1e-9)


def test_a_folder_is_streamed_in_order(run, monkeypatch):
    monkeypatch.setattr(commands, "IN_MEMORY", 0)
    monkeypatch.setattr(reader, "BATCH_VALUES", 1)
    run("fit", folder(), "-t", "price", "--ignore", "part", "-o", "m.sgfit")
    pd.concat([TABLE] * 40).to_parquet("many.parquet", index=False)
    run("predict", "m.sgfit", "many.parquet", "-o", "out.parquet")
    np.testing.assert_allclose(
        pd.read_parquet("out.parquet")["prediction"], np.tile(EXPECTED, 40), atol=1e-9
    )


def test_another_encoding_is_named_and_then_read(run):
    arguments = ["fit", save("t.csv", CLEAN, "cp1252"), "-t", "price", "-o", "m.sgfit"]
    assert "--encoding" in run(*arguments, fails=True)
    run(*arguments, "--encoding", "cp1252")
    np.testing.assert_allclose(load("m.sgfit").predict(X), EXPECTED, atol=1e-9)


@pytest.mark.parametrize(
    ("column", "option", "value"),
    [
        (
            [f"0{k % 9 + 1}/02/2024" for k in range(50)],
            ["--dates", "day"],
            pd.Timestamp("2024-02-03"),
        ),
        ([f"{k % 9 + 1},500" for k in range(50)], ["--decimal", "point"], 3500),
        ([f"{k % 9 + 1},500" for k in range(50)], ["--decimal", "comma"], 3.5),
    ],
)
def test_an_ambiguous_column_needs_an_option(run, column, option, value):
    pd.DataFrame({"x": column, "y": np.arange(50) % 9}).to_csv("t.csv", index=False)
    arguments = ["fit", "t.csv", "-t", "y", "-o", "m.sgfit"]
    assert f"two ways; pass {option[0]}" in run(*arguments, fails=True)
    run(*arguments, *option)
    assert load("m.sgfit").predict(pd.DataFrame({"x": [value]})) == pytest.approx(2, abs=1e-3)


def test_the_model_decides_types_and_columns_match_by_name(run):
    codes = np.tile(["007", "7", "x"], 40)
    pd.DataFrame({"=code": codes, "x": np.arange(120) % 2, "y": np.tile([1, 2, 3], 40)}).to_csv(
        "t.csv", index=False
    )
    run("fit", "t.csv", "-t", "y", "-o", "m.sgfit")
    name = save("new.csv", "note,x,=code\n=1+1,,7\n-5,1,007\n")
    out = predictions(
        run, name, "--keep", "note", "--keep", "=code", "--interval", 0.9, "--contributions"
    )
    assert list(out) == [
        "note",
        "'=code",
        "prediction",
        "lower",
        "upper",
        "intercept",
        "effect of =code",
    ]
    assert list(out["note"]) == ["'=1+1", "-5"]
    np.testing.assert_allclose(
        [out["prediction"], out.iloc[:, -2:].sum(axis=1)], [[2, 1]] * 2, atol=1e-6
    )
    assert run("predict", "m.sgfit", save("empty.csv", "x,=code\n")) == "prediction\n"


def test_options_reach_the_estimator_and_explain_writes_the_report(run, tmp_path):
    TABLE.assign(w=np.arange(N) % 3, g=np.arange(N) // 5).to_csv("t.csv", index=False)
    options = ["--weight", "w", "--groups", "g", "--ignore", "day", "--max-order", 1, "--no-detail"]
    run(
        "fit",
        "t.csv",
        "-t",
        "price",
        "-o",
        "m.sgfit",
        *options,
        "--include",
        "size:new",
        "--exclude",
        "city",
        "--bounds",
        "size=0:5000",
    )
    model = load("m.sgfit")
    assert set(model.terms_) == {("size",), ("new",), ("size", "new")}
    assert model.term_table("size")["size"][-2] == 5000
    assert "size × new" in run("explain", "m.sgfit", "-o", "r.html")
    assert "<svg" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit none.csv -t price -o new", "none.csv does not exist"),
        ("fit t.csv -t cost -o new", "has no column ['cost']"),
        ("fit t.csv -o new", "--target"),
        ("fit t.csv -t price -o t.csv", "would be overwritten"),
        ("fit t.csv -t price -o no/such/folder", "cannot write"),
        ("fit t.csv -t price -o new --encoding klingon", "unknown encoding"),
        ("fit bad.csv -t price -o new", "column 'size' should hold numbers, but has 'about 9'"),
        ("fit empty.csv -t price -o new", "is empty"),
        ("fit m.sgfit -t price -o new", "m.sgfit"),
        ("predict t.csv t.csv", "not an sgfit model"),
        ("predict m.sgfit bad.csv -o new.csv", "has 'about 9'"),
        ("predict m.sgfit late.csv -o new.csv", "column 'size' has 1 infinite"),
        ("predict m.sgfit late.csv", "column 'size' has 1 infinite"),
        ("predict m.sgfit t.csv --interval 90", "between 0 and 1"),
        ("explain none.sgfit", "No such file"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(run, arguments, message):
    SparseGridRegressor(max_order=1, detail=False).fit(X, TABLE["price"]).save("m.sgfit")
    save("t.csv", CLEAN), save("empty.csv", "")
    save("bad.csv", CLEAN + "about 9,Lyon,2024-01-01,True,1\n")
    save("late.csv", CLEAN + "inf,Lyon,2024-01-01,True,1\n")
    assert message in run(*arguments.split(), fails=True)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from sgfit.cli.main import main; main(['--help']); print(sorted(sys.modules))"
    )
    out = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "predict" in out
    assert not any(f"'{name}'" in out for name in ("sklearn", "scipy", "numpy", "duckdb"))


@pytest.mark.parametrize("target", ["city", "new"])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_text_or_boolean_target_is_classified(run, capfd, target, name):
    (TABLE.to_csv if name == "t.csv" else TABLE.to_parquet)(name, index=False)
    assert main(["fit", name, "-t", target, "-o", "m.sgfit"]) == 0
    out, err = capfd.readouterr()
    assert "fits a classifier" in err
    assert "Held-out log loss" in out
    features, found = TABLE.drop(columns=target), predictions(run, name, "--contributions")
    model = SparseGridClassifier().fit(features, TABLE[target])
    assert found["prediction"].tolist() == model.predict(features).tolist()
    last = model.classes_[-1]
    np.testing.assert_allclose(
        found[f"probability of {last}"], model.predict_proba(features)[:, -1], atol=1e-6
    )
    values = model.decision_function(features).reshape(N, -1)[:, -1]
    np.testing.assert_allclose(
        found.filter(like=f"log-odds of {last}").sum(axis=1), values, atol=1e-5
    )
    assert "no --interval" in run("predict", "m.sgfit", name, "--interval", 0.9, fails=True)


def test_prices_with_a_unit_are_not_taken_for_classes(run):
    TABLE.assign(price=TABLE["price"].map("${:.0f}".format)).to_csv("t.csv", index=False)
    assert "should hold numbers, but has '$" in run(
        "fit", "t.csv", "-t", "price", "-o", "m", fails=True
    )


def test_counts_with_an_exposure(run):
    table = X.assign(years=1 + np.arange(N) % 5)
    table["claims"] = np.random.default_rng(0).poisson(table["years"] * (1 + table["new"]))
    table.to_csv("t.csv", index=False)
    run("fit", "t.csv", "-t", "claims", "--loss", "poisson", "--exposure", "years", "-o", "m.sgfit")
    found = predictions(run, "t.csv", "--exposure", "years", "--interval", 0.9)
    assert found["prediction"].sum() == pytest.approx(table["claims"].sum())
    assert (found["lower"] >= 0).all()
    assert (found["upper"] % 1 == 0).all()


def test_labels_with_spaces_around_them_still_match(run):
    padded = X.assign(city=" " + X["city"])
    SparseGridRegressor().fit(padded, TABLE["price"]).save("m.sgfit")
    padded.to_csv("t.csv", index=False)
    np.testing.assert_allclose(predictions(run, "t.csv")["prediction"], EXPECTED, atol=1e-9)


@pytest.mark.parametrize(
    ("trained", "new"), [("1.0 2.0", "1 2"), ("1 2", "1.0 2.00"), ("True False", "TRUE 0")]
)
def test_codes_match_however_they_were_saved(run, trained, new):
    rows = "".join(f"{code},{k}\n" for k, code in enumerate(trained.split())) * 30
    run("fit", save("t.csv", "a,y\n" + rows), "-t", "y", "--categorical", "a", "-o", "m.sgfit")
    found = predictions(run, save("new.csv", "\n".join(["a", *new.split()])))
    np.testing.assert_allclose(found["prediction"], [0, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([*range(20), *"-----"], [], "should hold numbers, but has '-'"),
        ([f"{k} kg" for k in range(20)], [], "should hold numbers, but has '0 kg'"),
        (["EU", "NA"], [], "has 'NA'. If that means missing"),
        (["EU", "NA"], ["--categorical", "y"], ["EU", "NA"]),
        (["0", "1", "3+"], ["--loss", "log_loss"], ["0", "1", "3+"]),
        (["01", "10"], ["--loss", "log_loss"], ["01", "10"]),
        (["2", "10.0"], ["--loss", "log_loss"], [2, 10]),
    ],
)
def test_what_a_target_is_taken_for(run, values, options, expected):
    pd.DataFrame({"x": 1, "y": values * 10}).to_csv("t.csv", index=False)
    said = run("fit", "t.csv", "-t", "y", "-o", "m", *options, fails=isinstance(expected, str))
    assert (
        expected in said if isinstance(expected, str) else load("m").classes_.tolist() == expected
    )


@pytest.mark.parametrize("kept", [0, 1 << 20])
def test_a_wide_text_file_is_streamed(run, monkeypatch, kept):
    monkeypatch.setattr(commands, "IN_MEMORY", 0)
    monkeypatch.setattr(reader, "KEPT_BYTES", kept)
    wide = pd.DataFrame(np.random.default_rng(0).random((100, 300))).add_prefix("x")
    wide.assign(y=wide["x299"]).to_csv("t.csv", index=False)
    run("fit", "t.csv", "-t", "y", "--no-detail", "-o", "m.sgfit")
    np.testing.assert_allclose(predictions(run, "t.csv")["prediction"], wide["x299"], atol=1e-4)


def test_a_decimal_comma_in_every_cell_is_no_separator(run):
    save("t.csv", "x;y\n" + "".join(f"0,{k};{k},5\n" for k in range(1, 10)))
    run("fit", "t.csv", "-t", "y", "-o", "m.sgfit")
    np.testing.assert_allclose(predictions(run, "t.csv")["prediction"], np.arange(1.5, 10), 1e-3)


@pytest.mark.parametrize("damaged", ["1,2,3,4,5", "1", "1,2"])
@pytest.mark.parametrize("line", [2, 4, 7])
def test_a_row_of_another_length_is_named(run, damaged, line):
    lines = ["a,b,y", *["1,2,3"] * 5]
    save("t.csv", "\n".join([*lines[: line - 1], damaged, *lines[line - 1 :], ""]))
    said = run("fit", "t.csv", "-t", "y", "-o", "m.sgfit", fails=True)
    assert f"Line: {line}" in said
    assert "Columns: 3" in said


def test_a_comma_after_the_targets_name_in_another_column_is_no_separator(run):
    save("t.csv", "y, before;y\n" + "".join(f"{k};{2 * k}\n" for k in range(9)))
    assert "y, before" in run("fit", "t.csv", "-t", "y", "-o", "m.sgfit")
