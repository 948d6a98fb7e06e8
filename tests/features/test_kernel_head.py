"""The kernel head, against scikit-learn's exact kernel ridge regression."""

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from core.cohort.outcomes import Numeric, Target
from core.features import kernel_head


def test_with_every_subject_a_landmark_it_is_kernel_ridge_regression(monkeypatch):
    penalty = 0.1
    monkeypatch.setattr(kernel_head, "_RIDGE_PENALTIES", np.array([penalty, 1e9]))  # the second is never chosen
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    new = rng.normal(size=(9, 2))
    y = np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=80)

    head = kernel_head.KernelHead()
    arrays = head.fit(x, Target(np.arange(80), y, Numeric()), seed=0).arrays
    (length,) = arrays["length"]
    (intercept,) = arrays["intercepts"]
    exact = KernelRidge(alpha=penalty, kernel="rbf", gamma=0.5 / length**2).fit(x, y - intercept)
    np.testing.assert_allclose(head.scores(arrays, new)[:, 0], exact.predict(new) + intercept, atol=1e-4)
