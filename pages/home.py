"""The Home page: what the lab is for, a picture of sparse data, and buttons that lead to the other pages."""

import streamlit as st

from core.charts.cohort import trajectories
from pages.widgets.shell import datasets, lessons
from pages.widgets.shell.display import page_path, show_chart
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
st.markdown(
    "IDAT is a dual-attention transformer for sparse longitudinal data. Pretrained, it reads your cohort at once. "
    "Every error comes with its uncertainty, beside strong classical methods, and the lab says so when they win."
)
left, right = st.columns([2, 3], gap="large")

with right:
    figure = trajectories(datasets.default_dataset().cohort, subjects=3)
    figure.update_layout(height=275)
    show_chart(
        figure,
        title="What sparse means",
        caption="Three simulated subjects. A model sees only the dots, and the outcome depends on the whole curve.",
    )

with left:
    if entry_button(
        "Analyse my cohort", "table_chart", "Upload a file as it is, or try a simulation or a real example."
    ):
        remember("source", "Upload")
        st.switch_page(page_path("data"))
    if entry_button("Learn in-context regression", "school", "Watch a transformer fit a curve, layer by layer."):
        st.switch_page(page_path("in_context"))
    if entry_button("Ask what if", "ssid_chart", "Fewer visits, a coarser mesh or a larger batch, for every method."):
        st.switch_page(page_path("sweeps"))

    train_now = st.button(
        "Train a model now",
        type="primary",
        icon=":material/play_arrow:",
        width="stretch",
        help="Fits the pretrained IDAT, and opens it on the Inspect page. Unless you have chosen a cohort, "
        "it uses a simulated one with two hidden groups.",
    )
    if train_now:
        with errors_shown():
            runs.keep_pretrained(datasets.for_demo())
            remember("inspect_section", "Attention")
            st.switch_page(page_path("inspection"))

st.markdown("**Five-minute lessons.** Each asks before it shows.")
lessons.show_choices()
