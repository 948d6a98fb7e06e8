"""The In-context regression page: a transformer with fixed weights as a statistical estimator.

It shows one of four sections at a time. Each is a module of pages/widgets/in_context/.
"""

import streamlit as st

from pages.widgets.in_context import departures, fit, layers, pretraining, rates
from pages.widgets.shell.links import linked
from pages.widgets.shell.messages import errors_shown

SECTIONS = {
    "Fit": fit.show,
    "Step through the layers": layers.show,
    "Train your own": pretraining.show,
    "Rates": rates.show,
}

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("In-context regression", width="content", anchor=False)
    section = st.segmented_control(
        "Section",
        list(SECTIONS),
        default="Fit",
        required=True,
        label_visibility="collapsed",
        **linked("icl_section", parameter="section"),
    )

error_area = st.empty()  # above whatever the section has drawn before it fails
with errors_shown(error_area):
    show_section = SECTIONS[section]
    show_section()
departures.show()
