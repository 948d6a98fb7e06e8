"""The controls of a simulated regression problem, one for each field of ``Problem``.

Each function draws a control and returns its value. Several sections have these controls, and ``prefix`` keeps their
values apart. Links carry them, unless they belong to a stored run.
"""

from typing import Any

import streamlit as st

from core.methods.in_context.problems import FAMILIES, NOISE_LAWS

from ..shell.links import linked
from ..shell.memory import kept

RUN_PREFIX = "test_"
"""How a prefix starts if its controls belong to a stored run, and so stay out of links."""
_SIZES = (8, 20, 32, 48, 64, 96, 128, 192, 256, 384, 512, 750, 1000)


def dimension(prefix: str) -> int:
    return st.segmented_control(
        "Covariates, d",
        [1, 2],
        default=1,
        required=True,
        help="More covariates leave fewer points in a window.",
        **_state(prefix, "d"),
    )


def family(prefix: str, default: str = "holder", label: str = "Function family") -> str:
    names = list(FAMILIES)
    return st.selectbox(
        label,
        names,
        index=names.index(default),
        format_func=lambda name: FAMILIES[name].label,
        help=(
            "Hölder: seven fixed frequencies, whose sizes α sets, with random phases. "
            "Gaussian process: very smooth. Jumps: flat, with three steps."
        ),
        **_state(prefix, "family"),
    )


def smoothness(prefix: str, default: float = 2.0) -> float:
    return st.slider(
        "Smoothness, α",
        min_value=0.25,
        max_value=3.0,
        value=default,
        step=0.25,
        help="Of the Hölder family, and as the theorem assumes it: degree ⌈α⌉ and bandwidth n^(−1/(2α+d)).",
        **_state(prefix, "alpha"),
    )


def size(prefix: str, default: int, most: int = _SIZES[-1], label: str = "Examples, n") -> int:
    sizes = [n for n in _SIZES if n <= most]
    return st.select_slider(label, sizes, value=default, help="The points in the prompt.", **_state(prefix, "n"))


def noise(prefix: str, default: float = 0.2, label: str = "Noise") -> float:
    return st.slider(
        label,
        min_value=0.0,
        max_value=0.6,
        value=default,
        step=0.02,
        help="Its standard deviation. The functions' own is about 0.3.",
        **_state(prefix, "noise"),
    )


def noise_law(prefix: str, default: str = "uniform", label: str = "Noise law") -> str:
    names = list(NOISE_LAWS)
    return st.selectbox(
        label,
        names,
        index=names.index(default),
        format_func=str.capitalize,
        help="The paper's noise is bounded. Heavy-tailed is Student's t with 3 degrees of freedom.",
        **_state(prefix, "law"),
    )


def _state(prefix: str, parameter: str) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value and, unless it is a run's, join the page's link."""
    name = f"{prefix}_{parameter}"
    if prefix.startswith(RUN_PREFIX):
        return kept(name)
    return linked(name, parameter)
