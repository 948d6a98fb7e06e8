"""The controls of a simulated regression problem, one for each field of ``Problem``.

``Problem``, in core/methods/in_context/problems.py, says how a random function and noisy points on it are drawn.

Each function here draws a control and returns its value. Several sections have these controls, so each passes its own
``prefix`` for the controls' keys. A value is also put in the page's link (its URL), unless ``in_link`` is false.
"""

from typing import Any

import streamlit as st

from core.methods.in_context.problems import FAMILIES, NOISE_LAWS

from ..shell.links import linked
from ..shell.memory import kept

_SAMPLE_SIZES = (8, 20, 32, 48, 64, 96, 128, 192, 256, 384, 512, 750, 1000)


def dimension(prefix: str) -> int:
    return st.segmented_control(
        "Covariates, d",
        [1, 2],
        default=1,
        required=True,
        help="More covariates leave fewer points in a window.",
        **_persistence(prefix, parameter="d"),
    )


def family(prefix: str, default: str = "holder", label: str = "Function family", *, in_link: bool = True) -> str:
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
        **_persistence(prefix, parameter="family", in_link=in_link),
    )


def smoothness(prefix: str, default: float = 2.0) -> float:
    return st.slider(
        "Smoothness, α",
        min_value=0.25,
        max_value=3.0,
        value=default,
        step=0.25,
        help="Of the Hölder family, and as the theorem assumes it: degree ⌈α⌉ and bandwidth n^(−1/(2α+d)).",
        **_persistence(prefix, parameter="alpha"),
    )


def sample_size(
    prefix: str, default: int, maximum: int = _SAMPLE_SIZES[-1], label: str = "Examples, n", *, in_link: bool = True
) -> int:
    sizes = [n for n in _SAMPLE_SIZES if n <= maximum]
    return st.select_slider(
        label,
        sizes,
        value=default,
        help="The points in the prompt.",
        **_persistence(prefix, parameter="n", in_link=in_link),
    )


def noise(prefix: str, default: float = 0.2, label: str = "Noise", *, in_link: bool = True) -> float:
    return st.slider(
        label,
        min_value=0.0,
        max_value=0.6,
        value=default,
        step=0.02,
        help="Its standard deviation. The functions' own is about 0.3.",
        **_persistence(prefix, parameter="noise", in_link=in_link),
    )


def noise_law(prefix: str, default: str = "uniform", label: str = "Noise law", *, in_link: bool = True) -> str:
    names = list(NOISE_LAWS)
    return st.selectbox(
        label,
        names,
        index=names.index(default),
        format_func=str.capitalize,
        help="The paper's noise is bounded. Heavy-tailed is Student's t with 3 degrees of freedom.",
        **_persistence(prefix, parameter="law", in_link=in_link),
    )


def _persistence(prefix: str, parameter: str, in_link: bool = True) -> dict[str, Any]:
    """The keyword arguments that make a control keep its value and, if ``in_link``, put it in the URL."""
    name = f"{prefix}_{parameter}"
    if in_link:
        return linked(name, parameter)
    return kept(name)
