"""The method ``auto``: its weights, its folds, and stopping it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from core import IDATLabError, load_model, simulate
from core.estimator.model import fit_model
from core.estimator.scikit_learn import fitted_model
from core.estimator.storage import model_to_bytes
from core.methods import auto
from core.methods.classical.simple import Mean, Summary
from core.methods.factory import make_estimator, make_method
from core.methods.idat.method import IDAT
from core.methods.pretrained.method import PretrainedIDAT
from core.methods.pretrained.training import tuning
from core.support.tables import to_csv

QUICK = {"epochs": 1, "device": "cpu"}


@pytest.fixture
def quick_members(monkeypatch):
    monkeypatch.setattr(auto, "MEMBERS", {"idat": IDAT, "summary": Summary, "mean": Mean})


def test_independent_errors_get_inverse_variance_weights():
    rng = np.random.default_rng(0)
    sds = np.array([1, 1.5, 2, 50])
    truth = rng.normal(size=20_000)
    weights = auto.stacking_weights(truth + sds[:, None] * rng.normal(size=(4, 20_000)), truth, rng)
    np.testing.assert_allclose(weights, sds**-2.0 / np.sum(sds**-2.0), atol=0.01)
    assert weights[3] == 0
    assert weights.sum() == pytest.approx(1)


def test_weights_for_classes_minimise_the_brier_score():
    rng = np.random.default_rng(0)
    outputs = rng.dirichlet(np.ones(3), (3, 5_000))
    truth = rng.multinomial(1, 0.7 * outputs[0] + 0.3 * outputs[1])
    best = minimize(
        lambda w: np.mean((np.tensordot(w, outputs, 1) - truth) ** 2),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(auto.stacking_weights(outputs, truth, rng), best.x, atol=0.02)


def test_a_method_that_memorises_its_subjects_gets_no_weight(monkeypatch):
    def memorise(self, cohort, target, watch):
        self.known = dict(zip(cohort.ids, target.values, strict=True))

    monkeypatch.setattr(auto, "MEMBERS", {"summary": Summary, "mean": Mean})
    monkeypatch.setattr(Mean, "fit", memorise)
    monkeypatch.setattr(Mean, "predict", lambda self, cohort: np.array([self.known.get(i, 9.0) for i in cohort.ids]))
    assert make_estimator("auto").fit(simulate(n=50)).weights_ == {"summary": 1, "mean": 0}


@pytest.mark.slow
def test_rare_classes_get_probabilities_and_a_threshold_that_are_saved(clinic, quick_members):
    model = make_estimator("auto", kind="classification", **QUICK).fit(clinic("rare"))
    copy = load_model(model_to_bytes(fitted_model(model)), device="cpu")
    np.testing.assert_array_equal(copy.predict_proba(clinic()), model.predict_proba(clinic()))
    np.testing.assert_allclose(copy.predict_proba(clinic()).sum(axis=1), 1)
    assert copy.threshold_ == model.threshold_
    assert copy.threshold_ < 0.5
    assert copy.score(clinic("rare")) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("pays", "tunings", "kept"), [(False, 1, 1), (True, 5, 5)])
def test_fine_tuning_goes_on_only_if_it_paid_in_the_first_fold(monkeypatch, pays, tunings, kept):
    monkeypatch.setattr(auto, "MEMBERS", {"idat-pretrained": PretrainedIDAT})
    monkeypatch.setattr(tuning, "_EPOCHS", 1)
    monkeypatch.setattr(tuning, "_STEPS_PER_EPOCH", 1)
    seeds = []

    def fine_tune(network, cohort, target, fit_to, seed, watch):
        seeds.append(seed)
        return replace(
            tuning.fine_tune(network, cohort, target, fit_to, seed, watch), network=network if pays else None
        )

    monkeypatch.setattr("core.methods.pretrained.method.fine_tune", fine_tune)
    cohort = simulate(n=130, observed=0.03)
    model = fit_model(make_method("auto", settings=QUICK), cohort)
    assert len(set(seeds)) == tunings
    assert len(model.method.members["idat-pretrained"]) == kept
    # Here the "tuned" network is the shipped one, so heads that were solved for everyone equal a plain fit.
    plain = fit_model(make_method("idat-pretrained", settings={"device": "cpu"}), cohort)
    np.testing.assert_allclose(model.outputs(cohort), plain.outputs(cohort))


def test_a_stop_keeps_the_folds_so_far(quick_members):
    method = make_method("auto", settings=QUICK)
    fit_model(method, simulate(n=50), watch=lambda progress: "fold 3 of 5" in progress.stage)
    assert method.facts()["folds"] == 2
    assert method.facts()["validation_subjects"] == 20


@pytest.mark.slow
def test_the_smallest_classes_are_fitted_and_smaller_ones_refused(monkeypatch):
    monkeypatch.setattr(auto, "_FOLDS", 3)
    cohort = simulate(n=6, observed=0.02)
    model = make_estimator("auto", kind="classification", **QUICK)
    assert model.fit(cohort, [0, 1] * 3).predict_proba(cohort).shape == (6, 2)
    with pytest.raises(IDATLabError, match="3 subjects in each class"):
        model.fit(cohort, [0, 0, 1] * 2)


@pytest.mark.slow
def test_the_command_line_prints_the_weights(idatlab, tmp_path):
    file = tmp_path / "cohort.csv"
    file.write_text(to_csv(simulate(n=5, observed=0.03).to_frame()))
    status, out, notes = idatlab("fit", file, "--model", "auto", "--out", tmp_path / "m", "--set", "epochs=1")
    weights = json.loads(out)["weights"]
    assert status == 0
    assert tuple(weights) == tuple(auto.MEMBERS)
    assert sum(weights.values()) == pytest.approx(1)
    assert notes.count("Fitting IDAT, fold 1 of 5") == 1
