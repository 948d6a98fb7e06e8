"""Where and how torch computes: the device, its threads, its seed and its memory.

This module imports torch, so whatever must start quickly imports it late.
"""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import IDATLabError, check_choice
from .memory import free_memory
from .text import listing

DEVICES = ("auto", "cuda", "mps", "cpu")
_NUMBERS_PER_THREAD = 100_000
"""The number of tensor elements that make one thread worthwhile."""

# Only CUDA's allocator has an exception type for exhausted memory. The CPU's and MPS's allocators, the CUDA driver and
# cuBLAS raise the same RuntimeError as for any other fault, so only their text shows the cause.
_OUT_OF_MEMORY_TEXT = re.compile("out of memory|allocate memory|ALLOC_FAILED")
_GPU_TEXT = re.compile("CUDA|CUBLAS|MPS")


def available_devices() -> list[str]:
    """The devices of this machine, best first."""
    devices = []
    if torch.cuda.is_available():
        devices.append("cuda")
    if torch.backends.mps.is_available():
        devices.append("mps")
    devices.append("cpu")
    return devices


def choose_device(name: str) -> torch.device:
    """The device of this name, or the best one for "auto". One that the machine lacks is refused."""
    check_choice("device", name, DEVICES)
    available = available_devices()
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise IDATLabError(f"This machine has no {name.upper()} device. Choose {listing(['auto', *available])}.")
    return torch.device(name)


@contextmanager
def threads_for(numbers: float) -> Iterator[None]:
    """Inside the block, use only as many threads as are useful for tensors with this many elements.

    On small tensors a second thread gains little, and when other programs are busy too, threads that
    wait for each other make training ten times slower.
    """
    allowed = torch.get_num_threads()
    useful = max(1, int(numbers / _NUMBERS_PER_THREAD))
    torch.set_num_threads(min(allowed, useful))
    try:
        yield
    finally:
        torch.set_num_threads(allowed)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random streams as they were."""
    is_gpu = device.type != "cpu"
    # The CPU's stream is always saved. An empty list of devices leaves an unused GPU untouched.
    if is_gpu:
        saved_streams = torch.random.fork_rng(devices=[0], device_type=device.type)
    else:
        saved_streams = torch.random.fork_rng(devices=[], device_type="cuda")
    with saved_streams:
        torch.default_generator.manual_seed(seed)
        if is_gpu:
            torch.get_device_module(device.type).manual_seed(seed)
        yield


def free_on(device: torch.device) -> float:
    """The bytes that are free on a device, counting those that torch holds for reuse."""
    if device.type == "cuda":
        free, _total = torch.cuda.mem_get_info()
        held_for_reuse = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return float(free + held_for_reuse)
    if device.type == "mps":  # Apple's GPU, which shares the computer's memory
        below_limit = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return min(free_memory(), below_limit)
    return free_memory()


def release_memory() -> None:
    """Give back unused memory, so that a process which waits for its next run does not keep the GPU from others."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


@contextmanager
def memory_guard() -> Iterator[None]:
    """Turn exhausted memory inside the block into an error that says which settings to lower."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise _out_of_memory(on_gpu=True) from error
    except MemoryError as error:
        raise _out_of_memory(on_gpu=False) from error
    except RuntimeError as error:
        if not _OUT_OF_MEMORY_TEXT.search(str(error)):
            raise
        raise _out_of_memory(on_gpu=bool(_GPU_TEXT.search(str(error)))) from error


def _out_of_memory(on_gpu: bool) -> IDATLabError:
    remedy = "Lower the batch size or the size of the model"
    if on_gpu:
        return IDATLabError(f"The model ran out of memory on the GPU. {remedy}, or choose the device cpu.")
    return IDATLabError(f"The model ran out of memory. {remedy}.")
