"""The Sweeps page's sidebar, in which the user sets up a sweep."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.cohort.cohort import Cohort
from core.cohort.landmarks import usual_landmarks
from core.features.imputation import IMPUTATIONS
from core.jobs import classroom
from core.methods.factory import settings_of
from core.methods.registry import FLOOR, METHODS
from core.simulation import parameters
from core.simulation.cases import CASES
from core.simulation.simulator import simulated_kind
from core.simulation.sparsity import MECHANISMS
from core.studies.sweeps.descriptions import setting_label, value_label
from core.studies.sweeps.plan import (
    BATCH_MODE_LABELS,
    COHORT_DEFAULTS,
    MESH_MODE_LABELS,
    SEED_COUNTS,
    SIMULATION_DEFAULTS,
    Sweep,
    sizes_within,
)
from core.studies.sweeps.shipped import FIRST_SWEEP, PANEL_VALUES, USUAL_VALUES
from core.support.errors import IDATLabError
from core.support.text import for_markdown, parse_value

from ..shell import controls, datasets
from ..shell.links import linked
from ..shell.memory import kept, recall, remember
from ..shell.method_controls import IMPUTATION_HELP, method_control, weights_control

SIMULATIONS = "Fresh simulations"
_COHORT = "The Data page's cohort"
NO_SECOND_SETTING = "nothing else"
_MESH_HELP = (
    "Re-binning changes only the grid of the methods that have one. "
    "At a fixed fraction, visits fall on the mesh, so a finer one gives every method more of them."
)
_BATCH_HELP = "At fixed epochs a larger batch takes fewer steps. At fixed steps it sees more data, and costs more."
_MOST_EPOCHS = 100_000
_LARGEST_BATCH = 4_096


@dataclass(frozen=True)
class SweepChoices:
    """The sidebar's values. ``cohort`` is None for simulations, and ``scheduler`` is None for this computer."""

    sweep: Sweep
    cohort: Cohort | None
    name: str
    scheduler: str | None


def sweep_form(place: DeltaGenerator) -> SweepChoices:
    """Draw the controls. All are drawn before anything is checked, so a refusal leaves them in place."""
    with place:
        simulated = _source_control()
        fixed: dict[str, Any] = {}
        if simulated:
            fixed["case"] = _case_control()
        on_data_page = None if simulated else datasets.current()
        cohort = None if on_data_page is None else on_data_page.cohort
        if on_data_page is not None:
            st.caption(for_markdown(on_data_page.label))
        main_area = st.container()
        advanced_area = st.expander("Advanced")
        typed_values = _varied_controls(simulated, cohort, main_area, advanced_area)
        varied_names = list(typed_values)
        with advanced_area:
            mesh = Sweep.mesh
            if "grid" in varied_names:
                mesh = _labelled_selectbox("The mesh changes", MESH_MODE_LABELS, _MESH_HELP, parameter="mesh")
            batch = Sweep.batch
            if "batch_size" in varied_names:
                batch = _labelled_selectbox(
                    "Batches are compared at", BATCH_MODE_LABELS, _BATCH_HELP, parameter="batch"
                )
            seeds = _seeds_control()
            folds = None if simulated else _folds_control()
            fixed |= _data_controls(simulated, varied_names)
            method_settings = _method_setting_controls(simulated, varied_names)
            scheduler = None if classroom.is_shared() else _scheduler_control()
        kind = simulated_kind(fixed.get("prevalence"), fixed.get("censored"))
        with main_area:  # last, since the methods depend on a simulation's outcome
            models = _methods_control(simulated, kind if cohort is None else cohort.outcome_kind.name)
            method_settings["weights"] = weights_control(models)

    data_label = f"Case {fixed['case']}" if simulated else _dataset_from_data_page().label
    fixed |= _used_by(models, method_settings)
    fixed = {name: value for name, value in fixed.items() if value is not None}
    vary = {name: _parsed(texts) for name, texts in typed_values.items()}
    varied_label = " and ".join(setting_label(name) for name in vary).capitalize()
    sweep = Sweep(vary, models, seeds, fixed, mesh, batch, folds)
    return SweepChoices(sweep, cohort, f"{varied_label}: {data_label}", scheduler)


def _dataset_from_data_page() -> datasets.Dataset:
    dataset = datasets.current()
    datasets.put_in_link(dataset)
    if dataset is None:
        raise IDATLabError("The cohort on the Data page is not ready. Set it up there, or use simulations.")
    return dataset


def _used_by(models: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """Those of the settings that at least one of these methods has."""
    known = {name for model in models for name in settings_of(model)}
    return {name: value for name, value in settings.items() if name in known}


def _parsed(texts: list[str]) -> list[Any]:
    """The values that the user chose or typed. Numbers are put in order, and each is kept once."""
    values = [parse_value(text) for text in texts]
    if all(isinstance(value, int | float) for value in values):
        return sorted(set(values))
    return values


def _labelled_selectbox(label: str, options: dict[str, str], help: str, parameter: str) -> str:
    """A box of these options' labels, which gives the chosen one's key."""
    return st.selectbox(
        label, list(options), format_func=options.__getitem__, help=help, **linked(f"sweep_{label}", parameter)
    )


# The controls that are always visible


def _source_control() -> bool:
    """Draw the choice of data, and return whether it is simulations."""
    source = st.selectbox(
        "Data",
        [SIMULATIONS, _COHORT],
        help="Simulations are scored on fresh subjects. A cohort is thinned and split.",
        **linked("sweep_source", parameter="data"),
    )
    return source == SIMULATIONS


def _case_control() -> str:
    return st.selectbox(
        "Case",
        list(CASES),
        index=list(CASES).index(SIMULATION_DEFAULTS.case),
        format_func=lambda name: CASES[name].label,
        **linked("sweep_case", parameter="sweep_case"),
    )


def _varied_controls(
    simulated: bool, cohort: Cohort | None, first_area: DeltaGenerator, second_area: DeltaGenerator
) -> dict[str, list[str]]:
    """The one or two settings to vary, each drawn in its area, and their values as text."""
    usual = _suited_to(cohort, USUAL_VALUES)
    with first_area.container(gap="xsmall"):
        first = st.selectbox(
            "What if we change",
            list(usual),
            format_func=_capitalised_label,
            help="The chart's x axis. A second setting is under Advanced.",
            **linked("sweep_first", parameter="first"),
        )
        typed_values = {first: _values_control(first, usual[first], usual[first], role="first")}

    with second_area.container(gap="xsmall"):
        second = st.selectbox(
            "And also",
            [NO_SECOND_SETTING, *(name for name in usual if name != first)],
            format_func=_capitalised_label,
            help="A second setting gives panels side by side, or a heatmap.",
            **linked(f"sweep_second_{first}_{simulated}", "second"),
        )
        if second in usual:
            start_values = _suited_to(cohort, PANEL_VALUES).get(second, usual[second])
            typed_values[second] = _values_control(second, usual[second], start_values, role="second")
    return typed_values


def _suited_to(cohort: Cohort | None, values: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Each setting's suggested values, with sample sizes that the cohort has enough subjects for, and its landmarks."""
    if cohort is None:
        return values
    suited = values | {"n": sizes_within(cohort, values["n"])}
    if landmarks := usual_landmarks(cohort):
        suited["landmark"] = landmarks
    return suited


def _capitalised_label(name: str) -> str:
    return setting_label(name).capitalize()


def _values_control(name: str, usual: list[Any], start: list[Any], role: str) -> list[str]:
    """One setting's values. They are text, since the user can type others than those offered."""
    own_key = f"_{start}" if name in ("landmark", "n") else ""  # another cohort's values might not suit this one
    kept_name = f"sweep_{role}_{name}{own_key}"
    state = linked(kept_name, f"{role}_values", many=True)
    offered = [str(value) for value in [*usual, *start]]
    if name != "mechanism":
        offered += recall(kept_name, [])  # only an option gets a label, so what was typed becomes one
    return st.multiselect(
        f"Values of {setting_label(name)}",
        list(dict.fromkeys(offered)),
        default=[str(value) for value in start],
        format_func=partial(_label_of_text, name),
        accept_new_options=name != "mechanism",
        label_visibility="collapsed",
        placeholder="Choose or type values",
        on_change=_tidy_values,
        args=(kept_name,),
        **state,
    )


def _label_of_text(name: str, text: str) -> str:
    """The label of a value that was chosen or typed. Text that is no value stays as it is, to be refused later."""
    value = parse_value(text)
    is_value = name == "mechanism" or isinstance(value, int | float)
    if name == "observed":
        is_value = is_value and 0 < value <= 1
    return value_label(name, value) if is_value else text


def _tidy_values(kept_name: str) -> None:
    """Keep each of a control's values once, however it was typed: 0.3 and 30% are the same."""
    first_text_by_value: dict[Any, str] = {}
    for text in recall(kept_name):
        first_text_by_value.setdefault(parse_value(text), text)
    remember(kept_name, list(first_text_by_value.values()))


def _methods_control(simulated: bool, kind: str) -> list[str]:
    offered = [name for name in METHODS if simulated or name != FLOOR]
    help_text = "All get the same subjects and splits. The instant ones are drawn at once, and Run adds the others."
    return method_control("Methods", offered, FIRST_SWEEP.models, help_text, f"sweep_methods_{simulated}", kind)


# The controls under Advanced


def _seeds_control() -> int:
    return st.number_input(
        "Seeds",
        min_value=int(SEED_COUNTS.low),
        max_value=int(SEED_COUNTS.high),
        value=Sweep.seeds,
        help="Each draws new subjects, or a new split. Bands need at least two.",
        **linked("sweep_seeds", parameter="seeds"),
    )


def _folds_control() -> int | None:
    """The number of folds, or None for one split."""
    labels = {0: "One 80/20 split a seed", 5: "5-fold cross-validation", 10: "10-fold cross-validation"}
    folds = st.selectbox(
        "Testing",
        list(labels),
        format_func=labels.__getitem__,
        help="Both are by subject. Cross-validation tests every subject, and takes that many times as long.",
        **linked("sweep_folds", parameter="folds"),
    )
    return folds or None


def _data_controls(simulated: bool, varied_names: list[str]) -> dict[str, Any]:
    """The settings of the data that are not varied. None leaves one at its default."""
    fixed: dict[str, Any] = {}
    if "observed" not in varied_names:
        fixed["observed"] = _observed_control(simulated, varies_mechanism="mechanism" in varied_names)
    if "noise" not in varied_names:
        fixed["noise"] = _noise_control(simulated)
    if "mechanism" not in varied_names:
        fixed["mechanism"] = _mechanism_control(simulated)
    if simulated:
        fixed["prevalence"] = controls.prevalence_control("sweep_prevalence", parameter="sweep_prevalence")
        has_classes = fixed["prevalence"] is not None
        fixed["censored"] = controls.censoring_control("sweep_censored", has_classes, parameter="sweep_censored")
    if simulated and "n" not in varied_names:
        offered = datasets.fitted_subjects_offered()
        state = linked("sweep_n", parameter="sweep_n")
        fixed["n"] = controls.subjects_box("Subjects to fit", offered, FIRST_SWEEP.fixed["n"], state)
    if simulated:
        fixed["tested"] = controls.subjects_box(
            "Subjects to test",
            parameters.TESTED_SUBJECTS_CONTROL,
            FIRST_SWEEP.fixed["tested"],
            linked("sweep_tested", parameter="sweep_tested"),
            help="Fresh ones for each seed. More give narrower bands, and take longer.",
        )
    return fixed


def _observed_control(simulated: bool, varies_mechanism: bool) -> float:
    if simulated:
        start = SIMULATION_DEFAULTS.observed
    elif varies_mechanism:  # a mechanism changes nothing while every visit is kept
        start = parameters.STARTING_THINNED_FRACTION
    else:
        start = COHORT_DEFAULTS.observed
    state = linked(f"sweep_observed_{controls.to_percent(start)}", "sweep_observed")
    return controls.share_slider("Observed", parameters.OBSERVED_CONTROL, start, state)


def _noise_control(simulated: bool) -> float:
    state = linked(f"sweep_noise_{simulated}", "sweep_noise")
    if simulated:
        return controls.noise_slider("Noise", SIMULATION_DEFAULTS.noise, state, help="Its sd.")
    help_text = "Added to the measurements, in each variable's own sd."
    return controls.noise_slider("Noise", COHORT_DEFAULTS.noise, state, help=help_text)


def _mechanism_control(simulated: bool) -> str | None:
    """The mechanism's name, or None for the simulated case's own."""
    labels = {name: mechanism.label for name, mechanism in MECHANISMS.items()}
    if simulated:
        labels = {"": "The case's own"} | labels
    return _labelled_selectbox("Mechanism", labels, help="", parameter="sweep_mechanism") or None


def _method_setting_controls(simulated: bool, varied_names: list[str]) -> dict[str, Any]:
    """The methods' settings that are not varied. None leaves one at its default, and out of the sweep's description."""
    settings: dict[str, Any] = {}
    imputation = _labelled_selectbox("Imputation", IMPUTATIONS, IMPUTATION_HELP, parameter="imputation")
    settings["imputation"] = None if imputation == "mean" else imputation

    help_text = "Empty is IDAT's default. The starting values suit 200 subjects, and keep the first sweep short."
    for name, label, maximum in (
        ("epochs", "IDAT epochs", _MOST_EPOCHS),
        ("batch_size", "IDAT batch size", _LARGEST_BATCH),
    ):
        if name not in varied_names:
            start = FIRST_SWEEP.fixed[name] if simulated else None
            settings[name] = controls.optional_number(
                label, maximum, start, help_text, name=f"sweep_{name}_{simulated}", parameter=name
            )

    tune = st.toggle(
        "Fine-tune the pretrained IDAT",
        help="On each fit's own subjects. That takes seconds a fit.",
        **linked("sweep_tune", parameter="tune"),
    )
    settings["tune"] = True if tune else None

    device = controls.device_control()
    is_only_choice = device == "cpu" and not controls.has_accelerator()
    settings["device"] = None if is_only_choice else device
    return settings


def _scheduler_control() -> str | None:
    """The address of a Dask scheduler, or None for this computer."""
    address = st.text_input(
        "Dask scheduler",
        placeholder="tcp://host:8786",
        help="Empty uses this computer. Dask is unauthenticated without TLS, and a cohort is sent to it.",
        **kept("scheduler"),
    )
    return address.strip() or None
