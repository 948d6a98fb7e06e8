"""The Sweeps page, driven as a user drives it."""

import pytest

from core.studies.sweeps import shipped
from core.studies.sweeps.run import SweepRun
from core.support.text import duration

pytestmark = pytest.mark.slow

ASK = "What if we change"


@pytest.mark.parametrize("name", shipped.SWEEPS)
def test_it_opens_on_precomputed_results(lab, name):
    lab.open("sweeps").set("Precomputed sweep", name)
    assert f"**Precomputed** by `{shipped.COMMAND}`" in lab.text
    assert "times the floor" in lab.text
    assert len(lab.charts) == 1
    assert lab.expand("sweep_cost").charts[1] == "time-to-fit"
    assert lab.expand("sweep_table").test.table[0].value.index[-1] == "Bayes floor"
    assert lab.expand("sweep_command").test.main.code[-1].value.startswith("idatlab sweep --case")


def test_the_scoreboard_keeps_the_papers_figures_apart(lab):
    lab.open("sweeps").test.session_state["sweeps_tab"] = "Scoreboard"
    assert lab.run().charts == ["measured-here-mse-at-20-observed", "measured-here-the-real-tasks"]
    for control, value, shown in (
        ("View", "One task", "IDAT is number"),
        ("View", "The paper's claims", "not measured here"),
    ):
        lab.control(control).set_value(value)
        lab.test.session_state["sweeps_tab"] = "Scoreboard"
        assert shown in lab.run().text
        assert len(lab.test.table) == 1


def test_the_first_sweep_is_the_one_that_is_benchmarked(lab):
    plan = SweepRun(shipped.FIRST_SWEEP, None)
    assert f"{plan.fits} fits: about {duration(plan.seconds_left())}" in lab.open("sweeps").text


def test_a_heatmap_over_two_settings(lab):
    lab.open("sweeps").set("Methods", ["summary", "mean"]).set(ASK, "mechanism").set("And also", "n").set("Seeds", 2)
    lab.press("Run the sweep").wait_for("Summary is clearly the best")
    lab.set("As a heatmap", True).set("Minus", "mean")
    assert lab.charts == ["summary-minus-mean"]
    assert "60 fits, of which 60 are stored" in lab.text
    assert lab.set("Show only", ["mean"]).control("Heatmap of").value == "mean"


def test_classes_of_the_data_pages_cohort(lab, rdata):
    lab.open("data").set("Source", "Real examples").set("The outcome is", "above").set("Threshold", 2.0)
    lab.open("sweeps").set("Data", "The Data page's cohort").set("Methods", ["summary", "mean"]).set(ASK, "n")
    assert "from 5 to 132" in lab.errors
    lab.set("Values of sample size", ["50", "100"]).press("Run the sweep").wait_for("splits share subjects")
    assert lab.set("Metric", "auc").charts[0] == "auc-against-sample-size"
    command = lab.expand("sweep_command").test.main.code[-1].value
    assert ".csv '--value=log bilirubin' --categorical=outcome" in command


def test_baselines_join_the_train_page_and_pace_the_data_page(lab):
    lab.open("data").set("Subjects", 150)
    assert lab.expand("pace").charts[-3:] == ["mean-curve", "covariance-surface", "eigenfunctions"]
    lab.open("train").set("Epochs", 1).set("Also compare with", ["pace-linear", "linear"]).set("Imputation", "locf")
    lab.press("Train").wait_for("Over 150 subjects")
    assert list(lab.test.dataframe[0].value["Method"])[:3] == ["IDAT", "PACE + linear", "Linear"]


def test_a_filter_stays_with_its_own_sweep(lab):
    lab.open("sweeps").set("Methods", ["summary", "mean"]).set("And also", "nothing else").set("Seeds", 2)
    lab.press("Run the sweep").wait_for("Summary is clearly the best").set("Show only", ["mean"])
    assert "the log MSE of Mean is" in lab.text
    lab.set("Seeds", 3).press("Run the sweep").wait_for("over 3 seeds")
    assert lab.control("Show only").value == []
    assert "The observed fraction does not change Mean" in lab.text


def test_the_page_says_beforehand_which_methods_the_batch_size_does_not_reach(lab):
    lab.open("sweeps").set("Methods", ["idat", "idat-pretrained"]).set(ASK, "batch_size")
    assert "The batch size does not change Pretrained IDAT, which has no batch size to set" in lab.text
