"""The In-context page: clicks on its chart, edits in its table, and the steps through the layers."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def tile(tab, label):
    """The element that shows the value of the metric with this label."""
    metric = tab.page.get_by_test_id("stMetric").filter(has=tab.page.get_by_text(label, exact=True))
    return metric.get_by_test_id("stMetricValue")


def test_click_a_query_edit_the_points_and_step_through_the_layers(tab):
    tab.open("/in-context")
    query = tab.page.get_by_role("spinbutton", name="Query")
    tab.click_chart(0.25, 0.2)
    expect(query).not_to_have_value("0.5")
    assert float(query.input_value()) == pytest.approx(0.24, abs=0.01)
    estimate = tile(tab, "Exact").inner_text()
    weights = tile(tab, "Constructed weights").inner_text()

    tab.click("Adds a point")
    tab.click_chart(0.25, 0.04)
    tab.shows("of 129 points")
    raised = tile(tab, "Constructed").inner_text()
    assert float(raised) > float(estimate)
    assert tile(tab, "Constructed weights").inner_text() == weights
    tab.click("Removes a point")
    added = tab.page.locator(".scatterlayer .trace").first.locator(".point").last.bounding_box()
    area = tab.page.locator(".nsewdrag").first.bounding_box()
    across = (added["x"] + added["width"] / 2 - area["x"]) / area["width"]
    down = (added["y"] + added["height"] / 2 - area["y"]) / area["height"]
    tab.click_chart(across, down)
    expect(tile(tab, "Constructed")).to_have_text(estimate)

    tab.click("Step through the layers")
    tab.shows("The prompt is a matrix Z")
    expect(tab.page.locator(".xtick", has_text="s·u²/2")).to_be_visible()
    for block, stage in enumerate(("Centre", "Centre", "Weight", "Build the basis"), 1):
        tab.button("Step").click()
        tab.shows(f"Block {block} of 34: {stage}.")
        tab.settle()
    tab.button("Play").click()
    tab.shows(re.compile(r"Block ([6-9]|\d\d) of 34"))
    if tab.button("Pause").count():
        tab.button("Pause").click()
    expect(tab.button("Play")).to_be_visible()
    tab.button("Read out").click()
    tab.shows("Block 34 of 34: Read out.")
    final = tab.page.get_by_text(re.compile("^Estimate: ")).inner_text()
    assert float(final.removeprefix("Estimate: ").rstrip(".")) == pytest.approx(float(estimate), abs=1e-5)
    tab.button("Reset").click()
    tab.shows("The prompt is a matrix Z")


def test_a_point_is_edited_in_the_table(tab):
    tab.open("/in-context")
    tab.type("Query: x", 0.5)
    before = tile(tab, "Trained").inner_text()
    tab.click("Edit the points as a table")
    tab.edit_first_row(5)
    expect(tile(tab, "Trained")).not_to_have_text(before)
    tab.button("Undo my edits").click()
    expect(tile(tab, "Trained")).to_have_text(before)
