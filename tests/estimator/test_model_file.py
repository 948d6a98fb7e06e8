import io
import json
import pickle
import re
import warnings
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import IDATLabError, IDATRegressor, load_model, simulate
from core.cohort.storage import cohort_to_bytes
from core.estimator.predictions import predict_file
from core.estimator.scikit_learn import fitted_model
from core.estimator.storage import model_to_bytes

SAMPLES = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture(scope="module")
def saved():
    return model_to_bytes(fitted_model(IDATRegressor(epochs=1).fit(simulate(n=20))))


def with_header(data, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        new.writestr("header.json", json.dumps(json.loads(old.read("header.json")) | change))
        new.writestr("arrays.safetensors", old.read("arrays.safetensors"))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: data[:9000] + b"????" + data[9004:], "damaged"),
        (lambda _: b"id,time,value\n", "not an IDAT Lab model"),
        (lambda _: pickle.dumps({"weights": [1.0]}), "not an IDAT Lab model"),
        (lambda _: cohort_to_bytes(simulate(n=5)), "not an IDAT Lab model"),
        (lambda data: with_header(data, {"format_version": 3}), "newer IDAT Lab"),
        (lambda data: with_header(data, {"state": {}}), "damaged"),
        (lambda data: with_header(data, {"method": "future"}), "Upgrade"),
        (lambda data: with_header(data, {"saved_by": "10.2", "parameters": {"new": 1}}), "'10.2'.*Upgrade"),
        (lambda data: with_header(data, {"saved_by": "0.0.9", "parameters": {"new": 1}}), "damaged"),
        (lambda _: np.zeros(3), "Cannot read a ndarray"),
    ],
)
def test_a_bad_model_file_is_refused_by_cause(saved, damage, message):
    with pytest.raises(IDATLabError, match=message):
        load_model(damage(saved))


FILES = [
    "idat-three",
    "idat-rare",
    "auto-outcome",
    "boosting-three",
    "adafnn-three",
    "sand-nn-outcome",
    "trained",
    "exact",
]


SMOOTHERS = ("trained", "exact")
WRONG_VALUES = [None, -1, 10**9, 0.5, "text", [], {}, [[1]]]
CAUSES = (
    "model file, or it is damaged",
    "saved by a newer IDAT Lab",
    "has no method '.*'. Upgrade",
    "must be a (whole )?number from .* to .*, not",  # a setting
    "cannot be .*. Choose one of",
    "This file lacks '.*'. The model needs",  # the header names another column
)


def predictions_of(name, content):
    """A table of what the model in this file predicts for the sample subjects, or for a few points."""
    model = load_model(content, device="cpu")
    if name in SMOOTHERS:
        return pd.DataFrame({"prediction": model.predict([[0.2], [0.5], [0.8]])})
    table, _notes = predict_file(fitted_model(model), SAMPLES / "new.csv")
    return table


@cache
def intact_predictions(name):
    return predictions_of(name, (SAMPLES / f"{name}.idat").read_bytes())


@pytest.mark.parametrize("name", FILES)
@given(seed=st.integers(0, 2**32))
def test_damaged_bytes_give_the_same_predictions_or_are_called_damaged(damage, name, seed):
    content = damage((SAMPLES / f"{name}.idat").read_bytes(), seed)
    try:
        predictions = predictions_of(name, content)
    except IDATLabError as error:
        assert re.search("damaged|limit", str(error))
    else:
        pd.testing.assert_frame_equal(predictions, intact_predictions(name), check_exact=True)


def spoil_one_entry(header, rng):
    """Walk down the header at random, and put a wrong value where the walk ends."""
    part = header
    while True:
        keys = list(part) if isinstance(part, dict) else range(len(part))
        key = keys[rng.integers(len(keys))]
        has_parts = part[key] and isinstance(part[key], dict | list)
        if not (has_parts and rng.random() < 0.85):
            break
        part = part[key]
    part[key] = WRONG_VALUES[rng.integers(len(WRONG_VALUES))]


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_a_wrong_header_gives_predictions_or_names_a_cause(name, seed):
    original = (SAMPLES / f"{name}.idat").read_bytes()
    header = json.loads(zipfile.ZipFile(io.BytesIO(original)).read("header.json"))
    spoil_one_entry(header, np.random.default_rng(seed))
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            predictions = predictions_of(name, with_header(original, header))
    except IDATLabError as error:
        assert re.search("|".join(CAUSES), str(error))
        return
    assert len(predictions) == len(intact_predictions(name))
    if predictions.isna().any(axis=None):  # only a smoother may leave a gap, and it says why
        assert name in SMOOTHERS
        assert any("No estimate" in str(warning.message) for warning in caught)


def test_a_model_too_large_to_open_is_not_saved(saved, monkeypatch):
    model = load_model(saved)
    monkeypatch.setattr("core.support.limits.FILE_BYTES", len(saved) // 2)
    with pytest.raises(IDATLabError, match="not be opened again"):
        model_to_bytes(fitted_model(model))


def test_a_model_trained_on_a_gpu_opens_without_one(saved):
    assert load_model(with_header(saved, {"parameters": {"device": "cuda"}})).device == "auto"


def test_a_file_without_the_models_columns_is_told_which(saved):
    message = r"lacks 'time'\. The model needs 'id', 'time', 'value', and the file has 'id', 'day', 'value'"
    with pytest.raises(IDATLabError, match=message):
        predict_file(fitted_model(load_model(saved)), b"id,day,value\n1,0,1\n")


def test_absurd_values_are_refused_not_predicted_as_nan(saved):
    with pytest.raises(IDATLabError, match="subject 'b' are too far"):
        predict_file(fitted_model(load_model(saved)), b"id,time,value\na,0,1\nb,0,1e300\nb,1,1e300\n")


@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES.glob("*-*.idat")))
def test_format_1_files_still_predict_the_same(root, name):
    folder = root / "tests/fixtures/format-1"
    table, _ = predict_file(fitted_model(load_model(folder / f"{name}.idat", device="cpu")), folder / "new.csv")
    expected = pd.read_csv(folder / f"{name}.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-4)
