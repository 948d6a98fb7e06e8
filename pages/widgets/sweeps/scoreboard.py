"""The Scoreboard tab: every method on ten tasks, beside the IDAT paper's figures and claims."""

import streamlit as st

from core.charts.studies import scoreboard as charts
from core.methods.registry import method_label
from core.simulation.parameters import SWEEP_DEFAULTS, SWEEP_TEST_SUBJECTS
from core.studies.scoreboard import paper
from core.studies.scoreboard.board import Board, load, paper_table
from core.studies.scoreboard.claims import judge_claims
from core.studies.scoreboard.tasks import OBSERVED, REAL_TASKS, SIMULATED_TASKS, STARRED_NOISE, TASKS
from core.support.text import for_markdown, joined

from ..shell.display import download_table, show_chart, show_table
from ..shell.links import linked

_FIRST_TASK = "I*"
"""The task that is selected at first: simulated Case I, where the star means added noise."""


def show_scoreboard() -> None:
    """Draw the choice of a view, that view, and the download."""
    board = load()
    views = {"All tasks": _show_all_tasks, "One task": _show_one_task, "The paper's claims": _show_claims}
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        view = st.segmented_control(
            "View",
            list(views),
            default="All tasks",
            required=True,
            label_visibility="collapsed",
            **linked("scoreboard_view", "scoreboard"),
        )
        caption = f"**Precomputed** on {board.machine}, with default settings and one seed."
        unmeasured = board.unmeasured()
        if unmeasured:
            caption += f" Not run: {joined(unmeasured)}."
        st.caption(caption)
    views[view](board)
    download_table("Download the scoreboard", board.tidy, "scoreboard.csv", "With intervals, times and parameters.")


def _show_all_tasks(board: Board) -> None:
    st.markdown(f"{for_markdown(board.winners())} *One task* has the intervals.")
    show_chart(
        charts.errors(board.overview(SIMULATED_TASKS)),
        f"Measured here: MSE at {OBSERVED:.0%} observed",
        f"Our reconstruction of the cases: {SWEEP_DEFAULTS.n:,} subjects to fit, {SWEEP_TEST_SUBJECTS:,} to test. "
        f"Starred cases have noise {STARRED_NOISE}.",
    )
    show_chart(
        charts.errors(board.overview(REAL_TASKS)),
        "Measured here: the real tasks",
        "RMSE. Death or transplant has the Brier score, of the methods that allow for censoring. Five folds, or for "
        "cholesterol one split. No covariates.",
    )


def _show_one_task(board: Board) -> None:
    task = st.selectbox(
        "Task",
        list(TASKS),
        index=list(TASKS).index(_FIRST_TASK),
        format_func=lambda name: TASKS[name].label,
        width=320,
        **linked("scoreboard_task", "task"),
    )
    st.markdown(for_markdown(board.verdict(task)))
    show_chart(charts.one_task(board, task), "Test error")
    show_table(board.details(task))
    st.caption(
        "Intervals are over the test subjects, for one training set or one set of folds, and do not allow for "
        "the number of comparisons. Times are processor time. Trees count their leaves. AutoGluon has no count."
    )


def _show_claims(board: Board) -> None:
    st.markdown(
        "Among the paper's methods, on our reconstruction of its cases. Neither confirms nor refutes its own runs. "
        "**IDAT here is this app's default,** whose linear path from PACE scores the paper's does not have."
    )
    show_table(judge_claims(board))
    left, right = st.columns(2, gap="medium")
    with left:
        papers_order = [method_label(model) for model in paper.TABLE_3]
        ours = board.overview(SIMULATED_TASKS).reindex(papers_order)
        show_chart(charts.errors(ours, narrow=True), "Measured here", "Our simulations, and our settings.")
    with right:
        caption = f"{paper.SOURCE}. Its simulations differ from ours, so compare the order, not the size."
        show_chart(charts.errors(paper_table(), narrow=True), "Reported in the paper, not measured here", caption)
