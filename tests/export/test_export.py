import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import ttest_1samp

import core
from core import IDATLabError, compare, simulate
from core.charts import attention, results, scoreboard, sweeps
from core.charts.style import band, interval_rows, new_figure
from core.cohort.positive import with_positive
from core.evaluation.report import Request
from core.export.chart_data import chart_table
from core.export.page import run_page
from core.export.script import data_file, run_data, run_script
from core.jobs.store import RunStore
from core.jobs.training import Run
from core.simulation.sparsity import thin
from core.studies.scoreboard import board
from core.studies.sweeps import shipped

REQUEST = Request(settings={"epochs": 2, "device": "cpu"}, seed=3, test_fraction=0.3, rivals={"linear": {"grid": 3}})


def finished(cohort, simulation=None, name="run"):
    run = RunStore().find_or_create(Run.order(cohort, REQUEST, name, simulation))[0]
    run.finish(run.execute(lambda _: False), stopped=False)
    return run


@pytest.mark.parametrize("source", ["simulated", "outcome", "rare", "thinned", "odd names", "0 or 1", "positive"])
def test_the_script_reproduces_every_score(clinic, tmp_path, monkeypatch, source):
    simulation = {"case": "II", "n": 60, "mechanism": "dropout", "seed": 5} if source == "simulated" else None
    cohort = simulate(**simulation) if simulation else clinic("rare" if source in ("rare", "positive") else "outcome")
    if source == "thinned":
        cohort = thin(cohort, "uniform", 0.5, 0)
    if source == "0 or 1":
        cohort = replace(cohort, outcome=1.0 * (cohort.outcome > 0))
    if source == "positive":
        cohort = with_positive(cohort, "none")
    if source == "odd names":
        ids = np.array([f"={label}" for label in cohort.ids], dtype=object)
        cohort = replace(cohort, variables=('""")\nraise', "time"), ids=ids)
        cohort.covariates["arm"][cohort.covariates["arm"] == "c"] = "B"
    run, names = finished(cohort, simulation), {}
    if not simulation:
        (tmp_path / data_file(run)).write_bytes(run_data(run))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "idatlab.core", core)
    exec(run_script(run), names)
    expected = {
        (m, metric.lower().replace(" ", "_")): e.value
        for m, own in run.report().scores.items()
        for metric, e in own.items()
    }
    assert names["scores"].set_index(["model", "metric"])["value"].to_dict() == pytest.approx(expected, rel=1e-6)


def test_two_runs_of_one_name_have_their_own_files_and_a_script_refuses_the_others_data(clinic, tmp_path, monkeypatch):
    first, second = finished(clinic()[:60]), finished(clinic()[60:120])
    assert data_file(first) != data_file(second)
    (tmp_path / data_file(first)).write_bytes(run_data(second))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "idatlab.core", core)
    with pytest.raises(SystemExit, match="does not hold this run's data"):
        exec(run_script(first), {})


def test_compare_lists_its_methods_and_refuses_a_typo():
    cohort = simulate(n=50)
    scores = compare(cohort, "summary", rivals=["linear"]).query("metric == 'mse'").set_index("model")
    assert list(scores.index) == ["summary", "linear", "mean", "bayes"] and (scores["lower"] < scores["value"]).all()
    with pytest.raises(IDATLabError, match="pace-linear"):
        compare(cohort, rivals=["pace"])
    with pytest.raises(IDATLabError, match="cannot also be a rival"):
        compare(cohort, "linear", rivals={"linear": {"grid": 3}})


@pytest.mark.parametrize("outcome", ["outcome", "three"])
def test_the_report_has_its_parts_and_keeps_users_text_as_text(clinic, outcome):
    hostile = "</script><img src=x>"
    run = finished(replace(clinic(outcome), variables=(hostile, "b"), outcome_name=hostile), name=hostile)
    body = run_page(run).decode().partition("<body>")[2]
    assert "<img" not in body and body.count("<figure>") == 9 + (outcome == "three")
    for part in ("240 subjects", "On 72 test subjects", "hide_visits", np.__version__, "import compare"):
        assert part in body


def test_a_charts_table_has_its_numbers_under_the_axes_titles():
    rows = [("a &amp; b", {"value": 2.0, "low": 1.5, "high": 4.0}, "#000000")]
    table = chart_table(interval_rows(new_figure("RMSE <5%", "method"), rows))
    assert table.to_dict("records") == [{"RMSE <5%": 2, "method": "a & b", "low": 1.5, "high": 4}]
    table = chart_table(new_figure("t", "v").add_trace(band([0, 1], [2, 3], [4, 5], "#000000")))
    assert table.to_dict("list") == {"t": [0, 1], "low": [2, 3], "high": [4, 5]}
    assert chart_table(results.loss_curves([], False)).empty


def test_a_heatmap_gives_its_numbers_not_its_colours():
    overview = board.load().overview(["I", "II"])
    np.testing.assert_array_equal(chart_table(scoreboard.errors(overview))["value"], overview.to_numpy().ravel())


def test_lenders_are_exported_with_the_visits_own_times():
    found = SimpleNamespace(times=np.arange(7.0, 34), weights={(0, 0): np.full((27, 2), 0.5)})
    table = chart_table(attention.lenders(found, (0, 0), np.array([0]), ["a"], "age"))
    assert table["its visits: age"].tolist() == [*range(7, 34)] * 2


def test_a_sweeps_row_has_its_panel_and_interval():
    results = shipped.load()["Sparsity, Case I"]
    sweep, rows = results.sweep, results.rows
    table = chart_table(sweeps.lines(results, "log_mse")).set_index(["panel", "series", "observed fraction"])
    found = table.loc[("noise: 0.3", "Summary", 0.5)]
    errors = [row["mse"] for row in rows if (row["model"], row["noise"], row["observed"]) == ("summary", 0.3, 0.5)]
    assert found["log MSE"] == pytest.approx(np.log(errors).mean()) and len(errors) == sweep.seeds
    assert (found["low"], found["high"]) == pytest.approx(ttest_1samp(np.log(errors), 0).confidence_interval())
