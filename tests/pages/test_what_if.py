"""Home, the subjects' curves and the Plan page, driven as a user drives them."""

import numpy as np
import pytest

from core import simulate
from core.studies.subject_curves import curves_table

pytestmark = pytest.mark.slow

ERRORS = "Error on 300 new subjects"


@pytest.mark.parametrize(
    ("label", "value"),
    [("Observed", 25), ("Noise", 1.0), ("Subjects", 20), ("Case", "III"), ("Who is seen when", "dropout")],
)
def test_each_of_homes_controls_changes_the_errors_and_is_in_its_link(lab, another, drawn, label, value):
    before = drawn[ERRORS]
    lab.set(label, value)
    after = drawn.pop(ERRORS)
    assert after["low"][0] != before["low"][0]
    another().follow("home", lab.link)
    assert drawn[ERRORS].equals(after)


def test_a_subjects_curve_is_what_the_command_gives(lab, drawn):
    lab.follow("data", "case=I&n=80&curves=true").wait_for("along each principal component")
    lab.set("Subject", "7").set("Band", 0.8)
    curve = drawn["Reconstructed curve"].query("series == 'Curve'")
    expected = curves_table(simulate(n=80), curve["time"].to_numpy(float), 0.8).query("id == '7'")
    np.testing.assert_allclose(curve[["value", "low"]].to_numpy(float), expected[["estimate", "lower"]])
    assert drawn["Reconstructed curve"].query("series == 'Forecast'")["time"].max() == pytest.approx(1.1)


def test_a_plan_from_a_simulation_says_what_it_rests_on_and_has_a_link(lab, another):
    lab.open("data").set("Subjects", 200).open("plan").set("Visits", 12).set("Your own schedule", ["0.1", "0.9"])
    lab.wait_for("rests on the curve model")
    assert "The error for 12 visits is an extrapolation" in lab.text
    other = another().follow("plan", lab.link).wait_for("Your schedule gives")
    assert [part.value for part in other.test.markdown] == [part.value for part in lab.test.markdown]


def test_a_small_pilot_gets_a_statement_and_no_chart(lab):
    lab.open("data").set("Subjects", 20).open("plan")
    for question in ("When", "How many"):
        lab.set("Question", question)
        while not lab.errors:
            lab.run()
        assert "too small to plan from" in lab.errors
        assert lab.charts == []


def test_a_cohort_without_an_outcome_is_sent_back_to_the_data_page(lab):
    assert "needs a pilot cohort with an outcome" in lab.open("data").set("Source", "Upload").open("plan").text
