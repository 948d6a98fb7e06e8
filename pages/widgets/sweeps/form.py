"""The Sweeps page's settings."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from core.cohort.cohort import Cohort
from core.features.imputation import IMPUTATIONS
from core.jobs import classroom
from core.methods.registry import METHODS
from core.simulation.cases import CASES
from core.simulation.sparsity import MECHANISMS
from core.studies.sweeps import presets
from core.studies.sweeps.plan import BUDGETS, MESHES, TESTED, Sweep, setting_label, settings_of, value_label
from core.support.errors import IDATLabError
from core.support.text import parse_value

from ..shell import datasets
from ..shell.controls import device_control, has_accelerator, optional_number, prevalence_control
from ..shell.links import linked
from ..shell.memory import kept
from ..shell.method_controls import IMPUTATION_HELP, method_control, weights_control

_SIMULATED, _CURRENT = "Fresh simulations", "The Data page's cohort"
_MESH_HELP = "Re-binning changes only the model's grid. At a fixed fraction, a finer mesh also brings more visits."
_BATCH_HELP = "At fixed epochs a larger batch takes fewer steps. At fixed steps it sees more data, and costs more."


@dataclass(frozen=True)
class Form:
    sweep: Sweep
    cohort: Cohort | None
    name: str
    scheduler: str | None


def sweep_form() -> Form:
    """Every control is drawn before anything is checked, so that a refusal leaves them all in place."""
    with st.sidebar:
        why = "Simulations are scored on 2,000 fresh subjects. A cohort is thinned and split."
        simulated = (
            st.selectbox("Data", [_SIMULATED, _CURRENT], help=why, **linked("sweep_source", "data")) == _SIMULATED
        )
        fixed: dict[str, Any] = {}
        if simulated:
            fixed["case"] = st.selectbox(
                "Case", list(CASES), 0, lambda name: CASES[name].label, **linked("sweep_case", "sweep_case")
            )
        texts = _varied_controls(simulated)
        mesh = _choice("The mesh changes", MESHES, _MESH_HELP, "mesh") if "grid" in texts else Sweep.mesh
        batch = (
            _choice("Batches are compared at", BUDGETS, _BATCH_HELP, "batch") if "batch_size" in texts else Sweep.batch
        )
        options = [name for name in METHODS if simulated or name != "bayes"]
        why = "All get the same subjects and splits."
        models = method_control("Methods", options, presets.METHODS, why, f"sweep_methods_{simulated}")
        weights = weights_control(models)
        with st.expander("Advanced"):
            why = "Each draws new subjects, or a new split. Bands need at least two."
            seeds = st.number_input("Seeds", 1, 1_000, Sweep.seeds, help=why, **linked("sweep_seeds", "seeds"))
            folds = None if simulated else _folds()
            fixed |= _data_controls(simulated, texts)
            model_settings = _model_controls(simulated, texts) | {"weights": weights}
            scheduler = None if classroom.is_shared() else _scheduler()

    dataset = None if simulated else datasets.current()
    if not simulated:
        datasets.put_in_link(dataset)
    if not simulated and dataset is None:
        raise IDATLabError("The cohort on the Data page is not ready. Set it up there, or use simulations.")
    in_use = set().union(*(settings_of(model) for model in models))
    fixed |= {name: value for name, value in model_settings.items() if name in in_use and value is not None}
    vary = {name: _in_order([parse_value(text) for text in chosen]) for name, chosen in texts.items()}
    name = f"{' and '.join(map(setting_label, vary)).capitalize()}: "
    name += dataset.label if dataset else f"Case {fixed['case']}"
    sweep = Sweep(
        vary, models, seeds, {key: value for key, value in fixed.items() if value is not None}, mesh, batch, folds
    )
    return Form(sweep, dataset.cohort if dataset else None, name, scheduler)


def _scheduler() -> str | None:
    why = "Empty uses this computer. Dask is unauthenticated without TLS, and a cohort is sent to it."
    return st.text_input("Dask scheduler", placeholder="tcp://host:8786", help=why, **kept("scheduler")).strip() or None


def _in_order(values: list[Any]) -> list[Any]:
    return sorted(set(values)) if all(isinstance(value, int | float) for value in values) else values


def _varied_controls(simulated: bool) -> dict[str, list[str]]:
    names, texts = list(presets.VALUES), {}
    first = st.selectbox(
        "What if we change", names, 0, _label, help="The chart's x axis.", **linked("sweep_first", "first")
    )
    texts[first] = _values(first, presets.VALUES[first], "first")
    others = ["nothing else", *(name for name in names if name != first)]
    start = others.index("noise") if simulated and first == "observed" else 0
    why = "A second setting gives panels side by side, or a heatmap."
    second = st.selectbox(
        "And also", others, start, _label, help=why, **linked(f"sweep_second_{first}_{simulated}", "second")
    )
    if second in names:
        texts[second] = _values(second, presets.SECOND_VALUES.get(second, presets.VALUES[second]), "second")
    return texts


def _label(name: str) -> str:
    return setting_label(name).capitalize()


def _values(name: str, start: list[Any], role: str) -> list[str]:
    options = {str(value): value_label(name, value) for value in [*presets.VALUES[name], *start]}
    return st.multiselect(
        f"Values of {setting_label(name)}",
        list(options),
        [str(value) for value in start],
        lambda text: options.get(text, text),
        accept_new_options=name != "mechanism",
        label_visibility="collapsed",
        placeholder="Choose or type values",
        **linked(f"sweep_{role}_{name}", f"{role}_values", many=True),
    )


def _choice(label: str, options: dict[str, str], help: str, parameter: str) -> str:
    return st.selectbox(label, list(options), 0, options.__getitem__, help=help, **linked(f"sweep_{label}", parameter))


def _folds() -> int | None:
    why = "Both are by subject. Cross-validation tests every subject, and takes that many times as long."
    labels = {0: "One 80/20 split a seed", 5: "5-fold cross-validation", 10: "10-fold cross-validation"}
    return (
        st.selectbox("Testing", list(labels), 0, labels.__getitem__, help=why, **linked("sweep_folds", "folds")) or None
    )


def _data_controls(simulated: bool, varied: dict[str, list[str]]) -> dict[str, Any]:
    """For the settings that are not varied."""
    fixed: dict[str, Any] = {}
    if "observed" not in varied:
        start = 10 if simulated else 50 if "mechanism" in varied else 100
        fixed["observed"] = (
            st.slider("Observed", 1, 100, start, format="%d%%", **linked(f"sweep_observed_{start}", "sweep_observed"))
            / 100
        )
    if "noise" not in varied:
        why = "Its sd." if simulated else "Added to the measurements, in each variable's own sd."
        fixed["noise"] = st.slider(
            "Noise", 0.0, 1.0, 0.3 * simulated, 0.05, help=why, **linked(f"sweep_noise_{simulated}", "sweep_noise")
        )
    if "mechanism" not in varied:
        labels = {"": "The case's own"} if simulated else {}
        fixed["mechanism"] = (
            _choice("Mechanism", labels | {k: m.label for k, m in MECHANISMS.items()}, "", "sweep_mechanism") or None
        )
    if simulated:
        fixed["prevalence"] = prevalence_control("sweep_prevalence", "sweep_prevalence")
    if "n" not in varied and simulated:
        most = datasets.most_simulated() - TESTED
        fixed["n"] = st.number_input("Subjects to fit", 5, most, presets.SUBJECTS, 100, **linked("sweep_n", "sweep_n"))
    return fixed


def _model_controls(simulated: bool, varied: dict[str, list[str]]) -> dict[str, Any]:
    imputation = _choice("Imputation", IMPUTATIONS, IMPUTATION_HELP, "imputation")
    chosen: dict[str, Any] = {"imputation": None if imputation == "mean" else imputation}
    why = "Empty is IDAT's default. The starting values suit 200 subjects, and keep the first sweep short."
    for name, label, most in (("epochs", "IDAT epochs", 100_000), ("batch_size", "IDAT batch size", 4_096)):
        if name not in varied:
            start = presets.QUICK_IDAT[name] if simulated else None
            chosen[name] = optional_number(label, most, start, why, f"sweep_{name}_{simulated}", name)
    device = device_control()
    return chosen | {"device": device if device != "cpu" or has_accelerator() else None}
