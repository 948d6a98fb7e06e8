"""Where and how torch computes: the device, its threads, its seed and its memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import IDATLabError, check_choice
from .text import listing

DEVICES = ("auto", "cuda", "mps", "cpu")
_NUMBERS_A_THREAD = 100_000


def available_devices() -> list[str]:
    """The devices of this machine, best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


def choose_device(name: str) -> torch.device:
    check_choice("device", name, DEVICES)
    available = available_devices()
    if name != "auto" and name not in available:
        raise IDATLabError(f"This machine has no {name.upper()} device. Choose {listing(['auto', *available])}.")
    return torch.device(available[0] if name == "auto" else name)


@contextmanager
def threads_for(numbers: float) -> Iterator[None]:
    """Use only as many threads as tensors of this size can feed.

    On small tensors a second thread gains little, and when other programs are busy too, threads that
    wait for each other make training ten times slower.
    """
    allowed = torch.get_num_threads()
    torch.set_num_threads(min(allowed, max(1, int(numbers / _NUMBERS_A_THREAD))))
    try:
        yield
    finally:
        torch.set_num_threads(allowed)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random streams as they were."""
    accelerated = device.type != "cpu"
    with torch.random.fork_rng([0] if accelerated else [], device_type=device.type if accelerated else "cuda"):
        torch.default_generator.manual_seed(seed)
        if accelerated:
            getattr(torch, device.type).manual_seed(seed)
        yield


@contextmanager
def memory_guard() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch reports exhausted CPU and MPS memory as a plain RuntimeError.
        if isinstance(error, RuntimeError) and not any(s in str(error) for s in ("out of memory", "allocate memory")):
            raise
        raise IDATLabError("The model ran out of memory. Lower the batch size or the number of grid points.") from error
