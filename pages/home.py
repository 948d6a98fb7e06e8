"""The Home page: what the lab is for, a simulation that follows its sliders, and the ways into the other pages."""

import streamlit as st

from core.support.text import for_markdown
from pages.widgets.home.live import show_what_if
from pages.widgets.shell import datasets, lessons
from pages.widgets.shell.display import page_path
from pages.widgets.shell.memory import remember
from pages.widgets.shell.messages import errors_shown
from pages.widgets.train import runs


def entry_button(label: str, icon: str, caption: str) -> bool:
    """Draw a wide button above its caption, and return whether it was pressed."""
    with st.container(gap="xxsmall"):
        pressed = st.button(f"**{label}**", icon=f":material/{icon}:", width="stretch")
        st.caption(caption, text_alignment="center")
    return pressed


st.title("Predict an outcome from a few irregular visits", anchor=False)
if not lessons.is_open():
    st.markdown(
        "IDAT is a transformer for sparse longitudinal data. Here it meets a mixed model on a simulated cohort. "
        "Move a slider, and both are fitted again."
    )
with errors_shown():
    show_what_if()

analyse_column, learn_column, ask_column, train_column = st.columns(4)
with analyse_column:
    if entry_button("Analyse my cohort", "table_chart", "Upload a file as it is, or try a real example."):
        remember("source", "Upload")
        st.switch_page(page_path("data"))
with learn_column:
    if entry_button("Learn in-context regression", "school", "Watch a transformer fit a curve."):
        st.switch_page(page_path("in_context"))
with ask_column:
    if entry_button("Ask what if", "ssid_chart", "Fewer visits or a coarser mesh, for every method."):
        st.switch_page(page_path("sweeps"))
with train_column, st.container(gap="xxsmall"):
    train_now = st.button(
        "Train a model now",
        type="primary",
        icon=":material/play_arrow:",
        width="stretch",
        help="Fits the pretrained IDAT, and opens it on the Inspect page. Unless you have chosen a cohort, "
        "it uses a simulated one with two hidden groups.",
    )
    own = datasets.chosen()
    st.caption("On two hidden groups." if own is None else f"On {for_markdown(own.label)}.", text_alignment="center")
    if train_now:
        with errors_shown():
            runs.keep_pretrained(datasets.for_demo())
            remember("inspect_section", "Attention")
            st.switch_page(page_path("inspection"))

st.markdown("**Five-minute lessons.** Each asks before it shows.")
lessons.show_choices()
