"""The Sweeps page, driven as a user drives it."""

import pytest

from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.studies.sweeps import shipped
from core.studies.sweeps.descriptions import setting_label

pytestmark = pytest.mark.slow

ASK = "What if we change"


@pytest.mark.parametrize("name", shipped.SWEEPS)
def test_a_preset_sets_the_sidebar_and_shows_its_precomputed_results(lab, drawn, name):
    preset = shipped.load()[name]
    lab.open("sweeps").set("Seeds", 2).set("Fine-tune the pretrained IDAT", True).set("Preset", name)
    assert not lab.test.warning
    assert lab.control("Preset").value == name
    assert lab.control("Methods").value == preset.sweep.models
    assert "**Precomputed,**" in lab.text
    assert "times the floor" in lab.text
    chart = drawn[f"Log MSE against {setting_label(preset.varied[0])}, in Case {preset.sweep.fixed['case']}"]
    assert sorted(chart["log MSE"]) == pytest.approx(sorted(preset.means("log_mse")["value"]))
    assert lab.expand("sweep_cost").charts[1] == "time-to-fit"
    assert lab.expand("sweep_table").test.table[0].value.index[-1] == "Bayes floor"
    assert lab.expand("sweep_command").test.main.code[-1].value.startswith("idatlab sweep --case")


def test_a_sidebar_that_has_left_its_preset_shows_none_of_the_presets_results(lab, drawn):
    lab.open("sweeps").set("Preset", "Mesh, the same visits").set("Subjects to fit", 30).set("Subjects to test", 100)
    lab.wait_for("each tested on 100 fresh subjects")
    assert lab.control("Preset").value is None
    assert "Precomputed" not in lab.text
    assert "IDAT" not in set(drawn["Log MSE against mesh size, in Case I"]["series"])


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


def test_it_opens_on_the_instant_methods_and_a_run_adds_the_trained_one(lab, drawn):
    title = "Log MSE against observed fraction, in Case I"
    lab.open("sweeps").set("Values of observed fraction", ["0.1", "0.2"]).set("IDAT epochs", 1).wait_for("On average")
    before = drawn[title]
    assert list(before["series"].unique()) == ["Pretrained IDAT", "Mixed model", "Bayes floor"]
    assert "Adds 6 fits of IDAT" in lab.text

    lab.press("Run the sweep").wait_for("Every method is on the chart").wait_for("On average")
    after = drawn[title]
    assert list(after["series"].unique()) == ["IDAT", "Pretrained IDAT", "Mixed model", "Bayes floor"]
    assert list(after.query("series != 'IDAT'")["log MSE"]) == pytest.approx(list(before["log MSE"]))


def test_a_stored_sweep_opens_whole_whatever_the_sidebar_says(lab, wait_until):
    lab.open("sweeps").set("Methods", ["summary", "mean"]).set("Case", "II").press("Run the sweep")
    lab.set("Methods", ["mixed"])
    wait_until(lambda: not RunStore().live(SweepJob))
    lab.test.session_state["sweeps_tab"] = "Stored sweeps"
    assert "Observed fraction: Case II" in lab.run().text
    assert "The observed fraction does not change Mean" in lab.text
    assert "Mixed model" not in lab.text


def test_a_heatmap_over_two_settings(lab):
    lab.open("sweeps").set("Methods", ["summary", "mean"]).set(ASK, "mechanism").set("And also", "n").set("Seeds", 2)
    lab.wait_for("Summary is clearly the best")
    lab.set("As a heatmap", True).set("Minus", "mean")
    assert lab.charts == ["summary-minus-mean"]
    assert "Every method is on the chart" in lab.text
    assert lab.set("Show only", ["mean"]).control("Heatmap of").value == "mean"


def test_classes_of_the_data_pages_cohort(lab, rdata):
    lab.open("data").set("Source", "Real examples").set("The outcome is", "above").set("Threshold", 2.0)
    lab.open("sweeps").set("Data", "The Data page's cohort").set("Methods", ["summary", "mean"]).set(ASK, "n")
    assert lab.control("Values of sample size").value == ["16", "33", "66", "132"]
    assert not lab.errors
    assert "from 5 to 132" in lab.set("Values of sample size", ["50", "200"]).errors
    lab.set("Values of sample size", ["50", "100"]).wait_for("splits share subjects")
    assert lab.set("Metric", "auc").charts[0] == "auc-against-sample-size"
    command = lab.expand("sweep_command").test.main.code[-1].value
    assert '.csv "--value=log bilirubin" --covariate=age --covariate=sex' in command
    assert "--categorical=outcome" in command


def test_baselines_join_the_train_page_and_pace_the_data_page(lab):
    lab.open("data").set("Subjects", 150)
    assert lab.expand("pace").charts[-3:] == ["mean-curve", "covariance-surface", "eigenfunctions"]
    lab.open("train").set("Epochs", 1).set("Also compare with", ["pace-linear", "linear"]).set("Imputation", "locf")
    lab.press("Train").wait_for("Over 150 subjects")
    assert list(lab.test.dataframe[0].value["Method"])[:3] == ["IDAT", "PACE + linear", "Linear"]


def test_a_filter_stays_with_its_own_sweep(lab):
    lab.open("sweeps").set("Methods", ["summary", "mean"]).set("And also", "nothing else").set("Seeds", 2)
    lab.wait_for("Summary is clearly the best").set("Show only", ["mean"])
    assert "the log MSE of Mean is" in lab.text
    lab.set("Seeds", 3).wait_for("over 3 seeds")
    assert lab.control("Show only").value == []
    assert "The observed fraction does not change Mean" in lab.text


def test_the_page_says_beforehand_which_methods_the_batch_size_does_not_reach(lab):
    lab.open("sweeps").set("Methods", ["idat", "idat-pretrained"]).set(ASK, "batch_size")
    lab.wait_for("The batch size does not change Pretrained IDAT, which has no batch size to set")


def test_a_typed_fraction_is_labelled_like_the_others_and_kept_once(lab):
    label = "Values of observed fraction"
    lab.follow("sweeps", "first_values=0.1,0.3,30")
    assert lab.control(label).options[-2:] == ["30%", "30"]
    assert lab.errors, "30 is no fraction"
    assert lab.set(label, ["0.1", "0.3", "10%"]).control(label).value == ["0.1", "0.3"]
