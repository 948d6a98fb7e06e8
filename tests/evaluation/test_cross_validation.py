"""Cross-validation and its designs, through ``validate``."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from core import IDATLabError, make_estimator, simulate, validate
from core.evaluation.cross_validation import cross_validate, with_their_settings
from core.evaluation.design import UNTESTED, Design, Folds, usual_folds


def predictions_of(cohort, models="mean", **design):
    return validate(cohort, models, return_predictions=True, **design)[1]


def in_centres(cohort, n_centres):
    centres = np.array([f"c{number % n_centres}" for number in range(len(cohort))], dtype=object)
    return replace(cohort, groupings={"centre": centres})


def with_classes(cohort, is_rare):
    return replace(cohort, outcome=np.where(is_rare, "rare", "common").astype(object))


@pytest.mark.parametrize("name", ["summary", "idat-pretrained"])
def test_the_predictions_are_scikit_learns_on_the_same_folds(name):
    cohort = simulate("II", n=45, observed=0.05)
    table = predictions_of(cohort, name, folds=3, seed=1)
    expected = cross_val_predict(make_estimator(name), cohort, cohort.outcome, cv=PredefinedSplit(table["fold"]))
    assert list(table.columns) == ["id", "model", "repeat", "fold", "outcome", "prediction", "lower", "upper"]
    np.testing.assert_allclose(table["prediction"], expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* is far ")
@pytest.mark.parametrize("group", [None, "centre"])
@pytest.mark.parametrize("models", ["mixed", "idat-pretrained", {"idat": {"epochs": 2}}, "boosting"], ids=str)
def test_changing_a_folds_outcomes_changes_none_of_its_predictions_or_intervals(models, group, few_trees):
    cohort = in_centres(simulate("II", n=60, observed=0.05), 20)
    before = predictions_of(cohort, models, folds=2, group=group)
    in_fold = (before["fold"] == 2).to_numpy()
    changed = replace(cohort, outcome=np.where(in_fold, 1 - 2 * cohort.outcome, cohort.outcome))
    after = predictions_of(changed, models, folds=2, group=group)
    columns = ["fold", "prediction", "lower", "upper"]
    assert after.loc[in_fold, columns].equals(before.loc[in_fold, columns])
    assert not np.allclose(after.loc[~in_fold, "prediction"], before.loc[~in_fold, "prediction"])


@pytest.mark.slow
@pytest.mark.parametrize("models", ["mixed", "idat-pretrained", {"idat": {"epochs": 2}}], ids=str)
def test_changing_a_folds_classes_changes_none_of_its_probabilities_or_calls(models):
    cohort = simulate(n=120, observed=0.05, prevalence=0.15)
    methods = with_their_settings(models)
    folds = Design(folds=2).apply(cohort, seed=0)  # kept, since the classes decide the folds
    in_fold = folds.of_subject[0] == 1
    changed = cohort.outcome.copy()
    changed[in_fold] = changed[in_fold][::-1]
    (before,) = cross_validate(cohort, methods, folds).held_out.values()
    (after,) = cross_validate(replace(cohort, outcome=changed), methods, folds).held_out.values()
    np.testing.assert_array_equal(after.outputs[in_fold], before.outputs[in_fold])
    np.testing.assert_array_equal(after.decisions[in_fold], before.decisions[in_fold])
    assert not np.allclose(after.outputs[~in_fold], before.outputs[~in_fold])


def test_each_repeat_tests_everyone_once_in_folds_of_its_own():
    folds = predictions_of(simulate(n=40), repeats=3).pivot(index="id", columns="repeat", values="fold")
    assert folds.shape == (40, 3)
    assert (folds.apply(pd.Series.value_counts) == 8).all(axis=None)
    assert not folds[1].equals(folds[2])


def test_repeats_do_not_narrow_the_confidence_interval_as_more_subjects_would():
    def width(repeats):
        scores = validate(simulate(n=100), "mean", repeats=repeats).set_index("metric")
        return scores.loc["mse", "upper"] - scores.loc["mse", "lower"]

    assert width(9) == pytest.approx(width(1), rel=0.1)


@pytest.mark.filterwarnings("ignore:.* only 12 groups")
def test_a_group_lies_in_one_fold_whatever_it_is_called():
    cohort = in_centres(simulate(n=120), 12)
    table = predictions_of(cohort, repeats=2, group="centre")
    table["centre"] = np.tile(cohort.groupings["centre"], 2)
    assert (table.groupby(["repeat", "centre"])["fold"].nunique() == 1).all()
    assert table.groupby(["repeat", "fold"]).size().between(20, 30).all()

    numbered = replace(cohort, groupings={"centre": 100.0 - np.arange(120) % 12})
    assert predictions_of(numbered, repeats=2, group="CENTRE")["fold"].equals(table["fold"])


def in_families(founders, size):
    """Families of identical subjects."""
    family = np.arange(len(founders)).repeat(size)
    ids = np.arange(len(family)).astype(str).astype(object)
    return replace(founders[family], ids=ids, groupings={"family": family.astype(float)})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prevalence", "metrics"), [(None, ["mse", "r2"]), (0.4, ["log_loss", "auc", "accuracy", "f1"])]
)
def test_copies_of_a_subject_in_one_family_add_no_confidence(prevalence, metrics):
    """With families of five identical subjects, each interval should be that of one subject from each."""
    founders = simulate(n=150, observed=0.02, prevalence=prevalence)

    def widths(cohort, **design):
        scores = validate(cohort, "summary", **design).set_index("metric").loc[metrics]
        return (scores["upper"] - scores["lower"]).to_numpy()

    assert widths(in_families(founders, 5), group="family") == pytest.approx(widths(founders), rel=0.15)
    assert (widths(in_families(founders, 5)) < 0.6 * widths(founders)).all()


@pytest.mark.slow
def test_prediction_intervals_cover_a_new_family_only_if_they_were_calibrated_by_family():
    cohort = in_families(simulate("II", n=60), 4)
    strangers = simulate("II", n=1_000, seed=1)

    def coverage(model):
        lower, upper = model.predict_interval(strangers).T
        return np.mean((lower <= strangers.outcome) & (strangers.outcome <= upper))

    by_subject = make_estimator("idat-pretrained").fit(cohort)
    by_family = make_estimator("idat-pretrained").fit(cohort, group="family")
    np.testing.assert_array_equal(by_family.predict(strangers), by_subject.predict(strangers))
    assert coverage(by_subject) < 0.75
    assert coverage(by_family) > 0.85
    assert validate(cohort, group="family").set_index("metric").loc["coverage", "value"] > 0.85


@pytest.mark.filterwarnings("ignore:.* only 2 groups")
def test_a_fit_to_one_centre_is_calibrated_on_its_own_subjects():
    cohort = in_centres(simulate(n=60), 2)
    table = predictions_of(cohort, "summary", folds=2, group="centre")
    expected = make_estimator("summary").fit(cohort[::2]).predict_interval(cohort[1::2])
    np.testing.assert_allclose(table[["lower", "upper"]][1::2], expected)


def test_every_fold_has_its_share_of_a_rare_class():
    table = predictions_of(with_classes(simulate(n=50), np.arange(50) < 5))
    assert sorted(table["fold"][:5]) == [1, 2, 3, 4, 5]
    assert list(table.columns[-3:]) == ["prediction", "p_common", "p_rare"]


def test_one_split_tests_the_subjects_that_release_1_did(root):
    (simulation,) = root.glob("tests/fixtures/format-1/runs/*/simulation.json")
    released = json.loads(simulation.with_name("report.json").read_bytes())
    table = predictions_of(simulate(**json.loads(simulation.read_bytes())), "summary", test_fraction=0.2)
    assert table["id"].tolist() == released["test_ids"]
    np.testing.assert_allclose(table["prediction"], released["test_outputs"]["summary"], atol=1e-6)


def test_one_split_takes_no_folds():
    with pytest.raises(IDATLabError, match="no folds"):
        validate(simulate(n=40), "mean", folds=10, test_fraction=0.3)


def test_a_subject_who_is_there_twice_is_refused():
    with pytest.raises(IDATLabError, match="1 subject more than once"):
        validate(simulate(n=40)[np.r_[0:40, 7]], "mean")


def test_untested_subjects_are_fitted_and_never_predicted():
    cohort = simulate(n=20)
    folds = Folds(np.array([[0] * 5 + [UNTESTED] * 15]))
    held_out = cross_validate(cohort, {"mean": {}}, folds).held_out["mean"]
    assert list(held_out.target.ids) == list(cohort.ids[:5])
    np.testing.assert_allclose(held_out.outputs, cohort.outcome[5:].mean())


def test_a_fold_that_cannot_be_fitted_is_named():
    cohort = replace(simulate(n=10), outcome=np.array([0.0] * 9 + [1.0]))
    with pytest.raises(IDATLabError, match=r"Mean failed in fold 5 of 5\. The outcome does not vary"):
        cross_validate(cohort, {"mean": {}}, Folds(np.arange(10)[None] // 2))


def test_a_wild_outcome_is_named():
    cohort = simulate(n=60)
    cohort.outcome[7] = 9_999
    with pytest.warns(UserWarning, match=f"'{cohort.ids[7]}'"):
        validate(cohort, "mean")


FORTY = simulate(n=40, observed=0.03)
NUMBERS = np.arange(40)
BAD_DESIGNS = {
    "Too few groups: 'centre' has 3 groups.*at most 3": (in_centres(FORTY, 3), {"group": "centre"}),
    "has 1 group.*another column": (in_centres(FORTY, 1), {"group": "centre"}),
    "no grouping or covariate 'site'. It has 'centre'": (in_centres(FORTY, 5), {"group": "site"}),
    "blank for 1 subject": (replace(FORTY, groupings={"g": np.r_[np.nan, NUMBERS[1:]]}), {"group": "g"}),
    "One group holds nearly everyone": (
        replace(FORTY, groupings={"g": NUMBERS.clip(max=2)[::-1] * 1.0}),
        {"group": "g", "folds": 2},
    ),
    "'rare' has 3 subjects, so it would be missing from some of the 5 folds": (with_classes(FORTY, NUMBERS < 3), {}),
    "class 'rare' would be missing from the fit": (
        in_centres(with_classes(FORTY, NUMBERS % 5 == 0), 5),
        {"group": "centre"},
    ),
    "99% interval needs the errors of 99 subjects.*only 32.*at most 96%": (FORTY, {"level": 0.99}),
    "level must be a number from 0.5": (FORTY, {"level": 90}),
    "cannot fill 41 folds": (FORTY, {"folds": 41}),
    "folds must be a whole number from 2": (FORTY, {"folds": 1}),
    "only 4 subjects would be left": (FORTY[:8], {"folds": 2}),
    "neither grouped nor repeated": (FORTY, {"test_fraction": 0.2, "repeats": 2}),
    "no grouping or covariate 'age'": (FORTY, {"by": "age"}),
}


@pytest.mark.parametrize("message", BAD_DESIGNS)
def test_a_design_that_cannot_work_is_refused_before_any_fit(message, monkeypatch):
    monkeypatch.delattr("core.evaluation.cross_validation.fit_and_test")
    cohort, design = BAD_DESIGNS[message]
    with pytest.raises(IDATLabError, match=message):
        validate(cohort, "mean", **design)


def test_a_centre_without_the_rare_class_is_tested_all_the_same_with_a_warning():
    cohort = in_centres(with_classes(FORTY, (NUMBERS < 16) & (NUMBERS % 4 > 0)), 4)
    with pytest.warns(UserWarning, match="'centre' has only 4|'rare' is missing from 1 of the 4 folds") as warned:
        table = predictions_of(cohort, "summary", folds=4, group="centre")
    assert len(warned) == 2
    assert len(table) == 40


def test_the_usual_folds_are_as_many_as_the_classes_and_groups_allow():
    assert usual_folds(FORTY) == 5
    assert usual_folds(with_classes(FORTY, NUMBERS < 4)) == 4
    assert usual_folds(in_centres(FORTY, 3), "centre") == 3
    assert Design(3, 2, "centre").describe() == "2 repeats of 3-fold cross-validation, grouped by centre"
