"""A sweep's results on the page: the sentence, the charts, the table, and how to repeat it."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.charts import sweeps as charts
from core.cohort.cohort import Cohort
from core.methods.registry import FLOOR, method_label
from core.simulation.parameters import SWEEP_TEST_SUBJECTS
from core.studies.sweeps import sentences
from core.studies.sweeps.descriptions import cohort_file, cohort_table, point_label, setting_label, sweep_command
from core.studies.sweeps.plan import Point
from core.studies.sweeps.results import METRICS, SweepResults
from core.support.text import count, for_markdown

from ..shell.display import download_table, on_demand, show_chart, show_table
from ..shell.links import linked
from ..shell.memory import kept
from ..shell.messages import show_error


@dataclass(frozen=True)
class _ControlMemory:
    """Where one sweep's controls keep their values, so that its filters never hide another sweep's methods."""

    key: str
    in_link: bool

    def state(self, parameter: str, many: bool = False) -> dict[str, Any]:
        """The keyword arguments of the control that has this name in a link."""
        if self.in_link:
            return linked(f"shipped_{self.key}_{parameter}", parameter, many)
        return kept(f"sweep_{self.key}_{parameter}")

    def section(self, label: str, key: str, parameter: str) -> DeltaGenerator | None:
        """An expander to be filled, or None while it is closed."""
        return on_demand(label, key, parameter if self.in_link else None)


@dataclass(frozen=True)
class _HeatmapChoice:
    model: str
    minus: str | None
    """The method that is subtracted, if any."""

    @property
    def title(self) -> str:
        if self.minus is None:
            return method_label(self.model)
        return f"{method_label(self.model)} minus {method_label(self.minus)}"


def show_so_far(results: SweepResults) -> None:
    """Draw the chart and the failures of a sweep that is still in progress."""
    if not results.scored.empty:
        show_chart(charts.lines(results, results.metrics[0]), "Results so far")
    _show_failures(results)


def show_results(
    results: SweepResults,
    key: str,
    file_name: str,
    cohort: Cohort | None = None,
    scheduler: str | None = None,
    in_link: bool = False,
    chart_in: DeltaGenerator | None = None,
) -> None:
    """Draw the results of a sweep that has ended, with the controls that narrow them.

    The controls are kept under ``key``, and with ``in_link`` in the page's link too. ``file_name`` is the download's.
    The chart goes under the sentence, unless ``chart_in`` gives it another place.
    """
    _show_failures(results)
    if results.scored.empty:
        _show_command(results, cohort, scheduler)
        return
    memory = _ControlMemory(key, in_link)
    metric = _choose_metric(results, memory)
    if cohort is not None:
        for caution in sentences.cautions(results.sweep, cohort):
            st.warning(for_markdown(caution))

    above_controls = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = _choose_methods(results, memory)
        point = _choose_point(results, memory)
        heatmap = _choose_heatmap(results, shown, memory)

    summary = sentences.verdict(shown, metric, point)
    if not point:
        summary += f" {sentences.effect(shown, metric)}"
    above_controls.markdown(for_markdown(summary))
    caption = " ".join([*sentences.reach(shown.sweep), *sentences.repeats(shown), _describe_intervals(results)])
    with chart_in or above_controls:
        if heatmap is None:
            show_chart(cached_lines(shown, metric, point), _lines_title(results, metric), caption)
        else:
            show_chart(charts.heatmap(results, metric, heatmap.model, heatmap.minus), heatmap.title, caption)

    _show_comparison(shown, metric, point, memory)
    _show_costs(shown, memory)
    _show_command(results, cohort, scheduler)
    download_table("Download the results", results.table, file_name, "A row for each method, seed and setting.")


def _show_failures(results: SweepResults) -> None:
    for failure in results.failures():
        show_error(failure)


# The controls


def _choose_metric(results: SweepResults, memory: _ControlMemory) -> str:
    metrics = results.metrics
    if len(metrics) == 1:
        return metrics[0]
    return st.selectbox("Metric", metrics, format_func=METRICS.__getitem__, width=160, **memory.state("metric"))


def _choose_methods(results: SweepResults, memory: _ControlMemory) -> SweepResults:
    """The results of the methods that the user wants to see."""
    scored_models = set(results.scored["model"])
    models = [model for model in results.sweep.models if model in scored_models]
    chosen = st.multiselect(
        "Show only", models, format_func=method_label, placeholder="All methods", **memory.state("show", many=True)
    )
    return results.only(chosen) if chosen else results


def _choose_point(results: SweepResults, memory: _ControlMemory) -> Point:
    """The settings at which to compare the methods. An empty point stands for all settings."""
    points = results.points
    labels = {name: point_label(point) or "all settings" for name, point in points.items()}
    name = st.selectbox("Compare at", list(points), format_func=labels.__getitem__, width=330, **memory.state("at"))
    return points[name]


def _choose_heatmap(results: SweepResults, shown: SweepResults, memory: _ControlMemory) -> _HeatmapChoice | None:
    """One of the methods that are shown, and any other to subtract from it. None if lines are wanted."""
    if len(results.varied) != 2:
        return None
    if not st.toggle("As a heatmap", **memory.state("heatmap")):
        return None
    shown_models = list(shown.scored["model"].unique())
    model = st.selectbox("Heatmap of", shown_models, format_func=method_label, width=200, **memory.state("heatmap_of"))
    others = [other for other in results.scored["model"].unique() if other != model]
    minus = st.selectbox(
        "Minus", ["Nothing", *others], format_func=method_label, width=200, **memory.state("heatmap_minus")
    )
    return _HeatmapChoice(model, minus if minus in others else None)


# The chart


def cached_lines(results: SweepResults, column: str, point: Point) -> go.Figure:
    """The chart that ``charts.lines`` draws. It is cached, since every click causes a rerun."""
    return _lines(repr((results, point)), column, results, point)


@st.cache_resource(max_entries=16, show_spinner=False)
def _lines(content: str, column: str, _results: SweepResults, _point: Point) -> go.Figure:
    """The cached chart. Streamlit does not hash arguments with an underscore, so ``content`` stands for those."""
    return charts.lines(_results, column, _point)


def _lines_title(results: SweepResults, metric: str) -> str:
    label = METRICS[metric]
    capitalised = label[0].upper() + label[1:]
    return f"{capitalised} against {setting_label(results.varied[0])}"


def _describe_intervals(results: SweepResults) -> str:
    sweep = results.sweep
    if results.simulated:
        replicates = f"{count(sweep.seeds, 'seed')}, each tested on {SWEEP_TEST_SUBJECTS:,} fresh subjects"
    else:
        splits = f"{sweep.seeds} × {sweep.folds} folds" if sweep.folds else count(sweep.seeds, "random split")
        replicates = f"{splits}, widened because the splits share subjects"
    sentence = f"Means and 95% t intervals over {replicates}."
    if sweep.seeds == 1 and not sweep.folds:
        sentence = "One seed gives no intervals."
    if "log_mse" in results.metrics:
        return f"Logarithms are natural. {sentence}"
    return sentence


# The sections that open on demand


def _show_comparison(results: SweepResults, metric: str, point: Point, memory: _ControlMemory) -> None:
    section = memory.section("Compare the methods in a table", key="sweep_table", parameter="table")
    if section is None:
        return
    with section:
        table = results.comparison_table(metric, point)
        if table.empty:
            st.info("No fit there has been finished by every method.")
            return
        show_table(table)
        st.caption(
            "Differences are paired, since the methods share subjects within a seed. Top-1 and Top-3 count settings × "
            "seeds that every method finished, and a repeat of the same fits once. No interval allows for the number "
            "of comparisons. For PACE, the parameters are those of its head."
        )


def _show_costs(results: SweepResults, memory: _ControlMemory) -> None:
    if set(results.scored["model"]) == {FLOOR}:  # the Bayes floor is not fitted, so it has no cost
        return
    section = memory.section("What each method costs", key="sweep_cost", parameter="costs")
    if section is None:
        return
    with section:
        caption = "Processor time on one core, or elapsed time on a GPU."
        show_chart(cached_lines(results, "fit_seconds", point={}), "Time to fit", caption)


def _show_command(results: SweepResults, cohort: Cohort | None, scheduler: str | None) -> None:
    section = on_demand("Repeat it on the command line", key="sweep_command")
    if section is None:
        return
    with section:
        st.code(sweep_command(results.sweep, cohort, scheduler), language="sh", wrap_lines=True)
        if cohort is not None:
            download_table(
                "Download its data", lambda: cohort_table(cohort), cohort_file(cohort), "The file that it reads."
            )
