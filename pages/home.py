"""Home: what the lab is for, and the way in."""

import streamlit as st

from core.charts.cohort import trajectories
from pages.widgets.datasets import default_dataset
from pages.widgets.display import link, show_chart

st.title("Predict an outcome from a few irregular visits")
st.markdown(
    "IDAT Lab trains IDAT, a dual-attention transformer for sparse longitudinal data, in seconds on a laptop. "
    "Every error comes with its uncertainty, beside simple classical methods, and the lab says so when they win."
)
with st.container(horizontal=True):
    link("data", "Choose a cohort: simulate, upload or pick a real one", ":material/table_chart:")
    link("train", "Train IDAT", ":material/play_arrow:")
    link("sweeps", "Ask what if", ":material/ssid_chart:")
    link("in_context", "See a transformer do regression in context", ":material/school:")
show_chart(
    trajectories(default_dataset().cohort, subjects=3),
    "What sparse means",
    "Three simulated subjects. A model sees only the dots, and the outcome depends on the whole curve.",
)
