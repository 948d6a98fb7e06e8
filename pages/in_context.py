"""In-context regression: a transformer with fixed weights as a statistical estimator."""

import streamlit as st

from pages.widgets.in_context import departures, fit, layers, pretraining, rates
from pages.widgets.shell.links import linked
from pages.widgets.shell.messages import errors_shown

SECTIONS = ["Fit", "Step through the layers", "Train your own", "Rates"]

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("In-context regression", width="content", anchor=False)
    section = st.segmented_control(
        "Section",
        SECTIONS,
        default="Fit",
        required=True,
        label_visibility="collapsed",
        **linked("icl_section", "section"),
    )

with errors_shown(st.empty()):
    (fit.show, layers.show, pretraining.show, rates.show)[SECTIONS.index(section)]()
departures.show()
