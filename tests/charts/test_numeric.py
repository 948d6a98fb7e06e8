import numpy as np

from core import simulate
from core.charts import numeric
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request


def test_residuals_inside_the_band_are_the_covered_subjects():
    report = evaluate(simulate(n=200), Request(settings={"epochs": 2})).report
    edges, dots = numeric.residuals(report).data
    half_width = edges.y[0]
    assert np.mean(np.abs(dots.y) <= half_width) == report.coverage["All"].value
