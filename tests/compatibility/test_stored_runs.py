"""Every kind of run that a release stored still opens whole."""

import numpy as np
import pandas as pd
import pytest

from core import load_model, simulate
from core.estimator.predictions import prediction_table
from core.estimator.scikit_learn import fitted_model
from core.jobs.in_context import Pretraining, RateStudy
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run
from core.methods.in_context.trained.pretrained import load_pretrained


def test_a_format_1_run_of_numbers_still_opens(sample_store):
    _, run = sample_store(1).runs(Run)
    assert run.state == "finished"
    assert "On 12 test subjects" in run.report().verdict()
    model = load_model(run.model_bytes(), device="cpu")
    np.testing.assert_allclose(model.predict(run.cohort()), run.predictions()["prediction"], atol=1e-4)
    np.testing.assert_allclose(simulate(**run.simulation).values, run.cohort().values)


def test_a_format_1_run_of_classes_still_opens(sample_store):
    run, _ = sample_store(1).runs(Run)
    assert run.state == "finished"
    model = load_model(run.model_bytes(), device="cpu")
    table = run.predictions()
    np.testing.assert_allclose(model.predict_proba(run.cohort()), table[["p_event", "p_none"]], atol=1e-4)
    assert list(model.predict(run.cohort())) == list(table["prediction"])
    assert run.report().thresholds["idat"] == model.threshold_
    assert model.threshold_ < 0.5


@pytest.mark.parametrize(("name", "n_held_out"), [("numbers", 12), ("classes", 48), ("events", None)])
def test_a_format_2_run_opens_with_its_model_and_its_predictions(sample_store, name, n_held_out):
    (run,) = (run for run in sample_store(2).runs(Run) if run.name == name)
    assert run.state == "finished"
    assert "mixed" in run.report().scores
    assert run.held_out_predictions()["id"].nunique() == (n_held_out or run.cohort().has_outcome.sum())
    table = prediction_table(fitted_model(load_model(run.model_bytes(), device="cpu")), run.cohort())
    pd.testing.assert_frame_equal(table, run.predictions()[table.columns], check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_sweep_still_opens(sample_store, format_version):
    (sweep,) = sample_store(format_version).runs(SweepJob)
    assert sweep.is_complete
    assert len(sweep.results().scored) == 8
    assert len(sweep.cohort()) == 240


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_pretraining_still_opens(sample_store, format_version):
    (pretraining,) = sample_store(format_version).runs(Pretraining)
    assert load_pretrained(pretraining.model_bytes()).plan == pretraining.plan
    assert pretraining.history()[-1]["step"] == 5


def test_a_format_1_rate_study_still_opens(sample_store):
    (study,) = sample_store(1).runs(RateStudy)
    assert study.state == "stopped"
    assert len(study.rows()) == 3


def test_a_format_2_rate_study_still_opens(sample_store):
    (study,) = sample_store(2).runs(RateStudy)
    assert study.state == "stopped"
    assert study.rows()
