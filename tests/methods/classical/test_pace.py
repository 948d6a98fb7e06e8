"""The PACE methods. The curve model under them is tested in tests/features."""

import pytest

from core import simulate
from core.methods.factory import make_estimator


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pace-kernel", "pace-nn"])
def test_the_nonlinear_heads_find_what_the_linear_one_cannot(name):
    cohort = simulate("II", n=1300, observed=0.2, seed=5)

    def unexplained_share(method):
        return 1 - make_estimator(method).fit(cohort[:300]).score(cohort[300:])

    assert unexplained_share(name) < 0.7 * unexplained_share("pace-linear")
