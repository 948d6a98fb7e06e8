"""Fits that several methods need on the same visits, such as the curve model's. Each is done once, and remembered.

A fit is found by a hash of its inputs, so only a caller who has the same data can reach it. Its time is remembered
too, so that the time reported for a method does not depend on whether another method ran first.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from ..support.seconds import Seconds

Fit = TypeVar("Fit")
_Key = tuple[Callable[..., Any], bytes]

_MOST_FITS = 256
"""The oldest fit is forgotten beyond this many. A curve model takes a few kilobytes, and each variable has one."""

_fits: dict[_Key, tuple[Any, Seconds]] = {}
_lock = threading.Lock()
_savings: ContextVar[dict[_Key, Seconds]] = ContextVar("savings")


def shared_fit(fit: Callable[..., Fit], *arrays: np.ndarray) -> Fit:
    """The result of ``fit(*arrays)``, which must depend on nothing else, and which callers must not alter."""
    key = (fit, _digest(arrays))
    savings = _savings.get({})
    remembered = _fits.get(key)
    if remembered is not None:
        result, time_taken = remembered
        savings.setdefault(key, time_taken)
        return result

    start = Seconds.now()
    result = fit(*arrays)
    savings[key] = Seconds()  # the caller has paid for this fit, however often it asks again
    with _lock:
        _fits[key] = (result, Seconds.now().since(start))
        if len(_fits) > _MOST_FITS:
            del _fits[next(iter(_fits))]
    return result


def forget_shared_fits() -> None:
    """Forget every fit, as a benchmark must before it times a method with its own clock."""
    with _lock:
        _fits.clear()


@contextmanager
def time_saved() -> Iterator[Callable[[], Seconds]]:
    """Gives a function that says how much longer the block would have taken with no fit remembered from before it."""
    savings: dict[_Key, Seconds] = {}
    token = _savings.set(savings)
    try:
        yield lambda: sum(savings.values(), Seconds())
    finally:
        _savings.reset(token)


def _digest(arrays: tuple[np.ndarray, ...]) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.digest()
