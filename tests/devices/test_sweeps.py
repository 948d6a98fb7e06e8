"""A sweep gives a GPU to one process. The workers here only note what they are sent."""

import threading
from unittest.mock import Mock

import pytest

from core.studies.sweeps import run, workers
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun
from core.support import device

SPARSE_AND_DENSE = {"observed": [0.1, 1.0]}  # batches of 128 × 11 × 32 numbers, and of 128 × 102 × 32


@pytest.fixture
def sent(monkeypatch):
    """Each computed cell, with its worker. None finishes before three have started, if there are so many workers."""
    pairs = []
    started = []
    three_are_busy = threading.Event()

    def new_worker():
        started.append(Mock())
        return started[-1]

    def compute_in(worker, cell, _cohort):
        pairs.append((cell, worker))
        if len(pairs) >= min(3, len(started)):
            three_are_busy.set()
        three_are_busy.wait(timeout=30)
        return {"mse": 1.0}

    monkeypatch.setattr(workers, "new_worker", new_worker)
    monkeypatch.setattr(workers, "compute_in", compute_in)
    return pairs


def devices_of(cells):
    return {(cell.model, cell.data.observed): cell.settings.get("device") for cell in cells}


def test_large_fits_share_one_process_on_the_gpu_and_the_others_use_the_cores(with_gpus, sent):
    with_gpus("cuda")
    rows = SweepRun(Sweep(SPARSE_AND_DENSE, ["idat", "adafnn", "mean"], seeds=4, fixed={"n": 500}), None).run(workers=3)
    assert len(rows) == len(sent) == 24
    assert devices_of(cell for cell, _ in sent) == {
        ("idat", 1.0): "cuda",
        ("idat", 0.1): "cpu",
        ("adafnn", 1.0): "cpu",
        ("adafnn", 0.1): "cpu",
        ("mean", 1.0): None,
        ("mean", 0.1): None,
    }
    assert len({worker for cell, worker in sent if cell.settings.get("device") == "cuda"}) == 1
    assert len({worker for _, worker in sent}) == 3


def test_the_sweep_itself_leaves_the_gpu_untouched(nothing_tried, sent, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(device, "_try_gpu", Mock(side_effect=AssertionError("the sweep has claimed the GPU")))
    child = Mock(**{"ask.return_value": {"fault": None}})
    monkeypatch.setattr(device, "Child", lambda _: child)
    SweepRun(Sweep({"observed": [1.0]}, ["idat"], seeds=2, fixed={"n": 500}), None).run(workers=1)
    assert [cell.settings["device"] for cell, _ in sent] == ["cuda", "cuda"]
    assert child.ask.call_count == 1


def test_a_sweep_on_a_named_gpu_starts_one_process(with_gpus, sent):
    with_gpus("mps")
    SweepRun(Sweep(SPARSE_AND_DENSE, ["idat"], seeds=4, fixed={"device": "mps"}), None).run(workers=3)
    assert [cell.settings["device"] for cell, _ in sent] == ["mps"] * 8
    assert len({worker for _, worker in sent}) == 1


def test_a_clusters_workers_choose_for_large_fits_alone(nothing_tried, monkeypatch):
    cluster = Mock(return_value=(finished for finished in []))
    monkeypatch.setattr(run, "run_on_cluster", cluster)
    SweepRun(Sweep(SPARSE_AND_DENSE, ["idat"], seeds=1, fixed={"n": 500}), None).run(scheduler="mocked")
    cells = cluster.call_args.args[0]
    assert devices_of(cells.values()) == {("idat", 0.1): "cpu", ("idat", 1.0): None}
