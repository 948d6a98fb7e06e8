"""A time to an event, on every page."""

import re
import shutil
import sys

import numpy as np
import pytest

import core
from core.export.page import run_page
from core.export.script import script_of
from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow

SECTIONS = ["Attention", "Borrowing", "What matters", "Clusters", "With and without", "One subject"]


def liver(lab):
    return lab.open("data").set("Source", "Real examples").set("Real example", "liver-event")


def test_the_data_page_shows_kaplan_meier_with_the_numbers_at_risk(lab, rdata, drawn):
    patients = rdata("survival", "pbcseq").groupby("id").first()
    liver(lab).set("Inputs until", 6.0).set("Horizon", 11.0).set("Landmark", 6.0)
    assert "The Kaplan–Meier risk by the horizon is 42.3%" in lab.text
    at_risk = drawn["Kaplan–Meier"].query("series == 'Everyone, number at risk'")
    expected = [(patients["futime"] / 365.25 >= years).sum() for years in at_risk["years"]]
    assert at_risk["label"].astype(int).tolist() == expected
    assert "competing event" not in lab.text
    assert "If one of them is a competing event" in lab.set("Statuses that are events", ["2"]).text


def test_other_methods_are_left_out_with_the_reason(lab, rdata):
    liver(lab).open("train")
    assert "Boosting" not in lab.control("Also compare with").options
    assert re.search(
        "Not for a time to an event, since .* censoring: Linear, Boosting", lab.control("Also compare with").help
    )


@pytest.mark.parametrize("model", ["idat&epochs=3", "idat-pretrained"])
def test_a_simulation_goes_from_its_link_through_a_run_to_every_section_of_inspect(lab, model, tmp_path, monkeypatch):
    lab.follow("train", f"case=III&n=150&censored=0.4&folds=2&model={model}")
    lab.press("Train").wait_for("Kaplan–Meier's is")
    assert {"kaplan-meier-by-predicted-risk", "auc-by-horizon", "brier-score-by-horizon"} <= set(lab.charts)
    lab.open("inspection")
    for section in SECTIONS:
        assert not lab.set("Section", section).errors
    assert "the risk by time 2 is" in lab.text
    assert "kaplan-meier-by-cluster" in lab.set("Section", "Clusters").charts

    run = RunStore().runs(Run)[0]
    assert "Efron" in run_page(run).decode()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "idatlab.core", core)
    variables = {}
    exec(script_of(run), variables)
    np.testing.assert_allclose(
        variables["predictions"]["prediction"], run.held_out_predictions()["prediction"], atol=1e-5
    )


def test_the_weighted_sum_of_the_pretrained_model_is_the_subjects_risk(lab, rdata):
    liver(lab).open("train").set("Model", "idat-pretrained").press("Train").wait_for("Kaplan–Meier's is")
    lab.open("inspection").set("Section", "Borrowing")
    risk = RunStore().runs(Run)[0].predictions()["prediction"][0]
    assert f"1 − exp(−cumulative hazard), or {risk:.0%}" in lab.text


def test_a_sweep_varies_the_landmark(lab, rdata, drawn):
    liver(lab).open("sweeps").set("Data", "The Data page's cohort").set("What if we change", "landmark")
    lab.set("Methods", ["summary", "mean"]).wait_for("Each landmark has its own subjects")
    assert lab.charts[0] == "brier-score-against-landmark"
    assert '--vary "landmark=2,3,4"' in lab.expand("sweep_command").test.main.code[-1].value


def test_a_run_of_release_1_opens_with_a_caution(root, tmp_path, monkeypatch, another):
    shutil.copytree(root / "tests/fixtures/release-1/event/runs", tmp_path / "runs")
    monkeypatch.setenv("IDATLAB_HOME", str(tmp_path))
    lab = another()
    lab.test.session_state["train_tab"] = "Stored runs"
    lab.open("train").press("Open")
    assert "overstate the risk" in lab.text
    assert "confusion-matrix" in lab.charts
    assert "overstate the risk" in lab.open("inspection").text
