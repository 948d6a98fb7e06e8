"""Release 1 read an event as yes or no. Its runs and models of that still work as they did, with a caution."""

import io
import shutil

import pandas as pd
import pytest
from clinic_data import EVENT

from core import load_model, read_cohort
from core.export.page import run_page
from core.jobs.store import RunStore
from core.jobs.training import Run

CAUTION = "its probabilities overstate the risk"


@pytest.fixture
def folder(root):
    return root / "tests/fixtures/release-1/event"


@pytest.fixture
def run(folder, home):
    shutil.copytree(folder / "runs", home / "runs")
    (run,) = RunStore().runs(Run)
    return run


def test_the_model_predicts_everyone_as_before(run, folder, idatlab):
    status, out, notes = idatlab("predict", run.folder / "model.idat", folder / "visits.csv")
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), pd.read_csv(folder / "predictions.csv"), atol=1e-4)
    assert notes.count(CAUTION) == 1


def test_the_model_gives_no_risk_by_time(run, folder, idatlab):
    status, _, notes = idatlab("predict", run.folder / "model.idat", folder / "visits.csv", "--at", 300)
    assert status == 2
    assert CAUTION in notes


def test_the_model_is_scored_on_the_classes_that_it_was_fitted_to(run, folder, idatlab):
    stored = run.predictions().dropna(subset="observed")
    accuracy = (stored["prediction"] == stored["observed"]).mean()
    with pytest.warns(UserWarning, match=CAUTION):
        model = load_model(run.model_bytes())
    assert model.score(read_cohort(folder / "visits.csv", value="weight", **EVENT)) == pytest.approx(accuracy)

    _, out, notes = idatlab("score", run.folder / "model.idat", folder / "visits.csv")
    assert pd.read_csv(io.StringIO(out), index_col="metric").loc["accuracy", "value"] == pytest.approx(accuracy)
    assert CAUTION in notes


@pytest.mark.slow
def test_the_run_opens_as_classes_and_its_report_has_the_caution(run):
    assert run.report().classes == ["no", "yes"]
    assert CAUTION in run_page(run).decode()
