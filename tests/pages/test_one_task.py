"""The app, the command line, Python and the exported script give the same cohort and the same numbers."""

import io
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

import core
from core import load_model, read_cohort, validate
from core.evaluation.scores import metric_name
from core.export.script import script_of
from core.jobs.store import RunStore
from core.jobs.training import Run

pytestmark = pytest.mark.slow

BILIRUBIN = {
    "time": "day",
    "value": "bili",
    "convert": "days-to-years",
    "inputs": (0, 2.5),
    "log": "bili",
    "rule": "mean",
    "of": "bili",
    "later": (3.5, 5.5),
    "log_outcome": True,
}
MODELS = ["idat-pretrained", "mixed", "summary", "mean"]


@pytest.fixture(autouse=True)
def as_a_user_runs_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "idatlab.core", core)


def shown_flags(lab):
    """The file and the flags of the command that the Data page shows."""
    lab.expand("cohort_command")
    (command,) = (code.value for code in lab.test.code if code.value.startswith("idatlab read"))
    return shlex.split(command)[2:]


def as_read_from_csv(table):
    return pd.read_csv(io.StringIO(table if isinstance(table, str) else table.to_csv(index=False)))


def assert_same(table, expected):
    pd.testing.assert_frame_equal(as_read_from_csv(table), as_read_from_csv(expected), check_dtype=False, rtol=1e-6)


def run_script(run):
    variables = {}
    exec(script_of(run), variables)
    return variables


def test_the_bilirubin_task_through_all_four_doors(lab, rdata, idatlab, tmp_path):
    pbc = rdata("survival", "pbcseq")
    pbc.assign(centre=pbc["id"] % 25).to_csv("pbcseq.csv", index=False)

    # The app
    lab.open("data").set("Source", "Upload").upload("Cohort file", (tmp_path / "pbcseq.csv").read_bytes(), "pbcseq.csv")
    lab.set("Measured variables", ["bili"]).set("Groupings", ["centre"]).set("Convert time", "days to years")
    lab.set("The outcome is", "mean").set("Inputs until", 2.5).set("Log-transform", ["bili"])
    lab.set("Outcome after", 3.5).set("Outcome until", 5.5).set("Log-transform the outcome", True)
    flags = shown_flags(lab)
    lab.open("train").set("Model", "idat-pretrained").set("Device", "cpu").set("Seed", 3).set("Repeats", 2)
    lab.set("Group the folds by", "centre").set("Interval level, %", 80).press("Train")
    lab.wait_for("Over 165 subjects, in 2 repeats of 5-fold cross-validation, grouped by centre")
    run = RunStore().runs(Run)[0]

    # Python
    cohort = read_cohort("pbcseq.csv", grouping="centre", **BILIRUBIN)
    scores, predictions = validate(
        cohort, MODELS, repeats=2, group="centre", level=0.8, seed=3, return_predictions=True
    )
    later = pbc[(pbc["day"] > 3.5 * 365.25) & (pbc["day"] <= 5.5 * 365.25)]
    np.testing.assert_allclose(cohort.outcome[cohort.has_outcome], np.log(later["bili"]).groupby(later["id"]).mean())
    assert_same(run.cohort().to_frame(), cohort.to_frame())
    assert_same(run.held_out_predictions(), predictions)
    by_metric = scores.set_index(["model", "metric"])
    for method, metrics in run.report().scores.items():
        for metric, shown in metrics.items():
            assert [shown.value, shown.low, shown.high] == pytest.approx(
                by_metric.loc[method, metric_name(metric)].tolist()
            )

    # The command line, with the flags that the page shows
    assert_same(idatlab("read", *flags)[1], cohort.to_frame())
    design = ["--repeats=2", "--group=centre", "--level=0.8", "--seed=3", "--predictions=held-out.csv"]
    assert_same(idatlab("validate", *flags, *design, *(f"--model={name}" for name in MODELS))[1], scores)
    assert_same((tmp_path / "held-out.csv").read_text(), predictions)
    idatlab("fit", *flags, "--model=idat-pretrained", "--group=centre", "--out=final.idat")
    final = run.predictions()[["id", "prediction", "lower", "upper"]]
    assert_same(idatlab("predict", "final.idat", "pbcseq.csv", "--level=0.8")[1], final)

    # The script
    script = run_script(run)
    assert_same(script["cohort"].to_frame(), cohort.to_frame())
    assert_same(script["scores"].query("subgroup == 'all' and metric != 'subjects'").drop(columns="subgroup"), scores)
    saved = load_model(run.file_name("idat", "repeated"))
    np.testing.assert_allclose(saved.predict_interval(cohort, 0.8), final[["lower", "upper"]], rtol=1e-6)

    pbc.iloc[1:].to_csv("pbcseq.csv", index=False)
    with pytest.raises(SystemExit, match="does not hold this run's data"):
        run_script(run)


def test_a_thinned_example_is_repeated_by_its_script(lab, rdata):
    lab.open("data").set("Source", "Real examples").set("Real example", "liver-event")
    lab.set("Thin the visits", True).set("Sparsity mechanism", "dropout").set("Seed", 4)
    assert {"--thin-mechanism", "--follow-up", "--event"} <= set(shown_flags(lab))
    lab.open("train").set("Model", "idat-pretrained").set("Design", "split").press("Train").wait_for(
        "test subjects, the"
    )
    run = RunStore().runs(Run)[0]
    assert_same(run_script(run)["predictions"], run.held_out_predictions())


def test_the_command_carries_the_reading_options_and_a_second_file(lab, idatlab, tmp_path):
    visits = "ID;week;bmi\n" + "".join(f"{i};{t};{20 + i},{t}\n" for i in range(8) for t in range(3)) + "0;5;-99\n"
    subjects = "ID,y,arm\n" + "".join(f"{i},{i % 3},{'ab'[i % 2]}\n" for i in range(8))
    (tmp_path / "visits.csv").write_text(visits)
    (tmp_path / "the subjects.csv").write_text(subjects)
    lab.open("data").set("Source", "Upload").upload("Cohort file", visits.encode(), "visits.csv")
    lab.upload("Second file", subjects.encode(), "the subjects.csv").set("Codes for missing", ["-99"])
    lab.set("Outcome column", "y").set("Only where", "arm").set("equals", "b")
    table = as_read_from_csv(idatlab("read", *shown_flags(lab))[1])
    assert table["bmi"].tolist() == [20 + i + t / 10 for i in (1, 3, 5, 7) for t in range(3)]
    assert table["outcome"].tolist() == np.repeat([1, 0, 2, 1], 3).tolist()


def test_the_page_says_if_a_flag_cannot_name_a_column(lab, clinic_frame):
    data = clinic_frame.rename(columns={"arm": "arm=x"}).to_csv(index=False).encode()
    assert (
        "cannot name"
        not in lab.open("data").set("Source", "Upload").upload("Cohort file", data).expand("cohort_command").text
    )
    assert (
        "A flag cannot name 'arm=x'" in lab.set("Only where", "arm=x").set("equals", "b").expand("cohort_command").text
    )
