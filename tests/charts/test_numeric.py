import numpy as np

from core import simulate
from core.charts import numeric
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request


def test_the_residuals_that_are_drawn_as_inside_are_the_covered_subjects():
    result = evaluate(simulate(n=200), Request("mixed", folds=5))
    inside, outside = numeric.residuals(result.report).data
    tested = result.held_out_predictions.query("model == 'mixed'")
    is_covered = tested["outcome"].between(tested["lower"], tested["upper"])
    assert set(outside.text) == set(tested["id"][~is_covered])
    np.testing.assert_allclose(inside.y, (tested["outcome"] - tested["prediction"])[is_covered])
