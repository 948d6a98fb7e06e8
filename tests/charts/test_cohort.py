import numpy as np
import pytest

from core import read_cohort, simulate
from core.charts import cohort as charts


def test_trajectories_show_each_subjects_visits_over_its_curve():
    cohort = simulate(n=5)
    _, _, second_curve, second_visits = charts.trajectories(cohort, subjects=2).data
    np.testing.assert_array_equal(second_curve.y, cohort.curves[1])
    np.testing.assert_array_equal(second_visits.x, cohort[1].times)
    np.testing.assert_array_equal(second_visits.y, cohort[1].values[:, 0])


def test_visit_counts_are_those_of_the_file(clinic, clinic_frame):
    (bars,) = charts.visit_counts(clinic("three")).data
    rows_by_subject = clinic_frame.groupby("id").size()
    assert dict(zip(bars.x, bars.y, strict=True)) == rows_by_subject.value_counts().to_dict()


@pytest.mark.parametrize("outcome", ["outcome", "three"])
def test_the_outcomes_bars_add_up_to_the_cohort(clinic, outcome):
    (bars,) = charts.outcome(clinic(outcome)).data
    assert sum(bars.y) == 240


def test_the_design_has_a_dot_for_each_visit(clinic):
    cohort = clinic("three")[:30]
    (dots,) = charts.design(cohort).data
    assert len(dots.x) == len(cohort.times)


def test_weights_are_drawn_on_the_users_time_axis(clinic):
    first, second = charts.mechanism_weights("cluster", clinic(), span=(100, 300)).data
    np.testing.assert_array_equal(first.y, np.where(first.x >= 200, 4, 1))
    np.testing.assert_array_equal(second.y, 5 - first.y)


def test_users_text_is_not_markup(inputs):
    cohort = read_cohort(inputs / "markup-in-names.csv", value="**bmi** [kg](m2) $x$")
    figure = charts.trajectories(cohort, subjects=8)
    assert "Subject &lt;b&gt;two&lt;/b&gt;" in [trace.name for trace in figure.data]
    assert "$" not in figure.layout.yaxis.title.text
