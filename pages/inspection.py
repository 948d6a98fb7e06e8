"""Inspect: what a fitted transformer attends to, what moves its predictions, and how it groups its subjects."""

import streamlit as st

from core.cohort.descriptions import cautions_on_old_events
from core.explain.idat import InspectedIDAT
from core.explain.pretrained import InspectedPretrained
from core.jobs.opened_run import OpenedRun
from pages.widgets.inspect import attention, borrowing, clusters, importance, prompt, subject, twins, without_network
from pages.widgets.inspect.run_choice import choose_run
from pages.widgets.inspect.shares import show_share_of_idat
from pages.widgets.shell.memory import kept
from pages.widgets.shell.messages import errors_shown, show_doubts


def show_borrowing(opened: OpenedRun) -> None:
    match opened.everyone:
        case InspectedIDAT() as everyone:
            borrowing.show(opened, everyone)
        case InspectedPretrained() as everyone:
            prompt.show(opened, everyone)


def show_with_and_without(opened: OpenedRun) -> None:
    match opened.everyone:
        case InspectedIDAT():
            twins.show(opened)
        case InspectedPretrained():
            without_network.show(opened)


SECTIONS = {
    "Attention": attention.show,
    "Borrowing": show_borrowing,
    "What matters": importance.show,
    "Clusters": clusters.show,
    "With and without": show_with_and_without,
    "One subject": subject.show,
}

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("Inspect", width="content", anchor=False)
    section = st.segmented_control(
        "Section",
        list(SECTIONS),
        default="Attention",
        required=True,
        label_visibility="collapsed",
        **kept("inspect_section"),
    )

with errors_shown(st.empty()):
    opened = choose_run()
    if opened is not None:
        model = opened.everyone.model
        show_doubts(cautions_on_old_events(model.schema.recipe.task, model.kind))
        if isinstance(opened.everyone, InspectedIDAT):
            show_share_of_idat(opened)
        SECTIONS[section](opened)
