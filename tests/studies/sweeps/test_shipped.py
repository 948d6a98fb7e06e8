"""The precomputed sweeps in assets/."""

from dataclasses import asdict

import pytest

from core.studies.sweeps import shipped
from core.studies.sweeps.cell import run_cell
from core.studies.sweeps.plan import plan_cells


@pytest.mark.parametrize("name", shipped.SWEEPS)
def test_the_shipped_sweeps_are_whole(name):
    results = shipped.load()[name]
    assert results.sweep == shipped.SWEEPS[name]
    assert len(results.rows) == len(plan_cells(results.sweep, None))


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped.SWEEPS)
def test_the_shipped_sweeps_are_what_the_code_gives(name):
    results = shipped.load()[name]
    cells = [cell for _, cell in plan_cells(results.sweep, None)]
    models = [cell.model for cell in cells]
    for model in {"pace-linear", "linear", "bayes"} & set(models):
        first = models.index(model)
        recomputed = run_cell(asdict(cells[first]), None)
        assert recomputed["mse"] == pytest.approx(results.rows[first]["mse"], rel=1e-3)
