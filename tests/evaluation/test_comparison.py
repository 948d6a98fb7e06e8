import re
from dataclasses import replace

import numpy as np
import pytest

from core import IDATLabError, make_estimator, simulate
from core.evaluation.comparison import evaluate, is_best_cross_validated
from core.evaluation.fits import describe_confidence, describe_fits, notes_on_tuning
from core.evaluation.report import Request
from core.evaluation.splits import choose_test_subjects
from core.support.estimate import Estimate

QUICK = Request(settings={"epochs": 3, "device": "cpu"})


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=200)


@pytest.fixture(scope="module")
def result(cohort):
    return evaluate(cohort, QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_changing_the_test_outcomes_changes_no_prediction(cohort, preset):
    request = replace(QUICK, settings=QUICK.settings | {"preset": preset})
    test = choose_test_subjects(cohort, request.test_fraction, request.seed)
    before = evaluate(cohort, request)
    after = evaluate(replace(cohort, outcome=np.where(test, 1000 - cohort.outcome, cohort.outcome)), request)
    columns = ["id", "prediction", "lower", "upper"]
    assert after.held_out_predictions[columns].equals(before.held_out_predictions[columns])
    assert after.report.test_outputs == before.report.test_outputs


@pytest.mark.slow
def test_nothing_is_learned_from_the_other_test_subjects_visits(cohort, result):
    test = choose_test_subjects(cohort, QUICK.test_fraction, QUICK.seed)
    test[test.argmax()] = False  # the first is left as it is
    at = test[cohort.subject_of_visit]
    moved = replace(cohort, times=cohort.times + 5 * at, values=cohort.values + 9 * at[:, None])
    upper = evaluate(moved, QUICK).held_out_predictions["upper"]
    assert upper[0] == pytest.approx(result.held_out_predictions["upper"][0], abs=1e-6)


def test_the_final_model_is_the_one_that_is_fitted_to_everyone(cohort, result):
    expected = make_estimator("idat", **QUICK.settings).fit(cohort)
    np.testing.assert_allclose(result.predictions["prediction"], expected.predict(cohort), atol=1e-6)
    np.testing.assert_allclose(result.predictions[["lower", "upper"]], expected.predict_interval(cohort), atol=1e-6)
    assert "fitted to all 200 subjects" in describe_fits(result.report)


@pytest.mark.parametrize(("stop_at", "fits"), [("Fold 3", 2), ("final", 4)])
def test_a_stopped_run_keeps_its_finished_folds_and_says_that_its_model_is_not_final(cohort, stop_at, fits):
    stopped = evaluate(cohort, Request("summary", folds=4), watch=lambda progress: stop_at in progress.stage)
    assert stopped.report.n_tested == 50 * fits
    assert ("2 of the 4 fits" in stopped.report.verdict()) == (fits == 2)
    assert "stopped before the final fit" in describe_fits(stopped.report)
    assert stopped.predictions["subset"].value_counts().to_dict() == {"fitting": 150, "test": 50}


def test_a_run_that_is_stopped_after_one_centre_has_intervals_over_its_subjects(cohort):
    in_centres = replace(cohort, groupings={"centre": np.arange(len(cohort)) % 4.0})
    request = Request("summary", folds=4, group="centre")
    report = evaluate(in_centres, request, watch=lambda progress: "Fold 2" in progress.stage).report
    assert report.coverage["All"].has_interval
    assert report.differences["mean"].is_clearly_below(0)
    assert "over the subjects" in describe_confidence(report)


def test_a_stop_while_calibrating_is_no_stop_in_training(cohort):
    request = Request(settings={"epochs": 1, "linear_path": False, "device": "cpu"})
    report = evaluate(cohort, request, watch=lambda progress: "Calibrating" in progress.stage).report
    assert report.cut_short
    assert not report.stopped


@pytest.mark.slow
def test_progress_goes_on_while_intervals_are_calibrated(cohort):
    reports = []
    evaluate(cohort, Request(settings={"epochs": 1, "linear_path": False, "device": "cpu"}), reports.append)
    steps = [progress.step for progress in reports]
    assert steps == sorted(steps)
    first_step_of_stage = {progress.stage: progress.step for progress in reversed(reports)}
    calibrating = [step for stage, step in first_step_of_stage.items() if "Calibrating" in stage]
    assert len(set(calibrating)) == len(calibrating) == 8


@pytest.mark.parametrize(
    ("n", "asked", "expected"),
    [
        (990, Request(), True),
        (1_000, Request(), False),
        (1_000, Request(test_fraction=0.1), True),
        (1_000, Request("idat-pretrained"), True),
        (1_000, Request("idat-pretrained", {"tune": True}), False),
    ],
)
def test_small_cohorts_and_instant_models_are_cross_validated(n, asked, expected):
    assert is_best_cross_validated(simulate(n=n, observed=0.02), asked) == expected


def test_the_report_agrees_with_the_predictions(cohort, result):
    test = result.held_out_predictions.query("model == 'idat'").rename(columns={"outcome": "observed"})
    is_test = np.isin(cohort.ids, test["id"])
    scores = result.report.scores
    assert len(test) == 40
    expected = {"idat": test["prediction"], "mean": cohort.outcome[~is_test].mean(), "bayes": cohort.bayes[is_test]}
    mse = {name: np.mean((test["observed"] - predicted) ** 2) for name, predicted in expected.items()}
    assert {name: scores[name]["MSE"].value for name in mse} == pytest.approx(mse, rel=1e-5)
    assert result.report.differences["mean"].value == pytest.approx(mse["idat"] - mse["mean"], rel=1e-4)
    assert result.report.coverage["All"].value == test["observed"].between(test["lower"], test["upper"]).mean()


@pytest.mark.parametrize(
    ("low", "high", "phrase"),
    [
        (0.1, 0.3, ") is clearly better."),
        (-0.1, 0.3, "no clear difference from Summary"),
        (-0.3, -0.1, "better than Summary"),
    ],
)
def test_the_verdict_follows_the_paired_interval(result, low, high, phrase):
    report = replace(result.report, differences={"summary": Estimate((low + high) / 2, low, high)})
    assert phrase in report.verdict()


def test_the_table_subtracts_the_models_loss_from_each_rows(result):
    scores = result.report.scores
    row = result.report.score_tables()[0].set_index("Method").loc["Mean"]
    value, low, high = map(float, re.findall(r"-?[\d.]+", row["MSE minus that of IDAT, paired"]))
    assert low < value < high
    assert value == pytest.approx(scores["mean"]["MSE"].value - scores["idat"]["MSE"].value, rel=0.01)


@pytest.mark.parametrize(("events", "is_named"), [(4, False), (5, True)])
def test_a_few_events_name_no_winner(result, events, is_named):
    some = Estimate(0.2, 0.1, 0.3)
    report = replace(
        result.report,
        classes=["no", "yes"],
        scores={method: dict.fromkeys(["Log loss", "AUC", "Accuracy"], some) for method in ("idat", "summary")},
        differences={"summary": some},
        test_ids=list(map(str, range(100))),
        test_truth=[1] * events + [0] * (100 - events),
    )
    assert ("clearly better" in report.verdict()) == is_named
    assert ("commonest class (4)" in report.verdict()) != is_named


def test_a_tiny_test_set_names_no_winner(cohort):
    assert "too few subjects to tell" in evaluate(cohort[:7], QUICK).report.verdict()


def test_subjects_without_an_outcome_are_predicted_but_not_scored(cohort):
    result = evaluate(replace(cohort, outcome=np.where(np.arange(200) < 50, np.nan, cohort.outcome)), QUICK)
    assert result.predictions["subset"].value_counts().to_dict() == {"fitting": 150, "no outcome": 50}
    assert result.report.n_tested == 30
    assert result.predictions["prediction"].notna().all()


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (None, "no outcome"),
        (np.r_[np.arange(6.0), np.full(194, np.nan)], "Too few subjects to split: 6"),
        (np.array(["a"] * 198 + ["b"] * 2, dtype=object), "needs 3 subjects.*'b'"),
        (np.ones(200), "does not vary"),
    ],
)
def test_what_cannot_be_split_is_refused_before_training(cohort, outcome, message):
    with pytest.raises(IDATLabError, match=message):
        choose_test_subjects(replace(cohort, outcome=outcome), QUICK.test_fraction, QUICK.seed)


@pytest.mark.parametrize(
    ("tuned", "note"),
    [
        (True, "lowered the MSE of 40 validation subjects from 2.00 to 1.50, so the weights of epoch 3 were kept."),
        (False, "showed no gain beyond chance on 40 validation subjects, so the pretrained weights were kept."),
    ],
)
def test_a_note_says_which_weights_fine_tuning_kept(cohort, tuned, note):
    losses = {"pretrained_validation_loss": 2.0, "validation_loss": 1.5}
    facts = {"tuned": tuned, "validation_subjects": 40, "best_epoch": 3, **losses}
    assert notes_on_tuning(facts, cohort.outcome_kind) == [f"Fine-tuning {note}"]


@pytest.mark.slow
def test_fine_tuning_that_is_stopped_at_once_leaves_the_pretrained_model():
    few = simulate(n=125, observed=0.03)
    stopped = evaluate(few, Request("idat-pretrained", {"tune": True}), watch=lambda progress: True).report
    untuned = evaluate(few, Request("idat-pretrained")).report
    assert stopped.stopped
    assert stopped.test_outputs["idat-pretrained"] == untuned.test_outputs["idat-pretrained"]
    assert "the pretrained weights were kept" in notes_on_tuning(stopped.facts, stopped.kind)[0]
