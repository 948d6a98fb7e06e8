"""What scikit-learn's users may do with an estimator, besides fitting and predicting."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from core import IDATClassifier, IDATLabError, IDATRegressor, load_model, simulate
from core.methods.factory import make_estimator


@pytest.fixture(scope="module")
def numbers():
    return simulate(n=60)


@pytest.fixture(scope="module")
def classes():
    return simulate(n=60, prevalence=0.4)


def test_a_subclass_may_add_parameters_and_fix_others(numbers):
    class Seeded(IDATRegressor):
        def __init__(self, remark="", epochs=2):
            super().__init__(epochs=epochs, random_state=7)
            self.remark = remark

    expected = IDATRegressor(epochs=2, random_state=7).fit(numbers).predict(numbers)
    np.testing.assert_array_equal(clone(Seeded("mine")).fit(numbers).predict(numbers), expected)


def test_a_loaded_baseline_has_a_class_named_after_its_method(numbers, tmp_path):
    make_estimator("linear", grid=4).fit(numbers).save(tmp_path / "model.idat")
    model = load_model(tmp_path / "model.idat")
    assert repr(model) == "LinearRegressor(grid=4)"
    assert type(model)(**model.get_params()).get_params() == {"grid": 4, "imputation": "mean"}
    with pytest.raises(ValueError, match=r"Valid parameters are: \['grid', 'imputation'\]"):
        model.set_params(typo=1)


def test_a_baseline_can_be_tuned_in_a_pipeline(numbers):
    search = GridSearchCV(make_pipeline(make_estimator("linear")), {"linearregressor__grid": [1, 3]}, cv=2)
    search.fit(numbers, numbers.outcome)
    direct = make_estimator("linear", grid=search.best_params_["linearregressor__grid"]).fit(numbers)
    np.testing.assert_array_equal(search.predict(numbers), direct.predict(numbers))


def test_an_unfitted_baseline_can_be_pickled():
    copy = pickle.loads(pickle.dumps(make_estimator("linear", kind="classification", imputation="locf")))
    assert is_classifier(copy)
    assert repr(copy) == "LinearClassifier(imputation='locf')"


def test_assigned_classes_and_thresholds_are_used_and_saved(classes, tmp_path):
    model = IDATClassifier(epochs=2).fit(classes)
    model.classes_ = np.array(["no", "yes"], dtype=object)
    model.threshold_ = 0.3
    expected = np.where(model.predict_proba(classes)[:, 1] >= 0.3, "yes", "no")
    model.save(tmp_path / "model.idat")
    np.testing.assert_array_equal(model.predict(classes), expected)
    np.testing.assert_array_equal(load_model(tmp_path / "model.idat").predict(classes), expected)


def test_an_array_cannot_be_scored_without_outcomes():
    visits = np.random.default_rng(0).normal(size=(20, 3))
    model = make_estimator("summary").fit(visits, visits[:, 0])
    with pytest.raises(IDATLabError, match="no outcome"):
        model.score(visits)
