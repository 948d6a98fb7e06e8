"""The commands, run as a user runs them. The ``idatlab`` fixture returns the exit status, the output and the notes."""

import errno
import inspect
import io
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core import IDATRegressor, read_cohort, simulate, validate
from core.cli.reading_flags import CELLS, ROLES, SUBJECTS, TASK
from core.simulation.parameters import DEFAULTS
from core.studies.scoreboard import paper


def table(text):
    """Printed CSV, with its numbers read by ``float``, which loses no digit."""
    exact = dict.fromkeys(["time", "value", "bayes", "lower", "upper"], float)
    if "lower" in text:
        exact["prediction"] = float
    return pd.read_csv(io.StringIO(text), dtype={"id": str}, converters=exact)


def test_simulate_fit_predict_equals_the_python_api(idatlab, tmp_path):
    data = tmp_path / "data.csv"
    model = tmp_path / "model.idat"
    status, out, _ = idatlab("simulate", "--case", "III", "--observed", 0.05, "--noise", 0.2, "--n", 80, "--seed", 4)
    cohort = simulate("III", observed=0.05, noise=0.2, n=80, seed=4)
    assert status == 0
    assert out.startswith("id,time,value,outcome,bayes,group\n")
    np.testing.assert_array_equal(table(out)["bayes"][::5], cohort.bayes)
    data.write_text(out)

    status, out, err = idatlab("fit", data, "--out", model, "--seed", 7, "--set", "epochs=3", "--set", "device=cpu")
    assert status == 0
    summary = json.loads(out)
    assert summary["subjects"] == 80
    assert summary["epochs"] == 3
    assert summary["device"] == "cpu"
    assert "validation loss" in err

    visits = table(data.read_text())[["value", "time", "id"]]
    visits.sample(frac=1, random_state=0).to_csv(data, index=False)
    status, out, _ = idatlab("predict", model, data, "--device", "cpu")
    expected = IDATRegressor(epochs=3, device="cpu", random_state=7).fit(cohort)
    assert status == 0
    assert out.startswith("id,prediction,lower,upper\n")
    np.testing.assert_array_equal(table(out)["prediction"], expected.predict(cohort))
    np.testing.assert_array_equal(table(out)[["lower", "upper"]], expected.predict_interval(cohort))


def test_validate_gives_each_method_the_settings_that_it_has(idatlab, inputs):
    _, out, _ = idatlab("validate", inputs / "clean.csv", "--model=mean", "--model=linear", "--set=grid=2", "--folds=3")
    expected = validate(read_cohort(inputs / "clean.csv"), {"mean": {}, "linear": {"grid": 2}}, folds=3)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, check_dtype=False)


def test_simulate_without_flags_draws_what_python_does_without_arguments(idatlab):
    _, out, _ = idatlab("simulate")
    printed = table(out)
    assert printed["id"].nunique() == DEFAULTS.n
    np.testing.assert_array_equal(printed["value"], simulate().to_frame()["value"])


def test_help_imports_no_numerical_library(root):
    script = "import sys, core.cli; print(*sorted({'numpy', 'pandas', 'torch'} & sys.modules.keys()))"
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert imported.split() == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["idat", "idat-time-only", "idat-paper", "summary", "mean"])
def test_every_model_remembers_its_columns_and_predicts_classes(idatlab, clinic_frame, tmp_path, name):
    data = tmp_path / "data.csv"
    model = tmp_path / "model.idat"
    clinic_frame.rename(columns={"id": "who", "time": "day"}).to_csv(data, index=False)
    columns = ["--id=who", "--time=day", "--value=weight", "--value=pressure", "--covariate=arm", "--outcome=three"]
    settings = ["--set", "epochs=1"] if name.startswith("idat") else []
    status, _, _ = idatlab("fit", data, *columns, "--out", model, "--model", name, *settings)
    assert status == 0

    _, out, _ = idatlab("predict", model, data)
    predictions = table(out)
    assert list(predictions) == ["id", "prediction", "p_high", "p_low", "p_middle"]
    probabilities = predictions[["p_high", "p_low", "p_middle"]]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert list("p_" + predictions["prediction"]) == list(probabilities.idxmax(axis=1))


def test_read_prints_the_data_as_understood(idatlab, tmp_path):
    (tmp_path / "f.csv").write_text("Sex,b,a,Day,Id,unused\nf,1,2,7,10,x\nm,,3,0,9,x\nf,4,5,0,10,x\n")
    status, out, _ = idatlab("read", tmp_path / "f.csv", "--time=day", "--value=a", "--value=b", "--covariate=sex")
    assert status == 0
    assert out == "id,time,a,b,Sex,outcome\n9,0,3,,m,\n10,0,5,4,f,\n10,7,2,1,f,\n"


def test_read_prints_a_wide_file_as_it_prints_the_long_one(idatlab, inputs):
    status, from_wide, _ = idatlab("read", inputs / "wide.csv", "--wide")
    _, from_long, _ = idatlab("read", inputs / "clean.csv")
    assert status == 0
    assert from_wide == from_long


def test_every_argument_of_read_cohort_is_a_flag():
    arguments = set(inspect.signature(read_cohort).parameters)
    assert arguments == {"source", *ROLES, *TASK, *CELLS, *SUBJECTS}


def test_reading_flags_reach_the_fit_and_the_model_remembers_them(idatlab, inputs, tmp_path):
    visits = pd.read_csv(inputs / "dates-day-first.csv", dtype=str).replace({"value": {"27.1": "<0.5", "24.1": "-99"}})
    visits[["id", "outcome"]].drop_duplicates().to_excel(tmp_path / "outcomes.xlsx", index=False)
    visits.drop(columns="outcome").to_csv(tmp_path / "visits.csv.gz", index=False)
    flags = ["--join", tmp_path / "outcomes.xlsx", "--missing", -99, "--detection-limit", "half", "--model", "summary"]
    status, out, _ = idatlab("fit", tmp_path / "visits.csv.gz", *flags, "--out", tmp_path / "m")
    assert status == 0
    assert json.loads(out)["visits"] == (visits["value"] != "-99").sum()

    # Half of the limit 60 is 30. The model remembers that -99 is missing, and the new flag adds -1.
    (tmp_path / "odd.csv").write_text("id,time,value\n1,01/02/2021,<60\n1,01/03/2021,-99\n1,02/03/2021,-1\n")
    (tmp_path / "plain.csv").write_text("id,time,value\n1,0,30\n")
    status, from_odd, _ = idatlab("predict", tmp_path / "m", tmp_path / "odd.csv", "--missing=-1")
    assert status == 0
    status, from_plain, _ = idatlab("predict", tmp_path / "m", tmp_path / "plain.csv", "--missing=-1")
    assert status == 0
    assert from_odd == from_plain


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
@pytest.mark.parametrize("flags", [[], ["--help"]])
def test_output_to_a_full_disk_is_an_error(root, inputs, flags):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "core.cli", "read", inputs / "clean.csv", *flags]
        done = subprocess.run(command, cwd=root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write the output: No space")


def test_output_that_nobody_reads_ends_quietly(root):
    command = [sys.executable, "-m", "core.cli", "models"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_wildcard_is_left_as_typed_and_a_tilde_is_the_users_folder(idatlab, tmp_path, monkeypatch):
    (tmp_path / "f.csv").write_text("id,time,value\n1,0,5\n1,1,*\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    _, out, _ = idatlab("read", "~/f.csv", "--missing", "*")
    assert out == "id,time,value,outcome\n1,0,5,\n"


def test_a_model_that_cannot_be_saved_leaves_the_old_one(idatlab, inputs, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    status, _, err = idatlab("fit", inputs / "clean.csv", "--model=mean", "--out", tmp_path / "m")
    assert status == 2
    assert "No space left" in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_subject_without_an_outcome_is_left_out_and_still_predicted(idatlab, inputs, tmp_path):
    data = inputs / "subject-without-outcome.csv"
    status, out, err = idatlab("fit", data, "--out", tmp_path / "m", "--set", "epochs=5")
    assert status == 0
    assert json.loads(out)["subjects"] == 7
    assert "'002'" in err
    assert "assume normal errors" in err

    _, out, _ = idatlab("predict", tmp_path / "m", data)
    predictions = table(out).set_index("id")
    assert np.isfinite(predictions.loc["002"]).all()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("read missing.csv", "Cannot read 'missing.csv'"),
        ("read .", "Cannot read"),
        ("read {clean} --value bmi", "no column 'bmi'"),
        ("read {clean} --categorical value", "Only a covariate or the outcome"),
        ("fit {constant} --out m", "does not vary"),
        ("fit {clean} --out m --model forest", "'summary'"),
        ("fit {clean} --out m --set epoch=3", "no setting 'epoch'.*'epochs'"),
        ("fit {clean} --out m --set epochs", "KEY=VALUE"),
        ("fit {clean} --out m --set epochs=many", "whole number"),
        ("fit {clean} --out nowhere/m", "Cannot save"),
        ("fit {clean} --out {clean}", "would be overwritten"),
        ("fit {clean}", "--out"),
        ("validate {clean}", "--model"),
        ("validate {clean} --model forest", "'summary'"),
        ("validate {clean} --model mean --set epochs=3", "None of these models has the setting 'epochs'"),
        ("validate {clean} --model mean --folds 1", "folds must be .* from 2"),
        ("validate {clean} --model mean --group centre", "no column 'centre'"),
        ("validate {clean} --model mean --level 90", "level must be .* 0.5 to 0.999"),
        ("validate {clean} --model mean --level 0.999 --predictions p.csv", "errors of 999 subjects"),
        ("validate {clean} --model mean --predictions {clean}", "would be overwritten"),
        ("score {clean} {clean}", "not an IDAT Lab model"),
        ("predict {clean} {clean}", "not an IDAT Lab model"),
        ("simulate --observed 10", "from 0.005 to 1"),
        ("simulate --n many", "--n"),
    ],
)
def test_bad_input_exits_2_with_its_cause(idatlab, inputs, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    files = {"clean": inputs / "clean.csv", "constant": inputs / "constant-outcome.csv"}
    status, out, err = idatlab(*(word.format(**files) for word in command.split()))
    assert status == 2
    assert out == ""
    assert list(tmp_path.iterdir()) == []
    assert re.search(message, err)
    assert "Traceback" not in err


def test_models_lists_what_is_installed_and_how_to_get_the_rest(idatlab, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("core.methods.registry._is_installed", lambda package: package == "xgboost")
    _, out, _ = idatlab("models")
    models = pd.read_csv(io.StringIO(out), index_col="name")
    assert list(models) == ["available", "note"]
    assert set(paper.TABLE_3) <= set(models.index)
    assert models["available"][["idat", "sand-nn", "xgboost", "saint"]].tolist() == [True, True, True, False]
    assert models["note"]["saint"].endswith(' ".[baselines]"')
    assert models["note"]["tabpfn"].endswith(' ".[tabpfn]"')

    _, _, err = idatlab("sweep", "--vary=noise=0", "--model=autogluon")
    assert 'pip install ".[autogluon]"' in err
    _, _, err = idatlab("fit", inputs / "clean.csv", "--model=xgboost", "--out", tmp_path / "m")
    assert "not saved" in err


def test_a_busy_port_is_named(idatlab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, err = idatlab("app", "--port", port, "--no-browser")
    assert status == 2
    assert f"Port {port} is in use" in err


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_output_that_is_cut_short_is_an_error(root, tmp_path, unbuffered):
    resource = pytest.importorskip("resource")

    def leave_room_for_a_part():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))

    with (tmp_path / "cohort.csv").open("w") as output:
        done = subprocess.run(
            [sys.executable, "-B", "-m", "core.cli", "simulate", "--n=50"],
            cwd=root,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=leave_room_for_a_part,
        )
    assert (tmp_path / "cohort.csv").stat().st_size == 1_000
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot write the output")


@pytest.mark.slow
def test_fit_says_whether_the_saved_weights_are_fine_tuned(idatlab, tmp_path):
    simulate(n=100, observed=0.03).to_frame().to_csv(tmp_path / "data.csv", index=False)
    command = ("fit", tmp_path / "data.csv", "--out", tmp_path / "model.idat", "--model", "idat-pretrained")
    _, out, err = idatlab(*command)
    assert json.loads(out)["tuned"] is False
    assert "reference_subjects" not in json.loads(out)
    assert "Fine-tuning" not in err

    _, out, err = idatlab(*command, "--set", "tune=true")
    summary = json.loads(out)
    assert summary["validation_loss"] <= summary["pretrained_validation_loss"]
    assert "Fine-tuning" in err
    assert ("the pretrained weights were kept" in err) == (not summary["tuned"])


@pytest.mark.slow
def test_a_sweep_says_once_that_the_mesh_does_not_reach_the_pretrained_model(idatlab):
    models = ("--model", "idat-pretrained", "--model", "linear")
    _, out, err = idatlab("sweep", "--vary", "grid=3,6", *models, "--n", 30, "--seeds", 1, "--workers", 1)
    assert err.count("The mesh size does not change Pretrained IDAT") == 1
    assert table(out).groupby("model")["mse"].nunique().to_dict() == {"idat-pretrained": 1, "linear": 2}
