"""The commands' options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Fast, readable regression on sparse grids.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class Mark(StrEnum):
    point = "point"
    comma = "comma"


class Loss(StrEnum):
    squared_error = "squared_error"
    huber = "huber"
    poisson = "poisson"
    gamma = "gamma"
    tweedie = "tweedie"
    log_loss = "log_loss"


class First(StrEnum):
    day = "day"
    month = "month"


Data = Annotated[Path, Argument(help="A CSV, TSV, gzip or Parquet file, or a folder of Parquet.")]
Saved = Annotated[Path, Argument(help="A file that `sgfit fit` wrote.")]
Encoding = Annotated[str, Option(help="Of a text file, such as cp1252 or utf-16.")]
Decimal = Annotated[Mark | None, Option(help="The decimal mark, where 1,234 is ambiguous.")]
Dates = Annotated[First | None, Option(help="What comes first, where 01/02/2024 is ambiguous.")]
Exposure = Annotated[str | None, Option(help="A column that counts are totals over, as years.")]
Jobs = Annotated[int | None, Option(help="Threads. By default all cores.")]


def repeated(text: str) -> Any:
    return Option(help=f"{text} May be repeated.")


@app.command()
def fit(
    data: Data,
    target: Annotated[str, Option("--target", "-t", help="The column to predict.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    loss: Annotated[
        Loss | None,
        Option(help="By default log_loss, which classifies, for a text or boolean target."),
    ] = None,
    power: Annotated[float, Option(help="Of the tweedie loss, from 1 to 2.")] = 1.5,
    balanced: Annotated[bool, Option("--balanced", help="Weigh all classes equally.")] = False,
    exposure: Exposure = None,
    ignore: Annotated[list[str] | None, repeated("A column to leave out.")] = None,
    weight: Annotated[str | None, Option(help="A column of weights.")] = None,
    groups: Annotated[str | None, Option(help="A column that names rows' groups.")] = None,
    categorical: Annotated[list[str] | None, repeated("A column of codes.")] = None,
    include: Annotated[list[str] | None, repeated("A term to have, as lat:lon.")] = None,
    exclude: Annotated[list[str] | None, repeated("A term not to have.")] = None,
    bounds: Annotated[list[str] | None, repeated("A column's range, as age=0:120.")] = None,
    max_order: Annotated[int | None, Option(help="The most columns in a term.")] = None,
    max_time: Annotated[float | None, Option(help="Seconds for the fit.")] = None,
    detail: Annotated[bool, Option(help="Without it the model is smaller and plainer.")] = True,
    lattice: Annotated[str, Option(help="combination or tensor.")] = "combination",
    n_jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Fit a model to a file, save it, and print its summary."""
    from sgfit.cli import columns, commands, reader

    commands.check_output(output, data)
    with reader.opened(data, encoding, columns.Spelling(decimal, dates), target) as file:

        def terms(given: list[str] | None) -> list[tuple[str, ...]]:
            return [(t,) if t in file.columns else tuple(t.split(":")) for t in given or []]

        options = {
            "loss": loss and loss.value,
            "power": power,
            "balanced": balanced,
            "categorical_features": categorical or [],
            "include": terms(include),
            "exclude": terms(exclude),
            "bounds": dict(map(_bounds, bounds or [])),
            "max_order": max_order,
            "max_time": max_time,
            "detail": detail,
            "lattice": lattice,
            "n_jobs": n_jobs,
        }
        model = commands.fit(file, [target, weight, groups, exposure], ignore or [], options)
    model.save(output)
    print(model.summary())


def _bounds(text: str) -> tuple[str, list[str]]:
    column, _, ends = text.rpartition("=")
    return column or text, ends.split(":")


@app.command()
def predict(
    model: Saved,
    data: Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="CSV, TSV or Parquet. By default standard output."),
    ] = None,
    interval: Annotated[
        float | None, Option(help="Add lower and upper, to cover this share.")
    ] = None,
    contributions: Annotated[
        bool, Option("--contributions", help="Add each term's effect.")
    ] = False,
    keep: Annotated[list[str] | None, repeated("A column to copy to the output.")] = None,
    exposure: Exposure = None,
    n_jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    dates: Dates = None,
) -> None:
    """Predict each row of a file, in its order. Columns are matched by name."""
    from sgfit.cli import columns, commands, reader
    from sgfit.loading import load_fitted

    commands.check_output(output, data, model)
    loaded = load_fitted(model)
    loaded.n_jobs = n_jobs
    with reader.opened(
        data, encoding, columns.Spelling(decimal, dates), commands.column_names(loaded)[0]
    ) as file:
        commands.predict(loaded, file, output, keep or [], interval, contributions, exposure)


@app.command()
def explain(
    model: Saved,
    output: Annotated[
        Path | None, Option("--output", "-o", help="An HTML report to write.")
    ] = None,
) -> None:
    """Print a model's summary, and write its report if asked."""
    from sgfit.cli import commands
    from sgfit.loading import load_fitted

    commands.check_output(output, model)
    loaded = load_fitted(model)
    if output is not None:
        loaded.report(output, title=model.name)
    print(loaded.summary())
