"""The "With and without" section, for the pretrained IDAT: the run beside its mixed model, which has no network."""

import streamlit as st

from core.charts.results import paired_differences_chart
from core.cohort.groups import FEW_TEST_SUBJECTS
from core.evaluation.report import PRETRAINED
from core.explain.twins import verdict
from core.jobs.opened_run import OpenedRun
from core.support.estimate import Estimate
from core.support.text import for_markdown

from ..shell.display import show_chart
from .clusters import cluster_count_control
from .run_choice import offer_on_same_data

_RIVAL = "mixed"
_PART = "the network"
_NO_TWIN = "Attention between subjects cannot be switched off in this model, since that attention is its regression."


def show(opened: OpenedRun) -> None:
    report = opened.run.report()
    if _RIVAL not in report.test_outputs:
        st.info(f"{_NO_TWIN} This run has no mixed model to compare it with, either.")
        return
    if not opened.has_test:
        st.info("Auto was tested only as a whole. This comparison needs a run of the pretrained IDAT alone.")
        offer_on_same_data(opened.run, PRETRAINED, "Fit the pretrained IDAT to the same data")
        return
    k = cluster_count_control()
    differences = _differences(opened.key, k, opened)
    loss = opened.everyone.model.kind.loss_in_words
    finding = verdict(differences, _PART, loss, report.too_few)
    st.markdown(f"The mixed model is nearly this one without its network. {for_markdown(finding)}")
    caption = (
        "The mixed model is a penalised regression on the curve scores, the mean and "
        "last residual, and the covariates. Its penalties are chosen in another way too. Losses are paired by test "
        f"subject. A group needs {FEW_TEST_SUBJECTS} of them, and the groups are not corrected for their number."
    )
    figure = paired_differences_chart(differences, _PART, loss)
    show_chart(figure, "Where the network helps, and where it hurts", caption)
    st.caption(_NO_TWIN)


@st.cache_resource(scope="session", max_entries=16, show_spinner="Comparing the two")
def _differences(run_key: str, k: int | None, _opened: OpenedRun) -> dict[str, Estimate]:
    last_layer = len(_opened.everyone.layers) - 1
    return _opened.differences_from(_opened.run.report().held_out(_RIVAL), last_layer, k)
