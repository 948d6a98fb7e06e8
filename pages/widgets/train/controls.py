"""The Train page's settings."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from core.evaluation.report import Request
from core.features.imputation import IMPUTATIONS
from core.methods.idat.settings import CHOICES, PRESETS, RANGES
from core.methods.registry import METHODS, method_label
from core.studies.sweeps.plan import settings_of

from ..shell.controls import device_control, seed_control
from ..shell.links import linked
from ..shell.method_controls import IMPUTATION_HELP, method_control, weights_control

_ALWAYS_COMPARED = ("summary", "mean", "bayes")
_PRESET_LABELS = {
    "default": "Default: seconds",
    "paper": "Paper: minutes",
    "paper-large": "Paper, large: slowest",
}
_ADVANCED = {
    "epochs": ("Epochs", "Passes over the training subjects. Left empty, it follows the cohort's size."),
    "batch_size": ("Batch size", "Subjects a step. They attend to each other."),
    "grid": ("Grid points", "More distinct times than this are averaged into equal bins."),
    "learning_rate": ("Learning rate", "AdamW's step size, at its peak."),
    "width": ("Width", "The size of a token."),
    "blocks": ("Blocks", "Each has time-point and inter-sample attention."),
    "heads": ("Heads", "Of each attention. They must divide the width."),
    "dropout": ("Dropout", "On what each layer adds."),
    "hide_visits": ("Visits hidden", "The share hidden at random at each step, against overfitting."),
    "linear_path": ("Linear path", "Curve scores and covariates also reach the head directly. The paper has none."),
    "pooling": ("Pooling", "How a subject's visit tokens are averaged."),
    "unobserved": (
        "Unobserved times",
        "mask skips them; zero keeps them as zeros, as the paper prints it (slow).",
    ),
}
_FOR_CLASSES = {
    "balance": (
        "Class balance",
        "0 draws batches in the real shares, and 1 in equal ones. Left empty, 0.5 if one is rare.",
    ),
    "logit_adjustment": ("Logit adjustment", "If a class is rare, the loss allows for the classes' shares."),
    "threshold": ("Threshold", "For two classes. Left empty, validation subjects choose it if one is rare."),
}


def training_request(has_classes: bool) -> Request:
    with st.sidebar:
        why = f"Auto: {METHODS['auto'].description} It is usually the most accurate, and takes about ten times as long."
        model = st.segmented_control(
            "Model",
            ["idat", "auto"],
            default="idat",
            required=True,
            format_func=method_label,
            help=why,
            **linked("model", "model"),
        )
        return _auto_request() if model == "auto" else _idat_request(has_classes)


def _auto_request() -> Request:
    rivals = _rivals([name for name in METHODS if name not in ("auto", "idat-paper")], ["idat"], "auto_rivals")
    seed, device = _seed_and_device()
    return Request("auto", {"device": device}, seed, rivals=_on_device(rivals, device))


def _idat_request(has_classes: bool) -> Request:
    preset = st.selectbox(
        "Preset",
        list(PRESETS),
        format_func=lambda name: _PRESET_LABELS[name],
        help="The default is tuned to finish in seconds. The paper's recipes run 500 epochs.",
        **linked("preset", "preset"),
    )
    inter_sample = st.toggle(
        "Inter-sample attention",
        True,
        help="Lets a subject borrow from others seen at the same time.",
        **linked("inter", "inter_sample"),
    )
    rivals = _rivals([name for name, method in METHODS.items() if not method.is_idat], [], "rivals")
    seed, device = _seed_and_device()
    with st.expander("Advanced"):
        tested = st.slider(
            "Test subjects",
            5,
            50,
            20 if preset == "default" else 10,
            format="%d%%",
            help="Set aside until training is over.",
            **linked(f"{preset}_tested", "tested"),
        )
        changed = _advanced_settings(preset, _ADVANCED | (_FOR_CLASSES if has_classes else {}))
    settings = {"preset": preset, **changed, "device": device}
    model = "idat" if inter_sample else "idat-time-only"
    return Request(model, settings, seed, tested / 100, _on_device(rivals, device))


def _seed_and_device() -> tuple[int, str]:
    return seed_control("seed", "Decides the split and the start.", "training_seed"), device_control()


def _on_device(rivals: dict[str, dict[str, Any]], device: str) -> dict[str, dict[str, Any]]:
    return {name: own | ({"device": device} if "device" in settings_of(name) else {}) for name, own in rivals.items()}


def _rivals(names: list[str], start: list[str], key: str) -> dict[str, dict[str, Any]]:
    """Each chosen method, with its settings."""
    why = "Fitted to the same subjects, afterwards. Summary and Mean always are."
    chosen = method_control("Also compare with", [n for n in names if n not in _ALWAYS_COMPARED], start, why, key)
    shared = {"weights": weights_control(chosen)}
    if any("imputation" in settings_of(name) for name in chosen):
        how = st.selectbox(
            "Imputation",
            list(IMPUTATIONS),
            0,
            IMPUTATIONS.__getitem__,
            help=IMPUTATION_HELP,
            **linked("impute", "imputation"),
        )
        shared["imputation"] = None if how == "mean" else how
    return {
        name: {key: value for key, value in shared.items() if value and key in settings_of(name)} for name in chosen
    }


def _advanced_settings(preset: str, controls: dict[str, tuple[str, str]]) -> dict[str, Any]:
    """Those that differ from the preset."""
    defaults, chosen = asdict(PRESETS[preset]), {}
    for name, (label, why) in controls.items():
        shared: dict[str, Any] = {"help": why, **linked(f"{preset}_{name}", name)}
        if isinstance(defaults[name], bool):
            chosen[name] = st.toggle(label, defaults[name], **shared)
        elif name in CHOICES:
            chosen[name] = st.selectbox(label, CHOICES[name], CHOICES[name].index(defaults[name]), **shared)
        elif (limits := RANGES[name]).whole:
            chosen[name] = st.number_input(
                label, int(limits.low), int(limits.high), defaults[name], placeholder="automatic", **shared
            )
        else:
            step = 0.001 if name == "learning_rate" else 0.05
            chosen[name] = st.number_input(
                label,
                float(limits.low),
                float(limits.high),
                defaults[name],
                step,
                "%g",
                placeholder="automatic",
                **shared,
            )
    return {name: value for name, value in chosen.items() if value != defaults[name]}
