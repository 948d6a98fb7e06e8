from dataclasses import asdict

import numpy as np
import pytest

from core import IDATLabError, simulate
from core.methods.factory import make_estimator
from core.studies.sweeps import cell as cells
from core.studies.sweeps import shipped
from core.studies.sweeps.plan import Sweep, plan_cells
from core.studies.sweeps.running import SweepRun, cautions


def planned(sweep, cohort=None):
    return [cell for _, cell in plan_cells(sweep, cohort)]


def test_a_cell_is_a_plain_fit_and_test():
    (cell,) = planned(Sweep({"observed": [0.2]}, ["linear"], 1, {"case": "II", "n": 70, "imputation": "locf"}))
    cohort = simulate("II", n=2070, observed=0.2)
    model = make_estimator("linear", imputation="locf").fit(cohort[2000:])
    expected = np.mean((model.predict(cohort[:2000]) - cohort.outcome[:2000]) ** 2)
    assert cells.run_cell(asdict(cell), None)["mse"] == pytest.approx(expected)


def test_methods_and_settings_share_subjects_within_a_seed():
    sweep = Sweep({"observed": [0.1, 0.3], "n": [20, 40]}, ["mean", "summary"], 2)
    tests = {(cell.seed, cells._simulated(cell)[1].outcome.round(6).tobytes()) for cell in planned(sweep)}
    assert len(tests) == 2 == len({outcomes for _, outcomes in tests})


def test_the_two_readings_of_the_mesh():
    for mesh, visits in (("rebin", [20, 20]), ("fixed-fraction", [2, 10])):
        found = planned(Sweep({"grid": [11, 51]}, ["linear"], 1, {"observed": 0.2, "n": 10}, mesh))
        assert [cells._simulated(cell)[0].visit_counts[0] for cell in found] == visits
        assert [cell.settings["grid"] for cell in found] == [11, 51]


@pytest.mark.parametrize(("budget", "steps"), [("fixed-epochs", [16, 4, 2]), ("fixed-steps", [8, 4, 4])])
def test_the_two_readings_of_batch_size(budget, steps):
    # 256 subjects train: two epochs of the preset's batches are four steps. A whole epoch is the least.
    fixed = {"n": 320, "epochs": 2, "observed": 0.02, "device": "cpu"}
    found = planned(Sweep({"batch_size": [32, 128, 256]}, ["idat"], 1, fixed, batch=budget))
    assert [cells.run_cell(asdict(cell), None)["training_steps"] for cell in found] == steps


def test_a_method_that_a_setting_does_not_affect_is_fitted_once():
    assert SweepRun(Sweep({"grid": [5, 10, 20]}, ["linear", "summary"], 2), None).fits == 2 * (3 + 1)


def test_folds_test_every_subject_once_and_thinning_keeps_the_split(clinic):
    cohort = clinic("three")
    splits = [cells._split(c, cohort) for c in planned(Sweep({"observed": [1, 0.3]}, ["mean"], 1, folds=4), cohort)]
    assert sorted(i for _, test in splits[:4] for i in test.ids) == sorted(cohort.ids)
    for (fitting, test), (thin_fitting, thin_test) in zip(splits[:4], splits[4:], strict=True):
        assert not set(fitting.ids) & set(test.ids) and list(test.ids) == list(thin_test.ids)
        assert len(thin_fitting.times) < 0.5 * len(fitting.times)
        assert abs(np.sum(test.outcome == "low") - np.sum(cohort.outcome == "low") / 4) < 1


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (Sweep({"observed": [10]}, ["mean"]), "from 0.005 to 1"),
        (Sweep({"observed": [0.1, 0.1]}, ["mean"]), "none twice"),
        (Sweep({"observed": []}, ["mean"]), "at least one value"),
        (Sweep({"batch_size": [8]}, ["linear"]), "any chosen method has the setting 'batch_size'"),
        (Sweep({"batch_size": [0]}, ["idat"]), "batch_size must be"),
        (Sweep({"grid": [200]}, ["linear"], mesh="fixed-fraction"), "from 2 to 101"),
        (Sweep({"noise": [0]}, ["mean"], fixed={"noise": 1}), "both varied and fixed"),
        (Sweep({"noise": [0]}, ["mean"], folds=5), "no folds"),
        (Sweep({"noise": list(range(30))}, ["mean"], 1000), "more than the limit"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(sweep, message):
    with pytest.raises(IDATLabError, match=message):
        plan_cells(sweep, None)


@pytest.mark.parametrize("name", shipped.SWEEPS)
def test_the_shipped_sweeps_are_whole_and_are_what_the_code_gives(name):
    sweep, rows = shipped.load()[name].sweep, shipped.load()[name].rows
    plan = plan_cells(sweep, None)
    assert sweep == shipped.SWEEPS[name] and len(rows) == len(plan)
    for model in {"pace-linear", "linear", "bayes"} & set(sweep.models):
        row, cell = next((row, cell) for row, (_, cell) in zip(rows, plan, strict=True) if cell.model == model)
        assert cells.run_cell(asdict(cell), None)["mse"] == pytest.approx(row["mse"], rel=1e-3)


def test_a_fraction_that_thinning_cannot_reach_is_reported():
    (note,) = cautions(Sweep({"observed": [0.1, 0.5]}, ["mean"]), simulate(n=10, observed=0.04))
    assert note.endswith("of all visits, 10% keeps 25%.")
