"""Embeddings in two dimensions: PCA at once, and UMAP from a child process, since its first use compiles for long.

Run as a module, this is that process.
"""

import contextlib
import hashlib
import inspect
import json
import threading
import warnings
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from ..support.errors import IDATLabError
from ..support.files import home_folder, write_json
from ..support.process import Child, serve

FEWEST_FOR_UMAP = 30
"""Distinct subjects. With fewer, their neighbourhoods say nothing."""
_SHORT_KERNEL = 600
"""Bytes of Python bytecode."""


def principal_components(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subjects × 2, and those two components' shares of the variance."""
    left, sizes, _ = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)
    return left[:, :2] * sizes[:2], sizes[:2] ** 2 / (np.sum(sizes**2) or 1.0)


def suits_umap(embeddings: np.ndarray) -> bool:
    return len(np.unique(embeddings, axis=0)) >= FEWEST_FOR_UMAP


class Layouts:
    """A layout is stored in its run's folder, so its points never move."""

    def __init__(self) -> None:
        self._child = Child("explain.layouts", {"NUMBA_CACHE_DIR": str(home_folder() / "numba")})
        self._turn = threading.Lock()
        self._answers: dict[Path, list[list[float]] | str | None] = {}

    def umap(self, folder: Path, embeddings: np.ndarray, neighbours: int, distance: float) -> np.ndarray | None:
        """Subjects × 2, or None while it is being computed."""
        settings = {"n_neighbors": min(neighbours, len(np.unique(embeddings, axis=0)) - 1), "min_dist": distance}
        digest = hashlib.sha256(embeddings.tobytes() + json.dumps(settings).encode()).hexdigest()[:16]
        path = folder / f"layout-{digest}.json"
        with contextlib.suppress(OSError, ValueError, TypeError):  # a damaged layout is made again
            return np.array(json.loads(path.read_bytes()), dtype=float).reshape(len(embeddings), 2)
        if path not in self._answers:
            self._answers[path] = None
            message = {"x": embeddings.tolist(), "settings": settings}
            threading.Thread(target=self._ask, args=(path, message), daemon=True).start()
        if (answer := self._answers[path]) is None:
            return None
        if isinstance(answer, str):
            raise IDATLabError(f"UMAP failed ({answer}), so this is PCA. Try other settings.")
        with contextlib.suppress(IDATLabError):
            write_json(path, answer)
        return np.array(answer)

    def close(self) -> None:
        self._child.close()

    def _ask(self, path: Path, message: dict[str, Any]) -> None:
        with self._turn:
            self._answers[path] = self._child.ask(message) or "its process ended unexpectedly"


@cache
def _load_umap() -> Any:
    """Importing umap compiles dozens of long kernels, for minutes. Here each waits until it is used, and few are."""
    import numba

    eager = numba.njit

    def lazy(*given: Any, **options: Any) -> Any:
        if given and inspect.isfunction(given[0]):
            return eager(*given, **options)
        # The short ones keep their signatures, by which their results are cut to size.
        return lambda kernel: eager(*given * (len(kernel.__code__.co_code) <= _SHORT_KERNEL), **options)(kernel)

    with patch.object(numba, "njit", lazy):
        from umap import UMAP
    return UMAP


def _umap(message: dict[str, Any]) -> list[list[float]] | str:
    try:
        # Subjects with the same visits share a point. As separate ones, they would fill each other's neighbourhoods.
        distinct, subject = np.unique(np.array(message["x"], dtype=np.float32), axis=0, return_inverse=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            layout = _load_umap()(**message["settings"], init="pca", random_state=0, n_jobs=1).fit_transform(distinct)
    except Exception as error:
        return repr(error)
    return list(layout[subject.ravel()].tolist())


if __name__ == "__main__":
    serve(_umap)
