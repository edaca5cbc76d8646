"""Plots and the HTML report."""

import re
import sys
from html.parser import HTMLParser

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sgfit import (
    FixedGridRegressor,
    Grid,
    SparseGridClassifier,
    SparseGridRegressor,
    Steps,
    interpolate,
)

mpl.use("Agg")
HOSTILE = "<script>alert(1)</script> $\\x$ & {0}"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    rng, n = np.random.default_rng(0), 6000
    X = pd.DataFrame(
        {HOSTILE: rng.random(n), "gaps": np.where(rng.random(n) < 0.1, np.nan, rng.random(n))}
    )
    X["label"] = rng.choice(["<img src=x>", "$a$", None, *map("shop {}".format, range(50))], n)
    X["when"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, n), "D")
    X["band"], X["flag"] = rng.random(n), rng.choice(["yes", "no"], n)
    y = X[HOSTILE] * X["gaps"].fillna(2) * X["when"].dt.year.sub(2019) * (1 + (X["flag"] == "no"))
    y += 3 * X["label"].fillna("").str.len() + 4 * (X["band"] > 0.5) + rng.normal(0, 0.1, n)
    return SparseGridRegressor(axes={"band": Steps([0.5])}, detail=False).fit(X, y)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_names_stay_text(model, tmp_path):
    model.report(tmp_path / "report.html", title=HOSTILE)
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert {"script", "img", "link", "iframe"}.isdisjoint(page.tags)
    assert page.tags.count("svg") == 2 + len(model.terms_)
    assert all(re.match("#|data:", link) for link in page.links)
    assert page.text.count(HOSTILE) > 3
    assert max(map(len, model.terms_)) == 4


def test_a_curve_shows_the_term_with_its_band_and_the_missing_value(model):
    ax = model.plot("gaps").axes[0]
    curve, missing = ax.lines
    table = pd.DataFrame(model.term_table("gaps"))
    np.testing.assert_allclose(
        curve.get_ydata(), np.interp(curve.get_xdata(), *table[:-1].to_numpy().T), atol=1e-9
    )
    assert missing.get_ydata()[0] == pytest.approx(table["effect"].iloc[-1])
    assert len(ax.collections) == 1


def test_bands_have_the_standard_errors_of_least_squares():
    rng = np.random.default_rng(0)
    T = rng.uniform(-1, 1, (2000, 1))
    for regressor in (SparseGridRegressor(), FixedGridRegressor(Grid.total_depth(1, 1), alpha=0)):
        band = regressor.fit(T, 5 * T[:, 0] + rng.normal(size=2000)).model_.only.bands[0,]
        assert band[-1] == pytest.approx((3 / 2000) ** 0.5, rel=0.1)


def test_a_heat_map_fades_where_there_are_no_data():
    T = np.random.default_rng(0).random((9000, 2))
    T = T[T.sum(axis=1) < 1.2]
    colours = (
        SparseGridRegressor().fit(T, T.prod(axis=1)).plot((0, 1)).axes[0].collections[0].get_array()
    )
    assert colours[0, 0].min() < 0.5 < 0.85 < colours[-1, -1].min()


def test_every_kind_of_model_draws(model):
    T = np.random.default_rng(0).random((500, 3))
    for each in (
        model,
        SparseGridRegressor().fit(T, np.ones(500)),
        FixedGridRegressor(Grid.sparse(3, 1), alpha=0).fit(T, T.prod(axis=1)),
        interpolate(lambda x: x.prod(axis=1), [(0, 1), (0, 1), [1, 2, 3]]),
    ):
        figure = each.plot()
        figure.canvas.draw()
        assert len(figure.axes) > min(len(each.terms_), 7)


def test_a_missing_extra_names_its_command(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "sgfit.explain.plots", raising=False)
    monkeypatch.delattr("sgfit.explain.plots", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        model.plot()


def test_a_classifier_is_drawn_class_by_class_on_its_scale(tmp_path):
    X = np.random.default_rng(0).random((2000, 2))
    noisy = 6 * X[:, 0] * X[:, 1] + np.random.default_rng(1).logistic(size=2000) / 3
    model = SparseGridClassifier(detail=False).fit(
        X, np.array(["<b>", "mid", "top"])[np.digitize(noisy, [1, 3])]
    )
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "effect on log-odds of &lt;b&gt;" in page
    assert "effect on log-odds of top" in page
    assert "<b>" not in page
