"""The app's main job, from an uploaded file to downloaded predictions, and its safety along the way."""

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow


def test_upload_define_the_bilirubin_task_train_refresh_and_download(tab, server, rdata, tmp_path, wait_until):
    pbc = rdata("survival", "pbcseq")
    pbc.to_csv(tmp_path / "pbcseq.csv", index=False)
    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", tmp_path / "pbcseq.csv")
    tab.shows("312 subjects")
    tab.page.get_by_test_id("stMultiSelect").filter(has_text="Measured variables").get_by_label("Clear all").click()
    tab.settle()
    tab.choose("Measured variables", "bili")
    tab.choose("Convert time", "days to years")
    tab.choose("The outcome is", "Mean in a later window")
    tab.type("Inputs until", 2.5)
    tab.choose("Log-transform", "bili")
    tab.type("Outcome after", 2)
    tab.shows("Leakage")
    tab.type("Outcome after", 3.5)
    tab.type("Outcome until", 5.5)
    tab.click("Log-transform the outcome")
    tab.shows("165 subjects")

    tab.go("Train")
    tab.click("Advanced")
    tab.type("Epochs", 100_000)  # so that the run is still training after the refresh, on any machine
    tab.button("Train").click()
    tab.shows("Loss so far")
    tab.page.reload()
    tab.shows("Loss so far")
    tab.shows("for 165 subjects")
    tab.go("Data")
    tab.shows("165 subjects")
    tab.go("Train")
    (run,) = RunStore(server.home).runs(Run)
    wait_until(lambda: len(run.progress()["history"]) > 60)
    assert run.state == "running"
    tab.button("Stop").click()
    tab.shows("This is the best model up to then")

    predictions = pd.read_csv(tab.download("Download predictions"), index_col="id")
    later = pbc[(pbc["day"] > 3.5 * 365.25) & (pbc["day"] <= 5.5 * 365.25)]
    expected = np.log(later["bili"]).groupby(later["id"]).mean()
    assert len(predictions) == 312
    pd.testing.assert_series_equal(predictions["observed"].dropna(), expected, check_names=False)
    tested = predictions[predictions["subset"] == "test"]
    rmse = np.sqrt(np.mean((tested["observed"] - tested["prediction"]) ** 2))
    tab.shows(f"Over 33 subjects, in 1 of the 5 fits of 5-fold cross-validation, the RMSE of IDAT is {rmse:#.3g}")
    assert rmse < 0.8 * tested["observed"].std()

    model = tab.download("Download the model")
    tab.click("Predict a new file")
    tab.click("A model file")
    tab.upload("Model file", model)
    pbc[pbc["id"] > 300][["day", "bili", "id"]].to_csv(tmp_path / "new.csv", index=False)
    tab.upload("New subjects", tmp_path / "new.csv")
    new = pd.read_csv(tab.download("Download new predictions"), index_col="id")
    pd.testing.assert_frame_equal(new, predictions.loc[301:, ["prediction", "lower", "upper"]], atol=1e-4)


def test_names_with_markup_stay_text(tab, inputs, tmp_path):
    file = tmp_path / "_cohort_.csv"
    outcome = "![y](/y.png) <a href='/y'>y</a>"
    frame = pd.read_csv(inputs / "markup-in-names.csv", dtype=str).rename(columns={"outcome": outcome})
    frame.to_csv(file, index=False)
    value = frame.columns[2]
    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", file)
    tab.choose("Outcome column", outcome)
    expect(tab.page.locator(".ytitle").first).to_have_text(value)
    tab.go("Train")
    tab.shows(f"predict {outcome} from {value}")
    tab.click("Advanced")
    tab.type("Epochs", 2)
    tab.button("Train").click()
    tab.shows("too few subjects to tell the methods apart")
    main = tab.page.get_by_test_id("stMainBlockContainer")
    assert main.locator("img, a[href$='/y'], a[href$='m2']").count() == 0
    ids = pd.read_csv(tab.download("Download predictions"), dtype=str)["id"]
    assert "'=1+1" in set(ids)
    tab.click("Stored runs")
    tab.click("Rename")
    name = "# a -> b :smile: :red[c] <= www.example.org"
    tab.page.get_by_label("New name").fill(name)
    tab.page.keyboard.press("Enter")
    tab.settle()
    tab.button("Save the name").click()
    cell = main.locator("td").filter(has_text="smile")
    word_joiner = "\u2060"  # invisible; the page puts it in to keep text from being read as markup
    assert cell.inner_text().replace(word_joiner, "").strip() == name
    assert main.locator("table :is(h1, a)").count() == 0


def test_the_app_listens_on_loopback_only(tab, server):
    tab.open("/")
    expect(tab.page.locator(".js-plotly-plot").first).to_be_visible()
    sockets = psutil.Process(server.pid).net_connections()
    listening_on = {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
    assert listening_on == {"127.0.0.1"}


def test_a_click_in_one_tab_does_not_undo_anothers_choices(tab):
    tab.open("/train")
    other = tab.open_another()
    other.open("/data")
    other.type("Subjects", 77)
    tab.click("Stored runs")
    other.open("/train")
    other.shows("for 77 subjects")


def test_times_are_typed_down_the_table_of_labels_and_survive_a_reload(tab, tmp_path):
    rows = [f"{subject},{label},{subject + 5}" for subject in range(3) for label in ("Before", "During", "After")]
    (tmp_path / "visits.csv").write_text("\n".join(["id,visit,value", *rows]))
    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", tmp_path / "visits.csv")
    tab.shows("the time of 'Before' is not known")
    tab.type_down_the_table(-1, 2.5, 12)
    tab.shows("'Before' is -1, 'During' is 2.5, 'After' is 12")
    tab.page.reload()
    tab.shows("'Before' is -1, 'During' is 2.5, 'After' is 12")
