import numpy as np
import pytest


@pytest.fixture(scope="module")
def tables():
    """The gridded tables of 200 training and 60 new subjects: two variables at three times, with 40% missing."""
    rng = np.random.default_rng(0)
    table = 5 + rng.normal(size=(260, 1)) + 0.4 * rng.normal(size=(260, 6))
    table[rng.random(table.shape) < 0.4] = np.nan
    return table[:200], table[200:]
