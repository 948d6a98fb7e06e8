"""A sweep's results: the sentence, the charts, the table, and how to repeat it."""

from itertools import product

import plotly.graph_objects as go
import streamlit as st

from core.charts import sweeps as charts
from core.data.cohort import Cohort
from core.experiments.report import method_label
from core.sweeps.command import COHORT_FILE, sweep_command
from core.sweeps.plan import TESTED, setting_label, value_label
from core.sweeps.running import cautions
from core.sweeps.summary import METRICS, Results
from core.text import count, for_markdown

from ..display import download_table, show_chart, show_table
from ..memory import kept
from ..messages import show_error


def show_so_far(results: Results) -> None:
    if not results.scored().empty:
        show_chart(charts.lines(results, results.metrics[0]), "Results so far")
    for failure in results.failures():
        show_error(failure)


def show_results(results: Results, name: str, cohort: Cohort | None = None, scheduler: str | None = None) -> None:
    for failure in results.failures():
        show_error(failure)
    if not results.scored().empty:
        content, metric = repr(results), results.metrics[0]
        if len(results.metrics) > 1:
            metric = st.selectbox("Metric", results.metrics, 0, METRICS.__getitem__, width=160, **kept("sweep_metric"))
        top = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            heat = _heatmap_controls(results)
        with top:
            for caution in [] if cohort is None else cautions(results.sweep, cohort):
                st.warning(for_markdown(caution))
            st.markdown(for_markdown(results.verdict(metric)))
            if heat is None:
                title = f"{METRICS[metric][0].upper()}{METRICS[metric][1:]} against {setting_label(results.varied[0])}"
                show_chart(_lines(content, metric, results), title, _uncertainty(results))
            else:
                title = " minus ".join(method_label(model) for model in heat if model)
                show_chart(charts.heatmap(results, metric, *heat), title, _uncertainty(results))
        _show_table(results, metric)
        if set(results.scored()["model"]) != {"bayes"}:
            caption = "Processor time on one core, or elapsed time on a GPU."
            show_chart(_lines(content, "fit_seconds", results), "What it costs", caption)
    with st.container(horizontal=True):
        download_table(
            "Download the results", results.table, f"sweep {name}", "A row for each method, seed and setting."
        )
        if cohort is not None:
            download_table(f"Download {COHORT_FILE}", cohort.to_frame, "cohort", "The file that the command reads.")
    st.caption("This command repeats the sweep:")
    st.code(sweep_command(results.sweep, cohort, scheduler), language="sh", wrap_lines=True)


@st.cache_resource(max_entries=16, show_spinner=False)
def _lines(content: str, column: str, _results: Results) -> go.Figure:
    return charts.lines(_results, column)


def _uncertainty(results: Results) -> str:
    sweep, natural = results.sweep, "Logarithms are natural. " * ("log_mse" in results.metrics)
    if results.simulated:
        seeds = count(sweep.seeds, "seed")
        return f"{natural}Means and 95% t intervals over {seeds}, each tested on {TESTED:,} fresh subjects."
    splits = f"{sweep.seeds} × {sweep.folds} folds" if sweep.folds else count(sweep.seeds, "random split")
    return f"{natural}Means and 95% t intervals over {splits}, widened because the splits share subjects."


def _heatmap_controls(results: Results) -> tuple[str, str | None] | None:
    if len(results.varied) != 2 or not st.toggle("As a heatmap"):
        return None
    models = list(results.scored()["model"].unique())
    model = st.selectbox("Heatmap of", models, 0, method_label, width=200)
    minus = st.selectbox("Minus", ["Nothing", *(m for m in models if m != model)], 0, method_label, width=200)
    return model, minus if minus in models else None


def _show_table(results: Results, metric: str) -> None:
    points: dict[str, dict[str, object]] = {"All settings": {}}
    for values in product(*results.sweep.vary.values()):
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
