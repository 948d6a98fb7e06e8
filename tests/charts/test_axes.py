import numpy as np
import pytest

from core.charts.in_context.smoothing import curves
from core.charts.style import log_axis, new_figure
from core.methods.in_context.points import table_points
from core.methods.in_context.scene import local_fit, make_scene
from core.methods.in_context.smoother import Smoother, SmootherSettings
from core.reading.reader import Reading


@pytest.mark.parametrize("lowest", [0.011, 0.21, 0.51, 1.01, 130])
@pytest.mark.parametrize("ratio", [5.1, 9, 80, 2_000, 1e6])
def test_a_wide_log_axis_has_a_few_ticks_in_view(lowest, ratio):
    figure = new_figure("x", "y").add_scatter(x=[1, 2, 3], y=[lowest, None, lowest * ratio])
    ticks = np.array(log_axis(figure, "y")["tickvals"])
    assert 2 <= np.sum((lowest <= ticks) & (ticks <= lowest * ratio)) <= 9


@pytest.mark.parametrize("values", [[1.1, 1.9], [2.1, 9], [3, 3], [0, None]])
def test_a_narrow_log_axis_leaves_its_ticks_to_plotly(values):
    assert "tickvals" not in log_axis(new_figure("x", "y").add_scatter(x=[1, 2], y=values), "y")


def axis_of(x_cells):
    file = "x,y\n" + "".join(f"{cell},{number % 3}\n" for number, cell in enumerate(x_cells))
    smoother = Smoother(table_points(Reading().table(file.encode()), ["x"], "y"), SmootherSettings(degree=0))
    fit = local_fit(smoother, smoother.low, None, [])
    return curves(smoother, make_scene(smoother, smoother.low, None), fit, "query").layout.xaxis


@pytest.mark.parametrize(
    ("first", "last", "labels"),
    [
        ("2019-11-20", "2022-02-01", ("2020", "2021", "2022")),
        ("2020-02-03", "2020-11-20", ("Apr 2020", "Jul 2020", "Oct 2020")),
        ("2020-02-03", "2020-05-20", ("Mar 2020", "Apr 2020", "May 2020")),
        ("2020-02-27", "2020-03-01", ("27 Feb 2020", "28 Feb 2020", "29 Feb 2020", "01 Mar 2020")),
        ("2020-02-27 09:30", "2020-02-27 12:10", ("27 Feb 10:00", "27 Feb 11:00", "27 Feb 12:00")),
    ],
)
def test_a_covariate_of_dates_has_dates_on_its_axis(first, last, labels):
    axis = axis_of([first, last, first, last])
    assert axis.ticktext == labels
    assert axis.range[0] < axis.tickvals[0] < axis.tickvals[-1] < axis.range[1]


def test_a_covariate_of_numbers_that_look_like_years_keeps_its_numbers():
    assert axis_of([2020.2, 2020.4, 2020.9, 2021.3]).ticktext is None
