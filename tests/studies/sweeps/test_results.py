"""Made-up results of a sweep, as intervals, tables, sentences and charts."""

import numpy as np
import pytest
from scipy import stats

from core import simulate
from core.charts.studies import sweeps as charts
from core.methods.factory import settings_of
from core.methods.registry import METHODS
from core.studies.sweeps.plan import SIMULATION_SETTINGS, Sweep
from core.studies.sweeps.results import SweepResults
from core.studies.sweeps.sentences import cautions, effect, repeats, verdict

SHARED = np.array([0.0, 3.0, -2.0, 1.0])
"""What a seed does to every method: far more than sets them apart."""


def results(scores, simulated=True, metric="log_mse"):
    """From each method's two settings × four seeds of the log MSE, or of the AUC. One row serves for both settings."""
    costs = {"fit_seconds": 1.0, "prediction_microseconds": 2.0, "parameters": 3}
    rows = []
    for model, table in scores.items():
        for observed, by_seed in zip((0.1, 0.5), np.broadcast_to(table, (2, 4)), strict=True):
            for seed, score in enumerate(by_seed):
                row = {"model": model, "seed": seed, "observed": observed, "n": 50, "mse": np.exp(score), **costs}
                if metric == "auc":
                    row |= {"auc": score, "log_loss": 1.0}
                rows.append(row)
    return SweepResults(Sweep({"observed": [0.1, 0.5], "n": [50]}, list(scores), seeds=4), rows, simulated)


def test_bands_are_t_intervals_and_wider_for_splits_of_one_cohort():
    expected = stats.ttest_1samp(SHARED, 0).confidence_interval()
    fresh = results({"idat": SHARED}, simulated=True).means("log_mse").iloc[0]
    split = results({"idat": SHARED}, simulated=False).means("log_mse").iloc[0]
    np.testing.assert_allclose([fresh["low"], fresh["high"]], expected)
    assert split["high"] - split["low"] == pytest.approx(np.ptp(expected) * np.sqrt(1 + 4 * 20 / 80))


def test_the_table_pairs_by_seed_and_counts_places():
    gap = np.array([[0.1, 0.2, 0.15, -0.05], [0.3, 0.2, 0.25, 0.35]])
    logs = {"idat": SHARED + gap, "linear": SHARED, "mean": SHARED + 2, "summary": SHARED + 1, "bayes": SHARED - 1}
    table = results(logs).comparison_table("log_mse").set_index("Method")
    low, high = stats.ttest_rel(logs["idat"].mean(axis=0), SHARED).confidence_interval()
    assert list(table.index) == ["Linear", "IDAT", "Summary", "Mean", "Bayes floor"]
    assert table.loc["IDAT", "Minus the best (95% CI)"] == f"+0.188 ({low:+.3f} to {high:+.3f})"
    assert list(table["Top-1"]) == ["7 of 8", "1 of 8", "0 of 8", "0 of 8", ""]
    assert list(table["Top-3"]) == ["8 of 8", "8 of 8", "8 of 8", "0 of 8", ""]
    sentence = verdict(results(logs), "log_mse")
    assert f"Linear is clearly the best of these methods. The MSE of Linear is {np.e:.2f}" in sentence


@pytest.mark.parametrize(
    ("gap", "phrase"),
    [
        ([0.3, -0.2, 0.1, -0.1], "Linear leads, but there is no clear difference from IDAT."),
        ([[0.9, 1.0, 1.1, 1.0], [-0.2, -0.21, -0.2, -0.19]], "IDAT clearly beats it at 1 of 2 settings."),
    ],
)
def test_the_sentence(gap, phrase):
    assert phrase in verdict(results({"idat": SHARED + gap, "linear": SHARED}), "log_mse")


def test_the_sentence_can_be_about_some_methods_at_one_setting():
    gap = np.array([[0.9, 1.0, 1.1, 1.0], [-0.2, -0.21, -0.2, -0.19]])
    found = results({"idat": SHARED + gap, "linear": SHARED, "summary": SHARED - 5}).only(["linear", "idat"])
    assert verdict(found, "log_mse", {"observed": 0.5, "n": 50}) == (
        "At observed fraction 50%, sample size 50, IDAT is clearly the best of these methods."
    )


def test_the_settings_effect_is_paired_and_passes_over_a_method_that_it_cannot_reach():
    logs = SHARED + np.array([[0.9, 1.0, 1.2, 1.0], [0.2, 0.4, 0.3, 0.1]])
    low, high = np.exp(stats.ttest_rel(logs[1], logs[0]).confidence_interval())
    assert effect(results({"idat": logs, "linear": SHARED}), "log_mse") == (
        f"As the observed fraction goes from 10% to 50%, the MSE of IDAT is multiplied by {np.exp(-0.775):.3f} "
        f"(95% CI {low:.3f} to {high:.3f})."
    )
    assert effect(results({"linear": SHARED}), "log_mse") == ""


def test_the_effect_of_a_setting_without_an_order_spans_its_extremes():
    errors = {"mean": 3.0, "mice": 1.5, "locf": 2.0}
    rows = [{"model": "linear", "seed": 0, "imputation": name, "mse": mse} for name, mse in errors.items()]
    found = SweepResults(Sweep({"imputation": list(errors)}, ["linear"], seeds=1), rows, simulated=True)
    assert effect(found, "log_mse") == (
        "From its lowest, at imputation mice, to its highest, at mean, the MSE of Linear is multiplied by 2.00."
    )


def test_a_higher_auc_is_better():
    found = results({"idat": np.array([0.7, 0.71, 0.7, 0.72]), "linear": np.full(4, 0.8)}, metric="auc")
    assert "Linear is clearly the best" in verdict(found, "auc")


def test_unfinished_and_failed_cells_do_not_flatter_a_method():
    whole = results({"idat": SHARED + 0.5, "linear": SHARED})
    rows = [row for row in whole.rows if row["model"] == "linear" or row["seed"] == 2]
    failed = {"model": "idat", "seed": 0, "observed": 0.1, "n": 50, "error": "Why."}
    partial = SweepResults(whole.sweep, [*rows, failed], simulated=True)
    assert verdict(partial, "log_mse") == (
        "This rests on the 2 of 8 fits that every method finished. "
        "Linear leads, but one seed cannot show whether that is chance."
    )
    stopped = SweepResults(whole.sweep, [row for row in whole.rows if row["model"] == "linear"], simulated=True)
    assert verdict(stopped, "log_mse").startswith("IDAT has no results")
    assert partial.failures() == ["IDAT failed 1 time, first at observed = 0.1, n = 50: Why."]


def test_the_charts_hold_the_means():
    found = results({"idat": SHARED + np.array([[1], [2]]), "linear": SHARED})
    line = next(trace for trace in charts.lines(found, "log_mse").data if trace.name == "IDAT" and not trace.fill)
    np.testing.assert_allclose([line.x, line.y], [[0.1, 0.5], [1.5, 2.5]])
    np.testing.assert_allclose(charts.heatmap(found, "log_mse", "idat", "linear").data[0].z, [[1, 2]])


def test_a_setting_of_none_is_a_value_like_any_other():
    rows = [{"model": "linear", "seed": 0, "grid": grid, "mse": mse} for grid, mse in ((None, 1.0), (4, 2.0))]
    found = SweepResults(Sweep({"grid": [None, 4]}, ["linear"], seeds=1), rows, simulated=True)
    assert found.table()["grid"].tolist() == ["none", 4]
    np.testing.assert_allclose(charts.lines(found, "log_mse").data[0].y, np.log([1, 2]))


def test_no_setting_has_the_name_of_a_result():
    columns = SweepResults(Sweep({}, [], folds=2), [{"log_loss": 0.7, "auc": 0.5}], simulated=False).table().columns
    assert not set(columns) & set().union(SIMULATION_SETTINGS, *map(settings_of, METHODS))


def test_one_method_is_described_and_not_compared():
    sentence = verdict(results({"idat": SHARED + np.array([[1], [0]]), "bayes": SHARED - 1}), "log_mse")
    assert sentence.startswith(f"On average, the log MSE of IDAT is 1.000. The MSE of IDAT is {np.exp(1.5):.2f} times")


def test_a_fit_that_the_setting_does_not_change_is_noted_and_drawn_and_counted_once():
    found = results({"idat": SHARED + np.array([[1], [0]]), "linear": SHARED + 2, "mean": SHARED + 3})
    assert found.fits == 8 + 4 + 4
    assert repeats(found) == [
        "The observed fraction does not change Linear and Mean: one fit stands for all its values."
    ]
    lines = [trace for trace in charts.lines(found, "log_mse").data if trace.mode != "none"]
    markers = {line.name: list(line.marker.opacity) for line in lines}
    assert markers == {"IDAT": [1, 1], "Linear": [1, 0], "Mean": [1, 0]}
    assert list(found.only(["linear", "mean"]).comparison_table("log_mse")["Top-1"]) == ["4 of 4", "0 of 4"]


def test_a_floor_that_stays_the_same_is_no_repeated_fit():
    assert repeats(results({"idat": SHARED + np.array([[1], [0]]), "bayes": SHARED - 1})) == []


def test_a_fraction_that_thinning_cannot_reach_is_reported():
    (note,) = cautions(Sweep({"observed": [0.1, 0.5]}, ["mean"]), simulate(n=10, observed=0.04))
    assert note.endswith("of all visits, 10% keeps 25%.")
