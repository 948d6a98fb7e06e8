"""A shared server, on which each visitor has a private workspace and all have one queue."""

import pytest
from playwright.sync_api import expect

from core.jobs.training import Run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(serve):
    with serve("--shared") as started:
        yield started


def test_two_visitors_share_the_queue_and_nothing_else(server, visit, clinic_frame, tmp_path):
    first = visit(server)
    second = visit(server)
    clinic_frame.to_csv(tmp_path / "private.csv", index=False)
    first.open("/data")
    first.click("Upload")
    first.upload("Cohort file", tmp_path / "private.csv")
    expect(first.page.locator(".js-plotly-plot").first).to_be_visible()
    first.go("Train")
    first.click("Advanced")
    first.type("Epochs", 100_000)
    first.button("Train").click()
    first.shows("Loss so far")
    (theirs,) = map(Run, server.home.glob("workspaces/*/runs/*-*"))

    with server.worker_paused():
        signs_of_no_run = {
            "/data": "Run: none yet",
            "/inspect": "There is no run to inspect yet",
            "/sweeps": "Run the sweep",
            f"/train?run={theirs.id}&run_training={theirs.id}": "Run: none yet",
        }
        for path, sign in signs_of_no_run.items():
            second.open(path)
            second.shows(sign)
            assert "private" not in second.page.locator("body").inner_text().replace("private workspace", "")
            assert second.page.get_by_role("button", name="Stop").count() == 0
            assert second.page.get_by_text("Dask scheduler").count() == 0
        second.click("Stored runs")
        second.shows("Every run is stored")
        second.open("/train?case=I&n=40&epochs=2")
        second.button("Train").click()
        second.shows("Waiting, number 1 in the queue")
        (key,) = (cookie["value"] for cookie in second.page.context.cookies() if cookie["name"] == "idatlab_visitor")
        assert key not in second.copy_link()
        assert key not in second.page.url
        assert key not in second.page.evaluate("document.cookie")
    assert theirs.state == "running"
    assert not theirs.stop_requested

    first.button("Stop").click()
    second.shows("Over 40 subjects")
    first.page.reload()
    first.shows("This is the best model up to then")
    for tab, own, other in ((first, "private.csv", "Case I"), (second, "Case I", "private.csv")):
        tab.click("Stored runs")
        expect(tab.page.locator("table tbody tr").filter(visible=True)).to_have_count(1)
        listed = tab.page.get_by_role("tabpanel").filter(visible=True).inner_text()
        assert own in listed
        assert other not in listed
        assert str(server.home) not in listed
    second.click("Delete")
    second.click("Delete for good")
    assert list(server.home.glob("workspaces/*/runs/*-*")) == [theirs.folder]
    assert theirs.has_result
    assert not (server.home / "runs").exists()


def test_a_visitor_with_two_jobs_can_stop_the_running_one_and_is_told_of_the_cap(server, visit):
    tab = visit(server)
    tab.open("/train?case=I&n=40&epochs=100000")
    tab.button("Train").click()
    tab.shows("Loss so far")
    with server.worker_paused():
        tab.type("Seed", 1)
        tab.button("Train").click()
        tab.shows("Waiting, number 1 in the queue")
        runs = sorted(map(Run, server.home.glob("workspaces/*/runs/*-*")), key=lambda run: run.created)
        running, waiting = runs[-2:]
        expect(tab.page.get_by_role("button", name="Stop").filter(visible=True)).to_have_count(2, timeout=20_000)

        tab.open("/in-context?section=Rates&alpha=1.5")
        tab.button("Compute").click()
        tab.shows("You have 2 jobs going")
        tab.shows("These settings have not been computed in full")

    tab.page.locator(f".st-key-going_{waiting.id} button").click()
    expect(tab.page.locator(f".st-key-going_{waiting.id}")).to_have_count(0)
    assert running.state == "running"
    assert waiting.state == "cancelled"
    tab.page.locator(f".st-key-going_{running.id} button").click()
    expect(tab.page.locator(f".st-key-going_{running.id}")).to_have_count(0)
    assert running.state == "stopped"
