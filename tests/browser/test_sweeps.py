"""The Sweeps page: a sweep that is stopped and resumed, and the precomputed ones."""

import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_start_a_sweep_see_points_arrive_stop_and_resume(tab, server):
    def stored():
        """When each stored fit was written. The folder's pace.json is no fit: it records this computer's speed."""
        fits = [path for path in server.home.glob("cells/*.json") if path.stem != "pace"]
        return {path: path.stat().st_mtime_ns for path in fits}

    tab.open("/sweeps?methods=summary")
    tab.choose("Methods", "PACE + network")
    tab.shows("Adds 15 fits of PACE + network")
    tab.shows("the log MSE of Summary is")

    tab.button("Run the sweep").click()
    expect(tab.page.get_by_role("figure", name="Results so far")).to_contain_text("PACE + network")
    tab.button("Stop").click()
    tab.shows("Run computes only the rest")
    before = stored()
    assert 15 < len(before) < 30
    tab.page.reload()
    tab.shows(f"Adds {30 - len(before)} fit")

    tab.button("Run the sweep").click()
    tab.shows("Every method is on the chart")
    tab.shows("PACE + network is clearly the best")
    tab.settle()
    assert len(stored()) == 30
    assert before.items() <= stored().items()
    table = pd.read_csv(tab.download("Download the results"))
    assert table.groupby(["model", "observed"])["mse"].count().tolist() == [3] * 10


def test_another_precomputed_sweep_clears_the_choice_of_methods_on_the_screen(tab):
    tab.open("/sweeps?precomputed=Sparsity,+Case+I&show=linear,idat&at=observed_0.1,noise_0.3")
    tab.shows("At observed fraction 10%")
    tab.choose("Preset", "Sparsity, Case II")
    tab.shows("On average")
    expect(tab.page.get_by_role("combobox", name="Compare at")).to_have_value("all settings")
    expect(tab.page.get_by_test_id("stMain").get_by_test_id("stMultiSelect")).not_to_contain_text("Linear")
