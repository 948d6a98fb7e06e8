"""A sweep's results: the sentence, the charts, the table, and how to repeat it."""

from itertools import product
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from core.charts import sweeps as charts
from core.data.cohort import Cohort
from core.models.registry import FLOOR, method_label
from core.sweeps.command import COHORT_FILE, sweep_command
from core.sweeps.plan import TESTED, setting_label, value_label
from core.sweeps.running import cautions
from core.sweeps.summary import METRICS, Results
from core.text import count, for_markdown

from ..display import download_table, on_demand, show_chart, show_table
from ..links import linked
from ..memory import kept
from ..messages import show_error


def show_so_far(results: Results) -> None:
    if not results.scored.empty:
        show_chart(charts.lines(results, results.metrics[0]), "Results so far")
    for failure in results.failures():
        show_error(failure)


def show_results(
    results: Results, name: str, cohort: Cohort | None = None, scheduler: str | None = None, in_link: bool = False
) -> None:
    for failure in results.failures():
        show_error(failure)
    if results.scored.empty:
        _show_command(results, cohort, scheduler)
        return
    metric = results.metrics[0]
    if len(results.metrics) > 1:
        metric = st.selectbox("Metric", results.metrics, 0, METRICS.__getitem__, width=160, **kept("sweep_metric"))
    for caution in [] if cohort is None else cautions(results.sweep, cohort):
        st.warning(for_markdown(caution))
    st.markdown(for_markdown(results.verdict(metric)))
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        heat = _heatmap_controls(results, in_link)
    with chart:
        if heat is None:
            title = f"{METRICS[metric][0].upper()}{METRICS[metric][1:]} against {setting_label(results.varied[0])}"
            show_chart(lines_of(results, metric), title, _uncertainty(results))
        else:
            title = " minus ".join(method_label(model) for model in heat if model)
            show_chart(charts.heatmap(results, metric, *heat), title, _uncertainty(results))
    if section := on_demand("Compare the methods in a table", "sweep_table"):
        with section:
            _show_table(results, metric)
    if set(results.scored["model"]) != {FLOOR} and (section := on_demand("What each method costs", "sweep_cost")):
        with section:
            caption = "Processor time on one core, or elapsed time on a GPU."
            show_chart(lines_of(results, "fit_seconds"), "Time to fit", caption)
    _show_command(results, cohort, scheduler)
    download_table("Download the results", results.table, f"sweep {name}", "A row for each method, seed and setting.")


def lines_of(results: Results, column: str) -> go.Figure:
    return _lines(repr(results), column, results)


@st.cache_resource(max_entries=16, show_spinner=False)
def _lines(content: str, column: str, _results: Results) -> go.Figure:
    return charts.lines(_results, column)


def _show_command(results: Results, cohort: Cohort | None, scheduler: str | None) -> None:
    if section := on_demand("Repeat it on the command line", "sweep_command"):
        with section:
            st.code(sweep_command(results.sweep, cohort, scheduler), language="sh", wrap_lines=True)
            if cohort is not None:
                download_table(f"Download {COHORT_FILE}", cohort.to_frame, "cohort", "The file that it reads.")


def _uncertainty(results: Results) -> str:
    sweep, natural = results.sweep, "Logarithms are natural. " * ("log_mse" in results.metrics)
    if results.simulated:
        seeds = count(sweep.seeds, "seed")
        return f"{natural}Means and 95% t intervals over {seeds}, each tested on {TESTED:,} fresh subjects."
    splits = f"{sweep.seeds} × {sweep.folds} folds" if sweep.folds else count(sweep.seeds, "random split")
    return f"{natural}Means and 95% t intervals over {splits}, widened because the splits share subjects."


def _heatmap_controls(results: Results, in_link: bool) -> tuple[str, str | None] | None:
    def state(parameter: str) -> dict[str, Any]:
        return linked(f"shipped_{parameter}", parameter) if in_link else kept(f"sweep_{parameter}")

    if len(results.varied) != 2 or not st.toggle("As a heatmap", **state("heatmap")):
        return None
    models = list(results.scored["model"].unique())
    model = st.selectbox("Heatmap of", models, 0, method_label, width=200, **state("heatmap_of"))
    others = ["Nothing", *(other for other in models if other != model)]
    minus = st.selectbox("Minus", others, 0, method_label, width=200, **state("heatmap_minus"))
    return model, minus if minus in models else None


def _show_table(results: Results, metric: str) -> None:
    points: dict[str, dict[str, object]] = {"All settings": {}}
    for values in product(*map(results.values, results.varied)):
        point = dict(zip(results.varied, values, strict=True))
        points[", ".join(f"{setting_label(name)} {value_label(name, v)}" for name, v in point.items())] = point
    table = results.scoreboard(metric, points[st.selectbox("Compare the methods at", list(points), width=420)])
    if table.empty:
        st.info("No fit there has been finished by every method.")
        return
    show_table(table)
    st.caption(
        "Differences are paired, since the methods share subjects within a seed. Top-1 and Top-3 count settings × "
        "seeds that every method finished. No interval allows for the number of comparisons. For PACE, the "
        "parameters are those of its head."
    )
