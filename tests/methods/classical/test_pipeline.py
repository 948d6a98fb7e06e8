"""The example in the docstring of ``pipeline``, which shows how to add a method."""

from dataclasses import replace

import numpy as np

from core import simulate
from core.estimator.model import fit_model
from core.methods.classical.pipeline import Pipeline


class Peak(Pipeline):
    name = "peak"

    def features(self, cohort):
        return np.fmax.reduceat(cohort.values, cohort.offsets[:-1])


def test_a_name_and_features_make_a_method_that_can_be_saved():
    cohort = simulate(n=100)
    peaks = cohort.to_frame().groupby("id", sort=False)["value"].max().to_numpy()
    cohort = replace(cohort, outcome=3 * peaks + 1)
    model = fit_model(Peak(), cohort)
    np.testing.assert_allclose(model.outputs(cohort), cohort.outcome, atol=1e-3)

    restored = Peak().bind(model.schema, model.kind)
    restored.restore(*model.method.export())
    np.testing.assert_array_equal(replace(model, method=restored).outputs(cohort), model.outputs(cohort))
