"""The three sources of a cohort: their controls, and the dataset that those describe."""

import hashlib
from dataclasses import replace

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.descriptions import describe_task
from core.cohort.grid import time_span
from core.cohort.positive import classes_of, positive_label, with_positive
from core.cohort.recipe import Recipe
from core.reading.assembly.cohort_builder import SubjectCount, build_cohort
from core.reading.assembly.second_file import Second
from core.reading.examples import EXAMPLES, example_table
from core.reading.role_guesses import guess_columns, guess_outcome
from core.reading.table import Table
from core.simulation.cases import CASES
from core.simulation.sparsity import MECHANISMS, thin
from core.support.text import count, for_markdown

from ..shell.controls import prevalence_control, seed_control
from ..shell.datasets import FEWEST_SIMULATED, Dataset, Simulation, most_simulated, simulated_dataset
from ..shell.display import download_table
from ..shell.memory import kept
from ..shell.messages import show_notes
from ..shell.uploads import WHERE_IT_STAYS, kept_upload
from .file_reader import FORMATS, Opened, Reader
from .recipe_form import recipe_form

_MECHANISM_HELP = "\n".join(f"- **{m.label}.** {m.description}" for m in MECHANISMS.values())
_FILE_LAYOUTS = f"""\
Upload a file in the sidebar: {FORMATS} {WHERE_IT_STAYS} Two layouts are read:

- **Long:** one row a visit, with columns for the subject, the time and one or more measurements.
- **Wide:** one row a subject, with the times in the headers, such as `bmi_7`, `bmi_11`, `bmi_16`.

The file needs no outcome column: you can define the outcome from later visits."""


def simulated() -> Dataset:
    start = Simulation()
    with st.sidebar:
        case = st.selectbox(
            "Case",
            list(CASES),
            format_func=lambda name: CASES[name].label,
            help="How the outcome Y follows from the curve X.\n\n"
            + "\n".join(f"- **{name}:** ${c.formula}$" for name, c in CASES.items()),
            **kept("case"),
        )
        percent = st.slider(
            "Observed",
            1,
            100,
            round(100 * start.observed),
            format="%d%%",
            help="The share of 101 times seen.",
            **kept("observed"),
        )
        mechanism = _mechanism(f"mechanism_{case}", CASES[case].mechanism)
        noise = st.slider(
            "Measurement noise",
            0.0,
            1.0,
            start.noise,
            0.05,
            help="Its sd. The curves' own is about 1.",
            **kept("noise"),
        )
        with st.container(horizontal=True, wrap=False):
            n = st.number_input(
                "Subjects", FEWEST_SIMULATED, most_simulated(), start.n, 100, help="The sample size.", **kept("n")
            )
            seed = seed_control("simulation_seed", "One seed gives the same subjects under every sparsity.")
        prevalence = prevalence_control("prevalence")
        st.caption("The cases are our reconstruction. The IDAT paper does not give its curves or outcomes.")
    return simulated_dataset(Simulation(case, n, percent / 100, noise, mechanism, seed, prevalence))


def uploaded() -> Dataset | None:
    with st.sidebar:
        upload = kept_upload("Cohort file", "cohort_file", FORMATS)
    if upload is None:
        st.info(_FILE_LAYOUTS)
        why = "A simulated cohort in the long layout, to upload or to copy the layout from."
        download_table("Download a sample file", simulated_dataset(Simulation()).cohort.to_frame, "sample.csv", why)
        return None
    reader = Reader("cohort", upload)
    with reader.asking():
        with st.sidebar:
            opened = reader.open()
        start = _guess(opened.key, opened)
        return _from_table(upload.name, opened.key, opened.table, start, reader, opened.second)


def example() -> Dataset:
    name = st.sidebar.selectbox(
        "Real example",
        list(EXAMPLES),
        format_func=lambda key: EXAMPLES[key].label,
        help="Public cohorts, each with a task already set up in the task builder.",
        **kept("example"),
    )
    chosen = EXAMPLES[name]
    st.sidebar.caption(f"**Source.** {chosen.source}\n\n**Caveat.** {chosen.caveat}")
    return _from_table(chosen.label, name, _example_table(name), chosen.recipe)


def _from_table(
    label: str, key: str, table: Table, start: Recipe, reader: Reader | None = None, second: Second | None = None
) -> Dataset:
    """``reader`` is an upload's."""
    is_upload = reader is not None
    # An upload's settings follow its headers, so that they stay when a corrected file replaces it.
    form = (
        hashlib.sha256(repr((table.names, second and second.table.names)).encode()).hexdigest()[:16]
        if is_upload
        else key
    )
    # Drawn first, so that these controls stay on the page when the task is refused.
    with st.sidebar:
        thinning = _thinning_controls(form)
    with st.expander("Columns and task", expanded=is_upload, key=f"form_{form}"):
        recipe = recipe_form(table, second, start, form)
    cohort, steps = _build(key, recipe, table, second)
    with st.container(horizontal=True, vertical_alignment="center"):
        for step in steps:
            st.metric(for_markdown(step.description), count(step.subjects, "subject"), width="content", border=True)
        cohort = _with_chosen_positive(cohort, form)
    if recipe != start and not is_upload:
        label += ", edited"
    dataset = Dataset(label, cohort) if thinning is None else _thinned(label, cohort, *thinning)
    show_notes(dataset.cohort.notes, None if reader is None else reader.answer)
    if cohort.has_outcome.any():
        st.markdown(f"**The task:** {for_markdown(describe_task(cohort))}.")
    return dataset


def _with_chosen_positive(cohort: Cohort, form: str) -> Cohort:
    if (usual := positive_label(cohort)) is None:
        return cohort
    classes = classes_of(cohort)[0]
    why = "Precision, recall, F1 and the threshold refer to this class."
    state = kept(f"{form}_positive_{classes}")
    chosen = st.selectbox("Positive class", classes, classes.index(usual), help=why, width=200, **state)
    return cohort if chosen == usual else with_positive(cohort, chosen)


def _thinned(label: str, cohort: Cohort, mechanism: str, percent: int, seed: int) -> Dataset:
    """Its label gives the share that was really kept."""
    thinned = thin(cohort, mechanism, percent / 100, seed)
    label += f", thinned to {len(thinned.times) / len(cohort.times):.0%} ({MECHANISMS[mechanism].label.lower()})"
    return Dataset(label, thinned, mechanism, time_span(cohort))


def _thinning_controls(key: str) -> tuple[str, int, int] | None:
    why = "Remove visits, to see what sparsity costs. Every subject keeps one, and outcomes do not change."
    if not st.toggle("Thin the visits", help=why, **kept(f"thin_{key}")):
        return None
    percent = st.slider(
        "Visits kept", 1, 100, 50, format="%d%%", help="Of those in the input window.", **kept("thin_to")
    )
    return _mechanism("thin_mechanism", "uniform"), percent, seed_control("thin_seed", "Decides which visits go.")


def _mechanism(name: str, default: str) -> str:
    return st.selectbox(
        "Sparsity mechanism",
        list(MECHANISMS),
        list(MECHANISMS).index(default),
        format_func=lambda key: MECHANISMS[key].label,
        help=_MECHANISM_HELP,
        **kept(name),
    )


@st.cache_resource(max_entries=3, show_spinner="Reading the file")
def _guess(key: str, _opened: Opened) -> Recipe:
    columns = guess_columns(_opened.table)
    joined = [column.name for column in _opened.second.columns_for(_opened.table)] if _opened.second else []
    return Recipe(replace(columns, outcome=columns.outcome or guess_outcome(joined)))


@st.cache_resource(show_spinner="Loading the example")
def _example_table(name: str) -> Table:
    return example_table(name)


@st.cache_resource(max_entries=8, show_spinner="Building the cohort")
def _build(key: str, recipe: Recipe, _table: Table, _second: Second | None) -> tuple[Cohort, list[SubjectCount]]:
    return build_cohort(_table, recipe, _second)
