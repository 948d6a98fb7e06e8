"""The cells that a sweep comes to, and the subjects and settings that each gets."""

from dataclasses import asdict

import numpy as np
import pytest

from core import IDATLabError, simulate
from core.methods.factory import make_estimator
from core.studies.sweeps.cell import fitting_and_test_subjects, run_cell
from core.studies.sweeps.plan import Sweep, plan_cells
from core.studies.sweeps.run import SweepRun
from core.studies.sweeps.sentences import reach
from core.studies.sweeps.timing import expected_seconds


def planned(sweep, cohort=None):
    return [cell for _, cell in plan_cells(sweep, cohort)]


def test_a_cell_is_a_plain_fit_and_test():
    (cell,) = planned(
        Sweep({"observed": [0.2]}, ["linear"], seeds=1, fixed={"case": "II", "n": 70, "imputation": "locf"})
    )
    cohort = simulate("II", n=2070, observed=0.2)
    model = make_estimator("linear", imputation="locf").fit(cohort[2000:])
    expected = np.mean((model.predict(cohort[:2000]) - cohort.outcome[:2000]) ** 2)
    assert run_cell(asdict(cell), None)["mse"] == pytest.approx(expected)


def test_methods_and_settings_share_subjects_within_a_seed():
    sweep = Sweep({"observed": [0.1, 0.3], "n": [20, 40]}, ["mean", "summary"], seeds=2)
    test_outcomes = {0: set(), 1: set()}  # by seed
    for cell in planned(sweep):
        _, test = fitting_and_test_subjects(cell, None)
        test_outcomes[cell.seed].add(test.outcome.round(6).tobytes())
    assert len(test_outcomes[0]) == 1
    assert len(test_outcomes[1]) == 1
    assert test_outcomes[0] != test_outcomes[1]


@pytest.mark.parametrize(("mesh", "visits"), [("rebin", [20, 20]), ("fixed-fraction", [2, 10])])
def test_the_two_readings_of_the_mesh(mesh, visits):
    cells = planned(Sweep({"grid": [11, 51]}, ["linear"], seeds=1, fixed={"observed": 0.2, "n": 10}, mesh=mesh))
    fitted_cohorts = [fitting_and_test_subjects(cell, None)[0] for cell in cells]
    assert [cohort.visit_counts[0] for cohort in fitted_cohorts] == visits
    assert [cell.settings["grid"] for cell in cells] == [11, 51]


@pytest.mark.slow
@pytest.mark.parametrize(("budget", "steps"), [("fixed-epochs", [16, 4, 2]), ("fixed-steps", [8, 4, 4])])
def test_the_two_readings_of_batch_size(budget, steps):
    # 256 subjects train: two epochs of the preset's batches are four steps. A whole epoch is the least.
    fixed = {"n": 320, "epochs": 2, "observed": 0.02, "device": "cpu"}
    found = planned(Sweep({"batch_size": [32, 128, 256]}, ["idat"], seeds=1, fixed=fixed, batch=budget))
    assert [run_cell(asdict(cell), None)["training_steps"] for cell in found] == steps


def test_a_method_that_a_setting_does_not_affect_is_fitted_once():
    assert SweepRun(Sweep({"grid": [5, 10, 20]}, ["linear", "summary"], seeds=2), None).fits == 2 * (3 + 1)


def test_folds_test_every_subject_once_and_thinning_keeps_the_split(clinic):
    cohort = clinic("three")
    cells = planned(Sweep({"observed": [1, 0.3]}, ["mean"], seeds=1, folds=4), cohort)
    whole = [fitting_and_test_subjects(cell, cohort) for cell in cells[:4]]
    thinned = [fitting_and_test_subjects(cell, cohort) for cell in cells[4:]]
    tested_ids = np.concatenate([test.ids for _, test in whole])
    assert sorted(tested_ids) == sorted(cohort.ids)
    for (fitting, test), (thin_fitting, thin_test) in zip(whole, thinned, strict=True):
        assert not set(fitting.ids) & set(test.ids)
        assert list(test.ids) == list(thin_test.ids)
        assert len(thin_fitting.times) < 0.5 * len(fitting.times)
        assert abs(np.sum(test.outcome == "low") - np.sum(cohort.outcome == "low") / 4) < 1


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (Sweep({"observed": [10]}, ["mean"]), "from 0.005 to 1"),
        (Sweep({"observed": [0.1, 0.1]}, ["mean"]), "none twice"),
        (Sweep({"observed": []}, ["mean"]), "at least one value"),
        (Sweep({"batch_size": [8]}, ["linear"]), "None of these methods has a batch size"),
        (Sweep({"heads": [2]}, ["linear"]), "any chosen method has the setting 'heads'"),
        (Sweep({"batch_size": [0]}, ["idat"]), "batch_size must be"),
        (Sweep({"grid": [200]}, ["linear"], mesh="fixed-fraction"), "from 2 to 101"),
        (Sweep({"noise": [0]}, ["mean"], fixed={"noise": 1}), "both varied and fixed"),
        (Sweep({"noise": [0]}, ["mean"], folds=5), "no folds"),
        (Sweep({"noise": list(range(30))}, ["mean"], seeds=1000), "more than the limit"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(sweep, message):
    with pytest.raises(IDATLabError, match=message):
        plan_cells(sweep, None)


@pytest.mark.parametrize("cohort", [None, simulate(n=40)], ids=["simulations", "a cohort"])
@pytest.mark.parametrize(
    ("setting", "mesh", "n_fits", "words"),
    [
        ("grid", "rebin", 1, "does not change Pretrained IDAT and Mixed model, which have no mesh"),
        ("grid", "fixed-fraction", 2, "Mixed model have no mesh to set. The mesh size reaches them only through"),
        ("batch_size", "rebin", 1, "does not change Pretrained IDAT and Mixed model, which have no batch size"),
    ],
)
def test_the_note_on_a_settings_reach_agrees_with_the_cells(cohort, setting, mesh, n_fits, words):
    sweep = Sweep({setting: [6, 11]}, ["idat", "idat-pretrained", "mixed"], seeds=1, mesh=mesh)
    cells = [cell for cell in planned(sweep, cohort) if cell.model == "idat-pretrained"]
    distinct_visits = {fitting_and_test_subjects(cell, cohort)[0].times.tobytes() for cell in cells}
    (note,) = reach(sweep)
    assert words in note
    assert [cell.settings for cell in cells] == [{}, {}]
    assert len(distinct_visits) == n_fits


def test_no_note_is_given_where_the_setting_reaches_every_method():
    assert reach(Sweep({"grid": [6, 11], "noise": [0, 1]}, ["idat", "linear", "bayes"])) == []


def test_fine_tuning_reaches_the_pretrained_model_alone_and_is_expected_to_take_longer():
    models = ["idat-pretrained", "mixed"]
    plain, _ = planned(Sweep({"n": [200]}, models, seeds=1))
    tuned, mixed = planned(Sweep({"n": [200]}, models, seeds=1, fixed={"tune": True}))
    assert tuned.settings == {"tune": True}
    assert mixed.settings == {}
    assert expected_seconds(tuned, None) > 10 * expected_seconds(plain, None)
