"""The question "When": the best visit times, beside even spacing, all visits and the user's own schedule."""

import streamlit as st

from core.charts.studies import planning as charts
from core.studies.planning import sentences
from core.studies.planning.pilot import candidate_times, pilot_subjects, tabulate
from core.studies.planning.summary import schedules_table
from core.studies.planning.visit_plan import Planner, VisitPlan
from core.support.errors import checked_numbers
from core.support.progress import Watcher
from core.support.text import for_markdown, in_full

from ..shell.controls import seed_control
from ..shell.datasets import Dataset
from ..shell.display import csv_name, download_table, show_chart
from ..shell.links import linked
from ..shell.messages import show_notes
from ..shell.quick_work import result_or_progress

_USUAL_VISITS = 3
_MOST_VISITS = 1_000
_HEIGHT = 420


def show(dataset: Dataset) -> None:
    cohort = dataset.cohort
    with st.sidebar:
        n_visits = st.number_input(
            "Visits",
            min_value=1,
            max_value=_MOST_VISITS,
            value=_USUAL_VISITS,
            help="How often each subject of the new study will be seen.",
            **linked("plan_visits", "visits"),
        )
        own_texts = _own_schedule_control(dataset)
        seed = seed_control("plan_seed", help="It deals the subjects into folds.", parameter="plan_seed")

    def prepare(watch: Watcher) -> Planner:
        planner = Planner(tabulate(pilot_subjects(cohort), watch), seed)
        planner.plan(1)  # judges the usual numbers of visits, so that the controls then answer at once
        return planner

    planner = result_or_progress(f"planner {dataset.digest} {seed}", prepare, "Studying the pilot", _HEIGHT)
    if planner is not None:
        _show_plan(planner.plan(n_visits, checked_numbers(own_texts, "Your own schedule")), dataset)


def _own_schedule_control(dataset: Dataset) -> list[str]:
    """The user's own times, as text. Another cohort's would be in another unit, so each span has its own."""
    labels = [in_full(time) for time in candidate_times(dataset.cohort[dataset.cohort.has_outcome])]
    return st.multiselect(
        "Your own schedule",
        labels,
        accept_new_options=True,
        select_all=False,
        placeholder="Choose or type times",
        help="It is judged beside the plan.",
        **linked(f"plan_own_{labels[0]}_{labels[-1]}", "own", many=True),
    )


def _show_plan(plan: VisitPlan, dataset: Dataset) -> None:
    time_name = dataset.cohort.time_name
    st.markdown(f"**{for_markdown(sentences.headline(plan, time_name))}** {for_markdown(sentences.evidence(plan))}")
    cautions = sentences.cautions(plan)
    if cautions:
        st.warning(for_markdown(" ".join(cautions)), icon=":material/warning:")

    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(charts.schedules(plan, time_name), "When to see the subjects", sentences.agreement(plan))
    with right:
        show_chart(charts.errors_by_visits(plan), "Error against the number of visits", sentences.METHOD)
    show_notes(plan.notes)
    download_table(
        "Download the schedules",
        lambda: schedules_table(plan),
        csv_name(f"plan {dataset.label}"),
        help="The times and the error of each schedule, for every number of visits.",
    )
