"""Controls that several pages have."""

from typing import Any

import streamlit as st

from core.support.device import available_devices
from core.support.errors import SEEDS

from .links import linked
from .memory import kept, remember


def _state(name: str, parameter: str | None) -> dict[str, Any]:
    return kept(name) if parameter is None else linked(name, parameter)


def seed_control(name: str, help: str, parameter: str | None = None) -> int:
    """With a ``parameter``, links carry it."""
    return st.number_input("Seed", 0, int(SEEDS.high), 0, help=help, **_state(name, parameter))


def optional_number(label: str, most: int, start: int | None, help: str, name: str, parameter: str) -> int | None:
    """Starts at ``start``, and can still be emptied."""
    state = linked(name, parameter)
    if state["key"] not in st.session_state:
        remember(name, start)
    return st.number_input(label, 1, most, None, placeholder="automatic", help=help, **state)


def prevalence_control(name: str, parameter: str | None = None) -> float | None:
    why = "The outcome is then 1 for the subjects with the highest numeric outcome, and otherwise 0."
    if not st.toggle("A yes-or-no outcome", help=why, **_state(f"{name}_on", parameter and f"{parameter}_on")):
        return None
    return st.slider("Prevalence", 1, 50, 6, format="%d%%", help="In the population.", **_state(name, parameter)) / 100


def best_device() -> str:
    return available_devices()[0]


def has_accelerator() -> bool:
    return len(available_devices()) > 1


def device_control() -> str:
    devices = available_devices()
    device = st.selectbox(
        "Device",
        ["auto", *devices],
        format_func=lambda name: f"Automatic: {devices[0].upper()}" if name == "auto" else name.upper(),
        help="CUDA if there is one, then Apple's MPS, then the CPU.",
        **kept("device"),
    )
    return devices[0] if device == "auto" else device
