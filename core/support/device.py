"""Where and how torch computes: the device, its threads, its seed and its memory.

The *size of a step* is about how many numbers one layer of a network puts out for one batch: tokens × width. It
decides both the automatic device and the number of threads.

This module imports torch, so whatever must start quickly imports it late. Run as a module, it is the child process
of ``try_cuda_in_a_child``.
"""

import gc
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

import torch

from .errors import IDATLabError, check_choice
from .memory import free_memory
from .process import Child, serve
from .text import listing

DEVICES = ("auto", "cuda", "mps", "cpu")
LEAST_STEP_SIZE = {"cuda": 250_000, "mps": 2_000_000}
"""The size of a step from which "auto" takes each GPU, best first. The sizes are reasoned, and not measured.

A small step waits for its hundreds of kernels to be launched. MPS also compiles a graph for each new tensor shape,
and ragged batches bring new shapes at every step.
"""
_FULL = "The GPU's memory is full. Close the programs that use it."
_FAULTY_HEAD_SIZE = 64
_LONGEST_QUOTED_ERROR = 160
_NUMBERS_PER_THREAD = 100_000
"""The number of tensor elements that make one thread worthwhile."""

# Only CUDA's allocator has an exception type for exhausted memory. The CPU's and MPS's allocators, the CUDA driver and
# cuBLAS raise the same RuntimeError as for any other fault, so only their text shows the cause.
_OUT_OF_MEMORY_TEXT = re.compile("out of memory|allocate memory|ALLOC_FAILED")
_GPU_TEXT = re.compile("CUDA|CUBLAS|MPS")


_faults: dict[str, str | None] = {}
"""Why each GPU that has been tried cannot be used, or None if it works."""


# Choosing a device


def choose_device(name: str, step_size: float = 0) -> torch.device:
    """The device of this name. "auto" is a GPU that works and pays for steps of this size, or else the CPU.

    Prediction and work that is always small need give no size.
    """
    check_device(name)
    if name != "auto":
        return torch.device(name)
    # A GPU is tried only if it would pay, since a process that has tried CUDA holds memory there until it ends.
    for gpu in _found_gpus():
        if step_size >= LEAST_STEP_SIZE[gpu]:
            fault = _fault_of(gpu)
            if fault is None:
                return torch.device(gpu)
            _note_once(fault)
    if step_size >= LEAST_STEP_SIZE["cuda"] and (cause := _why_cuda_is_not_found()):
        _note_once(cause)
    return torch.device("cpu")


def check_device(name: str) -> None:
    """Refuse a device that is unknown, absent or faulty."""
    check_choice("device", name, DEVICES)
    if name in ("auto", "cpu"):
        return
    available = available_devices()
    if name in available:
        return
    cause = _fault_of(name) if name in _found_gpus() else None
    if cause is None and name == "cuda":
        cause = _why_cuda_is_not_found()
    if cause is None:
        cause = f"This machine has no {name.upper()} device."
    raise IDATLabError(f"{cause} Choose {listing(['auto', *available])}.")


def available_devices() -> list[str]:
    """The devices of this machine that work, best first."""
    return [*_working_gpus(), "cpu"]


def device_notes() -> list[str]:
    """For each GPU of this machine that cannot be used: the cause and the remedy, and that the CPU takes its place."""
    causes = _faults_of_found_gpus()
    if cause := _why_cuda_is_not_found():
        causes.append(cause)
    return [_as_note(cause) for cause in causes]


def _as_note(cause: str) -> str:
    return f"{cause} Until then, the CPU is used."


@cache
def _note_once(cause: str) -> None:
    """Log a note. It goes to standard error, unless the program that calls this has set up logging of its own."""
    logging.getLogger("idatlab").warning("Note: %s", _as_note(cause))


# Which GPUs work


def _found_gpus() -> list[str]:
    """The GPUs that torch reports, best first. It reports a card that is too old for its kernels as well."""
    is_found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [gpu for gpu in LEAST_STEP_SIZE if is_found[gpu]]


def _working_gpus() -> list[str]:
    return [gpu for gpu in _found_gpus() if _fault_of(gpu) is None]


def _faults_of_found_gpus() -> list[str]:
    return [fault for gpu in _found_gpus() if (fault := _fault_of(gpu))]


def _fault_of(gpu: str) -> str | None:
    """Why this GPU cannot be used, or None if it works. A process tries it once, unless it was only full."""
    if gpu not in _faults or _faults[gpu] == _FULL:
        _faults[gpu] = _try_gpu(gpu)
    return _faults[gpu]


def _try_gpu(gpu: str) -> str | None:
    """Multiply two tiny matrices on a GPU, and return what went wrong, or None."""
    try:
        ones = torch.ones(2, 2, device=gpu)
        total = (ones @ ones).sum().item()
    except Exception as error:  # torch raises several types here, AssertionError among them
        if _OUT_OF_MEMORY_TEXT.search(str(error)):
            return _FULL
        first_line = str(error).strip().partition("\n")[0]
        return _failed_test(gpu, first_line[:_LONGEST_QUOTED_ERROR].rstrip("."))
    if total != 8:
        return _failed_test(gpu, "the answer was wrong")
    return None


def _failed_test(gpu: str, how: str) -> str:
    if gpu == "cuda":
        remedy = "If the card is old or very new, install a build of torch that supports it, from pytorch.org."
    else:
        remedy = "Updating macOS may cure that."
    return f"The {gpu.upper()} device failed a tiny test calculation ({how}). {remedy}"


def _why_cuda_is_not_found() -> str | None:
    """The cause and the remedy, if this machine has NVIDIA's driver and torch finds no GPU. Otherwise None."""
    if torch.cuda.is_available() or shutil.which("nvidia-smi") is None:
        return None
    if torch.version.cuda is None:
        return (
            "This machine has NVIDIA's driver, but its torch was built without CUDA, as pip's default for Windows is. "
            "To use the GPU, uninstall torch, and install it with the command that pytorch.org gives for CUDA."
        )
    return (
        f"This machine has NVIDIA's driver, but torch, built for CUDA {torch.version.cuda}, finds no GPU. "
        "Update the driver, and check that CUDA_VISIBLE_DEVICES does not hide the card."
    )


def try_cuda_in_a_child() -> None:
    """Learn from another process whether CUDA works. A process that has used it holds GPU memory until it ends."""
    if "cuda" in _faults or not torch.cuda.is_available():
        return
    with closing(Child("support.device")) as child:
        answer = child.ask("cuda")
    fault = _failed_test("cuda", "the process crashed") if answer is None else answer["fault"]
    _faults["cuda"] = None if fault == _FULL else fault  # each fit's own process sees whether it is still full


def can_fuse_attention(query: torch.Tensor) -> bool:
    """Whether torch's fused attention can be trusted with these queries, whose last axis is a head's size.

    In torch 2.11 and 2.12, MPS's kernel for large heads misreads transposed inputs and broadcast masks.
    """
    return query.device.type != "mps" or query.shape[-1] < _FAULTY_HEAD_SIZE


# Threads, seeds and memory


@contextmanager
def training_on(device: torch.device, seed: int, step_size: float) -> Iterator[None]:
    """The setting of one fit: seeded, with suitable threads, a guard on memory, and a GPU's memory released after."""
    with releasing(device), seeded(seed, device), threads_for(step_size), memory_guard():
        yield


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


@contextmanager
def releasing(device: torch.device) -> Iterator[None]:
    """If the device is a GPU, give back its unused memory when the block ends, however it ends."""
    try:
        yield
    finally:
        if device.type != "cpu":
            release_memory()


def release_memory() -> None:
    """Give back unused memory, so that a process which waits for its next run does not keep the GPU from others."""
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if "mps" in _faults and _faults["mps"] is None:
        empty_mps_cache()


def empty_mps_cache() -> None:
    """Drop MPS's unused buffers and, from torch 2.13, the graphs that it has compiled: one for each tensor shape."""
    torch.mps.synchronize()
    torch.mps.empty_cache()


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


if __name__ == "__main__":
    serve(lambda gpu: {"fault": _try_gpu(gpu)})
