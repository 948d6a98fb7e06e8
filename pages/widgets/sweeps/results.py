"""A sweep's results on the page: the sentence, the charts, the table, and how to repeat it."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.charts.studies import sweeps as charts
from core.cohort.cohort import Cohort
from core.methods.registry import FLOOR, METHODS, method_label
from core.simulation.parameters import SWEEP_TEST_SUBJECTS
from core.studies.sweeps import sentences
from core.studies.sweeps.descriptions import cohort_file, cohort_table, point_label, setting_label, sweep_command
from core.studies.sweeps.plan import Point, Sweep
from core.studies.sweeps.results import METRICS, SweepResults
from core.support.text import count, for_markdown

from ..shell.display import download_table, on_demand, show_chart, show_table
from ..shell.links import linked
from ..shell.memory import kept, recall
from ..shell.messages import show_error


@dataclass(frozen=True)
class _ControlMemory:
    """Where one sweep's controls keep their values, so that its filters never hide another sweep's methods."""

    key: str
    in_link: bool

    def state(self, parameter: str, many: bool = False) -> dict[str, Any]:
        """The keyword arguments of the control that has this name in a link."""
        if self.in_link:
            return linked(f"sweep_{self.key}_{parameter}", parameter, many)
        return kept(f"sweep_{self.key}_{parameter}")

    @property
    def metric_name(self) -> str:
        """The name under which the choice of metric is kept. It is in no link, since it needs the results."""
        return f"sweep_{self.key}_metric"

    def section(self, label: str, key: str, parameter: str) -> DeltaGenerator | None:
        """An expander to be filled, or None while it is closed."""
        return on_demand(label, key, parameter if self.in_link else None)


@dataclass(frozen=True)
class _HeatmapChoice:
    model: str
    minus: str | None
    """The method that is subtracted, if any."""

    @property
    def models(self) -> list[str]:
        return [self.model] if self.minus is None else [self.model, self.minus]

    @property
    def title(self) -> str:
        return " minus ".join(method_label(model) for model in self.models)


@dataclass(frozen=True)
class View:
    """How the user has narrowed a sweep's results. It depends on the sweep alone, so it is known before they are."""

    models: list[str]
    point: Point
    """The settings at which the methods are compared. An empty point stands for all settings."""
    heatmap: _HeatmapChoice | None
    memory: _ControlMemory


def choose_view(sweep: Sweep, key: str, in_link: bool) -> View:
    """Draw the controls that narrow the results. They are kept under ``key``, and with ``in_link`` in the link too."""
    memory = _ControlMemory(key, in_link)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = _choose_methods(sweep, memory)
        point = _choose_point(sweep, memory)
        heatmap = _choose_heatmap(sweep, models, memory)
    return View(models, point, heatmap, memory)


def show_so_far(results: SweepResults) -> None:
    """Draw the chart and the failures of a sweep that is still in progress."""
    if not results.scored.empty:
        show_chart(_cached_lines(results, results.metrics[0], {}), "Results so far")
    _show_failures(results)


def show_answer(results: SweepResults, view: View, cohort: Cohort | None) -> None:
    """Draw the sentence and the chart."""
    _show_failures(results)
    shown = results.only(view.models)
    if shown.scored.empty:
        st.info("None of the methods that are shown has a result yet.")
        return
    if cohort is not None:
        for caution in sentences.cautions(results.sweep, cohort):
            st.warning(for_markdown(caution))

    metric = _choose_metric(results, view.memory)
    summary = sentences.verdict(shown, metric, view.point)
    if not view.point:
        summary += f" {sentences.effect(shown, metric)}"
    st.markdown(for_markdown(summary))

    caption = " ".join([*sentences.reach(shown.sweep), *sentences.repeats(shown), _describe_intervals(results)])
    heatmap = view.heatmap
    if heatmap is None:
        show_chart(_cached_lines(shown, metric, view.point), _lines_title(results, metric), caption)
    elif set(heatmap.models) <= set(results.scored["model"]):
        show_chart(charts.heatmap(results, metric, heatmap.model, heatmap.minus), heatmap.title, caption)
    else:
        st.info(f"There are no results for {heatmap.title} yet.")


def show_details(
    results: SweepResults, view: View, file_name: str, cohort: Cohort | None, scheduler: str | None
) -> None:
    """Draw the sections that open on demand, and the download. The command is of the whole of ``results.sweep``."""
    shown = results.only([model for model in view.models if model in set(results.scored["model"])])
    _show_comparison(shown, view)
    _show_costs(shown, view.memory)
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
    return st.selectbox("Metric", metrics, format_func=METRICS.__getitem__, width=160, **kept(memory.metric_name))


def _choose_methods(sweep: Sweep, memory: _ControlMemory) -> list[str]:
    chosen = st.multiselect(
        "Show only",
        sweep.models,
        format_func=method_label,
        placeholder="All methods",
        **memory.state("show", many=True),
    )
    return chosen or sweep.models


def _choose_point(sweep: Sweep, memory: _ControlMemory) -> Point:
    points = SweepResults(sweep, rows=[], simulated=True).points
    labels = {name: point_label(point) or "all settings" for name, point in points.items()}
    name = st.selectbox("Compare at", list(points), format_func=labels.__getitem__, width=330, **memory.state("at"))
    return points[name]


def _choose_heatmap(sweep: Sweep, shown_models: list[str], memory: _ControlMemory) -> _HeatmapChoice | None:
    """One of the methods that are shown, and any other to subtract from it. None if lines are wanted."""
    if len(sweep.vary) != 2:
        return None
    if not st.toggle("As a heatmap", **memory.state("heatmap")):
        return None
    instant_first = sorted(shown_models, key=lambda model: not METHODS[model].is_instant)
    model = st.selectbox("Heatmap of", instant_first, format_func=method_label, width=200, **memory.state("heatmap_of"))
    others = [other for other in sweep.models if other != model]
    minus = st.selectbox(
        "Minus", ["Nothing", *others], format_func=method_label, width=200, **memory.state("heatmap_minus")
    )
    return _HeatmapChoice(model, minus if minus in others else None)


# The chart


def _cached_lines(results: SweepResults, column: str, point: Point) -> go.Figure:
    """The chart that ``charts.lines`` draws. It is cached, since every click causes a rerun."""
    return _lines(repr((results, point)), column, results, point)


@st.cache_resource(max_entries=16, show_spinner=False, scope="session")
def _lines(content: str, column: str, _results: SweepResults, _point: Point) -> go.Figure:
    """The cached chart. Streamlit does not hash arguments with an underscore, so ``content`` stands for those."""
    return charts.lines(_results, column, _point)


def _lines_title(results: SweepResults, metric: str) -> str:
    label = METRICS[metric]
    capitalised = label[0].upper() + label[1:]
    title = f"{capitalised} against {setting_label(results.varied[0])}"
    case = results.sweep.fixed.get("case")
    return title if case is None else f"{title}, in Case {case}"


def _describe_intervals(results: SweepResults) -> str:
    sweep = results.sweep
    if results.simulated:
        tested = sweep.fixed.get("tested", SWEEP_TEST_SUBJECTS)
        replicates = f"{count(sweep.seeds, 'seed')}, each tested on {tested:,} fresh subjects"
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


def _show_comparison(results: SweepResults, view: View) -> None:
    section = view.memory.section("Compare the methods in a table", key="sweep_table", parameter="table")
    if section is None:
        return
    with section:
        metric = recall(view.memory.metric_name)
        table = results.comparison_table(metric if metric in results.metrics else results.metrics[0], view.point)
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
    section = memory.section("What each method costs", key="sweep_cost", parameter="costs")
    if section is None:
        return
    with section:
        if set(results.scored["model"]) <= {FLOOR}:  # the Bayes floor is not fitted, so it has no cost
            st.info("No method that is shown has been fitted.")
            return
        caption = "Processor time on one core, or elapsed time on a GPU."
        show_chart(_cached_lines(results, "fit_seconds", point={}), "Time to fit", caption)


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
