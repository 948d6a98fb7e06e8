"""The question "How many": a method's learning curve on the pilot, and its extrapolation."""

import streamlit as st

from core.charts.studies import planning as charts
from core.evaluation.report import PRETRAINED
from core.methods.registry import method_label
from core.studies.planning import sentences
from core.studies.planning.learning_curve import FEWEST_FITTED, LearningCurve, check_study_size, measure_learning_curve
from core.studies.planning.pilot import pilot_subjects
from core.studies.planning.summary import learning_curve_table
from core.support import limits
from core.support.progress import Watcher
from core.support.text import for_markdown

from ..shell.controls import seed_control
from ..shell.datasets import Dataset
from ..shell.display import csv_name, download_table, show_chart
from ..shell.links import linked
from ..shell.messages import errors_shown, show_notes
from ..shell.quick_work import result_or_progress

_METHODS = ("mixed", PRETRAINED, "pace-linear", "summary")
_USUAL_GROWTH = 4
_HEIGHT = 420
_CAPTION = (
    "Subjects have the pilot's own visits. Measured errors are cross-validated, with 95% intervals. The dashed curve "
    "is an extrapolation: it assumes that the loss goes on falling as a power of the number of subjects. It misses "
    "whatever the method would begin to learn only from a larger study."
)


def show(dataset: Dataset) -> None:
    with st.sidebar:
        n_subjects = st.number_input(
            "Subjects in the new study",
            min_value=FEWEST_FITTED,
            max_value=limits.SUBJECTS,
            value=None,
            step=100,
            placeholder=f"{_USUAL_GROWTH} times the pilot's",
            help="With an outcome.",
            **linked("plan_subjects", "subjects"),
        )
        model = st.selectbox(
            "Method",
            _METHODS,
            format_func=method_label,
            help="The one that the study will use. A flexible method gains more from more subjects.",
            **linked("plan_method", "method"),
        )
        seed = seed_control("plan_seed", help="It deals the subjects into folds.", parameter="plan_seed")

    def measure(watch: Watcher) -> LearningCurve:
        return measure_learning_curve(pilot_subjects(dataset.cohort), model, seed, watch)

    key = f"learning curve {dataset.digest} {model} {seed}"
    curve = result_or_progress(key, measure, "Fitting to more and more of the pilot's subjects", _HEIGHT)
    if curve is None:
        return
    study_size = n_subjects or _USUAL_GROWTH * curve.pilot_size
    sizes_answered = []
    with errors_shown():
        check_study_size(study_size, curve.pilot_size)
        st.markdown(for_markdown(sentences.how_many(curve, study_size)))
        sizes_answered.append(study_size)
    show_chart(charts.learning_curve(curve), "Error against the number of subjects", _CAPTION)
    show_notes(curve.notes)
    download_table(
        "Download the learning curve",
        lambda: learning_curve_table(curve, sizes_answered),
        csv_name(f"learning curve {dataset.label}"),
    )
