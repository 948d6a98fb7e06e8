import pytest

from core import IDATRegressor
from core.estimator.scikit_learn import fitted_model
from core.explain.members import members_of


@pytest.fixture(scope="session")
def regressor(clinic):
    """Fitted to the first 180 of the clinic's 240 subjects."""
    return IDATRegressor(epochs=8, batch_size=40, grid=10, device="cpu").fit(clinic()[:180])


@pytest.fixture(scope="session")
def inspected(regressor, clinic):
    """The regressor with the whole clinic, which has two variables, two covariates, and subjects with one visit."""
    return members_of(fitted_model(regressor))[0].inspected(clinic())
