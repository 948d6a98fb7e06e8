"""A sweep's results: the sentence, the charts, the table, and how to repeat it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.charts import sweeps as charts
from core.cohort.cohort import Cohort
from core.methods.registry import FLOOR, method_label
from core.studies.sweeps.command import cohort_file, sweep_command
from core.studies.sweeps.plan import TESTED, setting_label
from core.studies.sweeps.running import cautions
from core.studies.sweeps.sentences import effect, repeats, verdict
from core.studies.sweeps.summary import METRICS, Point, Results, point_label
from core.support.text import count, for_markdown

from ..shell.display import download_table, on_demand, show_chart, show_table
from ..shell.links import linked
from ..shell.memory import kept
from ..shell.messages import show_error

_State = Callable[..., dict[str, Any]]
"""From a parameter's name, the arguments that keep its control."""


def show_so_far(results: Results) -> None:
    if not results.scored.empty:
        show_chart(charts.lines(results, results.metrics[0]), "Results so far")
    for failure in results.failures():
        show_error(failure)


def show_results(
    results: Results,
    key: str,
    file: str,
    cohort: Cohort | None = None,
    scheduler: str | None = None,
    in_link: bool = False,
    chart_in: DeltaGenerator | None = None,
) -> None:
    """The controls are kept under ``key``, so that one sweep's filters never hide another's methods."""
    for failure in results.failures():
        show_error(failure)
    if results.scored.empty:
        _show_command(results, cohort, scheduler)
        return
    metric, state = results.metrics[0], partial(_linked if in_link else _kept, key)
    if len(results.metrics) > 1:
        metric = st.selectbox("Metric", results.metrics, 0, METRICS.__getitem__, width=160, **state("metric"))
    for caution in [] if cohort is None else cautions(results.sweep, cohort):
        st.warning(for_markdown(caution))
    above = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown, point = _choose_methods(results, state), _choose_point(results, state)
        heat = _choose_heatmap(results, shown, state)
    above.markdown(for_markdown(verdict(shown, metric, point) + ("" if point else f" {effect(shown, metric)}")))
    caption = " ".join([*repeats(shown), _uncertainty(results)])
    with chart_in or above:
        if heat is None:
            title = f"{METRICS[metric][0].upper()}{METRICS[metric][1:]} against {setting_label(results.varied[0])}"
            show_chart(lines_of(shown, metric, point), title, caption)
        else:
            title = " minus ".join(method_label(model) for model in heat if model)
            show_chart(charts.heatmap(results, metric, *heat), title, caption)
    if section := on_demand("Compare the methods in a table", "sweep_table", "table" if in_link else None):
        with section:
            _show_table(shown, metric, point)
    has_costs = set(shown.scored["model"]) != {FLOOR}
    if has_costs and (section := on_demand("What each method costs", "sweep_cost", "costs" if in_link else None)):
        with section:
            caption = "Processor time on one core, or elapsed time on a GPU."
            show_chart(lines_of(shown, "fit_seconds", {}), "Time to fit", caption)
    _show_command(results, cohort, scheduler)
    download_table("Download the results", results.table, file, "A row for each method, seed and setting.")


def lines_of(results: Results, column: str, point: Point) -> go.Figure:
    return _drawn(repr((results, point)), column, results, point)


@st.cache_resource(max_entries=16, show_spinner=False)
def _drawn(content: str, column: str, _results: Results, _point: Point) -> go.Figure:
    return charts.lines(_results, column, _point)


def _show_command(results: Results, cohort: Cohort | None, scheduler: str | None) -> None:
    if section := on_demand("Repeat it on the command line", "sweep_command"):
        with section:
            st.code(sweep_command(results.sweep, cohort, scheduler), language="sh", wrap_lines=True)
            if cohort is not None:
                download_table("Download its data", cohort.to_frame, cohort_file(cohort), "The file that it reads.")


def _uncertainty(results: Results) -> str:
    sweep, natural = results.sweep, "Logarithms are natural. " * ("log_mse" in results.metrics)
    if results.simulated:
        seeds = count(sweep.seeds, "seed")
        return f"{natural}Means and 95% t intervals over {seeds}, each tested on {TESTED:,} fresh subjects."
    splits = f"{sweep.seeds} × {sweep.folds} folds" if sweep.folds else count(sweep.seeds, "random split")
    return f"{natural}Means and 95% t intervals over {splits}, widened because the splits share subjects."


def _linked(key: str, parameter: str, many: bool = False) -> dict[str, Any]:
    return linked(f"shipped_{key}_{parameter}", parameter, many)


def _kept(key: str, parameter: str, many: bool = False) -> dict[str, Any]:
    return kept(f"sweep_{key}_{parameter}")


def _choose_methods(results: Results, state: _State) -> Results:
    scored = set(results.scored["model"])
    models = [model for model in results.sweep.models if model in scored]
    chosen = st.multiselect("Show only", models, None, method_label, placeholder="All methods", **state("show", True))
    return results.only(chosen) if chosen else results


def _choose_point(results: Results, state: _State) -> Point:
    points = results.points
    labels = {text: point_label(point) or "all settings" for text, point in points.items()}
    return points[st.selectbox("Compare at", list(points), 0, labels.__getitem__, width=330, **state("at"))]


def _choose_heatmap(results: Results, shown: Results, state: _State) -> tuple[str, str | None] | None:
    """One of the methods that are shown, and any other to subtract from it."""
    if len(results.varied) != 2 or not st.toggle("As a heatmap", **state("heatmap")):
        return None
    models = list(results.scored["model"].unique())
    shown_models = list(shown.scored["model"].unique())
    model = st.selectbox("Heatmap of", shown_models, 0, method_label, width=200, **state("heatmap_of"))
    others = ["Nothing", *(other for other in models if other != model)]
    minus = st.selectbox("Minus", others, 0, method_label, width=200, **state("heatmap_minus"))
    return model, minus if minus in models else None


def _show_table(results: Results, metric: str, point: Point) -> None:
    table = results.scoreboard(metric, point)
    if table.empty:
        st.info("No fit there has been finished by every method.")
        return
    show_table(table)
    st.caption(
        "Differences are paired, since the methods share subjects within a seed. Top-1 and Top-3 count settings × "
        "seeds that every method finished, and a repeat of the same fits once. No interval allows for the number of "
        "comparisons. For PACE, the parameters are those of its head."
    )
