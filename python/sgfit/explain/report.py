"""One HTML page with the summary and the plots. It has no script and loads nothing."""

import html
import io
import warnings
from importlib.resources import files

from sgfit.diagnostics import DRAWN_TERMS
from sgfit.explain import plots
from sgfit.explain.tables import Summary
from sgfit.model import Model

LISTED_TERMS, MOST_PANELS = 100, 45


def report(model: Model, title: str) -> str:
    summary, terms = Summary(model, LISTED_TERMS), list(model.importances)[:DRAWN_TERMS]
    facts, summary.facts = " ".join(summary.facts), []
    panels = [panel for term in terms for panel in plots.of_term(model, term)]
    page = files("sgfit.explain").joinpath("report.html").read_text("utf-8")
    return page.format(
        title=html.escape(title),
        facts=html.escape(facts),
        total=f"The {model.link.scale} is" if model.link.scale else "A prediction is",
        overview="".join(map(_svg, plots.overview(model))),
        terms="".join(map(_svg, panels[:MOST_PANELS])),
        table=summary._repr_html_(),
    )


def _svg(panel: plots.Panel) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    text = io.StringIO()
    with rc_context(plots.STYLE), warnings.catch_warnings():
        # The text stays text, and the browser has fonts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(plots.SIZE, layout="constrained")
        panel(figure)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", dpi=110, metadata=metadata)
    return "<svg" + text.getvalue().partition("<svg")[2]
