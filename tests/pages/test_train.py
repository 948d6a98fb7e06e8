import numpy as np
import pytest

from core import simulate
from core.evaluation.report import Request
from core.jobs.opened_run import open_members
from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow


def open_stored_runs(lab):
    lab.test.session_state["train_tab"] = "Stored runs"
    return lab.run()


def test_a_run_is_shown_stored_reopened_renamed_and_deleted(lab):
    lab.open("data").set("Subjects", 200).open("train").set("Epochs", 3).press("Train")
    lab.wait_for("Over 200 subjects, in 5-fold cross-validation")
    assert list(lab.test.dataframe[0].value["Method"]) == ["IDAT", "Mixed model", "Summary", "Mean", "Bayes floor"]
    assert lab.charts[:5] == ["test-error", "learning", "calibration", "residuals", "interval-coverage"]
    assert "The final model was then fitted to all 200 subjects" in lab.text
    assert "The model file holds data of 128 training subjects" in lab.text

    before = RunStore().runs(Run)
    lab.press("Train")
    assert "already stored" in lab.test.toast[0].value
    assert RunStore().runs(Run) == before

    open_stored_runs(lab).control("New name").set_value("mine")
    lab.press("Save the name")
    assert "mine" in lab.text

    open_stored_runs(lab).press("Delete for good")
    assert RunStore().runs(Run) == before[1:]
    assert "Press Train" in lab.text


def test_classes_get_a_roc_and_a_confusion_matrix_and_new_files_are_predicted(lab, clinic_frame):
    data = clinic_frame.to_csv(index=False).encode()
    lab.open("data").set("Source", "Upload").upload("Cohort file", data).set("Outcome column", "three")
    lab.set("Baseline covariates", ["age", "arm"]).open("train").set("Epochs", 3).set("Inter-sample attention", False)
    lab.set("Folds", 2).press("Train").wait_for("the log loss of IDAT (time only)")
    assert lab.charts[:6] == [
        "test-error",
        "learning",
        "precision-and-recall",
        "confusion-matrix",
        "roc",
        "calibration",
    ]

    lab.upload("New subjects", b"id,day\n1,2\n")
    assert "lacks 'time', 'weight'" in lab.errors
    lab.upload("New subjects", data)
    assert "Predictions for 240 subjects" in lab.text
    lab.set("Predict with", "A model file").upload("Model file", data)
    assert "not an IDAT Lab model" in lab.errors


def test_the_threshold_slider_trades_precision_for_recall(lab):
    lab.open("data").set("Subjects", 200).set("A yes-or-no outcome", True).set("Prevalence", 10)
    lab.open("train").set("Epochs", 2).set("Design", "split").press("Train").wait_for("the commonest class alone gives")
    report = RunStore().runs(Run)[0].report()
    probabilities = np.array(report.test_outputs["idat"])[:, 1]
    for threshold in (0.01, 0.99):
        lab.set("Call 1 from a probability of", threshold)
        tiles = {tile.label: tile.value for tile in lab.test.metric}
        is_called = probabilities >= threshold
        assert tiles["Accuracy"] == f"{np.mean(is_called == report.test_truth):.1%}"

    # At the last threshold, nobody is called.
    assert tiles["Accuracy"] == tiles["Always the commoner class"]
    assert tiles["Recall"] == "0%"


def test_methods_that_are_not_installed_are_listed_with_their_line(lab, monkeypatch):
    monkeypatch.setattr("core.methods.registry._is_installed", lambda package: package == "tabpfn")
    lab.open("train")
    assert "XGBoost, LightGBM" in lab.text
    assert "XGBoost" not in lab.control("Also compare with").options
    assert [code.value for code in lab.test.sidebar.code] == [
        'pip install ".[baselines]"',
        'pip install ".[autogluon]"',
    ]
    lab.set("Also compare with", ["tabpfn"]).press("Train")
    assert "downloaded unasked" in lab.errors


def test_bad_settings_are_refused_and_kept(lab):
    before = RunStore().runs(Run)
    lab.open("train").set("Heads", 5).press("Train")
    assert "multiple of heads" in lab.errors
    lab.open("data").open("train")
    assert lab.control("Heads").value == 5
    assert RunStore().runs(Run) == before


def test_an_outcome_that_does_not_vary_is_refused(lab, inputs):
    lab.open("data").set("Source", "Upload").upload("Cohort file", (inputs / "constant-outcome.csv").read_bytes())
    lab.open("train").press("Train")
    assert "does not vary" in lab.errors


def test_auto_shows_its_weights_and_leads_on_to_inspect(lab):
    lab.open("data").set("Subjects", 12).set("Observed", 2).open("train").set("Model", "auto")
    lab.set("Also compare with", []).set("Design", "split").press("Train").wait_for(
        "The weights come from 12 validation subjects"
    )
    assert lab.charts[:2] == ["test-error", "weights"]
    assert "Next: inspect it" in [link.proto.label for link in lab.test.get("page_link")]


def test_the_page_opens_on_a_first_look_at_whichever_cohort_is_current(lab, drawn):
    before = RunStore().runs(Run)
    lab.open("data").set("Subjects", 60).open("train").wait_for("In 5-fold cross-validation of 60 subjects")
    assert lab.charts == ["cross-validated-error", "each-rival-minus-pretrained-idat"]
    assert set(drawn["Cross-validated error"]["row"]) == {"Pretrained IDAT", "Mixed model", "Summary", "Bayes floor"}
    assert RunStore().runs(Run) == before

    lab.press("Keep the pretrained model").wait_for("in 5-fold cross-validation, the RMSE of Pretrained IDAT")
    assert lab.charts[:2] == ["test-error", "paired-differences"]
    assert "holds no training subject's data" in lab.text
    assert "The network was not trained" in lab.text
    assert "cross-validated-error" not in lab.open("data").open("train").charts

    lab.open("data").set("Subjects", 61).open("train").wait_for("In 5-fold cross-validation of 61 subjects")
    assert "This run is of other data" in lab.text


def test_a_cohort_without_a_first_look_gets_the_reason_and_no_error(lab, inputs):
    lab.open("data").set("Source", "Upload").upload("Cohort file", (inputs / "constant-outcome.csv").read_bytes())
    assert "There is no first look. The outcome does not vary" in lab.open("train").text
    assert not lab.errors


def test_fine_tuning_shows_its_losses_and_says_which_weights_were_kept(lab, drawn):
    lab.follow("train", "case=I&n=125&observed=0.03&model=fine-tuned&validation=split")
    lab.press("Train").wait_for("On 25 test subjects")
    report = RunStore().runs(Run)[0].report()
    assert ("the pretrained weights were kept" in lab.text) == (not report.facts["tuned"])
    assert drawn["Fine-tuning"]["epoch"].min() == 0
    assert "**Run:** Pretrained IDAT with fine-tuning, finished" in lab.text


def test_the_pretrained_model_is_offered_as_a_rival(lab):
    assert "Pretrained IDAT" in lab.open("train").control("Also compare with").options


def test_one_click_at_home_stores_the_pretrained_model_and_the_cohorts_pages_then_name_it(lab):
    assert "On two hidden groups." in lab.text
    lab.open("data").set("Subjects", 30).open("home")
    assert "On Case I (10% observed" in lab.text
    lab.press("Train a model now")
    assert lab.test.title[0].value == "Inspect"
    lab.open("train").wait_for("Over 30 subjects")
    lab.set("Model", "idat-pretrained").press("Train")
    assert "already stored" in lab.test.toast[0].value
    for page in ("data", "train"):
        assert "**Run:** Pretrained IDAT, finished" in lab.open(page).text
    for page in ("home", "sweeps", "in_context"):  # which do not use the cohort
        assert "**Cohort:**" not in lab.open(page).text
    lab.open("data").set("Seed", 1)
    assert "**Run:** Pretrained IDAT on another simulation, finished" in lab.text


@pytest.mark.slow
def test_a_newcomers_one_click_ends_on_attention_and_clusters_that_matter(lab):
    lab.open("inspection").set("Section", "One subject")
    lab.open("home").press("Train a model now").wait_for("is most sensitive to visits")
    assert "Pretrained IDAT on Case III" in lab.text
    (opened,) = open_members(RunStore().runs(Run)[0])
    assert opened.attention_share > 0.5
    assert "**2 clusters**" in lab.set("Section", "Clusters").text
    assert lab.open("data").control("Subjects").value == 600


def test_analyse_my_cohort_leads_to_the_upload(lab):
    lab.press("**Analyse my cohort**").open("data")
    assert lab.control("Source").value == "Upload"


def test_an_interrupted_run_greets_the_next_visit_and_starts_again_with_one_click(lab):
    order = Run.order(simulate(n=35), Request(settings={"epochs": 1}), "cut short")
    run, _ = RunStore().find_or_create(order)
    run.interrupt()
    assert "The app was closed before this run finished." in lab.open("train").text
    assert not lab.errors
    lab.test.button(key=f"again_{run.id}").click()
    lab.wait_for("On 7 test subjects")


def test_the_positive_class_is_chosen_on_the_data_page(lab, clinic_frame):
    study = clinic_frame.assign(outcome=clinic_frame["two"].map({"high": "case", "low": "control"}))
    lab.open("data").set("Source", "Upload").upload("Cohort file", study.to_csv(index=False).encode())
    assert lab.control("Positive class").value == "case"
    lab.set("Positive class", "control").open("train").set("Epochs", 1).set("Folds", 2).press("Train")
    lab.wait_for("The positive class is control")


def test_the_controls_for_classes_are_offered_only_for_classes(lab):
    lab.open("train")
    assert "Class balance" not in [box.label for box in lab.test.number_input]
    lab.open("data").set("A yes-or-no outcome", True).open("train")
    assert "Class balance" in [box.label for box in lab.test.number_input]


def test_only_changed_settings_are_asked_for_and_each_rival_gets_those_that_it_has(lab):
    lab.open("data").set("Subjects", 30).open("train").set("Device", "cpu").set("Epochs", 1)
    lab.set("Also compare with", ["linear", "pace-linear"]).set("Imputation", "locf").press("Train")
    lab.wait_for("Over 30 subjects")
    request = RunStore().runs(Run)[0].request
    assert request.settings == {"preset": "default", "epochs": 1, "device": "cpu"}
    assert request.rivals == {"linear": {"imputation": "locf"}, "pace-linear": {}}
