"""A training run as one HTML file that needs no network."""

from datetime import datetime
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ..charts import classes, results
from ..charts import cohort as cohorts
from ..charts.style import chart_config
from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_cohort, describe_task
from ..cohort.outcomes import Classes
from ..evaluation.report import Report
from ..jobs.training import Run
from .script import run_script

_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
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
    report, cohort, request = run.report(), run.cohort(), run.request
    stopped = ["The run was stopped early."] * report.stopped
    settings = report.facts.get("settings", {}) | request.settings
    settings = {"model": request.model, "seed": request.seed, "test_fraction": request.test_fraction, **settings}
    body = [
        f"<h1>{escape(run.name)}</h1>",
        _text(f"Run on {datetime.fromtimestamp(run.created):%Y-%m-%d at %H:%M}, to {describe_task(cohort)}."),
        "<h2>Result</h2>",
        _text(report.verdict(), *stopped),
        _table(report.score_table()),
        _text("Brackets hold 95% confidence intervals over the test subjects, for this one split and seed."),
        _charts(_result_charts(report)),
        _text(*report.notes, report.describe_fit()),
        "<h2>Data</h2>",
        _text(describe_cohort(cohort), *cohort.notes),
        _charts(_data_charts(cohort)),
        "<h2>Settings</h2>",
        _pairs("Setting", {name: "automatic" if value is None else value for name, value in settings.items()}),
        "<h2>Versions</h2>",
        _pairs("Software", report.versions),
        "<h2>To repeat it</h2>",
        f"<pre>{escape(run_script(run))}</pre>",
    ]
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{escape(run.name)}</title><style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
    )
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(body)}</body></html>'.encode()


def _result_charts(report: Report) -> dict[str, go.Figure]:
    charts = {"Test error": results.comparison(report)} | dict([results.fitting(report)])
    if isinstance(report.kind, Classes):
        return charts | {
            "Precision and recall": classes.precision_recall(report),
            "Confusion matrix": classes.confusion(report, report.thresholds.get(report.model)),
            "ROC": classes.roc(report),
            "Calibration": classes.calibration(report),
        }
    return charts | {
        "Predicted against observed": results.predicted_against_observed(report),
        "Residuals": results.residuals(report),
        "Interval coverage": results.coverage(report),
    }


def _data_charts(cohort: Cohort) -> dict[str, go.Figure]:
    return {
        "Trajectories": cohorts.trajectories(cohort),
        "Who was seen when": cohorts.design(cohort),
        "Visits per subject": cohorts.visit_counts(cohort),
        "The outcome": cohorts.outcome(cohort),
    }


def _charts(figures: dict[str, go.Figure]) -> str:
    parts = []
    for title, figure in figures.items():
        figure.update_layout(template="plotly_white")
        drawn = figure.to_html(chart_config(title), include_plotlyjs=False, full_html=False)
        parts.append(f"<figure><figcaption>{title}</figcaption>{drawn}</figure>")
    return f'<div class="charts">{"".join(parts)}</div>'


def _text(*sentences: str) -> str:
    return f"<p>{escape(' '.join(sentences))}</p>"


def _table(table: pd.DataFrame) -> str:
    return str(table.to_html(index=False, border=0, justify="left"))


def _pairs(heading: str, values: dict[str, Any]) -> str:
    return _table(pd.DataFrame({heading: list(values), "": list(map(str, values.values()))}))
