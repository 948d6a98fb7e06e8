"""What a newcomer meets: the first look, the ways to reproduce a run, a lesson, and an installed app."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow


def assert_opens(tab, path, title):
    tab.open(path)
    expect(tab.page.locator("h1")).to_have_text([title])
    tab.shows("Next:")
    expect(tab.page.locator(".js-plotly-plot .scatterlayer .trace").first).to_be_attached()
    assert tab.page.get_by_test_id("stAlertContentError").count() == 0


def verdict(tab):
    """The sentence that leads a finished run's results."""
    sentence = tab.page.get_by_text(re.compile(r"^Over \d+ subjects, in 5-fold"))
    expect(sentence).to_be_visible()
    return sentence.inner_text()


def test_train_opens_on_an_answer_and_then_on_the_run_until_the_cohort_changes(tab, server):
    tab.open("/train?case=I&n=100")
    tab.shows("In 5-fold cross-validation of 100 subjects")
    expect(tab.page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(2)  # these push the button down
    tab.settle()
    tab.double_click("Keep the pretrained model", pause=120)
    found = verdict(tab)
    assert len(RunStore(server.home).runs(Run)) == 1
    tab.page.reload()
    assert verdict(tab) == found
    tab.go("Data")
    tab.type("Subjects", 110)
    tab.go("Train")
    tab.shows("In 5-fold cross-validation of 110 subjects")
    tab.click("Result")
    tab.shows("This run is of other data")


@pytest.fixture(scope="module")
def installed_app(serve, installed, tmp_path_factory):
    """Another app, from a wheel and outside the checkout."""
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    with serve(program=[installed / "bin/idatlab"], folder=elsewhere, PYTHONPATH=str(installed)) as started:
        yield started


def test_a_link_a_script_and_a_report_each_reproduce_a_run(tab, installed_app, visit, installed, tmp_path):
    tab.open("/data")
    tab.choose("Case", "Case II: nonlinear")
    tab.type("Subjects", 120)
    tab.type("Seed", 5)
    tab.go("Train")
    tab.type("Seed", 2)
    tab.type("Epochs", 3)
    tab.button("Train").click()
    found = verdict(tab)
    link = tab.copy_link()

    # A new server would leave out the menu and the status line, if it took this first request for a plain page.
    other = visit(installed_app)
    assert_opens(other, link, "Train")
    other.shows("Cohort: Case II")
    other.button("Train").click()
    assert verdict(other) == found

    script = tab.download("Download a script")
    environment = os.environ | {"PYTHONPATH": str(installed)}
    out = subprocess.check_output([sys.executable, script], cwd=tmp_path, env=environment, text=True)
    rmse = float(re.search(r"idat +rmse +(\S+)", out)[1])
    assert f"the RMSE of IDAT is {rmse:#.3g}" in found
    first_three_decimals = f"{rmse:.4f}"[:-1]
    assert f"RMSE was {first_three_decimals}" in script.read_text()

    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="CSV").first.click()
    charted_errors = pd.read_csv(download.value.path(), index_col="row").iloc[:, 0]
    assert charted_errors["IDAT"] == pytest.approx(rmse, rel=1e-4)
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="SVG").first.click()
    drawing = download.value.path().read_text()
    assert download.value.suggested_filename == "test-error.svg"
    assert "Bayes floor" in drawing
    assert "Test error" in drawing
    assert "Arial" in drawing

    shutil.copy(tab.download("Download a report"), tmp_path / "report.html")
    tab.page.context.set_offline(True)
    tab.page.goto((tmp_path / "report.html").as_uri())
    expect(tab.page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(12)
    assert verdict(tab) == found


def test_a_lesson_leads_from_page_to_page(tab):
    tab.open("/")
    tab.click("What sparsity costs")
    tab.shows("with 50 visits each")
    tab.click("It about doubles")
    tab.shows("with 10 visits each")
    tab.page.reload()
    tab.shows("You chose “It about doubles”")
    tab.click("Leave the lesson")
    expect(tab.page.get_by_text("What sparsity costs")).to_have_count(0)


@pytest.fixture(scope="module")
def from_git(installed):
    """The folder of an install from a local git URL. Its source is the one from which the wheel was built."""
    source = installed.parent / "source"
    site = installed.parent / "git-site"
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Source"]):
        subprocess.run([*git, *command], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, f"git+{source.as_uri()}"], check=True)
    return site


def program_files(site):
    """The content of each file of the package and of its command, by its path in this folder of an install."""
    paths = [site / "bin/idatlab", *(site / "idatlab").rglob("*")]
    sources = [path for path in paths if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(site): path.read_bytes() for path in sources}


def test_an_install_from_git_is_the_same_program_as_the_wheels(installed, from_git):
    assert program_files(from_git) == program_files(installed)


def test_one_click_trains_a_model_in_an_installed_app(installed_app, visit, installed):
    assert str(installed / "idatlab/app.py") in psutil.Process(installed_app.pid).cmdline()
    tab = visit(installed_app)
    assert_opens(tab, "/", "Predict an outcome from a few irregular visits")
    tab.button("Train a model now").click()
    expect(tab.page.locator("h1")).to_have_text(["Inspect"])
    expect(tab.page.locator(".js-plotly-plot .heatmaplayer image").first).to_be_attached()
    tab.go("Train")
    assert "times the Bayes floor" in verdict(tab)
