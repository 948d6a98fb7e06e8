"""The app on Windows Python under Wine, in Linux's Chromium. ``.ci/windows app`` sets that up, and runs this."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect
from sklearn.manifold import trustworthiness

from core import simulate

# Windows Python fails to start on a terminal or a file of Linux's, so its streams are null and a pipe.
WINE = ["bash", "-c", 'exec wine "$@" </dev/null > >(cat) 2>&1', "wine"]
PATIENCE = 900_000
"""Milliseconds. Under Wine, imports and UMAP's compiling are slow."""
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def app(serve, tmp_path):
    """The app, started by idatlab.exe in a folder that is not the checkout."""
    program = Path(os.environ["WINDOWS_SCRIPTS"], "idatlab.exe")
    with serve(program=[*WINE, program], folder=tmp_path, PYTHONPATH="") as server:
        yield server
        for process in processes_of(server):  # any that a failed test has left
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture
def new_tab(app, visit):
    """A function that opens the app as a new visitor."""

    def open_tab():
        tab = visit(app)
        tab.page.set_default_timeout(PATIENCE)
        return tab

    return open_tab


def processes_of(server):
    """The app's Windows processes. Linux does not see them as its children, but they have its own home folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):  # it has ended meanwhile
            is_of_windows = process.name() in ("idatlab.exe", "python.exe")
            if is_of_windows and process.environ().get("IDATLAB_HOME") == str(server.home):
                found.append(process)
    return found


def command_words(server):
    """The words of the command lines of the app's processes, among which are its children's modules."""
    return {word for process in processes_of(server) for word in process.cmdline()}


def upload_a_workbook(tab, folder):
    """A workbook is read in a child process. Neither its name nor its outcome's fits Windows' Western code page."""
    visits = simulate("III", n=120, observed=0.05).to_frame()[["id", "time", "value", "outcome"]]
    file = folder / "队列 1.xlsx"
    visits.rename(columns={"outcome": "Δ weight"}).to_excel(file, index=False)
    tab.open("/data")
    tab.click("Upload")
    tab.upload("Cohort file", file)
    tab.choose("Outcome column", "Δ weight")
    tab.shows("120 subjects")


def train(tab, epochs):
    epochs_field = tab.page.get_by_role("spinbutton", name="Epochs", exact=True)
    if not epochs_field.is_visible():
        tab.click("Advanced")
    tab.type("Epochs", epochs)
    tab.button("Train").click()


def train_to_the_end(tab):
    tab.go("Train")
    train(tab, epochs=30)
    tab.shows(re.compile(r"^Over 120 subjects, in 5-fold"))
    predictions = pd.read_csv(tab.download("Download predictions"))
    assert len(predictions) == 120
    assert predictions["prediction"].corr(predictions["observed"]) > 0.5


def see_a_real_umap(tab):
    tab.go("Inspect")
    tab.click("Clusters")
    expect(tab.page.locator(".xtitle").first).to_have_text("UMAP 1")
    tab.settle()
    table = pd.read_csv(tab.download("Download embeddings"))
    share_of_neighbourhoods_kept = trustworthiness(table.filter(like="embedding_"), table[["umap_1", "umap_2"]])
    assert share_of_neighbourhoods_kept > 0.8  # 0.5 by chance


def train_and_stop(tab):
    tab.go("Train")
    train(tab, epochs=100_000)
    tab.shows("Loss so far")
    tab.button("Stop").click()
    tab.shows("This is the best model up to then")


def sweep_stop_and_resume(tab):
    tab.open("/sweeps")
    tab.page.get_by_test_id("stMultiSelect").filter(has_text="Methods").get_by_label("Clear all").click()
    tab.settle()
    for method in ("Summary", "PACE + network"):
        tab.choose("Methods", method)
    tab.button("Run the sweep").click()
    expect(tab.page.get_by_role("figure", name="Results so far")).to_contain_text("PACE + network")
    tab.button("Stop").click()
    tab.shows("Run computes only the rest")
    tab.button("Run the sweep").click()
    tab.shows("Every method is on the chart")
    tab.settle()
    table = pd.read_csv(tab.download("Download the results"))
    assert table["mse"].count() == 30


def test_upload_train_umap_stop_sweep_and_end_the_task(app, new_tab, tmp_path, wait_until):
    tab = new_tab()
    upload_a_workbook(tab, tmp_path)
    train_to_the_end(tab)
    see_a_real_umap(tab)
    train_and_stop(tab)
    sweep_stop_and_resume(new_tab())

    # As the Task Manager would, end idatlab.exe alone, in the middle of a run.
    train(tab, epochs=99_999)
    tab.shows("Loss so far")
    assert {"core.jobs.worker", "core.explain.projections"} <= command_words(app)
    os.kill(app.pid, signal.SIGKILL)
    wait_until(lambda: not processes_of(app))


def test_ctrl_c_in_the_middle_of_a_run_leaves_no_process(app, new_tab, wait_until):
    tab = new_tab()
    tab.open("/train?case=I&n=40&epochs=100000")
    tab.button("Train").click()
    tab.shows("Loss so far")
    assert "core.jobs.worker" in command_words(app)
    for process in processes_of(app):  # a console sends it to each of its processes
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGINT)
    wait_until(lambda: not processes_of(app))
    (ending,) = app.home.glob("runs/*/end.json")
    assert "The app was closed" in ending.read_text()
