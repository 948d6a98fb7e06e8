"""Every metric of ``validate``, against scikit-learn's or statsmodels' on its own predictions."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from core import simulate, validate
from core.cohort.groups import bands
from core.evaluation.calibration_curve import _IDENTITY, _LOG_ODDS, Agreement
from core.evaluation.operating_point import net_benefit
from core.evaluation.subgroups import subgroups_by

N = 120
FAMILIES = np.arange(N) // 4


def validated(cohort, **design):
    """The mixed model's scores by metric, and its predictions."""
    cohort = replace(cohort, groupings={"family": FAMILIES.astype(float)})
    scores, predictions = validate(cohort, ["summary", "mixed"], return_predictions=True, **design)
    return scores.query("model == 'mixed'").set_index("metric"), predictions


def line_of(regression, clusters):
    """statsmodels' coefficients with their cluster-robust intervals: coefficients × (value, lower, upper)."""
    fit = regression.fit(cov_type="cluster", cov_kwds={"groups": clusters, "use_correction": False}, use_t=True)
    n = len(set(clusters))
    margins = np.ptp(np.asarray(fit.conf_int()), axis=1) / 2 * np.sqrt(n / (n - 1))
    return np.column_stack([fit.params, fit.params - margins, fit.params + margins])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "clusters"),
    [({}, np.arange(N)), ({"repeats": 2}, np.tile(np.arange(N), 2)), ({"group": "family"}, FAMILIES)],
    ids=["plain", "repeated", "grouped"],
)
def test_the_metrics_of_a_number(design, clusters):
    scores, predictions = validated(simulate("II", n=N), **design)
    table = predictions.query("model == 'mixed'")
    observed = table["outcome"].to_numpy()
    predicted = table["prediction"].to_numpy()
    mse = metrics.mean_squared_error(observed, predicted)
    expected = {
        "mse": mse,
        "rmse": metrics.root_mean_squared_error(observed, predicted),
        "r2": metrics.r2_score(observed, predicted),
        "coverage": table["outcome"].between(table["lower"], table["upper"]).mean(),
        "interval_width": (table["upper"] - table["lower"]).mean(),
        "mse_difference": mse
        - metrics.mean_squared_error(observed, predictions.query("model == 'summary'")["prediction"]),
    }
    assert scores["value"][list(expected)].to_dict() == pytest.approx(expected)

    ends = scores[["value", "lower", "upper"]]
    line = line_of(sm.OLS(observed, sm.add_constant(predicted)), clusters)
    np.testing.assert_allclose(ends.loc[["calibration_intercept", "calibration_slope"]], line)
    in_the_large = line_of(sm.OLS(observed - predicted, np.ones(len(observed))), clusters)
    np.testing.assert_allclose(ends.loc[["calibration_in_the_large"]], in_the_large)


def test_the_interval_of_the_coverage_is_wilsons():
    coverage = validated(simulate(n=N))[0].loc["coverage"]
    expected = proportion_confint(round(N * coverage["value"]), N, method="wilson")
    assert (coverage["lower"], coverage["upper"]) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("design", "clusters"), [({}, np.arange(N)), ({"group": "family"}, FAMILIES)])
def test_the_metrics_of_two_classes(design, clusters):
    scores, predictions = validated(simulate(n=N, prevalence=0.15, observed=0.04), **design)
    table = predictions.query("model == 'mixed'")
    observed = (table["outcome"] == "1").to_numpy(dtype=float)
    called = table["prediction"] == "1"
    probability = table["p_1"].to_numpy()
    assert (called != (probability > 0.5)).any(), "each fold's own threshold should be at work"
    expected = {
        "log_loss": metrics.log_loss(observed, probability),
        "auc": metrics.roc_auc_score(observed, probability),
        "accuracy": metrics.accuracy_score(observed, called),
        "f1": metrics.f1_score(observed, called),
        "brier_score": metrics.brier_score_loss(observed, probability),
    }
    assert scores["value"][list(expected)].to_dict() == pytest.approx(expected)

    ends = scores[["value", "lower", "upper"]]
    logistic = sm.families.Binomial()
    line = line_of(sm.GLM(observed, sm.add_constant(logit(probability)), logistic), clusters)
    np.testing.assert_allclose(ends.loc[["calibration_intercept", "calibration_slope"]], line, rtol=0.01, atol=0.02)
    np.testing.assert_allclose(ends["value"][["calibration_intercept", "calibration_slope"]], line[:, 0], atol=1e-5)
    in_the_large = sm.GLM(observed, np.ones(N), logistic, offset=logit(probability)).fit().params[0]
    assert scores.loc["calibration_in_the_large", "value"] == pytest.approx(in_the_large, abs=1e-6)


@pytest.mark.slow
def test_three_classes_are_each_calibrated_against_the_rest(clinic):
    scores, table = validate(clinic("three"), "summary", return_predictions=True)
    values = scores.set_index("metric")["value"]
    probabilities = table.filter(like="p_")
    assert values["auc"] == pytest.approx(metrics.roc_auc_score(table["outcome"], probabilities, multi_class="ovr"))
    assert values["brier_score"] == pytest.approx(metrics.brier_score_loss(table["outcome"], probabilities))
    assert len(values.filter(like="calibration_slope_of_")) == 3


def test_each_subgroup_has_the_scores_of_its_own_subjects(clinic):
    cohort = clinic()
    scores, table = validate(cohort, "summary", by="arm", return_predictions=True)
    arms = ["(missing)" if arm is None else arm for arm in cohort.covariates["arm"]]
    squared_errors = (table["outcome"] - table["prediction"]) ** 2
    expected = squared_errors.groupby(arms).mean().to_dict() | {"all": squared_errors.mean()}
    assert scores.query("metric == 'mse'").set_index("subgroup")["value"].to_dict() == pytest.approx(expected)


def test_a_single_centre_of_a_grouped_validation_has_an_interval_over_its_subjects():
    cohort = replace(simulate(n=100), groupings={"centre": np.arange(100.0) % 5})
    with pytest.warns(UserWarning, match="only 5 groups"):
        scores = validate(cohort, "mean", group="centre", by="centre").query("metric == 'mse'")
    assert list(scores["subgroup"]) == ["all", "0", "1", "2", "3", "4"]
    assert (scores["lower"] < scores["value"]).all()


def test_a_subgroup_of_one_class_has_no_auc_and_a_tiny_one_no_interval():
    cohort = simulate(n=60, prevalence=0.5)
    side = np.where(np.arange(60) < 2, "tiny", np.where(cohort.outcome == "1", "all", "others")).astype(object)
    scores = validate(replace(cohort, groupings={"side": side}), "mean", by="side")
    assert list(scores.query("metric == 'auc' and subgroup != 'tiny'")["subgroup"]) == ["all"]
    assert scores.query("subgroup == 'tiny' and metric == 'log_loss'")["lower"].isna().all()
    assert set(scores["subgroup"]) == {"all", "side: all", "others", "tiny"}


def test_repeats_do_not_give_a_few_subjects_a_calibration_slope():
    cohort = replace(simulate(n=60), groupings={"size": np.where(np.arange(60) < 3, "few", "many").astype(object)})
    slopes = validate(cohort, "summary", repeats=5, by="size").query("metric == 'calibration_slope'")
    assert set(slopes["subgroup"]) == {"all", "many"}


def test_visits_and_numbers_are_cut_into_bands_that_hold_everyone_once():
    cohort = replace(simulate(n=300, mechanism="dropout"), covariates={"age": np.r_[np.nan, np.arange(299.0)]})
    by_visits = subgroups_by(cohort, "visits")
    assert by_visits["1 visit"].tolist() == (cohort.visit_counts == 1).tolist()
    assert (sum(by_visits.values()) == 1).all()
    sizes = {label: int(members.sum()) for label, members in subgroups_by(cohort, "age").items()}
    assert sizes == {"0 to 99": 100, "100 to 198": 99, "199 to 298": 100, "(missing)": 1}


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([2, 3, 3] + [4] * 20, {"2 to 3": 3, "4": 20}),
        ([7] * 5, {"7": 5}),
        (
            [28.8843, 44.104, 44.2272, 53.0568, 53.4976, 72.7721],
            {"28.9 to 44.1": 2, "44.2 to 53.1": 2, "53.5 to 72.8": 2},
        ),
        ([20_200_101, 20_200_102, 20_200_103], {"20200101": 1, "20200102": 1, "20200103": 1}),
        ([1.00001, 1.00003, 1.00005], {"1.00001": 1, "1.00003": 1, "1.00005": 1}),
    ],
)
def test_bands_divide_whatever_varies_and_are_named_with_the_digits_that_tell_them_apart(values, sizes):
    assert {label: members.sum() for label, members in bands(np.array(values, dtype=float)).items()} == sizes


def test_net_benefit_by_hand():
    is_positive = np.array([True, True, False, False, False])
    benefits = net_benefit(is_positive, np.array([0.9, 0.3, 0.6, 0.1, 0.25]), np.array([0.2, 0.5, 0.95]))
    np.testing.assert_allclose(benefits, [(2 - 2 / 4) / 5, (1 - 1) / 5, 0])


@pytest.mark.parametrize("is_probability", [False, True])
def test_the_smooth_curve_follows_a_known_miscalibration(is_probability):
    rng = np.random.default_rng(0)
    scores = rng.uniform(-2, 2, 20_000)

    def truth(score):
        return 0.5 * score + 0.2 * score**2

    if is_probability:
        agreement = Agreement(
            (rng.random(20_000) < expit(truth(scores))) * 1.0, expit(scores), None, _LOG_ODDS, 20_000, 9_000
        )
        curve = agreement.curve()
        expected = expit(truth(logit(curve.predicted)))
    else:
        curve = Agreement(truth(scores) + rng.normal(size=20_000) / 3, scores, None, _IDENTITY, 20_000, 20_000).curve()
        expected = truth(curve.predicted)
    np.testing.assert_allclose(curve.observed, expected, atol=0.05)
    assert (curve.low < curve.observed).all()


def test_predictions_that_separate_the_classes_give_no_slope_and_no_curve():
    agreement = Agreement((np.arange(40) >= 20) * 1.0, np.linspace(0.1, 0.9, 40), None, _LOG_ODDS, 40, 20)
    assert not agreement.line().slope.has_interval
    assert agreement.curve() is None
