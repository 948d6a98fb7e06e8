"""The script that repeats a run, and ``compare``."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import core
from core import IDATLabError, compare, simulate
from core.cohort.positive import with_positive
from core.evaluation.report import Request
from core.export.script import data_file_name, parquet_of, script_of
from core.simulation.sparsity import thin


@pytest.fixture(autouse=True)
def as_a_user_runs_it(tmp_path, monkeypatch):
    """Scripts run in an empty folder, and import this checkout under the installed package's name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "idatlab.core", core)


def scores_of_script(run):
    variables = {}
    exec(script_of(run), variables)
    overall = variables["scores"].query("subgroup == 'all'").set_index(["model", "metric"])["value"]
    return overall[list(stored_scores(run))].to_dict()


def stored_scores(run):
    scores = {}
    for method, metrics in run.report().scores.items():
        for metric, estimate in metrics.items():
            scores[method, metric.lower().replace(" ", "_")] = estimate.value
    return scores


def with_zeros_and_ones(cohort):
    """An outcome that looks like two classes, but is to be taken as a number."""
    return replace(cohort, outcome=(cohort.outcome > 0).astype(float))


def with_odd_names(cohort):
    """Ids like formulas, a variable that would end a docstring, one called time, and a category in upper case."""
    ids = np.array([f"={subject_id}" for subject_id in cohort.ids], dtype=object)
    arm = cohort.covariates["arm"].copy()
    arm[arm == "c"] = "B"
    return replace(cohort, ids=ids, variables=('""")\nraise', "time"), covariates=cohort.covariates | {"arm": arm})


COHORTS = {
    "a number": lambda clinic: clinic(),
    "a rare class": lambda clinic: clinic("rare"),
    "thinned": lambda clinic: thin(clinic(), "uniform", 0.5, 0),
    "odd names": lambda clinic: with_odd_names(clinic()),
    "0 or 1": lambda clinic: with_zeros_and_ones(clinic()),
    "a chosen positive class": lambda clinic: with_positive(clinic("rare"), "none"),
}


@pytest.mark.slow
def test_the_script_of_a_simulation_reproduces_every_score(finished_run):
    simulation = {"case": "II", "n": 60, "mechanism": "dropout", "seed": 5}
    run = finished_run(simulate(**simulation), simulation)
    assert scores_of_script(run) == pytest.approx(stored_scores(run), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", COHORTS)
def test_the_script_reproduces_every_score_from_its_data_file(clinic, finished_run, without_cross_fitting, name):
    run = finished_run(COHORTS[name](clinic))
    Path(data_file_name(run)).write_bytes(parquet_of(run))
    assert scores_of_script(run) == pytest.approx(stored_scores(run), rel=1e-6)


@pytest.mark.slow
def test_two_runs_of_one_name_have_their_own_files_and_a_script_refuses_the_others_data(clinic, finished_run):
    first = finished_run(clinic()[:60])
    second = finished_run(clinic()[60:120])
    assert data_file_name(first) != data_file_name(second)
    Path(data_file_name(first)).write_bytes(parquet_of(second))
    with pytest.raises(SystemExit, match="does not hold this run's data"):
        scores_of_script(first)


def test_compare_lists_its_methods_with_their_intervals():
    scores = compare(simulate(n=50), "summary", rivals=["linear"]).query("metric == 'mse'")
    assert list(scores["model"]) == ["summary", "linear", "mixed", "mean", "bayes"]
    assert (scores["lower"] < scores["value"]).all()


def test_compare_refuses_a_typo():
    with pytest.raises(IDATLabError, match="pace-linear"):
        compare(simulate(n=50), rivals=["pace"])


def test_compare_refuses_the_model_as_its_own_rival():
    with pytest.raises(IDATLabError, match="cannot also be a rival"):
        compare(simulate(n=50), "linear", rivals={"linear": {"grid": 3}})


@pytest.mark.slow
@pytest.mark.parametrize("tune", [False, True])
def test_the_script_repeats_a_run_of_the_pretrained_model(finished_run, any_tuning_is_kept, tune):
    simulation = {"case": "II", "n": 125, "observed": 0.03}
    request = Request("idat-pretrained", {"tune": tune, "device": "cpu"}, seed=2)
    run = finished_run(simulate(**simulation), simulation, request=request)
    assert run.report().facts.get("tuned", False) == tune
    assert f"'tune': {tune}" in script_of(run)
    assert scores_of_script(run) == pytest.approx(stored_scores(run))
