"""The cells that the Sweeps page computes unasked."""

from dataclasses import asdict, replace

import pytest

from core.studies.sweeps import shipped
from core.studies.sweeps.cell import run_cell
from core.studies.sweeps.instant import InstantCells
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun


def instant_models(models, **fixed):
    run = SweepRun(Sweep({"observed": [0.1, 0.2]}, models, fixed={"n": 200} | fixed), None)
    return {cell.model for cell in run.instant_cells().values()}


def test_only_methods_that_need_no_training_are_started_unasked():
    assert instant_models(["idat", "idat-pretrained", "boosting", "mixed"]) == {"idat-pretrained", "mixed"}
    assert instant_models(["idat-pretrained", "mixed"], tune=True) == {"mixed"}


def test_an_instant_method_waits_for_a_run_where_its_fits_are_large():
    assert instant_models(["idat-pretrained", "mixed", "mean"], n=100_000) == {"mean"}


@pytest.mark.slow
def test_the_workers_give_what_a_run_would_and_share_it_between_visitors():
    sweep = Sweep({"observed": [0.1, 0.3]}, ["mixed", "bayes"], seeds=2, fixed={"n": 50, "tested": 100})
    cells = SweepRun(sweep, None).instant_cells()
    instant = InstantCells()
    assert instant.ask(cells, None, "ann") == {}
    while not instant.wait_for(list(cells), seconds=1):
        instant.ask(cells, None, "ann")
    found = {key: result["mse"] for key, result in instant.ask(cells, None, "bob").items()}
    assert found == pytest.approx({key: run_cell(asdict(cell), None)["mse"] for key, cell in cells.items()})


def test_precomputed_rows_serve_only_a_sweep_that_they_hold_whole():
    preset = shipped.SWEEPS["Mesh, the same visits"]
    fewer = replace(preset, models=["idat"], vary={"grid": [11]}, seeds=2)
    expected = [row for row in shipped.load()["Mesh, the same visits"].rows if row["model"] == "idat"]
    assert shipped.precomputed_rows(fewer) == [row for row in expected if row["grid"] == 11 and row["seed"] < 2]
    assert shipped.precomputed_rows(replace(fewer, seeds=4)) is None
    assert shipped.precomputed_rows(replace(fewer, fixed=fewer.fixed | {"tested": 300})) is None


def test_a_failure_is_told_and_later_tried_again(monkeypatch):
    answers = iter([{"error": "It died."}, {"mse": 1.0}])
    monkeypatch.setattr(
        "core.studies.sweeps.instant.compute_in", lambda _, cell, __: cell.model == "mean" and next(answers)
    )
    cells = SweepRun(Sweep({"observed": [0.1]}, ["mean"], seeds=1), None).instant_cells()
    instant = InstantCells()
    for retry_seconds, expected in ((1e9, {"error": "It died."}), (-1, {"mse": 1.0})):
        monkeypatch.setattr("core.studies.sweeps.instant._RETRY_SECONDS", retry_seconds)
        instant.ask(cells, None, "ann")
        assert instant.wait_for(list(cells), seconds=300)
        assert list(instant.ask(cells, None, "ann").values()) == [expected]
