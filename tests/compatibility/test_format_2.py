"""The model files of format 2 open whole, and predict what they did when they were written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core import load_model
from core.estimator.model_file import FORMAT_VERSION
from core.estimator.predictions import predict_file
from core.estimator.scikit_learn import fitted_model
from core.jobs import run_record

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
