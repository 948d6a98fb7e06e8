import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from core.explain.projections import BackgroundUMAP
from core.jobs.store import RunStore
from core.jobs.training import Run
from core.methods.idat.network import Network

pytestmark = pytest.mark.slow  # each test trains a model in the worker process


@pytest.fixture(autouse=True)
def umap_is_never_ready(monkeypatch):
    """The browser test waits for the real one."""
    monkeypatch.setattr(BackgroundUMAP, "project", lambda *_: None)


def upload(lab, content):
    return lab.open("data").set("Source", "Upload").upload("Cohort file", content)


def two_newest_reports():
    return [run.report() for run in RunStore().runs(Run)[:2]]


def assert_every_colouring_is_drawn(lab):
    for colouring in lab.control("Colour by").options:
        assert len(lab.set("Colour by", colouring).charts) == 5


def test_the_demo_opens_every_section(lab, monkeypatch):
    assert "no trained IDAT" in lab.open("inspection").text
    lab.press("Train a demo: two hidden groups, in a few seconds").wait_for("Attention is not an effect")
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
    assert lab.set("Section", "What matters").charts == ["measured-effect", "attention-received"]


def test_classes_with_covariates_and_the_twin(lab, clinic_frame):
    upload(lab, clinic_frame.to_csv(index=False).encode())
    lab.set("Outcome column", "three").set("Measured variables", ["weight", "pressure"])
    lab.set("Baseline covariates", ["age", "arm"])
    lab.open("train").set("Epochs", 3).press("Train").wait_for("log loss")

    lab.open("inspection").set("Variable", "pressure").set("Attention of", "One subject")
    assert len(lab.set("Section", "What matters").charts) == 4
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


def test_an_auto_run_is_not_swapped_for_another(lab):
    lab.open("data").set("Subjects", 40)
    lab.open("train").set("Model", "auto").press("Train").wait_for("too few subjects")
    assert "The current run is Auto" in lab.open("inspection").text
    assert not lab.charts

    lab.press("Train IDAT on the same data").wait_for("Attention is not an effect")
    idat, auto = two_newest_reports()
    assert idat.model == "idat"
    assert auto.model == "auto"
    assert idat.test_ids == auto.test_ids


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
    lab.open("train").set("Epochs", 2).press("Train").wait_for("On 48 test")
    assert re.search(r"near \*\*201\d \(year\)", lab.open("inspection").text)
