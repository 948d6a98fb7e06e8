"""A training run as one HTML file that needs no network: its result, data, settings, versions and script.

Users' text enters the file only through ``escape``, pandas' tables and the charts, which all escape it.
"""

from datetime import datetime
from html import escape
from typing import Any

import pandas as pd
from plotly.offline import get_plotlyjs

from ..charts import classes, numeric, results
from ..charts import cohort as cohort_charts
from ..charts.style import TitledChart, chart_config
from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_cohort, describe_task
from ..evaluation.report import PRETRAINED, Report, Request, notes_on_tuning
from ..jobs.training import Run
from ..methods.factory import make_method
from .script import script_of

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
)
"""The policy under which the browser lets the page run its own scripts, and fetch nothing."""
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; border-bottom: 1px solid #d5dce3 }
table { border-collapse: collapse; border: 0 }
th, td { text-align: left; padding: 0.25rem 1.2rem 0.25rem 0; border: 0; border-bottom: 1px solid #e6ebf0 }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(26rem, 1fr)); gap: 1rem; margin-top: 1rem }
figure { margin: 0; min-width: 0; break-inside: avoid }
figcaption { font-weight: 600 }
pre { background: #f2f5f8; padding: 1rem; overflow-x: auto }
"""


def run_page(run: Run) -> bytes:
    """The HTML file of a run that has a result."""
    report = run.report()
    cohort = run.cohort()
    started = datetime.fromtimestamp(run.created)
    body = [
        f"<h1>{escape(run.name)}</h1>",
        _paragraph(f"Run on {started:%Y-%m-%d at %H:%M}, to {describe_task(cohort)}."),
        "<h2>Result</h2>",
        *_result_section(report),
        "<h2>Data</h2>",
        *_data_section(cohort),
        "<h2>Settings</h2>",
        _table_of_pairs("Setting", _all_settings(run.request, report)),
        "<h2>Versions</h2>",
        _table_of_pairs("Software", report.versions),
        "<h2>To repeat it</h2>",
        f"<pre>{escape(script_of(run))}</pre>",
    ]
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
        f"<title>{escape(run.name)}</title><style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
    )
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(body)}</body></html>'.encode()


def _result_section(report: Report) -> list[str]:
    verdict = report.verdict()
    if report.stopped:
        verdict += " The run was stopped early."
    charts_of_kind = report.kind.pick(regression=numeric.all_charts, classification=classes.all_charts)
    charts = [results.comparison(report), results.fitting(report), *charts_of_kind(report)]
    return [
        _paragraph(verdict, *notes_on_tuning(report.facts, report.kind)),
        _table(report.score_table()),
        _paragraph("Brackets hold 95% confidence intervals over the test subjects, for this one split and seed."),
        _grid(charts),
        _paragraph(*report.notes, report.describe_fit()),
    ]


def _data_section(cohort: Cohort) -> list[str]:
    charts = [
        TitledChart("Trajectories", cohort_charts.trajectories(cohort)),
        TitledChart("Who was seen when", cohort_charts.design(cohort)),
        TitledChart("Visits per subject", cohort_charts.visit_counts(cohort)),
        TitledChart("The outcome", cohort_charts.outcome(cohort)),
    ]
    return [_paragraph(describe_cohort(cohort), *cohort.notes), _grid(charts)]


def _all_settings(request: Request, report: Report) -> dict[str, Any]:
    """All of the run's settings: those that the user asked for, and those that the model filled in."""
    settings = {"model": request.model, "seed": request.seed, "test_fraction": request.test_fraction}
    settings |= report.facts.get("settings", {})
    if request.model == PRETRAINED:
        settings |= make_method(PRETRAINED, request.seed).settings()
    settings |= request.settings
    return {name: "automatic" if value is None else value for name, value in settings.items()}


# Pieces of HTML


def _grid(charts: list[TitledChart]) -> str:
    """The charts under their titles. Their captions speak of the app's controls, and are left out."""
    figures = []
    for chart in charts:
        chart.figure.update_layout(template="plotly_white")
        drawing = chart.figure.to_html(chart_config(chart.title), include_plotlyjs=False, full_html=False)
        figures.append(f"<figure><figcaption>{chart.title}</figcaption>{drawing}</figure>")
    return f'<div class="charts">{"".join(figures)}</div>'


def _paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(sentences))}</p>"


def _table(table: pd.DataFrame) -> str:
    return str(table.to_html(index=False, border=0, justify="left"))


def _table_of_pairs(heading: str, values: dict[str, Any]) -> str:
    """A column of names under this heading, and a column of their values with no heading."""
    texts = [str(value) for value in values.values()]
    return _table(pd.DataFrame({heading: list(values), "": texts}))
