"""The scoreboard: every method on ten tasks, beside the paper's figures and claims."""

import streamlit as st

from core.charts import scoreboard as charts
from core.methods.registry import method_label
from core.studies.scoreboard import board, paper
from core.studies.scoreboard.claims import judge_claims
from core.studies.scoreboard.tasks import SIMULATIONS, TASKS
from core.support.text import for_markdown, joined

from ..shell.display import download_table, show_chart, show_table
from ..shell.links import linked

_VIEWS = ["All tasks", "One task", "The paper's claims"]


def show_scoreboard() -> None:
    scores = board.load()
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        state = linked("scoreboard_view", "scoreboard")
        view = st.segmented_control(
            "View", _VIEWS, default=_VIEWS[0], required=True, label_visibility="collapsed", **state
        )
        absent = f" Not run: {joined(scores.unmeasured())}." if scores.unmeasured() else ""
        st.caption(
            f"**Precomputed** by `{board.COMMAND}` on {scores.machine}, with default settings and one seed.{absent}"
        )
    (_show_all, _show_one, _show_claims)[_VIEWS.index(view)](scores)
    download_table("Download the scoreboard", scores.tidy, "scoreboard.csv", "With intervals, times and parameters.")


def _show_all(scores: board.Board) -> None:
    caption = "Our reconstruction of the cases: 900 subjects to fit, 2,000 to test. Starred cases have noise 0.3."
    show_chart(charts.errors(scores.overview(SIMULATIONS)), "Measured here: MSE at 20% observed", caption)
    real = scores.overview([task for task in TASKS if task not in SIMULATIONS])
    caption = "RMSE, and log loss for death or transplant. Five folds, or for cholesterol one split. No covariates."
    show_chart(charts.errors(real), "Measured here: the real tasks", caption)


def _show_one(scores: board.Board) -> None:
    task = st.selectbox(
        "Task", list(TASKS), 3, lambda name: TASKS[name].label, width=320, **linked("scoreboard_task", "task")
    )
    st.markdown(for_markdown(scores.verdict(task)))
    show_chart(charts.one_task(scores, task), "Test error")
    show_table(scores.details(task))
    st.caption(
        "Intervals are over the test subjects, for one training set or one set of folds, and do not allow for "
        "the number of comparisons. Times are processor time. Trees count their leaves. AutoGluon has no count."
    )


def _show_claims(scores: board.Board) -> None:
    st.markdown(
        "Among the paper's methods, on our reconstruction of its cases. Neither confirms nor refutes its own runs. "
        "**IDAT here is this app's default,** whose linear path from PACE scores the paper's does not have."
    )
    show_table(judge_claims(scores))
    left, right = st.columns(2, gap="medium")
    with left:
        ours = scores.overview(SIMULATIONS).reindex([method_label(model) for model in paper.TABLE_3])
        show_chart(charts.errors(ours, narrow=True), "Measured here", "Our simulations, and our settings.")
    with right:
        caption = f"{paper.SOURCE}. Its simulations differ from ours, so compare the order, not the size."
        show_chart(charts.errors(board.paper_table(), narrow=True), "Reported in the paper, not measured here", caption)
