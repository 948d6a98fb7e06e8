"""Pretraining and fine-tuning: their loss, their checkpoints, and when a tuned network is kept."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Ridge

from core import IDATLabError, load_model, simulate
from core.estimator.model import fit_model
from core.estimator.network_weights import weights_of
from core.estimator.storage import model_to_bytes
from core.evaluation.fits import notes_on_tuning
from core.methods.factory import make_method
from core.methods.pretrained.network import Network
from core.methods.pretrained.training import loss, pretraining, tuning
from core.methods.pretrained.training.prior.cohorts import OUTCOMES, draw_cohort
from core.methods.pretrained.weights import SHIPPED, shipped_network
from core.support.archive import unpack
from core.support.device import seeded

CPU = torch.device("cpu")


def fitted(cohort, watch=None, **settings):
    return fit_model(make_method("idat-pretrained", settings={"device": "cpu"} | settings), cohort, watch)


def test_the_loss_is_half_the_log_of_the_error_from_refitting_without_each_subject(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(25, 4))
    y = x[:, :2] + rng.normal(size=(25, 2))
    log_variance = rng.normal(0, 0.5, 25)
    monkeypatch.setattr(loss, "_draw_penalties", lambda *_: torch.full((2, 4), 3.0, dtype=torch.float64))
    monkeypatch.setattr(loss, "_NOISE_LOSS_WEIGHT", 0)

    weights = np.exp(-log_variance) / np.exp(-log_variance).mean()
    errors = []
    for subject in range(25):
        others = np.arange(25) != subject
        ridge = Ridge(alpha=3).fit(x[others], y[others], sample_weight=weights[others])
        errors.append(ridge.predict(x[[subject]])[0] - y[subject])
    expected = np.log(np.mean(np.square(errors), axis=0)).mean() / 2
    value = loss.leave_one_out_loss(torch.tensor(x), torch.tensor(log_variance), torch.ones(1, 4), y, rng)
    assert value.item() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(40))
def test_a_made_up_cohort_is_well_formed(seed):
    cohort = draw_cohort(seed)
    series = cohort.series
    assert series.visit_counts.min() >= 1
    assert np.diff(series.times)[series.ranks[1:] > 0].min(initial=1) > 0
    assert np.isfinite(series.values).all()
    assert cohort.outcomes.shape == (series.n_subjects, OUTCOMES)
    assert cohort.outcomes.std(axis=0).min() > 0


@pytest.mark.slow
def test_an_interrupted_pretraining_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "COHORTS_PER_STEP", 1)
    monkeypatch.setattr(pretraining, "_STEPS_PER_CHECKPOINT", 2)
    unbroken = pretraining.pretrain(4, tmp_path / "unbroken", CPU)

    steps_taken = []
    cohort_loss = pretraining.cohort_loss

    def interrupted_once(network, device, seed, step, number):
        steps_taken.append(step)
        if steps_taken == [1, 2, 3, 4]:
            raise KeyboardInterrupt
        return cohort_loss(network, device, seed, step, number)

    monkeypatch.setattr(pretraining, "cohort_loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        pretraining.pretrain(4, tmp_path / "broken", CPU)
    resumed = pretraining.pretrain(4, tmp_path / "broken", CPU)
    assert steps_taken == [1, 2, 3, 4, 3, 4]
    np.testing.assert_equal(weights_of(resumed), weights_of(unbroken))
    with pytest.raises(IDATLabError, match="other settings"):
        pretraining.pretrain(5, tmp_path / "broken", CPU)


@pytest.mark.slow
def test_the_shipped_weights_beat_random_ones_on_cohorts_that_they_never_saw():
    with seeded(0, CPU):
        untrained = Network()
    with torch.no_grad():
        losses = [
            [pretraining.cohort_loss(network, CPU, 99, number).item() for network in (shipped_network(CPU), untrained)]
            for number in range(20)
        ]
    assert sum(trained < random for trained, random in losses) >= 17


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


def test_the_shipped_weights_are_from_a_whole_pretraining():
    header, _ = unpack(SHIPPED.read_bytes(), "weights", 1, 2_000_000)
    assert header["cohorts"] == pretraining.STEPS * pretraining.COHORTS_PER_STEP


# Fine-tuning


@pytest.mark.slow
def test_tuning_to_pure_noise_is_rejected_and_leaves_the_pretrained_model(brief_tuning):
    cohort = replace(simulate(n=150), outcome=np.random.default_rng(0).normal(size=150))
    shipped = copy.deepcopy(weights_of(shipped_network(CPU)))
    tuned = fitted(cohort, tune=True)
    plain = fitted(cohort)
    assert tuned.method.facts()["tuned"] is False
    np.testing.assert_array_equal(tuned.outputs(cohort), plain.outputs(cohort))
    np.testing.assert_array_equal(tuned.calibration.scores, plain.calibration.scores)
    np.testing.assert_equal(weights_of(shipped_network(CPU)), shipped)


@pytest.mark.slow
def test_tuning_learns_hidden_groups_and_its_model_is_saved_whole(without_cross_fitting):
    cohort = simulate("III", n=1_700, observed=0.1, seed=7)
    new = cohort[700:]
    tuned = fitted(cohort[:700], tune=True)
    assert tuned.method.facts()["tuned"] is True
    assert tuned.test_on(new).loss_minus(fitted(cohort[:700]).test_on(new)).is_clearly_below(0)
    np.testing.assert_array_equal(load_model(model_to_bytes(tuned), device="cpu").predict(new), tuned.outputs(new))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [None, ["low", "high"], ["low", "middle", "high"]])
def test_tuning_learns_a_wave_in_the_second_of_two_variables(clinic, clinic_frame, classes, monkeypatch):
    monkeypatch.setattr(tuning, "_EPOCHS", 2)
    pressure = clinic_frame.groupby("id")["pressure"].transform("mean").fillna(120)
    wave = np.sin(0.9 * pressure)
    outcome = wave if classes is None else pd.cut(wave, len(classes), labels=classes).astype(str)
    history = fitted(clinic(frame=clinic_frame.assign(outcome=outcome)), tune=True).method.loss_history()
    assert [epoch["epoch"] for epoch in history] == [0, 1, 2]
    assert history[-1]["training_loss"] < 0.9 * history[0]["training_loss"]


@pytest.mark.slow
def test_a_stop_keeps_the_epochs_so_far(brief_tuning):
    model = fitted(simulate(n=100), watch=lambda progress: progress.step == 4, tune=True)
    assert [epoch["epoch"] for epoch in model.method.loss_history()] == [0, 1]


def test_a_cohort_too_small_to_show_a_gain_is_not_tuned_and_a_note_says_why():
    model = fitted(simulate(n=99, observed=0.03), tune=True)
    assert model.method.loss_history() == []
    (note,) = notes_on_tuning(model.method.facts(), model.kind)
    assert "needs 100 subjects" in note
    assert "There were 99" in note
