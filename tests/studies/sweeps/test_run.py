"""Running a sweep: the order of its cells, stopping and resuming, and the command's refusals."""

import io
import json
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun


@pytest.mark.slow
def test_a_sweep_killed_halfway_resumes_without_recomputing_or_losing_a_cell(idatlab, root, home, wait_until):
    words = ["sweep", "--n=60", "--vary=observed=0.05,0.1", "--model=summary", "--model=pace-nn", "--seeds=3"]

    def stored():
        return {path: (path.stat().st_mtime_ns, path.read_text()) for path in home.glob("cells/*.json")}

    with subprocess.Popen([sys.executable, "-m", "core.cli", *words, "--workers=2"], cwd=root) as first:
        wait_until(lambda: len(stored()) >= 6)
        command = psutil.Process(first.pid)
        while len(command.children()) == 1:  # on Windows, a virtual environment's python only launches the real one
            (command,) = command.children()
        workers = command.children()
        first.kill()
    wait_until(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers))
    before = stored()
    assert len(workers) == 2
    assert len(before) < 12

    status, out, err = idatlab(*words)
    table = pd.read_csv(io.StringIO(out), converters={"mse": float})
    assert status == 0
    assert f"12 fits: {12 - len(before)} to compute" in err
    assert before.items() <= stored().items()
    assert len(table[["model", "seed", "observed"]].drop_duplicates()) == 12
    assert set(table["mse"]) == {json.loads(text)["mse"] for _, text in stored().values()}
    assert idatlab(*words)[1:] == (out, "12 fits: 0 to compute.\n")


@pytest.mark.slow
def test_cheap_cells_come_first_and_stop_keeps_them():
    sweep = Sweep({"observed": [0.1]}, ["idat", "summary"], seeds=2, fixed={"n": 50, "epochs": 100_000})
    rows = SweepRun(sweep, None).run(workers=1, watch=lambda progress: len(progress.history) == 2)
    assert [row["model"] for row in rows] == ["summary"] * 2
    assert SweepRun(sweep, None).rows == rows


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary observed --model mean", "KEY=VALUE"),
        ("--vary observed=0.1 --vary observed=0.2 --model mean", "varied twice"),
        ("--vary observed=0.1 --model forest", "'pace-linear'"),
        ("--vary observed=0.1 --model mean --value bmi", "no file"),
        ("{clean} --vary observed=0.5 --model bayes", "simulations only"),
        ("{clean} --case I --vary observed=0.5 --model mean", "not both"),
        ("{clean} --vary n=500 --model mean", "from 5 to 6"),
        ("{clean} --vary mechanism=dropout --model mean", "changes nothing"),
        ("{constant} --vary observed=0.5 --model mean", "does not vary"),
    ],
)
def test_bad_input_exits_2_with_its_cause(idatlab, inputs, flags, message):
    files = {"clean": inputs / "clean.csv", "constant": inputs / "constant-outcome.csv"}
    status, out, err = idatlab("sweep", *(word.format(**files) for word in flags.split()))
    assert status == 2
    assert out == ""
    assert message in err


@pytest.mark.slow
@pytest.mark.usefixtures("cells_in_this_process")
def test_batches_larger_than_the_cohort_are_one_fit(idatlab):
    flags = "--n=20 --seeds=1 --workers=1 --model=idat --set=epochs=1 --set=device=cpu --vary=batch_size=4,32,64"
    _, _, notes = idatlab("sweep", *flags.split())
    assert notes.startswith("2 fits: 2 to compute")
    assert "At batch size 64, IDAT is the same fit as at an earlier setting." in notes
