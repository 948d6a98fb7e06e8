import pytest
from devices.stand_in import stand_in_for_mps

from core.support import device


@pytest.fixture
def stand_in():
    with stand_in_for_mps() as active:
        yield active


@pytest.fixture
def nothing_tried(monkeypatch):
    """As in a new process on a machine without a GPU: none has been tried, and no note has been given."""
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr(device.shutil, "which", lambda _: None)
    monkeypatch.setattr(device, "_faults", {})
    device._note_once.cache_clear()


@pytest.fixture
def with_gpus(nothing_tried, monkeypatch):
    """A function that makes these GPUs count as found and working. Nothing can be computed on them."""

    def pretend(*gpus):
        monkeypatch.setattr("torch.cuda.is_available", lambda: "cuda" in gpus)
        monkeypatch.setattr("torch.backends.mps.is_available", lambda: "mps" in gpus)
        monkeypatch.setattr(device, "_faults", dict.fromkeys(gpus))

    return pretend
