"""The first look: its plan for cohorts of every size, its numbers, and its sentences."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from core import IDATLabError, make_estimator, simulate
from core.cohort.outcomes import Numeric
from core.evaluation.design import Design
from core.evaluation.first_look import FirstLook, Plan, take_first_look
from core.support.estimate import Estimate


def with_classes(cohort, rare):
    labels = ["rare"] * rare + ["common"] * (len(cohort) - rare)
    return replace(cohort, outcome=np.array(labels, dtype=object), bayes=None)


def with_variables(cohort, n):
    values = cohort.values + np.random.default_rng(0).normal(size=(len(cohort.times), n))
    return replace(cohort, values=values, variables=tuple(f"v{number}" for number in range(n)))


# The plan


def test_subjects_without_an_outcome_are_left_out():
    cohort = simulate(n=40)
    cohort.outcome[:10] = np.nan
    plan = Plan.of(cohort)
    assert list(plan.sample.ids) == list(cohort.ids[10:])
    assert plan.describe() == "5-fold cross-validation of 30 subjects"


@pytest.mark.parametrize(("n", "observed", "words"), [(3_000, 0.05, "1,000 of the 3,000"), (400, 1, "250 of the 400")])
def test_a_large_or_dense_cohort_is_sampled_and_that_is_stated(n, observed, words):
    assert f"a random {words} subjects" in Plan.of(simulate(n=n, observed=observed)).describe()


@pytest.mark.parametrize(("rare", "sampled"), [(300, 100), (6, 5), (3, 3)])
def test_a_sample_keeps_the_classes_shares_but_never_loses_a_rare_one(rare, sampled):
    plan = Plan.of(with_classes(simulate(n=3_000, observed=0.02), rare))
    assert np.sum(plan.sample.outcome == "rare") == sampled


@pytest.mark.parametrize(
    ("cohort", "reason"),
    [
        (simulate(n=10)[:6], "Too few subjects"),
        (with_classes(simulate(n=30), rare=2), "Each class needs 3 subjects"),
        (with_classes(simulate(n=10)[:7], rare=3), "7 subjects are too few"),
        (with_variables(simulate(n=20), 60), "too many variables"),
    ],
)
def test_a_cohort_that_cannot_have_one_is_refused_with_the_reason(cohort, reason):
    with pytest.raises(IDATLabError, match=reason):
        Plan.of(cohort)


def test_the_key_follows_the_content():
    cohort = simulate(n=30)
    assert Plan.of(cohort).key == Plan.of(simulate(n=30)).key
    assert Plan.of(cohort).key != Plan.of(replace(cohort, outcome=cohort.outcome[::-1].copy())).key


# The numbers


@pytest.mark.slow
def test_the_errors_and_differences_are_those_of_scikit_learns_cross_validation():
    cohort = simulate("II", n=60)
    folds = PredefinedSplit(Design(folds=5).apply(cohort, seed=0).of_subject[0])
    mse = {}
    for name in ("idat-pretrained", "mixed", "summary"):
        predicted = cross_val_predict(make_estimator(name), cohort, cohort.outcome, cv=folds)
        mse[name] = np.mean((predicted - cohort.outcome) ** 2)

    look = take_first_look(Plan.of(cohort))
    floor = np.mean((cohort.bayes - cohort.outcome) ** 2)
    assert {name: error.value**2 for name, error in look.errors.items()} == pytest.approx(mse | {"bayes": floor}, 1e-4)
    assert look.differences["mixed"].value == pytest.approx(mse["idat-pretrained"] - mse["mixed"], abs=1e-5)
    assert look.loss == pytest.approx(mse["idat-pretrained"], 1e-4)


@pytest.mark.slow
def test_a_wide_cohort_tests_fewer_folds_and_says_so():
    look = take_first_look(Plan.of(with_variables(simulate(n=30, observed=0.03), 26)))
    assert "In 1 fold of a 5-fold cross-validation of 30 subjects" in look.evidence()
    assert look.too_few == "too few subjects"  # only 6 are tested


@pytest.mark.slow
def test_a_class_of_three_gets_three_folds_and_no_winner():
    look = take_first_look(Plan.of(with_classes(simulate(n=30), rare=3)))
    assert look.verdict() == "There are too few subjects outside the commonest class (3) to tell the methods apart."
    assert look.evidence().startswith("In 3-fold cross-validation of 30 subjects, the log loss of Pretrained IDAT is")


@pytest.mark.slow
def test_the_smallest_cohort_gets_its_error_and_no_winner():
    look = take_first_look(Plan.of(simulate(n=10)[:7]))
    assert look.verdict() == "There are too few subjects to tell the methods apart."
    assert "nan" not in look.evidence()


@pytest.mark.slow
def test_an_outcome_of_pure_noise_has_no_winner():
    cohort = replace(simulate(n=100), outcome=np.random.default_rng(0).normal(size=100), bayes=None)
    look = take_first_look(Plan.of(cohort))
    assert look.verdict().startswith("No method is clearly better")
    assert "mean" in look.errors


# The sentences


def look_with(mixed, summary):
    """A look in which the pretrained model has an MSE of 1, and every paired difference is known to within 0.1."""
    mse = {"idat-pretrained": 1.0, "mixed": mixed, "summary": summary}
    rivals = {"mixed": mixed, "summary": summary}
    return FirstLook(
        design="5-fold cross-validation of 90 subjects",
        kind=Numeric(),
        errors={name: Estimate(value, value - 0.2, value + 0.2).transformed(np.sqrt) for name, value in mse.items()},
        differences={name: Estimate(1 - value, 0.9 - value, 1.1 - value) for name, value in rivals.items()},
        loss=1.0,
        beats_the_mean=True,
        too_few=None,
        doubts=[],
    )


@pytest.mark.parametrize(
    ("mixed", "summary", "verdict"),
    [
        (1.2, 1.3, "Pretrained IDAT is clearly the best here."),
        (1.05, 1.3, "Pretrained IDAT has the lowest error, but its lead over Mixed model is not clear."),
        (0.95, 1.3, "Mixed model has the lowest error, but its lead over Pretrained IDAT is not clear."),
        (0.8, 1.3, "Mixed model is the best here, and clearly beats Pretrained IDAT."),
        (0.95, 0.8, "Summary is the best here, and clearly beats Pretrained IDAT."),
    ],
)
def test_the_verdict_names_whichever_method_leads(mixed, summary, verdict):
    assert look_with(mixed, summary).verdict() == verdict


def test_the_evidence_gives_each_paired_difference_as_a_percentage():
    assert look_with(0.8, 1.25).evidence() == (
        "In 5-fold cross-validation of 90 subjects, the RMSE of Pretrained IDAT is 1.00 (95% CI 0.894 to 1.10). "
        "The MSE changes by -20.0% with Mixed model (-30.0% to -10.0%) and by +25.0% with Summary (+15.0% to +35.0%)."
    )
