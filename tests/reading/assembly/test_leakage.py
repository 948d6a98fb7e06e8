"""In a wide table, nothing that is measured at or after the outcome is an input."""

import numpy as np
import pandas as pd
import pytest
from reading_steps import read_new_subjects

from core import IDATLabError, read_cohort
from core.cohort.recipe import Columns, Recipe, Task

BMI = ["bmi_0", "bmi_6", "bmi_12", "bmi_24"]
SBP = ["sbp_0", "sbp_6", "sbp_12", "sbp_24"]


def wide(*names):
    """A table of eight subjects, with random numbers under these headers."""
    cells = np.random.default_rng(0).normal(100, 5, (8, len(names))).round(1)
    return pd.DataFrame(cells, columns=list(names)).assign(id=range(8))


def read(frame, outcome, *covariates, **options):
    return read_cohort(frame, wide=True, value="bmi", outcome=outcome, covariate=covariates, **options)


@pytest.mark.parametrize(
    ("others", "outcome", "times"),
    [
        (SBP, "sbp_12", [0, 6]),
        (["sbp_12"], "sbp_12", [0, 6]),
        (["sbp_18"], "sbp_18", [0, 6, 12]),
        (["sbp6", "sbp12"], "sbp12", [0, 6]),
        (["sbp_36"], "sbp_36", [0, 6, 12, 24]),
        (["cd4"], "cd4", [0, 6, 12, 24]),
        (["phq_9"], "phq_9", [0, 6, 12, 24]),
        (["death_5y"], "death_5y", [0, 6, 12, 24]),
    ],
)
def test_the_inputs_end_before_an_outcome_of_another_variable(others, outcome, times):
    assert list(np.unique(read(wide(*BMI, *others), outcome).times)) == times


def test_an_outcome_in_a_second_file_has_its_time_too():
    cohort = read(wide(*BMI), "sbp_12", join=wide("sbp_12"))
    assert list(np.unique(cohort.times)) == [0, 6]
    assert "do not precede the outcome: 'bmi_12', 'bmi_24'" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("outcome", "covariate"), [("sbp_12", "sbp_24"), ("sbp_12", "ldl_12"), ("bmi_12", "sbp_24"), ("bmi_24", "sbp_36")]
)
def test_a_later_covariate_is_refused(outcome, covariate):
    with pytest.raises(IDATLabError, match=f"Leakage: the covariate '{covariate}'"):
        read(wide(*BMI, *SBP, "sbp_36", "ldl_12"), outcome, covariate)


def test_earlier_covariates_and_numbers_that_are_no_times_are_accepted():
    components = [f"PC{k}" for k in range(1, 13)]
    covariates = ["sbp_0", "sbp_6", "PC12", "il8", "gad_7", "item_36"]
    cohort = read(wide(*BMI, *SBP, *components, "il8", "gad_7", "item_36"), "sbp_12", *covariates)
    assert list(cohort.covariates) == covariates
    assert "If the covariate 'item_36' is measured at 36" in " ".join(cohort.notes)


def test_a_later_value_of_the_outcomes_variable_is_refused_though_all_inputs_are_earlier():
    frame = wide("bmi_0", "bmi_6", "sbp_12", "sbp_24")
    with pytest.raises(IDATLabError, match="covariate 'sbp_24' is measured after the outcome 'sbp_12'"):
        read(frame, "sbp_12", "sbp_24")
    with pytest.raises(IDATLabError, match="No column of 'sbp' is left to be an input"):
        read_cohort(frame, wide=True, value=["bmi", "sbp"], outcome="sbp_24", covariate="sbp_12")


@pytest.mark.parametrize(
    ("outcome", "covariates", "note"),
    [
        ("sbp12", [], "If the outcome 'sbp12' is measured at 12"),
        ("sbp_m12", [], "If the outcome 'sbp_m12' is measured at 12"),
        ("sbp_36", ["ldl_48"], "If the covariate 'ldl_48' is measured at 48"),
    ],
)
def test_a_number_that_may_be_a_late_time_gets_a_note(outcome, covariates, note):
    assert note in " ".join(read(wide(*BMI, outcome, *covariates), outcome, *covariates).notes)


def test_with_each_subjects_own_times_an_outcome_among_the_visits_is_refused():
    frame = wide("bmi_1", "bmi_2", "bmi_3", "age_1", "age_2", "age_3", "sbp_2", "sbp_4")
    with pytest.raises(IDATLabError, match="Leakage: the outcome 'sbp_2'"):
        read(frame, "sbp_2", time="age")
    assert len(read(frame, "sbp_4", time="age")) == 8


def test_a_long_table_is_cautioned(clinic_frame):
    cohort = read_cohort(clinic_frame.rename(columns={"outcome": "sbp_90"}), value="weight", outcome="sbp_90")
    assert "If the outcome 'sbp_90' is measured at 90, some inputs do not precede it." in cohort.notes


def test_a_model_that_was_fitted_with_a_later_covariate_still_reads_new_files():
    recipe = Recipe(Columns("id", None, ("bmi",), "bmi_12", ("sbp_24",), wide=True), Task(window=(0, 6)))
    assert list(read_new_subjects(wide(*BMI, *SBP), recipe).covariates) == ["sbp_24"]
