"""Yes and no are values wherever a number can be, and a blank beside yes is asked about."""

import numpy as np
import pandas as pd
import pytest
from reading_steps import read_new_subjects

from core import IDATLabError, make_estimator, read_cohort
from core.support.errors import Doubt, Undecided

pytestmark = pytest.mark.reader


def subjects(**columns):
    """Subjects with one visit each."""
    n_subjects = len(next(iter(columns.values())))
    return pd.DataFrame({"id": range(n_subjects), "time": 0, "value": 5, **columns})


@pytest.mark.parametrize(
    "cells", [["Yes", "no"], ["Y", "N"], [True, False], ["Checked", "Unchecked"], ["yes", "0"], ["TRUE", "0.0"]]
)
def test_a_measurement_may_be_yes_or_no(cells):
    assert read_cohort(subjects(value=cells)).values[:, 0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["Yes", "No", "Unknown"], "row 3: 'Unknown' is not yes or no"), (["5", "No", "No"], "'No' is not a number")],
)
def test_other_cells_among_yes_and_no_are_refused(cells, message):
    with pytest.raises(Undecided, match=message):
        read_cohort(subjects(value=cells))


def test_yes_and_no_can_make_a_later_outcome_or_a_regression():
    visits = pd.DataFrame({"id": 1, "time": [0, 1, 2], "value": ["no", "yes", "no"]})
    assert read_cohort(visits, inputs=(0, 0), rule="mean", of="value", later=(0, 2)).outcome.tolist() == [0.5]
    assert read_cohort(subjects(outcome=["Yes", "No"]), regression=True).outcome.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("trained", "new"), [((0, 1), ("No", "Yes")), (("No", "Yes"), (0, 1)), (("N", "Y"), (False, True))]
)
def test_a_model_takes_a_covariates_yes_and_no_in_any_spelling(trained, new):
    smokes = np.arange(40) % 2
    noise = np.random.default_rng(0).normal(size=(2, 40))

    def cohort(spelling):
        frame = subjects(smoker=[spelling[each] for each in smokes], value=noise[0], outcome=9 * smokes + noise[1])
        return read_cohort(frame, covariate="smoker")

    model = make_estimator("linear").fit(cohort(trained))
    np.testing.assert_array_equal(model.predict(cohort(new)), model.predict(cohort(trained)))


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("Yes", "No"), ("x", "no"), (1, "0")])
def test_an_outcome_of_yes_or_blank_is_asked_about(yes, no):
    frame = subjects(outcome=[yes, None])
    with pytest.raises(Undecided, match=r"'outcome', row 2 is blank.*--blank") as refusal:
        read_cohort(frame)
    means_no, means_missing = refusal.value.choices
    assert read_cohort(frame, blank=means_no.value).outcome.tolist() == [str(yes), no]
    assert read_cohort(frame, blank=means_missing.value).has_outcome.tolist() == [True, False]


def test_a_yes_on_one_of_a_subjects_rows_holds_for_the_subject():
    frame = pd.DataFrame({"id": [1, 1, 2, 2], "time": [0, 1, 0, 1], "value": 5, "outcome": [None, "Y", None, None]})
    assert read_cohort(frame, blank={"outcome": "N"}).outcome.tolist() == ["Y", "N"]


def test_a_subject_whom_the_second_file_lacks_has_no_blank():
    cohort = read_cohort(subjects(value=[1, 2, 3]), join=b"id,outcome\n0,Y\n1,\n", blank="outcome=N")
    assert cohort.outcome.tolist() == ["Y", "N", None]


def test_a_covariate_of_yes_or_blank_gets_a_warning_and_a_model_remembers_the_answer():
    frame = subjects(smoker=["Y", None])
    doubt = next(note for note in read_cohort(frame, covariate="smoker").notes if isinstance(note, Doubt))
    cohort = read_cohort(frame, covariate="smoker", blank=doubt.choices[0].value)
    assert cohort.covariates["smoker"].tolist() == ["Y", "N"]
    assert read_new_subjects(subjects(smoker=[None]), cohort.recipe).covariates["smoker"].tolist() == ["N"]


def test_a_wide_measurement_of_yes_or_blank_is_asked_about_once():
    data = b"id,pain_0,pain_1\n1,Y,\n2,,Y\n"
    with pytest.raises(Undecided, match="'pain=N'"):
        read_cohort(data, wide=True)
    assert read_cohort(data, wide=True, blank="pain=N").values[:, 0].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("blank", "message"),
    [("N", "Say in which column"), ("valeu=0", "no column 'valeu'"), ("value=low", "cannot be 'low'")],
)
def test_a_meaning_of_blanks_that_cannot_apply_is_refused(blank, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(subjects(value=[5, None]), blank=blank)


def test_a_flag_of_single_rows_is_not_taken_for_a_group_in_silence():
    frame = pd.DataFrame({"id": 1, "time": [0, 1], "value": 5, "ANL01FL": ["Y", None]})
    assert "1 row in which it is blank stayed" in " ".join(read_cohort(frame, only="ANL01FL=Y").notes)
    assert read_cohort(frame, measured="ANL01FL").times.tolist() == [0]


def test_a_column_that_names_measured_values_too_is_no_flag_of_imputation():
    with pytest.raises(IDATLabError, match="'Observed' is not a flag"):
        read_cohort(subjects(how=["Observed", "LOCF"]), imputed="how")
