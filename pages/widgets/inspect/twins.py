"""The "With and without" section, for IDAT: a run beside its *twin*, which differs only in inter-sample attention.

``k`` is the number of clusters that the user chose, or None to let the test in core/explain/clusters.py decide.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.results import loss_curves, paired_differences_chart
from core.charts.style import range_with_margin
from core.cohort.groups import FEW_TEST_SUBJECTS
from core.explain.clusters import Clustering
from core.explain.twins import matched_labels, verdict
from core.jobs.opened_run import OpenedRun
from core.jobs.training import Run
from core.methods.registry import method_label
from core.support.estimate import Estimate
from core.support.text import for_markdown

from ..shell import jobs
from ..shell.display import show_chart
from ..shell.memory import kept, recall, remember
from .clusters import cluster_count_control, describe_clusters
from .controls import variable_control
from .projection import Projection, projection_controls, projection_of, redraw_when_ready
from .run_choice import offer_on_same_data, open_run

_PART = "inter-sample attention"
_PROFILE_TITLES = {"attention": "mean attention", "value": "mean trajectory"}
"""The title of each chart, by the column of ``OpenedRun.profiles`` that it draws."""
_AXIS_MARGIN = 0.06
_SENTENCE_HEIGHT = 52
"""The height in pixels of the sentence on the clusters. It is fixed so that the two sides' charts stay aligned."""


@dataclass(frozen=True, eq=False)
class _Side:
    """What is drawn of one twin."""

    title: str
    opened: OpenedRun
    projection: Projection
    clustering: Clustering
    labels: np.ndarray
    """The shown subjects' clusters, numbered alike on both sides."""
    profiles: pd.DataFrame


def show(opened: OpenedRun) -> None:
    if opened.member.weight is not None:
        st.info("A member of Auto has no twin. This comparison needs a run of IDAT alone.")
        offer_on_same_data(opened.run, "idat", "Train IDAT on the same data")
        return
    twin = _find_twin(opened)
    if twin is None or not twin.is_complete:
        _show_missing_twin(opened, twin)
        return
    if opened.run.report().test_ids != twin.report().test_ids:
        st.info("This run was stopped before its last fold, so it cannot be paired with its twin. Train it again.")
        return
    with_it = opened
    (without,) = open_run(twin.id, twin)
    if not opened.has_inter_sample_attention:
        with_it, without = without, with_it

    top_of_sidebar = st.sidebar.container()  # reserved for "Colour by", whose options need the clusters
    k = cluster_count_control()
    variable = variable_control(opened)
    settings = projection_controls(opened)
    layer = settings.layer
    _show_differences(opened, _differences(with_it.run.id, without.run.id, layer, k, with_it, without))

    colourings = opened.colourings(opened.labels(layer, k))
    colour_by = top_of_sidebar.selectbox("Colour by", list(colourings), **kept("colour_by"))

    def make_side(title: str, run: OpenedRun, labels: np.ndarray) -> _Side:
        projection = projection_of(run, settings)
        return _Side(title, run, projection, run.clustering(layer, k), labels, run.profiles(labels, variable))

    labels_with = with_it.labels(layer, k)
    labels_without = matched_labels(labels_with, without.labels(layer, k))
    sides = [make_side("With", with_it, labels_with), make_side("Without", without, labels_without)]
    _show_sides(sides, variable, colour_by)
    if any(side.projection.awaits_umap for side in sides):
        redraw_when_ready([with_it, without], settings)


# The comparison


@st.cache_resource(scope="session", max_entries=16, show_spinner="Comparing the two")
def _differences(
    with_id: str, without_id: str, layer: int, k: int | None, _with_it: OpenedRun, _without: OpenedRun
) -> dict[str, Estimate]:
    return _with_it.differences_from(_without.test, layer, k)


def _show_differences(opened: OpenedRun, differences: dict[str, Estimate]) -> None:
    loss = opened.everyone.model.kind.loss_in_words
    st.markdown(for_markdown(verdict(differences, _PART, loss, opened.run.report().too_few)))
    if opened.run.state == "stopped":
        st.warning("This run was stopped early and its twin was not, so they differ in more than their attention.")
    caption = (
        "Paired by test subject. The intervals leave out the luck of training, and the groups are not corrected for "
        "their number: a sweep of both methods over several seeds is the firmer test. Clusters are those on the "
        f"left below, and a group needs {FEW_TEST_SUBJECTS} test subjects. On the right, each cluster has the number "
        "of the one on the left that it overlaps most."
    )
    figure = paired_differences_chart(differences, _PART, loss)
    show_chart(figure, "Where borrowing helps, and where it hurts", caption)


def _show_sides(sides: list[_Side], variable: int, colour_by: str) -> None:
    """Draw each twin's embeddings and its clusters' profiles in a column, with the profiles on shared scales."""
    for column, side in zip(st.columns(2, gap="medium"), sides, strict=True):
        cohort = side.opened.shown.cohort
        projection = side.projection
        with column:
            colour_values = side.opened.colourings(side.labels)[colour_by]
            figure = charts.scatter(projection.points, projection.axes, cohort.ids, colour_by, colour_values)
            figure.update_layout(dragmode="zoom")
            show_chart(figure, f"{side.title}: embeddings, by {projection.method}")
            with st.container(height=_SENTENCE_HEIGHT, border=False):
                st.markdown(describe_clusters(side.clustering, side.labels))
            for measure, title in _PROFILE_TITLES.items():
                figure = charts.profiles(side.profiles, measure, cohort, variable)
                figure.update_yaxes(range=_shared_range(sides, measure))
                show_chart(figure, f"{side.title}: {title}")


def _shared_range(sides: list[_Side], measure: str) -> list[float] | None:
    """The range of an axis that holds this column of both sides' profiles, or None if it is empty in both."""
    values = np.concatenate([side.profiles[measure].dropna() for side in sides])
    if len(values) == 0:
        return None
    return range_with_margin(values, _AXIS_MARGIN)


# Finding or training the twin


def _find_twin(opened: OpenedRun) -> Run | None:
    """A twin that is complete or live. Failing that, the one last started here, which has failed or was stopped."""
    store = jobs.store()
    for run in store.runs(Run):
        if opened.is_twin(run):
            return run
    return store.get(Run, recall(_started_twin_name(opened)))


def _show_missing_twin(opened: OpenedRun, twin: Run | None) -> None:
    """Draw the progress or the failure of a twin that is not complete and, unless it is live, offer to train one."""
    if twin is not None and not twin.has_result:
        kind = opened.everyone.model.kind
        jobs.show_unfinished(
            twin,
            status=lambda _: "Training the twin",
            draw=lambda history: show_chart(loss_curves(history, kind), "Loss so far"),
            stop_keeps="its model",
            restart=None,
        )
    if twin is not None and twin.is_live:
        return
    with_or_without = "without" if opened.has_inter_sample_attention else "with"
    st.info(
        f"This needs the run's twin: the same data, folds, settings and seed, {with_or_without} inter-sample attention."
    )
    if st.button("Train the twin", type="primary", icon=":material/play_arrow:"):
        _start_twin(opened)
        st.rerun()


def _start_twin(opened: OpenedRun) -> None:
    """Queue the twin, without making it the run that pages show."""
    request = opened.twin_request
    name = f"{method_label(request.model)}, the twin of {opened.run.name}"
    twin, _ = jobs.submit(Run.order(opened.everyone.cohort, request, name, opened.run.simulation, opened.run.origin))
    remember(_started_twin_name(opened), twin.id)


def _started_twin_name(opened: OpenedRun) -> str:
    return f"twin_{opened.run.id}"
