import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from core import load_model, read_cohort, simulate
from core.evaluation.report import Request
from core.jobs.store import RunStore
from core.jobs.training import Run
from core.methods.auto import MEMBERS
from core.methods.idat.network import Network
from core.simulation.cases import beta1
from core.support.text import rounded

pytestmark = pytest.mark.slow  # each test trains a model in the worker process

WHAT_MATTERS = ["measured-effect", "attention-received", "coefficient-function"]


def upload(lab, content):
    return lab.open("data").set("Source", "Upload").upload("Cohort file", content)


def two_newest_reports():
    return [run.report() for run in RunStore().runs(Run)[:2]]


def store_run(cohort, request, name="A run"):
    """Carry out a run in this process. A new visitor's Inspect page opens the newest."""
    run, _ = RunStore().find_or_create(Run.order(cohort, request, name))
    run.finish(run.execute(lambda progress: False), stopped=False)
    return run


def store_auto(monkeypatch, cohort, weights):
    """Store a run of an Auto that has only these members, with these weights."""
    with monkeypatch.context() as patch:
        patch.setattr("core.methods.auto.MEMBERS", {name: MEMBERS[name] for name in weights})
        patch.setattr("core.methods.auto.stacking_weights", lambda *_: np.array(list(weights.values())))
        return store_run(cohort, Request("auto", {"epochs": 1}), "Auto on a cohort")


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setenv("IDATLAB_HOME", str(tmp_path))


def assert_every_colouring_is_drawn(lab):
    for colouring in lab.control("Colour by").options:
        assert len(lab.set("Colour by", colouring).charts) == 5


def test_the_demo_opens_every_section(empty_store, lab, monkeypatch):
    assert "no run to inspect" in lab.open("inspection").text
    lab.press("Train a demo: two hidden groups, in under a minute").wait_for("Attention is not an effect")
    assert "There are **2 clusters**" in lab.set("Section", "Clusters").text
    assert lab.charts[0] == "embeddings-by-pca"
    assert "until UMAP is ready" in lab.text
    assert "You chose **3 clusters**, where the test supports 2" in lab.set("Clusters", 3).text
    lab.set("Section", "Borrowing")

    with monkeypatch.context() as patch:
        patch.setattr(Network, "forward", lambda *_: pytest.fail("the network was run again"))
        assert "averages over" in lab.set("Block", 2).set("Head", 2).text
        assert "In block 2, head 2" in lab.set("Section", "Attention").text
        assert_every_colouring_is_drawn(lab.set("Section", "Clusters").set("Layer", 1))
    assert lab.set("Section", "What matters").charts == WHAT_MATTERS


def test_one_subjects_prediction_follows_its_edited_covariates(lab, clinic, clinic_frame):
    run = store_run(clinic(), Request("idat-pretrained", folds=2))
    lab.open("inspection").set("Section", "One subject")
    subject = lab.control("Subject").value
    recorded = {name: lab.control(name).value for name in ("age", "arm")}
    other_arm = next(arm for arm in lab.control("arm").options if arm != recorded["arm"])
    lab.set("age", 44.5).set("arm", other_arm)

    edited_rows = clinic_frame[clinic_frame["id"] == subject].assign(age=44.5, arm=other_arm)
    (expected,) = load_model(run.model_bytes()).predict(clinic(frame=edited_rows))
    shown = re.search(r"As edited, the prediction is (-?[\d.]+)", lab.text)[1]
    assert shown == f"{expected:.{len(shown.partition('.')[2])}f}"

    assert "As edited" not in lab.press("Undo my edits").text
    assert {name: lab.control(name).value for name in recorded} == recorded
    assert "As edited" in lab.set("age", None).text
    assert "so far out" not in lab.text
    assert "so far out that the model reads it as the nearest ordinary one" in lab.set("age", 5_600.0).text


def test_classes_with_covariates_and_the_twin(lab, clinic_frame):
    upload(lab, clinic_frame.to_csv(index=False).encode())
    lab.set("Outcome column", "three").set("Measured variables", ["weight", "pressure"])
    lab.set("Baseline covariates", ["age", "arm"])
    lab.open("train").set("Epochs", 3).set("Folds", 2).press("Train").wait_for("log loss")

    lab.open("inspection").set("Variable", "pressure").set("Attention of", "A subject")
    assert len(lab.set("Section", "What matters").charts) == 6
    assert len(lab.set("Section", "Borrowing").charts) == 3
    assert "with probability" in lab.set("Section", "One subject").text
    assert_every_colouring_is_drawn(lab.set("Section", "Clusters"))

    lab.set("Section", "With and without").press("Train the twin").wait_for("changes the test log loss")
    assert len(lab.charts) == 7
    without, with_it = two_newest_reports()
    assert without.test_ids == with_it.test_ids
    assert not without.facts["settings"]["inter_sample"]
    loss_with = with_it.scores[with_it.model]["Log loss"].value
    loss_without = without.scores[without.model]["Log loss"].value
    shown_difference = float(re.search(r"log loss by (\S+) ", lab.text)[1])
    assert shown_difference == pytest.approx(loss_with - loss_without, rel=0.005)


def test_one_click_opens_the_pretrained_idat_on_the_current_cohort(empty_store, lab, drawn):
    lab.open("data").set("Subjects", 150)
    lab.open("inspection").press("Inspect the pretrained IDAT").wait_for("is most sensitive to visits")
    assert lab.charts == ["the-weight-on-each-visit", "the-mean-weight", "every-block-and-head", "in-focus"]
    assert re.search(r"blocks carry \*\*.*\d%\*\* of the predictions", lab.text)
    assert lab.set("Attention of", "A subject").charts[1] == "its-visits"

    (run,) = RunStore().runs(Run)
    prediction = run.predictions()["prediction"].iloc[0]
    assert f"the prediction is **{rounded(prediction)}**" in lab.set("Section", "Borrowing").text
    points = drawn["Whom it borrows from"].dropna(subset="label")
    assert len(points) == 150
    assert points["weight"] @ points["a training subject's outcome"] == pytest.approx(prediction, abs=1e-5)

    assert "all that the prediction is made from" in lab.set("Section", "Clusters").text
    assert_every_colouring_is_drawn(lab)
    assert "each subject's mean token" in lab.set("Layer", 1).text
    assert lab.set("Section", "What matters").charts == WHAT_MATTERS

    scores = run.report().scores
    difference = scores["idat-pretrained"]["MSE"].value - scores["mixed"]["MSE"].value
    shown = re.search(r"network changes the test MSE by (\S+) ", lab.set("Section", "With and without").text)
    assert float(shown[1]) == pytest.approx(difference, rel=0.005)


@pytest.mark.parametrize("outcome", ["rare", "three"])
def test_the_pretrained_idat_opens_classes_with_covariates(lab, clinic, outcome):
    store_run(clinic(outcome), Request("idat-pretrained", folds=2))
    first_class = {"rare": "event", "three": "high"}[outcome]
    assert f"log odds of '{first_class}'" in lab.open("inspection").set("Variable", "pressure").text
    assert "weight × working response" in lab.set("Section", "Borrowing").text
    assert len(lab.set("Section", "What matters").charts) == 5
    assert "with probability" in lab.set("Section", "One subject").text
    assert "changes the test log loss" in lab.set("Section", "With and without").text
    assert_every_colouring_is_drawn(lab.set("Section", "Clusters"))


def test_the_pretrained_idat_opens_subjects_with_1_to_1000_visits(lab):
    rng = np.random.default_rng(100)
    levels = rng.normal(size=30)
    visits = np.geomspace(1, 1_000, 30).round().astype(int)
    subject = np.repeat(np.arange(30), visits)
    frame = pd.DataFrame({"id": subject, "time": rng.random(len(subject)), "outcome": levels[subject]})
    frame["value"] = frame["outcome"] + rng.normal(size=len(frame))
    store_run(read_cohort(frame), Request("idat-pretrained"))
    lab.open("inspection").set("Attention of", "A subject")
    for section in ("Attention", "Borrowing", "One subject"):
        for chosen in ("0", "29"):
            assert lab.set("Section", section).set("Subject", chosen).charts
    for section in ("What matters", "Clusters", "With and without"):
        assert lab.set("Section", section).charts
    assert not lab.errors


def test_auto_opens_at_its_heaviest_transformer(lab, monkeypatch):
    store_auto(monkeypatch, simulate("I", n=40, seed=100), {"idat": 0.3, "idat-pretrained": 0.6, "mixed": 0.1})
    assert "Auto's Pretrained IDAT, which has 60% of Auto's weight" in lab.open("inspection").text
    assert "exactly the sum" in lab.set("Section", "Borrowing").text
    assert "Auto was tested only as a whole" in lab.set("Section", "With and without").text
    assert "Auto as a whole" in lab.set("Section", "One subject").text

    assert "Auto's IDAT, which has 30%" in lab.set("Member of Auto", "idat").text
    assert "averages over" in lab.set("Section", "Borrowing").text
    lab.set("Section", "With and without").press("Train IDAT on the same data").wait_for("needs the run's twin")
    idat, auto = two_newest_reports()
    assert idat.model == "idat"
    assert idat.test_ids == auto.test_ids


def test_an_auto_without_a_transformer_says_why_and_offers_one(lab, monkeypatch):
    store_auto(monkeypatch, simulate("I", n=40, seed=101), {"idat": 0.0, "mixed": 1.0})
    assert "gave IDAT no weight" in lab.open("inspection").text
    assert not lab.charts
    lab.press("Fit the pretrained IDAT to the same data").wait_for("is most sensitive to visits")


def test_a_tiny_cohort_keeps_pca(lab, inputs):
    upload(lab, (inputs / "subject-without-outcome.csv").read_bytes())
    lab.open("train").set("Epochs", 2).press("Train").wait_for("too few subjects")
    lab.open("inspection")
    for section in ("Borrowing", "What matters", "One subject", "Clusters"):
        assert lab.set("Section", section).charts
        assert not lab.errors
    assert "stays PCA" in lab.text
    assert "**one cluster**" in lab.text


def test_the_twins_clusters_agree_and_the_top_chart_follows_their_number(lab, drawn):
    def clusters_by_subject(side):
        return drawn[f"{side}: embeddings, by PCA"].set_index("label")["series"]

    lab.follow("train", "case=III&n=500&observed=0.2&epochs=3&tested=50").press("Train").wait_for("On 250 test")
    lab.open("inspection").set("Section", "With and without").press("Train the twin").wait_for("changes the test MSE")
    for k in (2, 3, 4):
        lab.set("Clusters", k)
        groups = drawn["Where borrowing helps, and where it hurts"]["row"]
        assert sorted(groups[groups.str.startswith("Cluster")]) == [f"Cluster {n + 1}" for n in range(k)]

        overlap = pd.crosstab(clusters_by_subject("With"), clusters_by_subject("Without")).to_numpy()
        agreement_by_numbering = [np.trace(overlap[list(order)]) for order in permutations(range(k))]
        assert np.trace(overlap) == max(agreement_by_numbering)


def test_a_peak_among_years_reads_as_a_year(lab, clinic_frame):
    years = clinic_frame.assign(year=2010 + clinic_frame["time"] // 40)[["id", "year", "weight", "outcome"]]
    upload(lab, years.to_csv(index=False).encode())
    lab.open("train").set("Epochs", 2).press("Train").wait_for("Over 240 subjects")
    assert re.search(r"\*\*at 201\d \(year\)", lab.open("inspection").text)


def test_case_i_has_its_coefficient_function_beside_the_true_one(empty_store, lab, drawn):
    store_run(simulate("I", n=200, observed=0.2, seed=100), Request("idat-pretrained"))
    text = lab.open("inspection").set("Section", "What matters").text
    assert "lies above zero from 0 to " in text
    assert "a linear model fitted beside the transformer" in text
    series = drawn["Coefficient function"].groupby("series")
    for name, tolerance in (("True β(t)", 1e-9), ("Estimated β(t)", 0.2)):
        curve = series.get_group(name)
        np.testing.assert_allclose(curve["β(t) of value"], beta1(curve["time"]), atol=tolerance)


def test_the_coefficients_follow_the_chosen_variable_and_class(empty_store, lab, clinic, drawn):
    store_run(clinic("three"), Request("idat-pretrained"))
    lab.open("inspection").set("Section", "What matters").set("Variable", "pressure")
    for label, sign in (("high", 1), ("low", -1)):
        lab.set("Class", label)
        assert sign * drawn["Coefficient function"]["β(t) of pressure"].mean() > 0


def test_single_visits_give_a_statement_in_place_of_coefficients(empty_store, lab):
    store_run(simulate("I", n=60, observed=0.01, seed=100), Request("idat-pretrained"))
    assert "cannot be estimated here" in lab.open("inspection").set("Section", "What matters").text
    assert "coefficient-function" not in lab.charts
    assert not lab.errors
