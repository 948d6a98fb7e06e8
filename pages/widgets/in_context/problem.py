"""Controls for a simulated regression problem. ``name`` keeps each section's apart."""

from typing import Any

import streamlit as st

from core.methods.in_context.problems import FAMILIES, NOISE_LAWS

from ..shell.links import linked
from ..shell.memory import kept

OF_A_RUN = "test_"
"""How the names start that belong to a stored run, and so stay out of links."""


def _state(name: str, parameter: str) -> dict[str, Any]:
    return kept(f"{name}_{parameter}") if name.startswith(OF_A_RUN) else linked(f"{name}_{parameter}", parameter)


def dimension(name: str) -> int:
    why = "More covariates leave fewer points in a window."
    return st.segmented_control("Covariates, d", [1, 2], default=1, required=True, help=why, **_state(name, "d"))


def family(name: str, start: str = "holder", label: str = "Function family") -> str:
    why = (
        "Hölder: seven fixed frequencies, whose sizes α sets, with random phases. "
        "Gaussian process: very smooth. Jumps: flat, with three steps."
    )
    options = list(FAMILIES)
    return st.selectbox(
        label, options, options.index(start), lambda key: FAMILIES[key].label, help=why, **_state(name, "family")
    )


def smoothness(name: str, start: float = 2.0) -> float:
    why = "Of the Hölder family, and as the theorem assumes it: degree ⌈α⌉ and bandwidth n^(−1/(2α+d))."
    return st.slider("Smoothness, α", 0.25, 3.0, start, 0.25, help=why, **_state(name, "alpha"))


def size(name: str, start: int, most: int = 1000, label: str = "Examples, n") -> int:
    options = [n for n in (8, 20, 32, 48, 64, 96, 128, 192, 256, 384, 512, 750, 1000) if n <= most]
    return st.select_slider(label, options, start, help="The points in the prompt.", **_state(name, "n"))


def noise(name: str, start: float = 0.2, label: str = "Noise") -> float:
    why = "Its standard deviation. The functions' own is about 0.3."
    return st.slider(label, 0.0, 0.6, start, 0.02, help=why, **_state(name, "noise"))


def noise_law(name: str, start: str = "uniform", label: str = "Noise law") -> str:
    why = "The paper's noise is bounded. Heavy-tailed is Student's t with 3 degrees of freedom."
    options = list(NOISE_LAWS)
    return st.selectbox(label, options, options.index(start), str.capitalize, help=why, **_state(name, "law"))
