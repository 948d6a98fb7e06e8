"""Home: what the lab is for, and the ways in."""

import streamlit as st

from core.charts.cohort import trajectories
from pages.widgets.shell import datasets, lessons
from pages.widgets.shell.display import page_path, show_chart
from pages.widgets.shell.memory import remember
from pages.widgets.shell.messages import errors_shown
from pages.widgets.train import runs

WAYS = [
    ("data", "Analyse my cohort", "table_chart", "Upload a file as it is, or try a simulation or a real example."),
    ("in_context", "Learn in-context regression", "school", "Watch a transformer fit a curve, layer by layer."),
    ("sweeps", "Ask what if", "ssid_chart", "Fewer visits, a coarser mesh or a larger batch, for every method."),
]

st.title("Predict an outcome from a few irregular visits", anchor=False)
st.markdown(
    "IDAT Lab trains IDAT, a dual-attention transformer for sparse longitudinal data, in seconds on a laptop. "
    "Every error comes with its uncertainty, beside strong classical methods, and the lab says so when they win."
)
left, right = st.columns([2, 3], gap="large")
with right:
    show_chart(
        trajectories(datasets.default_dataset().cohort, subjects=3).update_layout(height=275),
        "What sparse means",
        "Three simulated subjects. A model sees only the dots, and the outcome depends on the whole curve.",
    )
with left:
    for page, label, icon, text in WAYS:
        with st.container(gap="xxsmall"):
            if st.button(f"**{label}**", icon=f":material/{icon}:", width="stretch"):
                if page == "data":
                    remember("source", "Upload")
                st.switch_page(page_path(page))
            st.caption(text, text_alignment="center")
    why = "With default settings, on the current cohort or, if that is not ready, a simulated one."
    if st.button("Train a model now", type="primary", icon=":material/play_arrow:", width="stretch", help=why):
        with errors_shown():
            runs.start_with_defaults()
            st.switch_page(page_path("train"))

st.markdown("**Five-minute lessons.** Each asks before it shows.")
lessons.show_choices()
