"""UMAP's process is replaced here by a fixed answer. A browser test waits for the real one."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from core import IDATLabError
from core.explain.projections import BackgroundUMAP, principal_components
from core.support.process import Child

EMBEDDINGS = np.random.default_rng(0).normal(size=(50, 5)) * [5, 3, 1, 1, 1]
POINTS = EMBEDDINGS[:, :2]


@pytest.fixture
def project(tmp_path, monkeypatch, wait_until):
    """Project the embeddings as a newly started app would, with a child process that gives this answer."""

    def with_answer(answer):
        monkeypatch.setattr(Child, "ask", lambda *_: answer)
        umap = BackgroundUMAP()
        wait_until(lambda: umap.project(tmp_path, EMBEDDINGS, 15, 0.25) is not None)
        return umap.project(tmp_path, EMBEDDINGS, 15, 0.25)

    return with_answer


def test_pca_is_scikit_learns():
    points, shares = principal_components(EMBEDDINGS)
    expected = PCA(2).fit(EMBEDDINGS)
    np.testing.assert_allclose(np.abs(points), np.abs(expected.transform(EMBEDDINGS)))
    np.testing.assert_allclose(shares, expected.explained_variance_ratio_)


def test_stored_points_never_move(project):
    project(POINTS.tolist())
    np.testing.assert_array_equal(project((POINTS + 1).tolist()), POINTS)


@pytest.mark.parametrize("content", [b"[[1, 2], [3", b"[[1, 2]]", b'{"a": 1}', b"null", b"\xff"])
def test_a_damaged_file_is_made_again(project, tmp_path, content):
    project(POINTS.tolist())
    (path,) = tmp_path.glob("layout-*.json")
    path.write_bytes(content)
    np.testing.assert_array_equal(project((POINTS + 1).tolist()), POINTS + 1)


@pytest.mark.parametrize(("answer", "reason"), [("MemoryError()", "MemoryError"), (None, "ended unexpectedly")])
def test_a_failure_is_told_with_its_reason(project, answer, reason):
    with pytest.raises(IDATLabError, match=f"UMAP failed .*{reason}"):
        project(answer)
