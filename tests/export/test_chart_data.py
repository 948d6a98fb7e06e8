from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from core.charts import attention, results
from core.charts.studies import scoreboard, sweeps
from core.charts.style import GREY, band, interval_rows, new_figure
from core.cohort.outcomes import Numeric
from core.export.chart_data import chart_table
from core.studies.scoreboard import board
from core.studies.sweeps import shipped
from core.support.estimate import Estimate


def test_a_charts_table_has_its_numbers_under_the_axes_titles():
    rows = [("a &amp; b", Estimate(2.0, 1.5, 4.0), GREY)]
    figure = interval_rows(new_figure("RMSE <5%", "method"), rows)
    assert chart_table(figure).to_dict("records") == [{"RMSE <5%": 2, "method": "a & b", "low": 1.5, "high": 4}]


def test_a_band_gives_its_two_edges():
    figure = new_figure("t", "v").add_trace(band([0, 1], [2, 3], [4, 5], GREY))
    assert chart_table(figure).to_dict("list") == {"t": [0, 1], "low": [2, 3], "high": [4, 5]}


def test_a_chart_without_points_has_no_rows():
    assert chart_table(results.loss_curves([], Numeric())).empty


def test_a_heatmap_gives_its_numbers_not_its_colours():
    overview = board.load().overview(["I", "II"])
    table = chart_table(scoreboard.errors(overview))
    np.testing.assert_array_equal(table["value"], overview.to_numpy().ravel())


def test_lenders_are_exported_with_the_visits_own_times():
    found = SimpleNamespace(times=np.arange(7.0, 34), weights={(0, 0): np.full((27, 2), 0.5)})
    table = chart_table(attention.lenders(found, (0, 0), np.array([0]), ["a"], "age"))
    assert table["its visits: age"].tolist() == [*range(7, 34)] * 2


def test_a_sweeps_row_has_its_panel_and_interval():
    sparsity = shipped.load()["Sparsity, Case I"]
    condition_of = itemgetter("model", "noise", "observed")
    errors = [row["mse"] for row in sparsity.rows if condition_of(row) == ("summary", 0.3, 0.5)]
    assert len(errors) == sparsity.sweep.seeds
    log_errors = np.log(errors)

    table = chart_table(sweeps.lines(sparsity, "log_mse")).set_index(["panel", "series", "observed fraction"])
    found = table.loc[("noise: 0.3", "Summary", 0.5)]
    assert found["log MSE"] == pytest.approx(log_errors.mean())
    assert (found["low"], found["high"]) == pytest.approx(ttest_1samp(log_errors, 0).confidence_interval())
