"""Home's sliders, and a study that is planned from an upload."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_homes_charts_follow_a_slider_and_outlast_a_refresh(tab):
    tab.open("/")
    visits = tab.page.get_by_role("figure", name="Three subjects").locator(".point")
    expect(visits).to_have_count(3 * 10)
    before = pd.read_csv(tab.download_chart("Error on"))

    tab.page.get_by_role("slider", name="Observed").press("End")
    expect(visits).to_have_count(3 * 30)
    tab.settle()
    after = pd.read_csv(tab.download_chart("Error on"))
    assert (after["high"] < before["low"]).all()

    tab.page.reload()
    expect(visits).to_have_count(3 * 30)


def test_charts_that_are_out_of_view_are_drawn_too(tab):
    tab.page.set_viewport_size({"width": 1280, "height": 400})
    tab.open("/data")
    tab.type("Subjects", 50)
    expect(tab.page.get_by_role("figure", name="Who was seen when").locator(".point")).to_have_count(50 * 10)


def test_plan_a_study_from_an_upload(tab, tmp_path):
    """The outcome is the change in weight from week 4 to week 16."""
    rng = np.random.default_rng(0)
    weights = 70 + rng.normal(size=(200, 11)).cumsum(axis=1)
    outcome = weights[:, 8] - weights[:, 2] + 0.5 * rng.normal(size=200)
    columns = {"id": np.arange(200).repeat(11), "week": np.tile(2 * np.arange(11), 200), "weight": weights.ravel()}
    pd.DataFrame(columns | {"outcome": outcome.repeat(11)}).to_csv(tmp_path / "pilot.csv", index=False)

    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", tmp_path / "pilot.csv")
    tab.shows("200 subjects")
    tab.go("Plan")
    tab.type("Visits", 2)
    tab.shows("the best choice found is at 4 and 16 (week)")
    tab.choose("Your own schedule", "20")
    tab.shows("which is clearly worse than the plan")
    schedules = pd.read_csv(tab.download("Download the schedules")).set_index(["schedule", "visits"])
    assert schedules.loc[("planned", 2), "error"] == pytest.approx(0.5, rel=0.15)

    tab.type("Visits", 12)
    tab.shows("only 11 times to choose from")
    tab.click("How many")
    tab.shows("By extrapolation, 800 subjects")
    tab.page.reload()
    tab.shows("By extrapolation, 800 subjects")
