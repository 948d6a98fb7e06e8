import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from core import read_cohort, simulate
from core.charts import classes, results
from core.charts import cohort as cohort_charts
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request


def test_trajectories_show_each_subjects_visits_over_its_curve():
    cohort = simulate(n=5)
    curve, visits = cohort_charts.trajectories(cohort, subjects=2).data[2:]
    np.testing.assert_array_equal(curve.y, cohort.curves[1])
    np.testing.assert_array_equal([visits.x, visits.y], [cohort[1].times, cohort[1].values[:, 0]])


def test_counts_add_up_to_the_cohort(clinic, clinic_frame):
    cohort = clinic("three")
    bars = cohort_charts.visit_counts(cohort).data[0]
    assert dict(zip(bars.x, bars.y, strict=True)) == clinic_frame.groupby("id").size().value_counts().to_dict()
    assert sum(cohort_charts.outcome(cohort).data[0].y) == sum(cohort_charts.outcome(clinic()).data[0].y) == 240
    assert len(cohort_charts.design(cohort[:30]).data[0].x) == len(cohort[:30].times)


def test_weights_are_drawn_on_the_users_time_axis(clinic):
    first, second = cohort_charts.mechanism_weights("cluster", clinic(), (100, 300)).data
    np.testing.assert_array_equal(first.y, np.where(first.x >= 200, 4, 1))
    np.testing.assert_array_equal(second.y, 5 - first.y)


def test_users_text_is_not_markup(inputs):
    cohort = read_cohort(inputs / "markup-in-names.csv", value="**bmi** [kg](m2) $x$")
    figure = cohort_charts.trajectories(cohort, subjects=8)
    assert "Subject &lt;b&gt;two&lt;/b&gt;" in [trace.name for trace in figure.data]
    assert "$" not in figure.layout.yaxis.title.text


@pytest.mark.parametrize("outcome", ["two", "three"])
def test_class_charts_agree_with_the_predictions(clinic, outcome):
    result = evaluate(clinic(outcome), Request(settings={"epochs": 5}))
    test = result.predictions.query("subset == 'test'")
    matrix = classes.confusion(result.report).data[0].z
    np.testing.assert_array_equal(matrix, confusion_matrix(test["observed"], test["prediction"]))
    curves = classes.roc(result.report).data[1 : 2 if outcome == "two" else None]
    area = np.mean([np.trapezoid(curve.y, curve.x) for curve in curves])
    assert area == pytest.approx(result.report.scores["idat"]["AUC"].value)


def test_residuals_inside_the_band_are_the_covered_subjects():
    report = evaluate(simulate(n=200), Request(settings={"epochs": 2})).report
    band, dots = results.residuals(report).data
    assert np.mean(np.abs(dots.y) <= band.y[0]) == report.coverage["All"].value
