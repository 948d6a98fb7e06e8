"""What every model must do, for numbers and for two and three classes."""

import os
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from core import IDATLabError, load_model, read_cohort
from core.estimator.predictions import predict_file
from core.estimator.scikit_learn import fitted_model
from core.methods.factory import make_estimator
from core.methods.registry import METHODS
from core.support.tables import to_csv

QUICK = {"epochs": 20, "batch_size": 48, "learning_rate": 3e-3, "device": "cpu"}
# The clinic's few visits would leave the columns of a finer grid nearly empty.
SETTINGS = {
    **dict.fromkeys(["idat", "idat-time-only", "idat-paper"], QUICK),
    **{name: {"grid": 1} for name, method in METHODS.items() if method.package or name == "boosting"},
    **{name: {"grid": 1, "max_epochs": 15} for name, m in METHODS.items() if m.path.startswith("external.tabular")},
    **{name: {"grid": 3, "steps": 60, "device": "cpu"} for name in ("adafnn", "vt-nn", "sand-nn")},
    "idat-pretrained": {"device": "cpu"},
    "linear": {"grid": 2},
    "auto": {"epochs": 2, "device": "cpu"},
    "tabpfn": {"grid": 1, "weights": os.environ.get("IDATLAB_TABPFN_WEIGHTS")},
}
MODELS = [(name, SETTINGS.get(name, {})) for name in METHODS if name != "bayes"]
IN_THE_QUICK_RUN = ("mean", "summary", "pace-linear", "idat-time-only", "idat-pretrained")
FOR_NUMBERS = ("idat-time-only", "idat-paper", "auto")
CASES = [(name, settings, "outcome") for name, settings in MODELS]
CASES += [(name, settings, y) for name, settings in MODELS if name not in FOR_NUMBERS for y in ("two", "three")]
CASES += [
    ("idat-paper", QUICK, "three"),
    ("idat", QUICK, "rare"),
    ("linear", {"imputation": "mice", "grid": 3}, "outcome"),
    ("boosting", {"imputation": "locf", "grid": 3}, "outcome"),
    ("idat", QUICK | {"unobserved": "zero", "grid": 4, "pooling": "attention"}, "outcome"),
]


def outputs(model, cohort):
    return model.predict_proba(cohort) if hasattr(model, "classes_") else model.predict_interval(cohort)


def marks_of(name):
    """A method that is not installed is skipped, except in CI's run for the baselines extra."""
    entry = METHODS[name]
    marks = [] if name in IN_THE_QUICK_RUN else [pytest.mark.slow]
    if entry.package:
        marks.append(pytest.mark.library)
    is_required = os.environ.get("IDATLAB_TEST_BASELINES") == "true" and entry.extra == "baselines"
    if not entry.is_installed and not is_required:
        marks.append(pytest.mark.skip(reason=f"needs {entry.install}"))
    if name == "tabpfn" and not SETTINGS[name]["weights"]:
        marks.append(pytest.mark.skip(reason="set IDATLAB_TABPFN_WEIGHTS to hub"))
    return marks


def case(name, settings, outcome):
    return pytest.param((name, settings, outcome), marks=marks_of(name), id=f"{name}-{outcome}-{len(settings)}")


@pytest.fixture(scope="module", autouse=True)
def shorter_fits():
    """Intervals, which are only compared with each other, take one further fit. Auto fine-tunes for three steps."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("core.estimator.calibrating._ENOUGH_ERRORS", 1)
        patch.setattr("core.methods.pretrained.training.tuning._EPOCHS", 1)
        patch.setattr("core.methods.pretrained.training.tuning._STEPS_PER_EPOCH", 3)
        yield


@pytest.fixture(scope="module", params=[case(*parts) for parts in CASES])
def fitted(request, clinic):
    """A method's name, its fitted estimator, the subjects that it was fitted to, and the others."""
    name, settings, outcome = request.param
    cohort = clinic(outcome)
    fitting = cohort[:180]
    estimator = make_estimator(name, kind=cohort.outcome_kind.name, **settings)
    return name, estimator.fit(fitting), fitting, cohort[180:]


def test_it_learns(fitted):
    name, model, _fitting, test = fitted
    if name == "mean":
        assert np.ptp(getattr(model, "predict_proba", model.predict)(test), axis=0).max() == 0
    elif name == "idat-paper":  # seeing its own outcome, it learns from the visits much later
        assert model.history_[-1]["training_loss"] < 0.5 * model.history_[0]["training_loss"]
    elif test.outcome_name == "rare":
        assert roc_auc_score(test.outcome, model.predict_proba(test)[:, 1]) > 0.9
    else:
        assert model.score(test) > (0.6 if test.outcome_name == "three" else 0.7)


def test_a_prediction_is_the_same_alone_shuffled_and_in_any_batch(fitted):
    name, model, _, test = fitted
    together = outputs(model, test)
    order = np.random.default_rng(0).permutation(len(test))
    # SAINT attends to the other subjects of its batch, by design.
    for subjects in [order] if name == "saint" else (order, order[:7], order[7:30], *order[:4, None]):
        np.testing.assert_allclose(outputs(model, test[subjects]), together[subjects], rtol=0, atol=1e-4)


def test_test_outcomes_change_no_prediction(fitted):
    _, model, _, test = fitted
    for outcome in (test.outcome[::-1], None):
        np.testing.assert_array_equal(outputs(model, replace(test, outcome=outcome)), outputs(model, test))


def test_a_saved_or_pickled_model_predicts_the_same(fitted, tmp_path):
    name, model, _, test = fitted
    if METHODS[name].package:
        with pytest.raises(IDATLabError, match="compared but not saved"):
            model.save(tmp_path / "model.idat")
        return
    model.save(tmp_path / "model.idat")
    for copy in (load_model(tmp_path / "model.idat", device="cpu"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert copy.get_params() == model.get_params()
        np.testing.assert_array_equal(outputs(copy, test), outputs(model, test))
        np.testing.assert_array_equal(copy.predict(test), model.predict(test))


def test_a_clone_refitted_to_shuffled_subjects_is_the_same_model(fitted):
    _, model, fitting, test = fitted
    copy = clone(model)
    with pytest.raises(NotFittedError):
        copy.predict(test)
    copy.fit(fitting[np.random.default_rng(0).permutation(len(fitting))])
    np.testing.assert_array_equal(outputs(copy, test), outputs(model, test))


def test_odd_new_subjects_get_a_prediction_and_a_note(fitted):
    _, model, _, _ = fitted
    file = b"ID,Time,weight,pressure,arm\nlate,9000,70,120,a\nnew,5,70,120,z\nsparse,7,70,,b\n"
    table, notes = predict_file(fitted_model(model), file)
    assert list(table["id"]) == ["late", "new", "sparse"]
    assert table.notna().all().all()
    for phrase in ("Extrapolation: 1 subject", "'age' is missing for 3 subjects", "not seen in training ('z')"):
        assert phrase in " ".join(notes)


def test_a_file_gives_what_its_cohort_gives(fitted):
    _, model, _, test = fitted
    table, _ = predict_file(fitted_model(model), to_csv(test.to_frame().drop(columns="outcome")).encode())
    np.testing.assert_array_equal(table["prediction"], model.predict(test))
    np.testing.assert_array_equal(table.iloc[:, 2:], outputs(model, test))


@pytest.mark.parametrize("name", ["idat", "summary", "mean"])
@pytest.mark.parametrize(
    ("classes", "y", "message"),
    [
        (False, [0.1] * 20, "does not vary"),
        (True, ["a"] * 20, "does not vary"),
        (True, ["a"] * 19 + ["b"], "'b' has fewer"),
        (False, [1.0, 2.0, 3.0] + [np.nan] * 17, "Too few subjects to split: 3"),
        (False, ["a", "b"] * 10, "Use a classifier"),
        (False, [1.0, 2.0], "each of 20 subjects"),
    ],
)
def test_unfit_outcomes_are_refused(clinic, name, classes, y, message):
    with pytest.raises(IDATLabError, match=message):
        make_estimator(name, kind="classification" if classes else "regression").fit(clinic()[:20], y)


@pytest.mark.parametrize(
    ("rows", "caution"),
    [
        ("a,0,70,120,50,a\na,300,71,121,50,a", None),
        ("a,0,154,120,50,a\na,300,157,121,50,a", "'weight' has 2 values outside its training range"),
        ("a,0,70,120,600,a\na,300,71,121,600,a", "'age' has 1 value outside"),
        ("a,0,70,120,50,a\na,0.8,71,121,50,a", "Check that time is in the training file's unit"),
    ],
)
def test_other_units_in_a_new_file_are_noticed(clinic, rows, caution):
    model = make_estimator("summary").fit(clinic())
    notes = predict_file(fitted_model(model), f"id,time,weight,pressure,age,arm\n{rows}".encode())[1]
    cautions = [note for note in notes[1:] if "far outside the training outcomes" not in note and "wild" not in note]
    if caution is None:
        assert cautions == []
    else:
        (note,) = cautions
        assert caution in note


def test_pandas_labels_are_respected(clinic, clinic_frame, tmp_path):
    cohort = clinic()
    model = make_estimator("summary")
    shuffled = clinic_frame.groupby("id")["outcome"].first().sample(frac=1, random_state=0)
    np.testing.assert_array_equal(model.fit(cohort, shuffled).predict(cohort), model.fit(cohort).predict(cohort))
    with pytest.raises(IDATLabError, match="Use read_cohort"):
        model.fit(clinic_frame[["id", "time", "weight"]], clinic_frame["outcome"])
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["early", "late"])
    model.fit(wide, wide["late"]).save(tmp_path / "m")
    with pytest.raises(IDATLabError, match="Keep their order"):
        load_model(tmp_path / "m").predict(wide[["late", "early"]])


@pytest.mark.parametrize(
    ("name", "settings"),
    [pytest.param(name, given, marks=marks_of(name), id=name) for name, given in MODELS if name not in FOR_NUMBERS],
)
@pytest.mark.parametrize("times", [[0], [0, 1]])
def test_the_smallest_and_flattest_cohorts_can_be_fitted(name, settings, times):
    settings = {key: value for key, value in settings.items() if key != "grid"}
    rows = [(i, t, 3.0, np.nan, i % 2) for i in range(6) for t in times]
    cohort = read_cohort(pd.DataFrame(rows, columns=["id", "time", "a", "b", "outcome"]), value=["a", "b"])
    np.testing.assert_allclose(
        make_estimator(name, kind="classification", **settings).fit(cohort).predict_proba(cohort), 0.5, atol=0.1
    )
    predicted = make_estimator(name, **settings).fit(cohort, np.arange(6.0)).predict(cohort)
    # Networks stop where their two validation subjects are best predicted.
    np.testing.assert_allclose(predicted, 2.5, atol=1.5 if name in ("adafnn", "idat") else 0.05)
