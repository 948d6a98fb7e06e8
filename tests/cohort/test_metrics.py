import numpy as np
import pytest
from scipy.special import logit, softmax
from sklearn import metrics as reference

from core.cohort.outcomes import Classes, HeldOut, Numeric, Target
from core.cohort.outcomes.class_metrics import auc
from core.support import estimate


def metrics_of(kind, values, outputs):
    return HeldOut(Target(np.arange(len(values)), values, kind), outputs).metrics()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scores_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_classes, size=200)
    p = softmax(np.round(rng.normal(size=(200, n_classes)) + np.eye(n_classes)[codes]), axis=1).round(10)  # with ties
    expected = {
        "Log loss": reference.log_loss(codes, p),
        "AUC": reference.roc_auc_score(codes, p[:, 1] if n_classes == 2 else p, multi_class="ovr"),
        "Accuracy": reference.accuracy_score(codes, p.argmax(axis=1)),
    }
    if n_classes == 2:
        expected["F1"] = reference.f1_score(codes, p.argmax(axis=1))
    assert {name: e.value for name, e in metrics_of(Classes(np.arange(n_classes)), codes, p).items()} == pytest.approx(
        expected
    )


def test_the_auc_interval_is_delongs():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1], [40, 25])
    score = 1 / (1 + np.exp(-rng.normal(codes)))
    wins = score[codes == 1, None] > score[codes == 0]
    variance = wins.mean(axis=1).var(ddof=1) / 25 + wins.mean(axis=0).var(ddof=1) / 40
    area = auc(codes, np.c_[1 - score, score])
    margin = 1.959964 * np.sqrt(variance) / (wins.mean() * (1 - wins.mean()))
    assert logit([area.low, area.high]) == pytest.approx(logit(wins.mean()) + np.array([-margin, margin]))


def test_a_perfect_auc_on_few_subjects_is_not_certain():
    area = auc(np.array([0, 0, 1, 1]), np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.1, 0.9]]))
    assert area.value == 1
    assert area.low < 0.5


@pytest.mark.slow
def test_the_mse_interval_covers_the_true_mse_on_small_test_sets(monkeypatch):
    monkeypatch.setattr(estimate, "_RESAMPLES", 200)
    errors = np.random.default_rng(0).normal(0, 2, (300, 33))
    intervals = [metrics_of(Numeric(), row, np.zeros(33))["RMSE"] for row in errors]
    assert intervals[0].value == pytest.approx(reference.root_mean_squared_error(errors[0], np.zeros(33)))
    assert 0.91 < np.mean([e.low <= 2 <= e.high for e in intervals]) < 0.98
