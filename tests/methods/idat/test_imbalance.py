"""Rare classes: balanced batches, logit adjustment, calibration and the threshold."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, precision_recall_curve

from core import IDATClassifier, load_model, simulate
from core.cohort.outcomes.class_metrics import f1
from core.cohort.outcomes.classes import choose_threshold
from core.evaluation.comparison import evaluate
from core.evaluation.operating_point import OperatingPoint, calibration_bins
from core.evaluation.report import Request
from core.methods.idat.imbalance import Imbalance
from core.methods.idat.settings import resolve_settings

CODES = np.repeat([0, 1], [940, 60])


def imbalance(codes=CODES, **settings):
    return Imbalance.of(codes, resolve_settings(settings))


@pytest.fixture(scope="module")
def calibrated():
    """Whether each of many subjects has a rare event, and the true log odds of that."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-4, 2, 40_000)
    return rng.random(40_000) < expit(log_odds), log_odds


@pytest.mark.parametrize(("balance", "rare"), [(0, 60), (None, 202), (1, 500)])
def test_batches_hold_the_classes_in_the_chosen_shares(balance, rare):
    times = np.bincount(imbalance(balance=balance).draw(CODES, np.random.default_rng(0)), minlength=1000)
    assert times.sum() == 1000
    assert times[940:].sum() == rare
    assert np.ptp(times[940:]) <= 1
    assert times[:940].max() == 1


def test_common_classes_and_the_paper_preset_train_plainly():
    assert imbalance(np.repeat([0, 1], [70, 30])) is None
    assert imbalance(preset="paper") is None


@pytest.mark.parametrize("settings", [{"balance": 0}, {}, {"balance": 1}, {"balance": 0.5, "logit_adjustment": False}])
def test_a_network_that_knows_only_its_batches_shares_predicts_the_real_ones(settings):
    remedy = imbalance(**settings)
    best_logits = np.log(remedy.drawn) - remedy.training_offsets
    np.testing.assert_allclose(softmax(best_logits + remedy.prediction_offsets), [0.94, 0.06])


@pytest.mark.slow
def test_calibration_undoes_overconfidence_and_a_shift(calibrated):
    truth, log_odds = calibrated
    codes = truth.astype(int)
    logits = np.column_stack([np.zeros(len(codes)), 3 * log_odds + 5])
    factor, offsets = imbalance(codes).calibration(logits, logits[::2], codes[::2])
    np.testing.assert_allclose(softmax(factor * logits + offsets, axis=1)[:, 1], expit(log_odds), atol=0.03)


def test_the_threshold_is_as_good_as_the_best_by_search(calibrated):
    truth, log_odds = calibrated
    probability = expit(log_odds)
    precision, recall, _ = precision_recall_curve(truth, probability)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    threshold = choose_threshold(truth, probability)
    assert threshold == pytest.approx(best / 2, abs=0.001)
    assert f1_score(truth, probability >= threshold) > best - 0.005
    assert choose_threshold(np.array([True, False, False]), np.array([0.9, 0.1, 0.1])) == pytest.approx(0.26)


def test_scores_at_a_threshold_and_calibration_bins(calibrated):
    truth, log_odds = calibrated
    probability = expit(log_odds)
    point = OperatingPoint.at(truth, probability, 0.2)
    estimate = f1(truth, probability >= 0.2)
    assert point.f1 == pytest.approx(estimate.value) == f1_score(truth, probability >= 0.2)
    assert point.accuracy == pytest.approx(np.mean(truth == (probability >= 0.2)))
    assert point.majority_rate == pytest.approx(1 - truth.mean())
    parts = [f1(truth[k::200], probability[k::200] >= 0.2) for k in range(200)]
    assert 0.9 <= np.mean([part.low <= estimate.value <= part.high for part in parts]) <= 0.99
    bins = calibration_bins(truth, probability)
    assert sum(size for *_, size in bins) == len(truth)
    assert np.mean([share.low <= predicted <= share.high for predicted, share, _ in bins]) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("case", ["I", "II", "III"])
def test_a_simulated_event_has_its_prevalence_and_calibrated_bayes_probabilities(case):
    cohort = simulate(case, n=10_000, observed=0.04, prevalence=0.06)
    numeric = simulate(case, n=200, observed=0.04)
    is_one = cohort.outcome == "1"
    assert is_one.mean() == pytest.approx(0.06, abs=0.007)
    assert numeric.outcome[is_one[:200]].min() > numeric.outcome[~is_one[:200]].max()
    for part in (cohort.bayes < 0.05, (cohort.bayes >= 0.05) & (cohort.bayes < 0.3), cohort.bayes >= 0.3):
        expected = cohort.bayes[part]
        assert abs(is_one[part].sum() - expected.sum()) < 3.5 * np.sqrt(np.sum(expected * (1 - expected)))


@pytest.mark.slow
@pytest.mark.parametrize("labels", [("0", "1"), ("well", "ill")])
def test_a_rare_class_is_found_whichever_sorts_first(labels, tmp_path):
    cohort = simulate(n=400, observed=0.05, prevalence=0.08)
    y = np.array(labels)[(cohort.outcome == "1").astype(int)]
    model = IDATClassifier(epochs=8, batch_size=64, device="cpu").fit(cohort, y)
    probability = model.predict_proba(cohort)[:, list(model.classes_).index(labels[1])]
    assert probability.mean() == pytest.approx(np.mean(y == labels[1]), abs=1e-4)
    assert 0.05 < model.threshold_ < 0.5
    model.save(tmp_path / "model.idat")
    for copy in (model, load_model(tmp_path / "model.idat")):
        np.testing.assert_array_equal(copy.predict(cohort) == labels[1], probability >= model.threshold_)
    assert model.set_params(threshold=0.9, epochs=1).fit(cohort, y).threshold_ == 0.9


@pytest.mark.slow
def test_a_run_gives_every_method_its_own_threshold_and_splits_by_class():
    cohort = simulate(n=300, observed=0.05, prevalence=0.1)
    result = evaluate(cohort, Request(settings={"epochs": 2, "device": "cpu"}))
    report = result.report
    tested = result.held_out_predictions.query("model == 'idat'")
    assert set(report.thresholds) == {"idat", "mixed", "summary", "bayes"}
    assert sum(report.test_truth) == round(0.2 * np.sum(cohort.outcome == "1"))
    assert report.scores["idat"]["F1"].value == pytest.approx(
        f1_score(tested["outcome"], tested["prediction"], pos_label="1")
    )
    assert f"alone gives {1 - np.mean(report.test_truth):.1%}" in report.verdict()


def test_stop_skips_the_rivals_that_are_left():
    request = Request(settings={"epochs": 1, "device": "cpu"}, rivals={"linear": {}, "pace-linear": {}})
    report = evaluate(simulate(n=40), request, lambda progress: "PACE" in progress.stage).report
    assert list(report.scores) == ["idat", "linear", "mixed", "summary", "mean", "bayes"]
    assert not report.stopped
    assert "PACE + linear is left out. The run was stopped" in " ".join(report.notes)
