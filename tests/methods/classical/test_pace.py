"""The PACE methods. The curve model under them is tested in tests/features."""

import numpy as np
import pandas as pd
import pytest

from core import IDATLabError, load_model, read_cohort, simulate
from core.methods.factory import make_estimator


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pace-kernel", "pace-nn"])
def test_the_nonlinear_heads_find_what_the_linear_one_cannot(name, without_cross_fitting):
    cohort = simulate("II", n=1300, observed=0.2, seed=5)

    def unexplained_share(method):
        return 1 - make_estimator(method).fit(cohort[:300]).score(cohort[300:])

    assert unexplained_share(name) < 0.7 * unexplained_share("pace-linear")


@pytest.fixture(scope="module")
def levels_and_slopes():
    """Subjects who differ a hundred times as much in level as in slope, and those levels and slopes."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(300), 6)
    time = np.tile(np.linspace(-1, 1, 6), 300)
    level, slope = rng.normal(size=(2, 300))
    value = 100 * level[subject] + slope[subject] * time + 0.2 * rng.normal(size=1800)
    cohort = read_cohort(pd.DataFrame({"id": subject, "time": time, "value": value, "outcome": level[subject]}))
    return cohort, level, slope


@pytest.mark.parametrize("name", ["pace-linear", "pace-kernel", pytest.param("pace-nn", marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore:The prediction")
def test_prediction_error_keeps_a_small_component_that_99_percent_drops(levels_and_slopes, name, without_cross_fitting):
    cohort, _, slope = levels_and_slopes

    def r_squared(**settings):
        return make_estimator(name, **settings).fit(cohort[:200], slope[:200]).score(cohort[200:], slope[200:])

    assert r_squared() > 0.9
    assert r_squared(components="99%") < 0.1


def test_a_small_component_is_kept_for_classes_too(levels_and_slopes):
    cohort, _, slope = levels_and_slopes
    model = make_estimator("pace-linear", kind="classification").fit(cohort[:200], slope[:200] > 0)
    assert model.score(cohort[200:], slope[200:] > 0) > 0.9


def test_a_small_component_that_does_not_predict_is_dropped(levels_and_slopes):
    cohort, level, _ = levels_and_slopes
    outcome = level + np.random.default_rng(1).normal(size=300)
    chosen = make_estimator("pace-linear").fit(cohort, outcome)
    by_variance = make_estimator("pace-linear", components="99%").fit(cohort, outcome)
    np.testing.assert_allclose(chosen.predict(cohort), by_variance.predict(cohort))


@pytest.mark.parametrize("name", ["pace-linear", "idat"])
def test_an_unknown_rule_for_the_components_is_refused(name):
    with pytest.raises(IDATLabError, match="components"):
        make_estimator(name, components="95%")


@pytest.mark.parametrize("name", ["pace-kernel", "idat"])
def test_a_model_of_release_1_has_the_99_percent_rule(root, name):
    model = load_model(root / f"tests/fixtures/format-1/{name}-outcome.idat", device="cpu")
    assert model.get_params()["components"] == "99%"
