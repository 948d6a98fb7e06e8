"""Every kind of run that release 1 stored still opens whole."""

import shutil

import numpy as np
import pytest

from core import load_model, simulate
from core.jobs.in_context import Pretraining, RateStudy
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run
from core.methods.in_context.trained.pretrained import load_pretrained


@pytest.fixture
def format_1(root, home):
    """A store of the runs that release 1 wrote."""
    shutil.copytree(root / "tests/fixtures/format-1/runs", home / "runs")
    return RunStore()


def test_a_format_1_run_of_numbers_still_opens(format_1):
    _, run = format_1.runs(Run)
    assert run.state == "finished"
    assert "On 12 test subjects" in run.report().verdict()
    model = load_model(run.model_bytes(), device="cpu")
    np.testing.assert_allclose(model.predict(run.cohort()), run.predictions()["prediction"], atol=1e-4)
    np.testing.assert_allclose(simulate(**run.simulation).values, run.cohort().values)


def test_a_format_1_run_of_classes_still_opens(format_1):
    run, _ = format_1.runs(Run)
    assert run.state == "finished"
    model = load_model(run.model_bytes(), device="cpu")
    table = run.predictions()
    np.testing.assert_allclose(model.predict_proba(run.cohort()), table[["p_event", "p_none"]], atol=1e-4)
    assert list(model.predict(run.cohort())) == list(table["prediction"])
    assert run.report().thresholds["idat"] == model.threshold_
    assert model.threshold_ < 0.5


def test_a_format_1_sweep_still_opens(format_1):
    (sweep,) = format_1.runs(SweepJob)
    assert sweep.is_complete
    assert len(sweep.results().scored) == 8
    assert len(sweep.cohort()) == 240


def test_a_format_1_pretraining_still_opens(format_1):
    (pretraining,) = format_1.runs(Pretraining)
    assert load_pretrained(pretraining.model_bytes()).plan == pretraining.plan
    assert pretraining.history()[-1]["step"] == 5


def test_a_format_1_rate_study_still_opens(format_1):
    (study,) = format_1.runs(RateStudy)
    assert study.state == "stopped"
    assert len(study.rows()) == 3
