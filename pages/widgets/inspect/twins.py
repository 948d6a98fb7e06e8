"""With and without inter-sample attention, side by side."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import embeddings as charts
from core.charts.results import loss_curves, paired_differences_chart
from core.charts.style import padded
from core.cohort.groups import FEW_TEST_SUBJECTS
from core.explain import twins
from core.jobs.opened_run import OpenedRun
from core.jobs.training import Run
from core.methods.registry import method_label
from core.support.estimate import Estimate
from core.support.text import for_markdown

from ..shell import jobs
from ..shell.display import show_chart
from ..shell.memory import kept, recall, remember
from .choices import open_run, variable_control
from .clusters import count_control, describe
from .maps import map_controls, map_of, swap_when_ready

_PROFILES = {"attention": "mean attention", "value": "mean trajectory"}


def show(opened: OpenedRun) -> None:
    twin = _find_twin(opened)
    if twin is None:
        return
    pair = sorted((opened, open_run(twin.id, twin)), key=lambda run: not run.settings.inter_sample)
    top, k, variable, settings = st.sidebar.container(), count_control(), variable_control(opened), map_controls(opened)
    cohort = opened.shown.cohort
    differences = _differences(pair[0].run.id, pair[1].run.id, settings.layer, k, pair)
    loss = cohort.outcome_kind.loss_in_words
    st.markdown(for_markdown(twins.verdict(differences, loss, opened.run.report().too_few)))
    if opened.run.state == "stopped":
        st.warning("This run was stopped early and its twin was not, so they differ in more than their attention.")
    caption = (
        "Paired by test subject. The intervals leave out the luck of training, and the groups are not corrected for "
        "their number: a sweep of both methods over several seeds is the firmer test. Clusters are those on the "
        f"left below, and a group needs {FEW_TEST_SUBJECTS} test subjects. On the right, each cluster has the number "
        "of the one on the left that it overlaps most."
    )
    show_chart(paired_differences_chart(differences, loss), "Where borrowing helps, and where it hurts", caption)
    name = top.selectbox("Colour by", list(opened.colourings(opened.labels(settings.layer, k))), **kept("colour_by"))
    pictures = [map_of(run, settings) for run in pair]
    left_labels, right_labels = (run.labels(settings.layer, k) for run in pair)
    clusters = [left_labels, twins.matched_labels(left_labels, right_labels)]
    tables = [run.profiles(labels, variable) for run, labels in zip(pair, clusters, strict=True)]
    scales = {measure: _shared_scale(tables, measure) for measure in _PROFILES}
    for column, side, run, picture, labels, table in zip(
        st.columns(2, gap="medium"), ("With", "Without"), pair, pictures, clusters, tables, strict=True
    ):
        with column:
            figure = charts.scatter(picture.points, picture.axes, cohort.ids, name, run.colourings(labels)[name])
            show_chart(figure.update_layout(dragmode="zoom"), f"{side}: embeddings, by {picture.method}")
            st.container(height=52, border=False).markdown(describe(run.clustering(settings.layer, k), labels))
            for measure, title in _PROFILES.items():
                figure = charts.profiles(table, measure, cohort, variable).update_yaxes(range=scales[measure])
                show_chart(figure, f"{side}: {title}")
    if any(picture.waiting for picture in pictures):
        swap_when_ready(pair, settings)


def _shared_scale(tables: list[pd.DataFrame], measure: str) -> list[float] | None:
    values = np.concatenate([table[measure].dropna() for table in tables])
    return padded(values, 0.06) if len(values) else None


def _find_twin(opened: OpenedRun) -> Run | None:
    """The finished twin. Until there is one, this offers to train it, or shows its progress."""
    store, started = jobs.store(), f"twin_{opened.run.id}"
    twin = next(filter(opened.is_twin, store.runs(Run)), None) or store.get(Run, recall(started))
    if twin is not None and twin.is_complete:
        return twin
    if twin is not None and not twin.has_result:
        kind = opened.everyone.model.kind
        jobs.show_unfinished(
            twin,
            lambda _: "Training the twin",
            lambda h: show_chart(loss_curves(h, kind), "Loss so far"),
            "its model",
            restart=None,
        )
    if twin is None or not twin.is_live:
        switched = "without" if opened.settings.inter_sample else "with"
        st.info(
            f"This needs the run's twin: the same data, split, settings and seed, {switched} inter-sample attention."
        )
        if st.button("Train the twin", type="primary", icon=":material/play_arrow:"):
            request = opened.twin_request
            name = f"{method_label(request.model)}, the twin of {opened.run.name}"
            remember(
                started, jobs.submit(Run.order(opened.everyone.cohort, request, name, opened.run.simulation))[0].id
            )
            st.rerun()
    return None


@st.cache_resource(max_entries=16, show_spinner="Comparing the two")
def _differences(
    with_id: str, without_id: str, layer: int, k: int | None, _pair: list[OpenedRun]
) -> dict[str, Estimate]:
    return _pair[0].differences_from(_pair[1], layer, k)
