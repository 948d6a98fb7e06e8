"""A training run as one HTML file that needs no network: its results, methods, data, settings and script.

Users' text enters the file only through ``escape``, pandas' tables and the charts, which all escape it.
"""

from datetime import datetime
from html import escape
from typing import Any

import pandas as pd
from plotly.offline import get_plotlyjs

from ..charts import classes, events, numeric, results, validation
from ..charts import cohort as cohort_charts
from ..charts.style import TitledChart, chart_config
from ..cohort.cohort import Cohort
from ..cohort.descriptions import cautions_on_old_events, describe_cohort, describe_task
from ..evaluation.cohort_differences import describe_differences, difference_table
from ..evaluation.external import ScoredFile
from ..evaluation.fits import describe_confidence, describe_fit, describe_fits, notes_on_tuning
from ..evaluation.report import PRETRAINED, Report, Request
from ..evaluation.scores import subgroup_scores
from ..evaluation.subgroups import reported_divisions
from ..jobs.training import Run
from ..methods.factory import make_method
from ..methods.registry import method_label
from .paper import methods_paragraph
from .script import script_of
from .tables import flow_of_run, flow_table, further_table, subgroup_table

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
)
"""The policy under which the browser lets the page run its own scripts, and fetch nothing."""
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; border-bottom: 1px solid #d5dce3 }
table { border-collapse: collapse; border: 0; margin: 1rem 0 }
th, td { text-align: left; padding: 0.25rem 1.2rem 0.25rem 0; border: 0; border-bottom: 1px solid #e6ebf0 }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(26rem, 1fr)); gap: 1rem; margin-top: 1rem }
figure { margin: 0; min-width: 0; break-inside: avoid }
figcaption { font-weight: 600 }
figure p { font-size: 13px; color: #55606b; margin: 0 }
.warning { background: #fff8e1; padding: 0.5rem 1rem }
pre { background: #f2f5f8; padding: 1rem; overflow-x: auto }
"""


def run_page(run: Run, scored: ScoredFile | None = None) -> bytes:
    """The HTML file of a run that has a result. With ``scored``, it holds that external validation of its model."""
    report = run.report()
    cohort = run.cohort()
    started = datetime.fromtimestamp(run.created)
    body = [
        _paragraph(f"Run on {started:%Y-%m-%d at %H:%M}, to {describe_task(cohort)}."),
        *map(_warning, cautions_on_old_events(cohort.recipe.task, cohort.outcome_kind)),
        "<h2>Result</h2>",
        *_result_section(report),
        "<h2>Methods</h2>",
        _paragraph(methods_paragraph(run, report, cohort, scored)),
        "<h2>Flow of subjects</h2>",
        _table(flow_of_run(cohort, report, run.origin)),
        "<h2>Calibration</h2>",
        *_calibration_section(report),
        "<h2>Subgroups</h2>",
        *_subgroup_section(report, cohort),
        *([] if scored is None else _external_section(scored)),
        "<h2>Data</h2>",
        *_data_section(cohort),
        "<h2>Settings</h2>",
        _table_of_pairs("Setting", _all_settings(run.request, report)),
        "<h2>Versions</h2>",
        _table_of_pairs("Software", report.versions),
        "<h2>To repeat it</h2>",
        f"<pre>{escape(script_of(run, scored))}</pre>",
    ]
    return _page(run.name, body)


def external_page(scored: ScoredFile) -> bytes:
    """The HTML file of an external validation alone, for a model that belongs to no run."""
    report = scored.external.report
    body = [*_external_section(scored), "<h2>Versions</h2>", _table_of_pairs("Software", report.versions)]
    return _page(f"{method_label(report.model)}, scored on {scored.origin.file}", body)


def _page(title: str, body: list[str]) -> bytes:
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
    )
    content = "".join([f"<h1>{escape(title)}</h1>", *body])
    return f'<!doctype html><html lang="en"><head>{head}</head><body>{content}</body></html>'.encode()


def _result_section(report: Report) -> list[str]:
    verdict = report.verdict()
    if report.stopped:
        verdict += " The run was stopped early."
    return [
        _paragraph(verdict, *notes_on_tuning(report.facts, report.kind)),
        *map(_warning, report.warnings),
        _paragraph(describe_fits(report)),
        *map(_table, report.score_tables()),
        _paragraph(describe_confidence(report)),
        _grid([results.comparison(report), results.fitting(report)]),
        _paragraph(*report.other_notes, describe_fit(report)),
    ]


def _calibration_section(report: Report) -> list[str]:
    charts_of_kind = report.kind.pick(
        regression=numeric.all_charts, classification=classes.all_charts, survival=events.all_charts
    )
    return [_table(further_table(report)), _grid(charts_of_kind(report))]


def _subgroup_section(report: Report, cohort: Cohort) -> list[str]:
    pieces = []
    for by in reported_divisions(cohort):
        scores = subgroup_scores(report, cohort, by)
        charts = validation.subgroup_charts(report, scores, by)
        pieces += [f"<h3>By {escape(by)}</h3>", _table(subgroup_table(report, scores)), _grid(charts)]
    return pieces


def _external_section(scored: ScoredFile) -> list[str]:
    external = scored.external
    report = external.report
    pieces = [
        f"<h2>External validation on {escape(scored.origin.file)}</h2>",
        *map(_warning, report.warnings),
        _paragraph(external.verdict()),
        *map(_table, report.score_tables()),
        _paragraph(describe_confidence(report)),
        _table(flow_table(scored.origin.counts)),
        _paragraph(describe_differences(external.differences)),
    ]
    if external.differences:
        chart = validation.cohort_differences(external.differences)
        pieces += [_table(difference_table(external.differences)), _grid([chart])]
    return [
        *pieces,
        *_calibration_section(report),
        *_subgroup_section(report, external.cohort),
        _paragraph(*scored.notes),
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
    settings = {"model": request.model, "seed": request.seed, "validation": request.design.describe()}
    if report.coverage:
        settings["level"] = request.level
    settings |= report.facts.get("settings", {})
    if request.model == PRETRAINED:
        settings |= make_method(PRETRAINED, request.seed).settings()
    settings |= request.settings
    return {name: "automatic" if value is None else value for name, value in settings.items()}


# Pieces of HTML


def _grid(charts: list[TitledChart]) -> str:
    """The charts, each under its title and above its caption."""
    figures = []
    for chart in charts:
        chart.figure.update_layout(template="plotly_white")
        drawing = chart.figure.to_html(chart_config(chart.title), include_plotlyjs=False, full_html=False)
        figures.append(f"<figure><figcaption>{chart.title}</figcaption>{drawing}{_paragraph(chart.caption)}</figure>")
    return f'<div class="charts">{"".join(figures)}</div>'


def _paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(sentences))}</p>"


def _warning(text: str) -> str:
    return f'<p class="warning">{escape(text)}</p>'


def _table(table: pd.DataFrame) -> str:
    return str(table.to_html(index=False, border=0, justify="left"))


def _table_of_pairs(heading: str, values: dict[str, Any]) -> str:
    """A column of names under this heading, and a column of their values with no heading."""
    texts = [str(value) for value in values.values()]
    return _table(pd.DataFrame({heading: list(values), "": texts}))
