"""Validating a time to an event."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from clinic_data import COLUMNS, EVENT
from sksurv import metrics
from sksurv.util import Surv

from core import IDATLabError, make_estimator, read_cohort, simulate, validate
from core.charts.events import all_charts
from core.cohort.outcomes import HeldOut
from core.evaluation.calibration_curve import Agreement
from core.evaluation.comparison import evaluate
from core.evaluation.design import Design, usual_folds
from core.evaluation.operating_point import net_benefit
from core.evaluation.report import Request


def library_scores(predictions, horizon):
    """The Brier score and the AUC. Censoring is put a little later, so that it follows any event at its time."""
    is_event = predictions["outcome"] == 1
    outcomes = Surv.from_arrays(is_event, predictions["follow_up"] + 1e-5 * ~is_event)
    risks = predictions[f"risk_at_{horizon}"].to_numpy()
    brier_score = metrics.brier_score(outcomes, outcomes, 1 - risks, horizon)[1][0]
    return np.array([brier_score, metrics.cumulative_dynamic_auc(outcomes, outcomes, risks, horizon, 0)[0][0]])


def test_the_scores_and_their_differences_follow_from_the_held_out_predictions(events):
    scores, predictions = validate(events, ["summary", "mixed"], repeats=2, return_predictions=True)
    values = scores.set_index(["model", "metric"])["value"]
    assert list(predictions)[:6] == ["id", "model", "repeat", "fold", "outcome", "prediction"]
    assert len(predictions) == 4 * len(events)
    for horizon, suffix in ((500, ""), (300, "_at_300")):
        summary, mixed = (
            library_scores(predictions[predictions["model"] == name], horizon) for name in ("summary", "mixed")
        )
        assert values["summary"][[f"brier_score{suffix}", f"auc{suffix}"]].tolist() == pytest.approx(summary)
        differences = values["mixed"][[f"brier_score_difference{suffix}", f"auc_difference{suffix}"]]
        assert differences.tolist() == pytest.approx(mixed - summary)


def test_the_paired_table_has_each_rivals_scores_minus_the_models(events):
    report = evaluate(events, Request("summary", folds=3)).report
    _scores, paired = report.score_tables()
    row = paired.set_index("Minus Summary, paired").loc["Mean"]
    for metric in ("Brier score", "AUC", "Concordance"):
        expected = report.scores["mean"][metric].value - report.scores["summary"][metric].value
        assert float(row[metric].split()[0]) == pytest.approx(expected, rel=0.01)


def test_folds_share_out_the_events_the_censored_and_the_rest(events):
    folds = Design(5).apply(events, seed=0).of_subject[0]
    counts = pd.crosstab(folds, events.target().strata)
    assert counts.shape == (5, 3)
    assert (counts.max() - counts.min()).max() <= 1


def test_one_censored_subject_does_not_limit_the_folds(events):
    strata = events.target().strata
    cohort = events[(strata < 2) | (np.arange(len(events)) == np.argmax(strata == 2))]
    cohort = replace(cohort, groupings={"site": np.arange(len(cohort)) % 10.0})
    assert usual_folds(cohort) == 5
    assert len(Design(5, group="site").apply(cohort, seed=0)) == 5


def test_a_horizon_that_too_few_reach_is_refused_with_one_that_works(events_frame, events):
    fifth_longest = np.sort(events.outcome["time"])[-5]
    late = read_cohort(events_frame, **COLUMNS, **(EVENT | {"later": (200, np.sort(events.outcome["time"])[-3])}))
    with pytest.raises(IDATLabError, match=f"to fill 5 folds.* before {fifth_longest:g}"):
        validate(late, "mean")
    validate(read_cohort(events_frame, **COLUMNS, **(EVENT | {"later": (200, fifth_longest - 1)})), "mean")


def test_a_subgroup_that_does_not_reach_the_horizon_has_no_brier_score(events):
    is_short = events.target().strata == 2
    is_short[np.flatnonzero(events.outcome["event"] & (events.outcome["time"] < 250))[:5]] = True
    cohort = replace(events, groupings={"site": np.where(is_short, "new", "old").astype(object)})
    scores = validate(cohort, ["summary", "mean"], by="site")
    by_site = scores.groupby("subgroup")["metric"].agg(set)
    assert {"brier_score", "kaplan_meier_risk", "brier_score_difference"} <= by_site["old"] - by_site["new"]


def test_a_model_is_scored_on_another_cohort_that_reaches_its_horizon(events):
    model = make_estimator("summary", kind="survival").fit(events[::2])
    external = events[1::2]
    scores, predictions = validate(external, model, return_predictions=True)
    np.testing.assert_allclose(predictions["prediction"], model.predict(external))
    values = scores.set_index("metric")["value"]
    assert values[["brier_score", "auc"]].tolist() == pytest.approx(library_scores(predictions, 500))
    with pytest.raises(IDATLabError, match=r"The horizon, 500, is past the last follow-up.* too early to score"):
        validate(external[external.outcome["time"] < 300], model)
    with pytest.raises(IDATLabError, match="with its status and follow-up"):
        validate(simulate(n=20), model)


def test_a_cohort_with_a_shorter_follow_up_is_scored_at_the_last_horizon_that_it_reaches(events_frame, events):
    model = make_estimator("summary", kind="survival").fit(events[::2])
    cut = events_frame.copy()
    cut.loc[cut["end"] > 450, ["end", "status"]] = (450, "left")
    with pytest.warns(UserWarning, match="past the last follow-up, 450. So all results here are of the risk by 400"):
        scores = validate(read_cohort(cut, **COLUMNS, **EVENT)[1::2], model).set_index("metric")["value"]
    uncut = validate(events[1::2], model).set_index("metric")["value"]
    at_400 = ["brier_score_at_400", "auc_at_400"]
    assert scores[at_400].tolist() == pytest.approx(uncut[at_400].tolist())
    assert scores["mean_risk_at_400"] == pytest.approx(model.predict_risk(events[1::2], 400).mean())
    assert "brier_score" not in scores


@pytest.mark.parametrize(
    ("renamed", "status", "message"),
    [
        ({"died": "dead"}, 2, "no events in (200, 500]. The model's event is 'died' in 'status'"),
        ({"left": "gone"}, 0, "not in the training file: 'gone' in 'status'. That file had 'died' and 'left'"),
    ],
)
def test_statuses_that_differ_from_the_training_files_are_named(
    events_frame, events, idatlab, tmp_path, renamed, status, message
):
    make_estimator("summary", kind="survival").fit(events).save(tmp_path / "model.idat")
    events_frame.replace({"status": renamed}).to_csv(tmp_path / "other.csv", index=False)
    returned, _, notes = idatlab("score", tmp_path / "model.idat", tmp_path / "other.csv")
    assert returned == status
    assert message in notes


@pytest.mark.slow
def test_the_calibration_chart_names_a_group_that_has_no_dot():
    cohort = simulate(n=200, censored=0.3)
    request = Request("summary", folds=3)
    assert "no dot" not in all_charts(evaluate(cohort, request).report)[1].caption

    outcome = cohort.outcome.copy()
    leaves = (cohort.bayes > np.quantile(cohort.bayes, 0.25)) & (outcome["time"] > 1.9)
    outcome[leaves] = (False, 1.9)
    assert "has no dot" in all_charts(evaluate(replace(cohort, outcome=outcome), request).report)[1].caption


@pytest.fixture(scope="module")
def large():
    return simulate(n=20_000, censored=0.5)


def test_calibration_recovers_a_known_distortion_of_the_true_risks(large):
    log_hazards = np.log(-np.log1p(-large.bayes))
    too_extreme = -np.expm1(-np.exp((log_hazards + 0.3) / 0.6))
    line = Agreement.of(HeldOut(large.target(), too_extreme)).line()
    assert line.slope.value == pytest.approx(0.6, abs=0.04)
    assert line.intercept.value == pytest.approx(-0.3, abs=0.04)


def test_net_benefit_is_what_it_would_be_without_censoring(large):
    thresholds = np.array([0.2, 0.4, 0.6])
    had_event = simulate(n=20_000, censored=0).outcome["time"] <= 2
    pseudo_values = Agreement.of(HeldOut(large.target(), large.bayes)).observed
    expected = net_benefit(had_event, large.bayes, thresholds)
    np.testing.assert_allclose(net_benefit(pseudo_values, large.bayes, thresholds), expected, atol=0.01)


@pytest.mark.slow
def test_the_verdict_says_when_uneven_censoring_explains_a_gap_from_kaplan_meier():
    request = Request("summary", folds=3)
    cohort = simulate(n=500, censored=0.3)
    assert "censored sooner" not in evaluate(cohort, request).report.verdict()

    leaving = 1 + np.random.default_rng(0).exponential(np.where(cohort.bayes > 0.45, 0.3, 30))
    outcome = cohort.outcome.copy()
    outcome["event"] &= outcome["time"] <= leaving
    outcome["time"] = np.minimum(outcome["time"], leaving)
    verdict = evaluate(replace(cohort, outcome=outcome), request).report.verdict()
    assert "higher predicted risks were censored sooner" in verdict
