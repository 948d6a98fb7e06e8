"""Cross-validation, against scikit-learn's on the same folds."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from core import IDATLabError, make_estimator, simulate
from core.evaluation.cross_validation import UNTESTED, cross_validate, deal_folds


def in_order_of(cohort, held_out):
    by_id = dict(zip(held_out.target.ids, held_out.outputs, strict=True))
    return np.array([by_id[subject] for subject in cohort.ids])


@pytest.mark.parametrize("name", ["summary", "idat-pretrained"])
def test_the_predictions_are_scikit_learns_on_the_same_folds(name):
    cohort = simulate("II", n=45, observed=0.05)
    folds = deal_folds(cohort, 3, seed=1)
    expected = cross_val_predict(make_estimator(name), cohort, cohort.outcome, cv=PredefinedSplit(folds))
    held_out = cross_validate(cohort, {name: {}}, folds).held_out[name]
    np.testing.assert_allclose(in_order_of(cohort, held_out), expected, atol=1e-6)


def test_every_fold_has_its_share_of_a_rare_class():
    cohort = replace(simulate(n=50), outcome=np.array(["rare"] * 5 + ["common"] * 45, dtype=object))
    assert sorted(deal_folds(cohort, 5, seed=0)[:5]) == [0, 1, 2, 3, 4]


def test_untested_subjects_are_fitted_and_never_predicted():
    cohort = simulate(n=20)
    folds = np.array([0] * 5 + [UNTESTED] * 15)
    held_out = cross_validate(cohort, {"mean": {}}, folds).held_out["mean"]
    assert list(held_out.target.ids) == list(cohort.ids[:5])
    np.testing.assert_allclose(held_out.outputs, cohort.outcome[5:].mean())


def test_a_watcher_can_stop_it_after_a_fold():
    cohort = simulate(n=20)
    validation = cross_validate(cohort, {"mean": {}}, deal_folds(cohort, 5, 0), watch=lambda done: done.step == 2)
    assert len(validation.held_out["mean"]) == 8


def test_a_fold_that_cannot_be_fitted_is_named():
    cohort = replace(simulate(n=10), outcome=np.array([0.0] * 9 + [1.0]))
    with pytest.raises(IDATLabError, match=r"leaves out fold 5 failed\. The outcome does not vary"):
        cross_validate(cohort, {"mean": {}}, np.arange(10) // 2)


def test_a_wild_outcome_is_named():
    cohort = simulate(n=60)
    cohort.outcome[7] = 9_999
    (doubt,) = cross_validate(cohort, {"mean": {}}, deal_folds(cohort, 5, 0)).doubts
    assert f"'{cohort.ids[7]}'" in doubt
