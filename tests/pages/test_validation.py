"""Validation on the Train page: its designs, subgroups, a second cohort, and runs and links of release 1."""

import hashlib
import shutil

import numpy as np
import pytest

from core import make_estimator
from core.export.page import run_page
from core.jobs.store import RunStore
from core.jobs.training import Run
from pages.widgets.train import run_view

pytestmark = pytest.mark.slow


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def table_with(lab, column):
    (table,) = (frame.value for frame in lab.test.dataframe if column in frame.value)
    return table


@pytest.mark.parametrize(
    ("query", "design"),
    [
        ("n=990", "5-fold cross-validation"),
        ("n=1000", "20% set aside to test"),
        ("n=1000&model=idat-pretrained", "5-fold cross-validation"),
        ("n=1000&repeats=3", "3 repeats of 5-fold cross-validation"),
        ("n=100&validation=split&tested=30", "30% set aside to test"),
        ("n=100&training_seed=0&tested=30", "30% set aside to test"),  # a link of release 1
    ],
)
def test_the_sidebar_names_the_design(lab, query, design):
    assert f"{design}, then a final fit to everyone" in lab.follow("train", f"case=I&{query}").text


def test_a_level_that_is_too_high_is_refused_and_every_choice_is_kept(lab):
    before = RunStore().runs(Run)
    lab.follow("train", "case=I&n=50&model=idat-pretrained").set("Folds", 2).set("Interval level, %", 99).press("Train")
    assert "needs the errors of 99 subjects" in lab.errors
    assert "at most 96%" in lab.errors
    assert RunStore().runs(Run) == before
    lab.set("Interval level, %", 96).press("Train").wait_for("Over 50 subjects, in 2-fold cross-validation")


def test_subgroups_agree_with_the_held_out_predictions(lab, clinic_frame):
    lab.open("data").set("Source", "Upload").upload("Cohort file", as_csv(clinic_frame))
    lab.set("Baseline covariates", ["age", "arm"]).open("train").set("Model", "idat-pretrained").press("Train")
    shown = table_with(lab.wait_for("Over 240 subjects").set("Subgroups by", "arm"), "Subgroup").set_index("Subgroup")

    held_out = RunStore().runs(Run)[0].held_out_predictions().query("model == 'idat-pretrained'")
    arm_of = clinic_frame.groupby("id")["arm"].first()
    for arm, rows in held_out.groupby(held_out["id"].map(arm_of)):
        rmse = np.sqrt(np.mean((rows["outcome"] - rows["prediction"]) ** 2))
        coverage = rows["outcome"].between(rows["lower"], rows["upper"]).mean()
        assert shown.loc[arm, "Subjects"] == str(len(rows))
        assert shown.loc[arm, "RMSE"].startswith(f"{rmse:#.3g} (")
        assert shown.loc[arm, "Coverage"].startswith(f"{coverage:.1%} (")


def test_an_uploaded_model_of_two_classes_is_scored_on_a_second_cohort(lab, clinic, clinic_frame, tmp_path):
    cohort = clinic("two")
    model = make_estimator("mixed", kind="classification").fit(cohort[:160])
    model.save(tmp_path / "model.idat")
    other = clinic_frame[clinic_frame["id"] >= "160"]
    lab.open("train").set("Score", "A model file").upload("Model to score", (tmp_path / "model.idat").read_bytes())

    assert "has no outcomes" in lab.upload("External cohort", as_csv(other.drop(columns="two"))).errors
    lab.upload("External cohort", as_csv(other))
    accuracy = np.mean(model.predict(cohort[160:]) == cohort.outcome[160:])
    assert "On 80 external subjects" in lab.text
    assert f"Its accuracy is {accuracy:.1%}" in lab.text
    assert "decision-curve-external" in lab.charts
    assert "other units" not in lab.text
    assert "other units" in lab.upload("External cohort", as_csv(other.assign(weight=2.2 * other["weight"]))).text


def test_the_script_tells_an_external_file_from_a_training_file_of_the_same_name(lab, clinic_frame, monkeypatch):
    scripts = []
    monkeypatch.setattr(
        run_view, "download", lambda label, make, *_, **__: "script" in label and scripts.append(make())
    )
    is_first = clinic_frame["id"] < "100"
    files = {"data.csv": as_csv(clinic_frame[is_first]), "external-data.csv": as_csv(clinic_frame[~is_first])}
    lab.open("data").set("Source", "Upload").upload("Cohort file", files["data.csv"], "data.csv")
    lab.open("train").set("Model", "idat-pretrained").press("Train").wait_for("Over 100 subjects")
    lab.upload("External cohort", files["external-data.csv"], "data.csv")
    for name, content in files.items():
        assert f"'{name}': '{hashlib.sha256(content).hexdigest()[:16]}'" in scripts[-1]
    assert "external = read_cohort(\n    'external-data.csv'" in scripts[-1]


def test_runs_of_release_1_open_and_say_that_their_model_is_the_tested_one(root, tmp_path, monkeypatch, another):
    shutil.copytree(root / "tests/fixtures/format-1/runs", tmp_path / "runs")
    monkeypatch.setenv("IDATLAB_HOME", str(tmp_path))
    runs = RunStore().runs(Run)
    assert len(runs) == 2
    for run in runs:
        lab = another()
        lab.test.session_state["train_tab"] = "Stored runs"
        lab.open("train").control("Run").set_value(run.id)
        lab.test.session_state["train_tab"] = "Stored runs"  # AppTest does not keep a tab open
        lab.run().press("Open")
        assert run.report().verdict()[:20] in lab.text
        assert "opens on Inspect is that fit" in lab.text
        assert not lab.errors
        assert "was not fitted again to all subjects" in run_page(run).decode()
