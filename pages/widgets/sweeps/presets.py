"""The precomputed sweeps as *presets*: choosing one, or following a link that names one, sets the whole sidebar."""

from dataclasses import replace
from typing import Any

import streamlit as st

from core.simulation.parameters import SWEEP_TEST_SUBJECTS
from core.studies.sweeps import shipped
from core.studies.sweeps.plan import Sweep

from ..shell import links
from ..shell.controls import to_percent
from .form import NO_SECOND_SETTING, SIMULATIONS

_PRESET = "precomputed"
"""The parameter by which a link names a preset."""
_VIEW_PARAMETERS = ("show", "at", "heatmap", "heatmap_of", "heatmap_minus", "table", "costs")
_UNTOUCHED_IN_RELEASE_1 = {
    "data": SIMULATIONS,
    "sweep_case": "I",
    "first": "observed",
    "first_values": "0.1,0.2,0.5,0.8,1.0",
    "second": "noise",
    "second_values": "0.0,0.3",
    "methods": "idat,pace-linear,pace-kernel,linear,summary,bayes",
    "seeds": "3",
    "sweep_mechanism": "",
    "sweep_prevalence_on": "false",
    "sweep_n": "200",
    "imputation": "mean",
    "epochs": "16",
    "batch_size": "32",
}
"""What a link of release 1 said of a sidebar that its sender had left alone."""
_FIRST_CHART_IN_RELEASE_1 = "Sparsity, Case I"
_UNTOUCHED_VIEW_IN_RELEASE_1 = {"show": "", "at": "all", "heatmap": "false"}


def read_link() -> None:
    """Turn a preset that the incoming link names into the sidebar's values. Call it before any control is drawn.

    In release 1 the sidebar and the precomputed chart were independent, so its links describe both. If the sender
    changed the sidebar, that is what the link is taken to be about. Its simulations tested 2,000 subjects.
    """
    link = links.incoming()
    if link is None:
        return
    values: dict[str, Any] = dict(link)
    name = link.get(_PRESET)
    of_view = {parameter: text for parameter, text in link.items() if parameter in _VIEW_PARAMETERS}
    of_sidebar = {parameter: text for parameter, text in link.items() if parameter not in (_PRESET, *of_view)}
    describes_whole_sidebar = "first" in link and "methods" in link

    if name in shipped.SWEEPS and not describes_whole_sidebar:
        values = _sidebar_of(shipped.SWEEPS[name]) | of_sidebar | of_view
    elif name in shipped.SWEEPS and of_sidebar == _UNTOUCHED_IN_RELEASE_1:
        values = _sidebar_of(shipped.SWEEPS[name]) | of_view
    elif name == _FIRST_CHART_IN_RELEASE_1 and of_view == _UNTOUCHED_VIEW_IN_RELEASE_1:
        values = of_sidebar
    # Otherwise the preset stays in the link, so the page says that it could not be applied.
    if "sweep_case" in link:
        values.setdefault("sweep_tested", SWEEP_TEST_SUBJECTS)
    links.amend(values)


def preset_control(sweep: Sweep | None) -> None:
    """Draw the choice of a preset. It names one only while the sidebar, whose sweep this is, matches it."""
    names = list(shipped.SWEEPS)
    matching = [name for name in names if sweep is not None and _is_same(sweep, shipped.SWEEPS[name])]
    key = "sweep_preset"
    st.session_state[key] = matching[0] if matching else None

    def apply() -> None:
        name = st.session_state[key]
        links.follow({} if name is None else {_PRESET: name}, resets=True)

    st.selectbox(
        "Preset",
        names,
        index=None,
        key=key,
        on_change=apply,
        placeholder="Choose a precomputed sweep",
        help="It sets the controls below. Its trained methods are precomputed, so they too are drawn at once.",
    )


def _is_same(sweep: Sweep, preset: Sweep) -> bool:
    """Whether the sidebar's sweep is the preset. The sidebar spells out the defaults that a preset leaves out."""
    defaults = {"tested": SWEEP_TEST_SUBJECTS, "device": None}
    fixed = sweep.fixed | {"device": None}
    return replace(sweep, fixed=fixed) == replace(preset, fixed=preset.fixed | defaults)


def _sidebar_of(preset: Sweep) -> dict[str, Any]:
    """The link's parameters that make the sidebar describe a preset."""
    values: dict[str, Any] = {
        "data": SIMULATIONS,
        "sweep_case": preset.fixed["case"],
        "second": NO_SECOND_SETTING,
        "methods": preset.models,
        "seeds": preset.seeds,
        "sweep_mechanism": "",
        "sweep_prevalence_on": False,
        "sweep_censored_on": False,
        "sweep_n": preset.fixed["n"],
        "sweep_tested": SWEEP_TEST_SUBJECTS,
        "imputation": "mean",
        "epochs": None,
        "tune": False,
    }
    for role, (name, varied) in zip(("first", "second"), preset.vary.items(), strict=False):
        values |= {role: name, f"{role}_values": [str(value) for value in varied]}
    if "observed" in preset.fixed:
        values["sweep_observed"] = to_percent(preset.fixed["observed"])
    if "noise" in preset.fixed:
        values["sweep_noise"] = preset.fixed["noise"]
    if "grid" in preset.vary:
        values["mesh"] = preset.mesh
    if "batch_size" in preset.vary:
        values["batch"] = preset.batch
    else:
        values["batch_size"] = None
    return values
