import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from core.charts import classes
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request


@pytest.fixture(scope="module", params=["two", "three"])
def evaluation(request, clinic):
    return evaluate(clinic(request.param), Request(settings={"epochs": 5}))


@pytest.mark.slow
def test_the_confusion_matrix_counts_the_predictions(evaluation):
    test = evaluation.held_out_predictions.query("model == 'idat'")
    (matrix,) = classes.confusion(evaluation.report).data
    np.testing.assert_array_equal(matrix.z, confusion_matrix(test["outcome"], test["prediction"]))


@pytest.mark.slow
def test_the_area_under_the_models_roc_curves_is_its_auc(evaluation):
    report = evaluation.report
    names = ["IDAT"] if len(report.classes) == 2 else report.classes
    curves = {curve.name: curve for curve in classes.roc(report).data}
    areas = [np.trapezoid(curves[name].y, curves[name].x) for name in names]
    assert np.mean(areas) == pytest.approx(report.scores["idat"]["AUC"].value)
