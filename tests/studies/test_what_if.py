"""Home's what-if, against the sweep that it stands for."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from core.simulation.parameters import Simulation
from core.studies.sweeps.cell import run_cell
from core.studies.sweeps.plan import Sweep, plan_cells
from core.studies.what_if import TESTED, ask_what_if
from core.support.estimate import Estimate


@pytest.fixture(scope="module")
def what_if():
    return ask_what_if(Simulation("II", n=60, observed=0.05, noise=0.5, mechanism="dropout"))


def test_its_errors_are_those_of_a_sweeps_first_seed(what_if):
    fixed = {"case": "II", "n": 60, "noise": 0.5, "mechanism": "dropout", "tested": TESTED, "device": "cpu"}
    sweep = Sweep({"observed": [0.05]}, ["idat-pretrained", "mixed", "bayes"], seeds=1, fixed=fixed)
    mse = {cell.model: run_cell(asdict(cell), None)["mse"] for _, cell in plan_cells(sweep, None)}
    assert {name: error.value for name, error in what_if.errors.items()} == pytest.approx(
        {name: np.sqrt(value) for name, value in mse.items()}, rel=1e-5
    )
    assert what_if.difference.value == pytest.approx(mse["idat-pretrained"] - mse["mixed"], abs=1e-7)


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        (Estimate(-2, -3, -1), "Pretrained IDAT clearly beats the mixed model"),
        (Estimate(2, 1, 3), "The mixed model clearly beats Pretrained IDAT"),
        (Estimate(-2, -5, 1), "about equally well"),
    ],
)
def test_it_names_a_winner_only_if_the_difference_is_clear(what_if, difference, words):
    assert words in replace(what_if, difference=difference).verdict()


@pytest.mark.parametrize(
    ("difference", "interval"),
    [(Estimate(2, 1, 3), "4.0% to 12.0% lower"), (Estimate(-2, -3, -1), "1.0% to 3.0% lower")],
)
def test_a_clear_lead_comes_with_its_interval_as_a_share_of_the_losers_mse(what_if, difference, interval):
    errors = what_if.errors | {"idat-pretrained": Estimate(5, 4, 6), "mixed": Estimate(10, 9, 11)}
    assert interval in replace(what_if, errors=errors, difference=difference).verdict()
