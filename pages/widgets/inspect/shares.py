"""What the Inspect page says of how much of the predictions comes through the network's blocks."""

import streamlit as st

from core.evaluation.report import PRETRAINED
from core.explain.pretrained import InspectedPretrained
from core.jobs.opened_run import OpenedRun
from core.support.text import percentage

from ..shell.messages import guarded
from .run_choice import start_demo

_SLIGHT_SHARE = 0.05
"""The share of the predictions' variance that attention must account for, or the page warns that it does little."""
_FIXED_FEATURES = "The rest bypasses the blocks: the mean and last residual, the curve model and any covariates."


def show_share_of_idat(opened: OpenedRun) -> None:
    """Give the share in the sidebar or, if it is slight, above the charts. Without a linear path, say nothing."""
    share = opened.attention_share
    if share is None:
        return
    sentence = f"Attention accounts for **{percentage(share)}** of the variance of this model's predictions"
    if share >= _SLIGHT_SHARE:
        st.sidebar.caption(f"{sentence}. The rest comes by the linear path, from curve scores and covariates.")
        return
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(f"{sentence}, so its maps and clusters say little about them. Curve scores do the work.")
        _offer_demo("idat")


def _offer_demo(model: str) -> None:
    st.button(
        "See a case where it matters",
        help="Fits a demo with two hidden groups, in a few seconds.",
        type="tertiary",
        icon=":material/play_arrow:",
        on_click=guarded(start_demo, model),
    )


def show_share_under_attention(opened: OpenedRun) -> None:
    """Give the pretrained IDAT's share, under charts of its blocks' attention. IDAT's is on the page already."""
    if isinstance(opened.everyone, InspectedPretrained):
        st.caption(f"Attention here is that inside the network's blocks. {share_of_pretrained(opened)}")
        if (opened.attention_share or 0.0) < _SLIGHT_SHARE:
            _offer_demo(PRETRAINED)


def share_of_pretrained(opened: OpenedRun) -> str:
    """Two sentences in Markdown, to go beside whatever shows the inside of the pretrained IDAT's blocks."""
    share = opened.attention_share or 0.0
    sentence = f"The features that come out of the blocks carry **{percentage(share)}** of the predictions"
    if share < _SLIGHT_SHARE:
        sentence += ", so what happens in the blocks says little about them"
    return f"{sentence}. {_FIXED_FEATURES}"
