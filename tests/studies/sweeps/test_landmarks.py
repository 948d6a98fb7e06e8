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


@pytest.mark.parametrize("landmark", [120, 200, 300])
def test_a_moved_landmark_gives_the_cohort_that_reading_would(events_frame, landmark):
    cohort = read_cohort(events_frame, **COLUMNS, **EVENT, log="weight")
    stored = cohort_from_bytes(cohort_to_bytes(with_outcomes(cohort, [120, 200, 300])))
    moved = at_landmark(stored, landmark)
    task = EVENT | {"inputs": (0, landmark), "later": (landmark, landmark + 300)}
    expected = read_cohort(events_frame, **COLUMNS, **task, log="weight")
    assert moved.outcome_kind == expected.outcome_kind
    pd.testing.assert_frame_equal(moved.to_frame(), expected.to_frame())


def test_a_covariate_that_was_recorded_after_the_first_landmark_is_no_input(events_frame):
    recorded_late = events_frame.assign(age=events_frame["age"].where(events_frame["time"] > 150))
    cohort = read_cohort(recorded_late, **COLUMNS, **EVENT)
    assert not np.isnan(cohort.covariates["age"]).all()
    assert np.isnan(at_landmark(with_outcomes(cohort, [150, 200]), 150).covariates["age"]).all()


@pytest.mark.slow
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
        (-1, "comes before the inputs' window"),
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
