"""The Train page's sidebar. Its controls make a ``Request``: the model, its settings, its rivals and its validation.

A *rival* is another method that is fitted to the same subjects, for comparison. A *preset* is a named set of IDAT's
settings, and each preset keeps its own values for the controls under Advanced.
"""

from dataclasses import asdict, dataclass
from typing import Any

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.outcomes import Numeric, OutcomeKind
from core.evaluation.comparison import ALWAYS_COMPARED
from core.evaluation.report import PRETRAINED, Request
from core.features.imputation import IMPUTATIONS
from core.methods.factory import settings_of
from core.methods.idat.settings import CHOICES, PRESETS, RANGES
from core.methods.registry import FLOOR, METHODS
from core.support.limits import FEWEST_TO_FINE_TUNE

from ..shell.controls import device_control, seed_control
from ..shell.links import linked
from ..shell.method_controls import IMPUTATION_HELP, method_control, weights_control
from .validation_controls import with_validation

Rivals = dict[str, dict[str, Any]]
"""Each rival's settings, by its name."""

_HOW_MODELS_DIFFER = (
    "The pretrained model has learned from made-up cohorts and reads yours at once, fine-tuning adapts it to yours, "
    "IDAT from scratch learns from yours alone, and Auto, the slowest, mixes several methods."
)

_FINE_TUNED = "fine-tuned"
_MODEL_LABELS = {
    "idat": "IDAT, from scratch",
    PRETRAINED: "Pretrained, as it is",
    _FINE_TUNED: "Pretrained, fine-tuned",
    "auto": "Auto",
}
"""The choices of a model, by their names in a link."""
_PRESET_LABELS = {
    "default": "Default: seconds a fit",
    "paper": "Paper: minutes a fit",
    "paper-large": "Paper, large: slowest",
}


@dataclass(frozen=True)
class _SettingControl:
    """The control for one of IDAT's settings. Its type, range and default come from methods/idat/settings.py."""

    setting: str
    label: str
    help: str
    step: float = 0.05
    """The step of the box's arrows, for a setting that is not a whole number."""


_ADVANCED = [
    _SettingControl("epochs", "Epochs", "Passes over the training subjects. Left empty, it follows the cohort's size."),
    _SettingControl("batch_size", "Batch size", "Subjects a step. They attend to each other."),
    _SettingControl("grid", "Grid points", "More distinct times than this are averaged into equal bins."),
    _SettingControl("learning_rate", "Learning rate", "AdamW's step size, at its peak.", step=0.001),
    _SettingControl("width", "Width", "The size of a token."),
    _SettingControl("blocks", "Blocks", "Each has time-point and inter-sample attention."),
    _SettingControl("heads", "Heads", "Of each attention. They must divide the width."),
    _SettingControl("dropout", "Dropout", "On what each layer adds."),
    _SettingControl("hide_visits", "Visits hidden", "The share hidden at random at each step, against overfitting."),
    _SettingControl(
        "linear_path", "Linear path", "Curve scores and covariates also reach the head directly. The paper has none."
    ),
    _SettingControl("pooling", "Pooling", "How a subject's visit tokens are averaged."),
    _SettingControl(
        "unobserved", "Unobserved times", "mask skips them; zero keeps them as zeros, as the paper prints it (slow)."
    ),
]
_ADVANCED_FOR_CLASSES = [
    _SettingControl(
        "balance",
        "Class balance",
        "0 draws batches in the real shares, and 1 in equal ones. Left empty, 0.5 if one is rare.",
    ),
    _SettingControl(
        "logit_adjustment", "Logit adjustment", "If a class is rare, the loss allows for the classes' shares."
    ),
    _SettingControl(
        "threshold", "Threshold", "For two classes. Left empty, validation subjects choose it if one is rare."
    ),
]


def training_request(cohort: Cohort | None) -> Request:
    """Draw the sidebar for this cohort, which is None while there is none. Return what it asks for."""
    with st.sidebar:
        model = st.radio(
            "Model",
            list(_MODEL_LABELS),
            format_func=lambda name: _MODEL_LABELS[name],
            help=_HOW_MODELS_DIFFER,
            **linked("model", parameter="model"),
        )
        kind = Numeric() if cohort is None else cohort.outcome_kind
        if model == "auto":
            request = _auto_request(kind)
        elif model == "idat":
            request = _idat_request(kind)
        else:
            request = _pretrained_request(kind, tune=model == _FINE_TUNED)
        return with_validation(request, cohort)


def _pretrained_request(kind: OutcomeKind, tune: bool) -> Request:
    if tune:
        st.caption(f"Fine-tuning needs {FEWEST_TO_FINE_TUNE} subjects besides those that a fit is tested on.")
    offered = [name for name in METHODS if name not in (PRETRAINED, "idat-paper")]
    rivals = _rivals_control(offered, start=[], key="pretrained_rivals", kind=kind)
    with st.expander("Advanced"):
        seed = _seed_control()
        device = device_control()
    settings = {"tune": tune, "device": device}
    return Request(PRETRAINED, settings, seed, rivals=_with_setting(rivals, "device", device))


def _auto_request(kind: OutcomeKind) -> Request:
    offered = [name for name in METHODS if name not in ("auto", "idat-paper")]
    rivals = _rivals_control(offered, start=["idat"], key="auto_rivals", kind=kind)
    with st.expander("Advanced"):
        seed = _seed_control()
        device = device_control()
    return Request("auto", {"device": device}, seed, rivals=_with_setting(rivals, "device", device))


def _idat_request(kind: OutcomeKind) -> Request:
    preset = st.selectbox(
        "Preset",
        list(PRESETS),
        format_func=lambda name: _PRESET_LABELS[name],
        help="A default fit takes seconds, and cross-validation makes several. The paper presets run 500 epochs.",
        **linked("preset", parameter="preset"),
    )
    inter_sample = st.toggle(
        "Inter-sample attention",
        value=True,
        help="Lets a subject borrow from others seen at the same time.",
        **linked("inter", parameter="inter_sample"),
    )
    offered = [name for name, entry in METHODS.items() if not entry.is_idat]
    rivals = _rivals_control(offered, start=[], key="rivals", kind=kind)
    with st.expander("Advanced"):
        seed = _seed_control()
        device = device_control()
        changed_settings = _advanced_settings(preset, kind)

    model = "idat" if inter_sample else "idat-time-only"
    settings = {"preset": preset, **changed_settings, "device": device}
    return Request(model, settings, seed, rivals=_with_setting(rivals, "device", device))


def _seed_control() -> int:
    return seed_control("seed", help="Decides the folds and the start.", parameter="training_seed")


# Rivals


def _rivals_control(offered: list[str], start: list[str], key: str, kind: OutcomeKind) -> Rivals:
    """A choice of rivals, and then a control for each setting that any of the chosen ones needs."""
    optional = [name for name in offered if name not in (*ALWAYS_COMPARED, FLOOR)]
    help_text = "Fitted to the same subjects, afterwards. Mixed model, Summary and Mean always are."
    chosen = method_control("Also compare with", optional, start, help_text, key, kind.name)
    rivals: Rivals = {name: {} for name in chosen}

    weights = weights_control(chosen)
    if weights is not None:
        rivals = _with_setting(rivals, "weights", weights)
    if any("imputation" in settings_of(name) for name in chosen):
        imputation = _imputation_control()
        if imputation != "mean":  # which is each method's default
            rivals = _with_setting(rivals, "imputation", imputation)
    return rivals


def _imputation_control() -> str:
    return st.selectbox(
        "Imputation",
        list(IMPUTATIONS),
        format_func=lambda name: IMPUTATIONS[name],
        help=IMPUTATION_HELP,
        **linked("impute", parameter="imputation"),
    )


def _with_setting(rivals: Rivals, setting: str, value: str) -> Rivals:
    """The rivals, with this value given to each one that has such a setting."""
    updated = dict(rivals)
    for name, settings in rivals.items():
        if setting in settings_of(name):
            updated[name] = settings | {setting: value}
    return updated


# Under Advanced


def _advanced_settings(preset: str, kind: OutcomeKind) -> dict[str, Any]:
    """Draw a control for each of IDAT's advanced settings, and return the values that differ from the preset's."""
    controls = _ADVANCED + kind.pick(regression=[], classification=_ADVANCED_FOR_CLASSES, survival=[])

    defaults = asdict(PRESETS[preset])
    changed = {}
    for control in controls:
        default = defaults[control.setting]
        value = _draw_setting_control(control, preset, default)
        if value != default:
            changed[control.setting] = value
    return changed


def _draw_setting_control(control: _SettingControl, preset: str, default: Any) -> Any:
    """Draw a switch, a list or a box for a number, whichever suits the setting, and return its value."""
    setting = control.setting
    options: dict[str, Any] = {"help": control.help, **linked(f"{preset}_{setting}", setting)}
    if isinstance(default, bool):
        return st.toggle(control.label, value=default, **options)
    if setting in CHOICES:
        choices = CHOICES[setting]
        return st.selectbox(control.label, choices, index=choices.index(default), **options)

    allowed = RANGES[setting]
    if allowed.whole:
        options |= {"min_value": int(allowed.low), "max_value": int(allowed.high)}
    else:
        options |= {"min_value": float(allowed.low), "max_value": float(allowed.high)}
        options |= {"step": control.step, "format": "%g"}
    return st.number_input(control.label, value=default, placeholder="automatic", **options)
