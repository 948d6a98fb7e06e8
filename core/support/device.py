"""Where and how torch computes: the device, its threads, its seed and its memory."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import IDATLabError, check_choice
from .memory import free_memory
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


def free_on(device: torch.device) -> float:
    """Bytes, with those that torch holds for reuse."""
    if device.type == "cuda":
        return float(torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated())
    if device.type == "mps":
        return min(free_memory(), torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return free_memory()


def release_memory() -> None:
    """So that a process which waits for its next run does not keep the GPU from others."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


@contextmanager
def memory_guard() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch reports exhausted CPU and MPS memory as a plain RuntimeError.
        if isinstance(error, RuntimeError) and not re.search("out of memory|allocate memory|ALLOC_FAILED", str(error)):
            raise
        on_gpu = bool(re.search("CUDA|CUBLAS|MPS", str(error)))
        raise IDATLabError(
            f"The model ran out of memory{' on the GPU' * on_gpu}. Lower the batch size or the size of the model"
            f"{', or choose the device cpu' * on_gpu}."
        ) from error
