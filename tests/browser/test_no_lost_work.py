"""Double-clicks, renames, reloads and lessons lose neither a run nor an edit."""

import re
from functools import cache

import pandas as pd
import pytest
from playwright.sync_api import expect

from core import simulate
from core.evaluation.report import Request
from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow


@cache
def finished_run(seed, name):
    """The order of a small run, and the files that it ends with."""
    order = Run.order(simulate(n=30), Request(settings={"epochs": 1, "device": "cpu"}, seed=seed), name)
    run, _ = RunStore().find_or_create(order)
    return order, run.execute(lambda _: False)


@pytest.fixture
def store(server, without_cross_fitting):
    """Three finished runs, and no others."""
    store = RunStore(server.home)
    for seed, name in enumerate(["oldest", "middle", "newest"]):
        order, files = finished_run(seed, name)
        run, _ = store.find_or_create(order)
        run.finish(files, stopped=False)
    return store


def names(store):
    return [run.name for run in store.runs(Run)]


@pytest.mark.parametrize("pause", [0, 120, 400])
def test_a_double_click_deletes_one_run_and_undo_brings_it_back(store, tab, pause):
    tab.open("/train")
    tab.click("Stored runs")
    tab.choose("Run", "1. oldest")
    tab.click("Delete")
    tab.double_click("Delete for good", pause)
    assert names(store) == ["newest", "middle"]
    tab.page.reload()
    tab.settle()
    tab.click("Stored runs")
    tab.page.get_by_role("button", name="Undo").first.click()
    expect(tab.page.get_by_role("combobox", name="Run", exact=True)).to_have_value("1. oldest")
    assert names(store) == ["newest", "middle", "oldest"]


def test_the_choice_stays_on_a_renamed_run(store, tab):
    tab.open("/train")
    tab.click("Stored runs")
    tab.choose("Run", "1. oldest")
    for name in ("first try", "second try"):
        if not tab.page.get_by_label("New name").is_visible():
            tab.click("Rename")
        tab.page.get_by_label("New name").fill(name)
        tab.click("Save the name")
        assert names(store) == ["newest", "middle", name]
    tab.click("Open")
    tab.shows("second try: predict")


def test_a_subjects_table_takes_one_edit_after_another(store, tab):
    tab.open("/inspect")
    tab.page.get_by_test_id("stMain").get_by_text("One subject", exact=True).click()
    tab.settle()
    tab.type_down_the_table(1.25, 2.25, 0.75)
    table = pd.read_csv(tab.download_chart("The curve")).query("series == 'As edited'")
    assert list(table["value"][:3]) == [1.25, 2.25, 0.75]


def test_edits_to_points_outlast_other_edits_a_lesson_and_a_link(tab):
    def points():
        text = tab.page.locator("body").inner_text()
        return int(re.search(r"of (\d+) points, drawn", text)[1])

    tab.open("/in-context")
    link = tab.copy_link()
    tab.click("Adds a point")
    tab.click_chart(0.3, 0.2)
    tab.shows("of 129 points")
    tab.click("Advanced")
    tab.type("Seed", 1)
    assert points() == 128
    tab.click_chart(0.6, 0.2)
    tab.shows("of 129 points")
    tab.type("Seed", 0)
    assert points() == 129

    tab.page.get_by_test_id("stTopNavLink").filter(has_text="Home").click()
    tab.page.locator(".st-key-lesson_polynomial button").click()
    tab.shows("Your own edits are kept")
    tab.click("Leave the lesson")
    tab.open(link)
    assert points() == 128
    tab.click("Adds a point")
    tab.click_chart(0.4, 0.2)
    tab.click_chart(0.7, 0.2)
    tab.shows("of 130 points")
    tab.open(link)
    tab.click("Bring those edits back")
    assert points() == 130
    tab.click("Bring those edits back")
    assert points() == 129
    tab.page.reload()
    tab.shows("of 129 points")


def test_the_table_of_points_takes_one_edit_after_another(tab):
    tab.open("/in-context")
    tab.click("Edit the points as a table")
    tab.type_down_the_table(0.125, 0.25, 0.375)
    table = pd.read_csv(tab.download_chart("The fit, and the query's window")).query("series == 'Data'")
    assert list(table["y"][:3]) == [0.125, 0.25, 0.375]


def test_a_lone_run_can_be_stopped_from_another_page(store, tab):
    tab.open("/train?case=I&n=40&epochs=100000")
    tab.button("Train").click()
    tab.shows("Loss so far")
    tab.go("Data")
    tab.button("Stop").click()
    expect(tab.button("Stop")).to_be_hidden()
    assert store.runs(Run)[0].state == "stopped"
