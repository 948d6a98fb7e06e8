"""Embeddings projected onto two dimensions, for drawing: by PCA at once, and by UMAP in a child process.

UMAP has a process of its own because numba compiles it on first use, which takes long. Run as a module, this file is
that process.
"""

import contextlib
import hashlib
import inspect
import json
import threading
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..support.errors import IDATLabError
from ..support.files import home_folder, write_json
from ..support.process import Child, serve
from ..support.records import from_json

FEWEST_FOR_UMAP = 30
"""The minimum number of distinct subjects for UMAP. With fewer, their neighbourhoods carry no information."""
_SHORT_KERNEL_BYTES = 600
"""The maximum length of Python bytecode for which a function counts as quick to compile."""

Points = list[list[float]]
"""The projected points, subjects × 2, as lists that JSON can hold."""


def principal_components(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The subjects × 2 scores on the first two principal components, and those components' shares of the variance."""
    centred = embeddings - embeddings.mean(axis=0)
    unit_scores, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    scores = unit_scores[:, :2] * singular_values[:2]
    variances = singular_values**2
    total = variances.sum() if variances.any() else 1.0
    return scores, variances[:2] / total


def suits_umap(embeddings: np.ndarray) -> bool:
    """Whether enough of the subjects differ from each other."""
    return len(np.unique(embeddings, axis=0)) >= FEWEST_FOR_UMAP


# In the app's process


class BackgroundUMAP:
    """A queue of projections for the child process, one at a time. Each is stored, so that its points never move."""

    def __init__(self) -> None:
        self._child = Child("explain.projections", {"NUMBA_CACHE_DIR": str(home_folder() / "numba")})
        self._child_lock = threading.Lock()
        # The child's answer for each projection's file: the points, the text of an error, or None while it works.
        self._answers: dict[Path, Points | str | None] = {}

    def project(self, folder: Path, embeddings: np.ndarray, neighbours: int, distance: float) -> np.ndarray | None:
        """The subjects × 2 points, which are stored in ``folder``, or None while they are being computed.

        This never waits. Call it again until it gives the points, or raises an ``IDATLabError`` because UMAP failed.
        """
        n_distinct = len(np.unique(embeddings, axis=0))
        settings = {"n_neighbors": min(neighbours, n_distinct - 1), "min_dist": distance}
        digest = hashlib.sha256(embeddings.tobytes() + json.dumps(settings).encode()).hexdigest()
        path = folder / f"layout-{digest[:16]}.json"
        with contextlib.suppress(OSError, ValueError):  # a missing or damaged file is made again
            stored = from_json(Points, json.loads(path.read_bytes()))
            return np.array(stored).reshape(len(embeddings), 2)

        if path not in self._answers:
            self._answers[path] = None
            message = {"embeddings": embeddings.tolist(), "settings": settings}
            threading.Thread(target=self._ask, args=(path, message), daemon=True).start()

        answer = self._answers[path]
        if answer is None:
            return None
        if isinstance(answer, str):
            raise IDATLabError(f"UMAP failed ({answer}), so this is PCA. Try other settings.")
        with contextlib.suppress(IDATLabError):  # the points can be drawn even if they cannot be stored
            write_json(path, answer)
        return np.array(answer)

    def close(self) -> None:
        """End the child process."""
        self._child.close()

    def _ask(self, path: Path, message: dict[str, Any]) -> None:
        with self._child_lock:
            answer = self._child.ask(message)
            self._answers[path] = "its process ended unexpectedly" if answer is None else answer


# In the child process


def _answer(message: dict[str, Any]) -> Points | str:
    """The points that ``BackgroundUMAP`` asked for, or the text of whatever error UMAP raised."""
    try:
        embeddings = np.array(message["embeddings"], dtype=np.float32)
        # Subjects with the same visits share a point. As separate ones, they would fill each other's neighbourhoods.
        distinct, point_of_subject = np.unique(embeddings, axis=0, return_inverse=True)
        with warnings.catch_warnings(action="ignore"):
            umap = _import_umap()(**message["settings"], init="pca", random_state=0, n_jobs=1)
            points = umap.fit_transform(distinct)
    except Exception as error:
        return repr(error)
    return list(points[point_of_subject.ravel()].tolist())


@cache
def _import_umap() -> Any:
    """The ``UMAP`` class, imported without compiling the long functions that it may never call.

    numba compiles a function on import if it is given a signature, and otherwise on first call. It has no setting for
    this, so ``numba.njit`` is replaced during the import, in a process that does nothing else.

    That cuts the first projection after installing from 103 to 36 processor seconds, and peak memory from 708 to
    465 MB, with identical points. Once numba's cache is filled, a new process takes 5 to 6 seconds either way.
    (Measured on 600 subjects × 32, with umap-learn 0.6.1 and numba 0.68.)
    """
    import numba

    njit = numba.njit

    def njit_on_first_call(*arguments: Any, **options: Any) -> Any:
        if arguments and inspect.isfunction(arguments[0]):  # a bare @njit, which has no signature
            return njit(*arguments, **options)

        def decorate(function: Callable[..., Any]) -> Any:
            # Short functions keep their signatures, on which some rely to cut a result to 32 bits.
            is_short = len(function.__code__.co_code) <= _SHORT_KERNEL_BYTES
            signatures = arguments if is_short else ()
            return njit(*signatures, **options)(function)

        return decorate

    numba.njit = njit_on_first_call
    try:
        from umap import UMAP
    finally:
        numba.njit = njit
    return UMAP


if __name__ == "__main__":
    serve(_answer)
