"""The Data page's three sources of a cohort: a simulation, an upload and a real example.

Each draws its controls, and returns the dataset that they describe. An upload and an example are both tables, which
a recipe (the columns' roles and the task) turns into a cohort.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.grid import time_span
from core.cohort.positive import classes_of, positive_label, with_positive
from core.cohort.recipe import Recipe
from core.reading.assembly.cohort_builder import SubjectCount, build_cohort
from core.reading.assembly.second_file import Second
from core.reading.examples import EXAMPLES, example_table
from core.reading.origin import Keywords, Origin, keywords_of
from core.reading.reader import Reading
from core.reading.role_guesses import guess_columns, guess_outcome
from core.reading.table import Table
from core.simulation import parameters
from core.simulation.cases import CASES
from core.simulation.parameters import DEFAULTS, Simulation
from core.simulation.sparsity import MECHANISMS, thin
from core.support.errors import Doubt, IDATLabError

from ..shell.controls import (
    MECHANISM_HELP,
    censoring_control,
    noise_slider,
    prevalence_control,
    seed_control,
    share_slider,
    subjects_box,
)
from ..shell.datasets import Dataset, default_dataset, simulated_dataset, subjects_offered
from ..shell.display import download_table
from ..shell.memory import has_just_arrived, kept, recall, remember
from ..shell.messages import show_doubts
from ..shell.uploads import WHERE_IT_STAYS, kept_upload
from .file_reader import FORMATS, Opened, Reader
from .recipe_form import recipe_form

_FORMULAS = "\n".join(f"- **{name}:** ${case.formula}$" for name, case in CASES.items())
_CASE_HELP = f"How the outcome Y follows from the curve X.\n\n{_FORMULAS}"
_FILE_LAYOUTS = f"""\
Upload a file in the sidebar: {FORMATS} {WHERE_IT_STAYS} Two layouts are read:

- **Long:** one row a visit, with columns for the subject, the time and one or more measurements.
- **Wide:** one row a subject, with the times in the headers, such as `bmi_7`, `bmi_11`, `bmi_16`.

A visit's label or a header, such as `Screening` or `bmi_post`, can be given any time.

The file needs no outcome column: you can define the outcome from later visits."""


@dataclass(frozen=True)
class _Thinning:
    """How the user asks for a real cohort's visits to be removed."""

    mechanism: str
    fraction: float
    seed: int


@dataclass(frozen=True)
class _Source:
    """An upload or a real example, as a table."""

    key: str
    """It identifies the table in caches."""
    table: Table
    second: Second | None
    reading: Reading
    origin: Callable[[Keywords, list[SubjectCount]], Origin]
    """Gives the origin of a cohort that is made from it."""


def simulated() -> Dataset:
    """Draw a simulation's controls, and return its dataset."""
    with st.sidebar:
        case = st.selectbox(
            "Case", list(CASES), format_func=lambda name: CASES[name].label, help=_CASE_HELP, **kept("case")
        )
        observed = share_slider(
            "Observed",
            parameters.OBSERVED_CONTROL,
            start=DEFAULTS.observed,
            state=kept("observed"),
            help=f"The share of {parameters.FULL_MESH} times seen.",
        )
        mechanism = _mechanism_control(f"mechanism_{case}", start=CASES[case].mechanism)
        noise = noise_slider(
            "Measurement noise", start=DEFAULTS.noise, state=kept("noise"), help="Its sd. The curves' own is about 1."
        )
        n = subjects_box("Subjects", subjects_offered(), start=DEFAULTS.n, state=kept("n"), help="The sample size.")
        with st.expander("Kind of outcome, and seed"):
            prevalence = prevalence_control("prevalence")
            censored = censoring_control("censored", disabled=prevalence is not None)
            seed = seed_control("simulation_seed", help="One seed gives the same subjects under every sparsity.")
        st.caption("The cases are our reconstruction. The IDAT paper does not give its curves or outcomes.")
    return simulated_dataset(Simulation(case, n, observed, noise, mechanism, seed, prevalence, censored))


def uploaded() -> Dataset | None:
    """Draw the upload box and the file's form, and return its dataset, or None until there is one."""
    with st.sidebar:
        upload = kept_upload("Cohort file", "cohort_file", FORMATS)
    if upload is None:
        st.info(_FILE_LAYOUTS)
        help_text = "A simulated cohort in the long layout, to upload or to copy the layout from."
        download_table("Download a sample file", default_dataset().cohort.to_frame, "sample.csv", help=help_text)
        return None
    reader = Reader("cohort", upload)
    with reader.asking():
        with st.sidebar:
            opened = reader.open()
        start = _guessed_recipe(opened.key, opened)
        source = _Source(opened.key, opened.table, opened.second, opened.reading, opened.origin)
        return _from_table(upload.name, source, start, reader)


def example() -> Dataset:
    """Draw the choice of a real example and its form, and return its dataset."""
    name = st.sidebar.selectbox(
        "Real example",
        list(EXAMPLES),
        format_func=lambda key: EXAMPLES[key].label,
        help="Public cohorts, each with a task already set up in the task builder.",
        **kept("example"),
    )
    chosen = EXAMPLES[name]
    st.sidebar.caption(f"**Source.** {chosen.source}\n\n**Caveat.** {chosen.caveat}")
    origin = partial(Origin, f"{chosen.item}.csv", example=name)
    return _from_table(chosen.label, _Source(name, _example_table(name), None, Reading(), origin), start=chosen.recipe)


def _from_table(label: str, source: _Source, start: Recipe, reader: Reader | None = None) -> Dataset:
    """Draw a table's form, which begins at the recipe ``start``, and return the dataset that it describes.

    Only an upload has a ``reader``.
    """
    table = source.table
    second = source.second
    is_upload = reader is not None
    answer = None if reader is None else reader.answer
    # An upload's settings follow its headers, so that they stay when a corrected file replaces it.
    form_key = _key_of_headers(table, second) if is_upload else source.key
    # Drawn first, so that these controls stay on the page when the task is refused.
    with st.sidebar:
        thinning = _thinning_controls(form_key)
    starts_open = is_upload and _needs_the_form(source, start, form_key)
    with st.expander("Columns and task", expanded=starts_open, key=f"form_{form_key}"):
        recipe = recipe_form(table, second, start, form_key, answer)
    cohort, steps = _built_cohort(source.key, recipe, table, second)
    remember(f"finished_{form_key}", bool(cohort.has_outcome.any()))
    cohort = _with_chosen_positive(cohort, form_key)

    if recipe != start and not is_upload:
        label += ", edited"
    dataset = Dataset(label, cohort)
    keywords = keywords_of(
        replace(recipe, task=replace(recipe.task, positive=cohort.recipe.task.positive)), source.reading
    )
    if thinning is not None:
        dataset = _thinned_dataset(label, cohort, thinning)
        keywords |= {"thin": thinning.fraction, "thin_mechanism": thinning.mechanism, "thin_seed": thinning.seed}
    dataset = replace(dataset, origin=source.origin(keywords, steps))
    show_doubts(dataset.cohort.notes, answer)
    return dataset


def _needs_the_form(source: _Source, guess: Recipe, form_key: str) -> bool:
    """Whether an upload's form starts open: if the guess is refused, has no outcome or raises a doubt.

    It then stays open while the user mends that, and is closed for one who comes back to a finished task.
    """
    if has_just_arrived() and recall(f"finished_{form_key}"):
        remember(f"closed_{form_key}", source.key)
    remember(f"finished_{form_key}", False)  # until this drawing has built a cohort too

    name = f"needs_form_{form_key}"
    is_needed = recall(name) or _is_incomplete(source.key, guess, source)
    remember(name, is_needed)
    return is_needed and recall(f"closed_{form_key}") != source.key


def _key_of_headers(table: Table, second: Second | None) -> str:
    """A short hash of the column names of an upload, and of any second file."""
    second_names = None if second is None else second.table.names
    headers = repr((table.names, second_names))
    return hashlib.sha256(headers.encode()).hexdigest()[:16]


def _with_chosen_positive(cohort: Cohort, form_key: str) -> Cohort:
    """The cohort with the positive class that the user chooses. Only an outcome of two classes offers the choice."""
    default = positive_label(cohort)
    if default is None:
        return cohort
    classes = classes_of(cohort)[0]
    chosen = st.sidebar.selectbox(
        "Positive class",
        classes,
        index=classes.index(default),
        help="Precision, recall, F1 and the threshold refer to this class.",
        **kept(f"{form_key}_positive_{classes}"),
    )
    return cohort if chosen == default else with_positive(cohort, chosen)


def _thinning_controls(form_key: str) -> _Thinning | None:
    """Draw a switch for thinning and its settings. Return the settings, or None while the switch is off."""
    help_text = "Remove visits, to see what sparsity costs. Every subject keeps one, and outcomes do not change."
    if not st.toggle("Thin the visits", help=help_text, **kept(f"thin_{form_key}")):
        return None
    fraction = share_slider(
        "Visits kept",
        parameters.OBSERVED_CONTROL,
        start=parameters.STARTING_THINNED_FRACTION,
        state=kept("thin_to"),
        help="Of those in the input window.",
    )
    mechanism = _mechanism_control("thin_mechanism", start=parameters.THINNING_MECHANISM)
    seed = seed_control("thin_seed", help="Decides which visits go.")
    return _Thinning(mechanism, fraction, seed)


def _thinned_dataset(label: str, cohort: Cohort, thinning: _Thinning) -> Dataset:
    """The cohort after thinning, with a label that gives the share of visits that was really kept."""
    thinned = thin(cohort, thinning.mechanism, thinning.fraction, thinning.seed)
    share_kept = len(thinned.times) / len(cohort.times)
    label += f", thinned to {share_kept:.0%} ({MECHANISMS[thinning.mechanism].label.lower()})"
    return Dataset(label, thinned, thinning.mechanism, span=time_span(cohort))


def _mechanism_control(name: str, start: str) -> str:
    options = list(MECHANISMS)
    return st.selectbox(
        "Sparsity mechanism",
        options,
        index=options.index(start),
        format_func=lambda key: MECHANISMS[key].label,
        help=MECHANISM_HELP,
        **kept(name),
    )


# Streamlit's caches do not hash an argument whose name starts with an underscore. ``table_key`` stands for those.


@st.cache_resource(scope="session", max_entries=1, show_spinner="Reading the file")
def _guessed_recipe(table_key: str, _opened: Opened) -> Recipe:
    """The columns' roles, as guessed. If the file seems to have no outcome, a second file may have it."""
    columns = guess_columns(_opened.table)
    joined_names = []
    if _opened.second is not None:
        joined_names = [column.name for column in _opened.second.columns_for(_opened.table)]
    outcome = columns.outcome or guess_outcome(joined_names)
    return Recipe(replace(columns, outcome=outcome))


@st.cache_resource(scope="session", max_entries=1, show_spinner=False)
def _is_incomplete(table_key: str, guess: Recipe, _source: _Source) -> bool:
    columns = guess.columns
    if not (columns.id and columns.values and columns.outcome and (columns.time or columns.wide)):
        return True
    try:
        cohort, _steps = _built_cohort(table_key, guess, _source.table, _source.second)
    except IDATLabError:
        return True
    return not cohort.has_outcome.any() or any(isinstance(note, Doubt) for note in cohort.notes)


@st.cache_resource(show_spinner="Loading the example")
def _example_table(name: str) -> Table:
    return example_table(name)


@st.cache_resource(scope="session", max_entries=2, show_spinner="Building the cohort")
def _built_cohort(
    table_key: str, recipe: Recipe, _table: Table, _second: Second | None
) -> tuple[Cohort, list[SubjectCount]]:
    return build_cohort(_table, recipe, _second)
