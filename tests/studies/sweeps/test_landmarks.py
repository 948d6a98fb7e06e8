"""Sweeps of a time to an event, and of its landmark."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from clinic_data import COLUMNS, EVENT

from core import IDATLabError, read_cohort
from core.cohort.landmarks import at_landmark
from core.cohort.storage import cohort_from_bytes, cohort_to_bytes
from core.simulation.sparsity import thin
from core.studies.sweeps.descriptions import cohort_file, cohort_table, sweep_command
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun, with_outcomes
from core.studies.sweeps.sentences import cautions


@pytest.mark.parametrize("landmark", [120, 200, 300])
def test_a_moved_landmark_gives_the_cohort_that_reading_would(events_frame, landmark):
    cohort = read_cohort(events_frame, **COLUMNS, **EVENT, log="weight")
    stored = cohort_from_bytes(cohort_to_bytes(with_outcomes(cohort, [120, 200, 300])))
    moved = at_landmark(stored, landmark)
    task = EVENT | {"inputs": (0, landmark), "later": (landmark, landmark + 300)}
    expected = read_cohort(events_frame, **COLUMNS, **task, log="weight")
    assert moved.outcome_kind == expected.outcome_kind
    pd.testing.assert_frame_equal(moved.to_frame(), expected.to_frame())


@pytest.mark.parametrize(
    ("inputs", "later", "landmark", "moved"),
    [
        ((0, 0.2), (0.2, 0.7), 0.4, {"inputs": (0, 0.4), "later": (0.4, 0.9)}),
        ((0, 0.3), (0.4, 1.2), 0.6, {"inputs": (0, 0.5), "later": (0.6, 1.4)}),
    ],
)
def test_decimal_times_stay_on_their_side_of_a_moved_window(events_frame, inputs, later, landmark, moved):
    tenths = events_frame.assign(time=(events_frame["time"] / 500).round(1), end=(events_frame["end"] / 500).round(1))
    cohort = at_landmark(read_cohort(tenths, **COLUMNS, **(EVENT | {"inputs": inputs, "later": later})), landmark)
    expected = read_cohort(tenths, **COLUMNS, **(EVENT | moved))
    np.testing.assert_array_equal(cohort.times, expected.times)
    np.testing.assert_array_equal(cohort.target().values, expected.target().values)


def test_a_wide_files_covariate_is_as_late_as_its_header_says():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(40, 5)), columns=["bmi_0", "bmi_1", "bmi_4", "sbp_0", "sbp_4"])
    wide = wide.assign(id=range(40), status="died", end=np.linspace(2, 12, 40))
    task = EVENT | {"inputs": (0, 4), "later": (4, 7)}
    cohort = read_cohort(wide, wide=True, value="bmi", covariate=["sbp_0", "sbp_4"], **task)
    covariates = at_landmark(with_outcomes(cohort, [1, 4]), 1).covariates
    assert np.isnan(covariates["sbp_4"]).all()
    assert not np.isnan(covariates["sbp_0"]).any()


def test_the_cautions_count_each_landmarks_subjects_and_name_one_that_few_outlast(events_frame, events):
    subjects = events_frame.groupby("id").first()
    at_risk = subjects[(subjects["end"] > 250) & (subjects["time"] <= 250)]
    n_events = ((at_risk["status"] == "died") & (at_risk["end"] <= 550)).sum()
    notes = " ".join(cautions(Sweep({"landmark": [250, 570]}, ["mean"]), events))
    assert f"{len(at_risk)} at 250, with {n_events} events by 550" in notes
    assert "At the landmark 570: The horizon, 870, is" in notes


def test_a_covariate_that_was_recorded_after_the_first_landmark_is_no_input(events_frame):
    recorded_late = events_frame.assign(age=events_frame["age"].where(events_frame["time"] > 150))
    cohort = read_cohort(recorded_late, **COLUMNS, **EVENT)
    assert not np.isnan(cohort.covariates["age"]).all()
    stored = cohort_from_bytes(cohort_to_bytes(with_outcomes(cohort, [150, 200])))
    assert np.isnan(at_landmark(stored, 150).covariates["age"]).all()
    for each in (cohort, stored):
        notes = " ".join(cautions(Sweep({"landmark": [150, 200]}, ["mean"]), each))
        assert notes.count("'age' was recorded too late for the first landmark, 150") == 1


@pytest.mark.slow
@pytest.mark.usefixtures("cells_in_this_process")
def test_the_command_of_a_sweep_of_landmarks_repeats_it(events, idatlab, tmp_path, monkeypatch):
    sweep = Sweep({"landmark": [150, 250]}, ["summary", "mean"], seeds=1)
    rows = pd.DataFrame(SweepRun(sweep, events).run(workers=1))
    assert (rows.query("model == 'mean'")["auc"] == 0.5).all()
    assert rows["brier_score"].nunique() == 4

    monkeypatch.chdir(tmp_path)
    stored = with_outcomes(events, sweep.landmarks)
    cohort_table(stored).to_csv(cohort_file(stored), index=False)
    _, out, notes = idatlab(*shlex.split(sweep_command(sweep, stored))[1:])
    columns = ["landmark", "brier_score", "auc", "concordance"]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))[columns], rows[columns], rtol=1e-6)
    assert "Each landmark has its own subjects at risk" in notes


@pytest.mark.parametrize(
    ("landmark", "message"),
    [
        (-1, "the inputs would end at -1, before they start"),
        (700, "At the landmark 700: "),
        (5_000, "Nobody with a visit is at risk"),
        ("soon", "must be a number"),
    ],
)
def test_a_bad_landmark_is_refused_before_any_fit(events, landmark, message):
    with pytest.raises(IDATLabError, match=message):
        SweepRun(Sweep({"landmark": [200, landmark]}, ["mean"]), events)


def test_only_a_files_whole_time_to_an_event_has_a_landmark(events, clinic):
    sweep = Sweep({"landmark": [150, 200]}, ["mean"])
    for cohort in (clinic(), thin(events, "uniform", 0.5), None):
        with pytest.raises(IDATLabError, match="landmark"):
            SweepRun(sweep, cohort)


def test_a_method_that_does_not_suit_an_event_is_refused(events):
    with pytest.raises(IDATLabError, match="Linear cannot predict a time to an event"):
        SweepRun(Sweep({"observed": [0.5]}, ["linear"]), events)
    with pytest.raises(IDATLabError, match="Linear cannot predict a time to an event"):
        SweepRun(Sweep({"censored": [0.2, 0.5]}, ["linear"]), None)
