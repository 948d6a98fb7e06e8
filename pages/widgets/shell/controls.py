"""Controls that several pages have: a seed, a simulation's parameters, an optional number and the device.

The functions share these arguments:

- ``name``: the name under which the control keeps its value (see memory.py).
- ``parameter``: the query parameter that carries the value in the page's link, or None to leave it out (see links.py).
- ``state``: the keyword arguments for Streamlit's control that ``kept`` or ``linked`` returns.
"""

from typing import Any

import streamlit as st

from core.simulation import parameters
from core.simulation.parameters import ControlRange
from core.simulation.sparsity import MECHANISMS
from core.support.device import available_devices, device_notes
from core.support.errors import SEEDS
from core.support.text import for_markdown

from .links import linked
from .memory import kept, start_at

MECHANISM_HELP = "\n".join(f"- **{mechanism.label}.** {mechanism.description}" for mechanism in MECHANISMS.values())


def _kept_or_linked(name: str, parameter: str | None) -> dict[str, Any]:
    if parameter is None:
        return kept(name)
    return linked(name, parameter)


def seed_control(name: str, help: str, parameter: str | None = None) -> int:
    """A box for a random seed, which starts at 0."""
    state = _kept_or_linked(name, parameter)
    return st.number_input("Seed", min_value=0, max_value=int(SEEDS.high), value=0, help=help, **state)


def optional_number(label: str, most: int, start: int | None, help: str, name: str, parameter: str) -> int | None:
    """A box for a whole number from 1 to ``most``. It starts at ``start``, and gives None when it is emptied."""
    state = linked(name, parameter)
    start_at(name, start)
    return st.number_input(label, min_value=1, max_value=most, value=None, placeholder="automatic", help=help, **state)


def to_percent(share: float) -> int:
    """The value that a ``share_slider`` shows and keeps for this share."""
    return round(100 * share)


def share_slider(
    label: str, offered: ControlRange, start: float, state: dict[str, Any], help: str | None = None
) -> float:
    """A slider that shows whole percentages, and gives the share from 0 to 1."""
    percent = st.slider(
        label,
        min_value=to_percent(offered.low),
        max_value=to_percent(offered.high),
        value=to_percent(start),
        step=to_percent(offered.step),
        format="%d%%",
        help=help,
        **state,
    )
    return percent / 100


def noise_slider(label: str, start: float, state: dict[str, Any], help: str) -> float:
    """A slider for the sd of the measurement error."""
    offered = parameters.NOISE_CONTROL
    return st.slider(
        label,
        min_value=float(offered.low),
        max_value=float(offered.high),
        value=float(start),
        step=offered.step,
        help=help,
        **state,
    )


def subjects_box(label: str, offered: ControlRange, start: int, state: dict[str, Any], help: str | None = None) -> int:
    """A box for a number of simulated subjects."""
    return st.number_input(
        label,
        min_value=int(offered.low),
        max_value=int(offered.high),
        value=start,
        step=int(offered.step),
        help=help,
        **state,
    )


def prevalence_control(name: str, parameter: str | None = None) -> float | None:
    """A switch for a simulated outcome of yes or no, and then its prevalence. Gives None while the switch is off."""
    switch_parameter = None if parameter is None else f"{parameter}_on"
    is_on = st.toggle(
        "A yes-or-no outcome",
        help="The outcome is then 1 for the subjects with the highest numeric outcome, and otherwise 0.",
        **_kept_or_linked(f"{name}_on", switch_parameter),
    )
    if not is_on:
        return None
    return share_slider(
        "Prevalence",
        parameters.PREVALENCE_CONTROL,
        start=parameters.STARTING_PREVALENCE,
        state=_kept_or_linked(name, parameter),
        help="In the population.",
    )


def censoring_control(name: str, disabled: bool, parameter: str | None = None) -> float | None:
    """A switch for a simulated time to an event, and then the share censored. Gives None unless the switch is on."""
    switch_parameter = None if parameter is None else f"{parameter}_on"
    is_on = st.toggle(
        "A time to an event",
        disabled=disabled,
        help="Its hazard rises with the numeric outcome. It comes after the landmark, 1, and the horizon is 2.",
        **_kept_or_linked(f"{name}_on", switch_parameter),
    )
    if disabled or not is_on:
        return None
    return share_slider(
        "Censored",
        parameters.CENSORED_CONTROL,
        start=parameters.STARTING_CENSORED,
        state=_kept_or_linked(name, parameter),
        help="The share of the population whose follow-up ends before its event.",
    )


def best_device() -> str:
    """The device setting that "Automatic" stands for. With a GPU it is "auto", which leaves the choice to each fit."""
    return "auto" if has_accelerator() else "cpu"


def has_accelerator() -> bool:
    return len(available_devices()) > 1


def device_control() -> str:
    """A choice among this machine's devices, with a note on any GPU that cannot be used. Gives a device setting."""
    chosen = st.selectbox(
        "Device",
        ["auto", *available_devices()],
        format_func=_device_label,
        help="Automatic puts a large fit on a GPU, if one works. A small fit is likely to be quicker on the CPU.",
        **kept("device"),
    )
    for note in device_notes():
        st.sidebar.caption(for_markdown(note))  # outside the closed panel that holds the control
    return best_device() if chosen == "auto" else chosen


def _device_label(name: str) -> str:
    if name != "auto":
        return name.upper()
    candidates = " or ".join(device.upper() for device in available_devices())
    return f"Automatic: {candidates}"
