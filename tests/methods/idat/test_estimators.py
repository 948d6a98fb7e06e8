"""IDAT through its scikit-learn estimators."""

import doctest
import inspect
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score

from core import IDATClassifier, IDATLabError, IDATRegressor, load_model, simulate
from core.estimator.model import fit_model
from core.methods.factory import make_method
from core.methods.idat import inference
from core.methods.idat.network import Network
from core.methods.idat.settings import resolve_settings


def as_array(cohort):
    array = np.full((len(cohort), 101), np.nan)
    array[cohort.subject_of_visit, np.rint(cohort.times * 100).astype(int)] = cohort.values[:, 0]
    return array


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=120, observed=0.05)


@pytest.fixture
def batches(monkeypatch):
    """The tokens that the network is given, in training (True) and otherwise (False)."""
    seen = {True: [], False: []}
    prepare = Network.prepare

    def record(self, tokens, reference=None, features=None):
        if self.training or reference is not None:
            seen[self.training].append(tokens)
        return prepare(self, tokens, reference, features)

    monkeypatch.setattr(Network, "prepare", record)
    return seen


@pytest.mark.parametrize("estimator", [IDATRegressor, IDATClassifier])
def test_help_gives_every_parameter_with_its_default(estimator):
    documented = re.findall(r"^(\w+) : .+, default=(.+)$", inspect.getdoc(estimator), flags=re.MULTILINE)
    parameters = inspect.signature(estimator).parameters
    assert documented == [(name, repr(parameter.default).replace("'", '"')) for name, parameter in parameters.items()]


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [IDATRegressor, IDATClassifier])
def test_the_example_in_help_runs(estimator):
    in_this_checkout = estimator.__doc__.replace("idatlab.core", "core")
    example = doctest.DocTestParser().get_doctest(in_this_checkout, {}, estimator.__name__, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted > 0
    assert results.failed == 0


def test_the_seed_decides_the_model_and_global_streams_are_untouched(cohort):
    state = torch.get_rng_state()
    threads = torch.get_num_threads()
    first, again, other = (
        IDATRegressor("paper", epochs=2, device="cpu", random_state=seed).fit(cohort).predict(cohort)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_an_array_gives_the_model_that_its_cohort_gives(cohort):
    array = as_array(cohort)
    from_array = IDATRegressor(epochs=3, device="cpu").fit(array, cohort.outcome)
    from_cohort = IDATRegressor(epochs=3, device="cpu").fit(cohort)
    np.testing.assert_allclose(from_array.predict(array), from_cohort.predict(cohort), atol=1e-4)
    with pytest.raises(IDATLabError, match="50 times, but the model was fitted to 101"):
        from_array.predict(np.ones((2, 50)))
    with pytest.raises(IDATLabError, match="Pass a Cohort"):
        from_cohort.predict(array)


@pytest.mark.slow
def test_it_works_in_cross_validation_and_grid_search(clinic):
    cohort = clinic()
    assert cross_val_score(IDATRegressor(epochs=30), cohort, cv=2).min() > 0.5
    model = IDATClassifier(epochs=40, linear_path=False)
    search = GridSearchCV(model, {"learning_rate": [1e-6, 5e-3]}, scoring="roc_auc", cv=2)
    search.fit(clinic("two"), clinic("two").outcome)
    assert search.best_params_ == {"learning_rate": 5e-3}
    assert search.best_score_ > 0.85


def test_a_classifier_returns_the_labels_it_was_given(cohort, tmp_path):
    array = as_array(cohort)
    y = np.where(cohort.outcome > 0, 10, 2)
    IDATClassifier(epochs=1).fit(array, y).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.classes_.tolist() == [2, 10]
    assert set(model.predict(array)) <= {2, 10}


def test_chunks_do_not_change_predictions(cohort, monkeypatch):
    model = IDATRegressor(epochs=2).fit(cohort)
    whole = model.predict(cohort)
    monkeypatch.setattr(inference, "TOKENS_AT_ONCE", 3)
    np.testing.assert_allclose(model.predict(cohort), whole, atol=1e-5)


@pytest.mark.parametrize(("preset", "share"), [("default", 0.0), ("paper", 0.9)])
def test_only_the_paper_preset_shows_outcomes_and_only_in_training(cohort, batches, preset, share):
    IDATRegressor(preset, epochs=8).fit(cohort)

    def is_shown(in_training):
        outcome_values = [tokens.value[tokens.offsets[1:] - 1] for tokens in batches[in_training]]
        return np.concatenate(outcome_values) != 0

    assert is_shown(in_training=True).mean() == pytest.approx(share, rel=0.05)
    assert not is_shown(in_training=False).any()


def test_the_validation_loss_comes_from_the_untrained_subjects_alone(batches):
    cohort = simulate(n=100, observed=0.01)
    model = IDATRegressor(epochs=1, hide_visits=0, linear_path=False).fit(cohort)
    standardised = (cohort.values[:, 0] - cohort.values.mean()) / cohort.values.std()
    trained = np.isin(standardised.astype(np.float32), batches[True][0].value)
    assert trained.sum() == 80
    residuals = (cohort.outcome - model.predict(cohort))[~trained]
    assert model.history_[0]["validation_loss"] == pytest.approx(np.mean(residuals**2), rel=1e-4)


def test_stopping_keeps_the_best_epoch_so_far(cohort):
    method = make_method("idat", settings={"epochs": 500, "learning_rate": 0.05, "schedule": "constant"})
    states = []

    def watch(progress):
        states.append(method.network.slope.detach().clone())  # an epoch is one step here
        return progress.step == 12

    fit_model(method, cohort, watch)
    best = np.argmin([epoch["validation_loss"] for epoch in method.loss_history()])
    assert len(method.loss_history()) == 12
    assert best < 11
    assert torch.equal(method.network.slope, states[best])


def test_the_paper_presets_are_the_papers():
    paper = resolve_settings({"preset": "paper"})
    large = resolve_settings({"preset": "paper-large"})
    assert (paper.width, paper.hidden, paper.blocks, paper.batch_size) == (32, 64, 2, 128)
    assert (paper.dropout, paper.learning_rate, paper.epochs_for(700), paper.weight_decay) == (0.1, 1e-3, 500, 0)
    assert large == replace(paper, width=128, blocks=3, batch_size=256)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "huge"}, "'paper-large'"),
        ({"epochs": 0}, "epochs must be a whole number from 1"),
        ({"epochs": 2.5}, "whole number"),
        ({"grid": 1001}, "1 to 1,000"),
        ({"heads": 3}, "multiple of heads"),
        ({"pooling": "max"}, "'attention'"),
        ({"device": "tpu"}, "'cpu'"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused_at_fit(cohort, settings, message):
    model = IDATRegressor(**settings)
    with pytest.raises(IDATLabError, match=message):
        model.fit(cohort)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory"), "on the GPU. Lower the batch size.*device cpu"),
        (None, "diverged in epoch 1"),
    ],
)
def test_faults_in_training_are_explained(cohort, monkeypatch, fault, message):
    forward = Network.forward

    def faulty(*arguments):
        if fault:
            raise fault
        return forward(*arguments) * torch.nan

    monkeypatch.setattr(Network, "forward", faulty)
    with pytest.raises(IDATLabError, match=message):
        IDATRegressor().fit(cohort)


def test_a_loss_that_explodes_but_stays_finite_gives_no_model(cohort):
    with pytest.raises(IDATLabError, match=r"diverged in epoch \d.*learning rate from 1,"):
        IDATRegressor(learning_rate=1, weight_decay=0, schedule="constant", epochs=9, device="cpu").fit(cohort)


def test_a_shuffled_frame_keeps_its_rows_with_their_outcomes():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).sample(frac=1, random_state=0)
    y = frame.sum(axis=1)
    by_series = IDATRegressor(epochs=1).fit(frame, y)
    by_position = IDATRegressor(epochs=1).fit(frame, y.to_numpy())
    np.testing.assert_array_equal(by_series.predict(frame), by_position.predict(frame))


def test_a_score_weighs_only_the_subjects_with_an_outcome():
    cohort = simulate(n=20)
    model = IDATRegressor(epochs=1).fit(cohort)
    weights = np.arange(1.0, 21)
    y = cohort.outcome.copy()
    y[0] = np.nan
    expected = r2_score(y[1:], model.predict(cohort[1:]), sample_weight=weights[1:])
    assert model.score(cohort, y, weights) == pytest.approx(expected)
    with pytest.raises(IDATLabError, match="no subjects"):
        model.predict(cohort[:0])
