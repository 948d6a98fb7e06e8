import pytest

from core import IDATRegressor
from core.estimator.scikit_learn import fitted_model
from core.explain.subjects import Inspected


@pytest.fixture(scope="session")
def fitted(clinic):
    """The clinic has two variables, two covariates, and subjects with one visit."""
    cohort = clinic()
    return Inspected.of(
        fitted_model(IDATRegressor(epochs=8, batch_size=40, grid=10, device="cpu").fit(cohort[:180])), cohort
    )
