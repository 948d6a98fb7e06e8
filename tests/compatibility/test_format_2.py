"""The samples of format 2 open whole, and predict what they did when they were written."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core import load_model
from core.estimator.model_file import FORMAT_VERSION
from core.estimator.predictions import predict_file, prediction_table
from core.estimator.scikit_learn import fitted_model
from core.jobs import run_record
from core.jobs.in_context import Pretraining, RateStudy
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run
from core.methods.in_context.trained.pretrained import load_pretrained

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAMPLES = FIXTURES / "format-2"


def test_the_formats_that_are_written_today_have_samples():
    assert list(FIXTURES.glob(f"format-{FORMAT_VERSION}/*.idat"))
    assert list(FIXTURES.glob(f"format-{run_record.FORMAT_VERSION}/runs/*/run.json"))


@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.glob("*-*.idat")))
def test_a_model_predicts_the_same(name):
    model = fitted_model(load_model(SAMPLES / f"{name}.idat", device="cpu"))
    table, _ = predict_file(model, SAMPLES / "new.csv")
    expected = pd.read_csv(SAMPLES / f"{name}.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "file"),
    [("exact", "smoothed"), ("constructed", "smoothed"), ("trained", "smoothed"), ("surface", "surface")],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_smoother_predicts_the_same(name, file):
    expected = pd.read_csv(SAMPLES / f"{file}.csv")
    model = load_model(SAMPLES / f"{name}.idat", device="cpu")
    np.testing.assert_allclose(model.predict(expected[model.feature_names_in_]), expected[name], atol=1e-4)


@pytest.fixture
def store(home):
    shutil.copytree(SAMPLES / "runs", home / "runs")
    return RunStore()


@pytest.mark.parametrize(("name", "n_held_out"), [("numbers", 12), ("classes", 48), ("events", None)])
def test_a_run_opens_with_its_model_and_its_predictions(store, name, n_held_out):
    (run,) = (run for run in store.runs(Run) if run.name == name)
    assert run.state == "finished"
    assert "mixed" in run.report().scores
    assert run.held_out_predictions()["id"].nunique() == (n_held_out or run.cohort().has_outcome.sum())
    table = prediction_table(fitted_model(load_model(run.model_bytes(), device="cpu")), run.cohort())
    pd.testing.assert_frame_equal(table, run.predictions()[table.columns], check_dtype=False, atol=1e-4)


def test_a_sweep_opens(store):
    (sweep,) = store.runs(SweepJob)
    assert sweep.is_complete
    assert len(sweep.results().scored) == 8
    assert len(sweep.cohort()) == 240


def test_a_pretraining_opens(store):
    (pretraining,) = store.runs(Pretraining)
    assert load_pretrained(pretraining.model_bytes()).plan == pretraining.plan
    assert pretraining.history()[-1]["step"] == 5


def test_a_stopped_rate_study_opens(store):
    (study,) = store.runs(RateStudy)
    assert study.state == "stopped"
    assert study.rows()
