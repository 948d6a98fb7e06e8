"""Local workers, and a real Dask scheduler with two worker processes on loopback."""

import io
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest

from core import IDATLabError
from core.studies.sweeps.plan import Sweep
from core.studies.sweeps.run import SweepRun
from core.studies.sweeps.workers import WORKER_DIED

pytestmark = pytest.mark.slow

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path, wait_until):
    """A context manager that starts a cluster in a folder, and gives its address and its workers' processes."""

    @contextmanager
    def started(folder, environment=os.environ):
        with ExitStack() as stack:

            def start(*words):
                command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
                process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
                stack.callback(process.kill)
                return process

            file = tmp_path / "scheduler.json"
            start("scheduler", "--port=0", f"--scheduler-file={file}")
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            address = json.loads(file.read_text())["address"]
            scratch = f"--local-directory={tmp_path}"
            workers = [start("worker", address, "--nthreads=1", "--no-nanny", scratch) for _ in range(2)]
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield address, workers

    return started


def test_a_dead_worker_or_a_refused_fit_fails_one_cell_and_is_tried_again(clinic):
    earlier_children = set(psutil.Process().children())
    killed = []

    def kill_the_first_worker(_):
        if not killed:
            killed.extend(set(psutil.Process().children()) - earlier_children)
            killed[0].kill()
        return False

    sweep = Sweep({"n": [5, 100]}, ["summary"], seeds=2)  # five subjects lack one of the three classes
    rows = SweepRun(sweep, clinic("three")).run(workers=1, watch=kill_the_first_worker)
    errors = [row.get("error") for row in rows]
    assert errors.count(WORKER_DIED) == 1
    assert any("class" in error for error in errors[:2])
    assert errors[2:] == [None, None]
    assert len(SweepRun(sweep, clinic("three")).missing) == 2


def test_a_cluster_gives_the_local_numbers(dask, idatlab, installed, tmp_path):
    """This cluster runs the installed package, and that of the next test runs the checkout."""
    words = ["sweep", "--n=40", "--vary=observed=0.03,0.06", "--model=idat", "--model=pace-linear", "--seeds=1"]
    words += ["--set=epochs=3", "--set=device=cpu"]
    local = pd.read_csv(io.StringIO(idatlab(*words, "--workers=1")[1]))
    environment = os.environ | {"IDATLAB_HOME": str(tmp_path / "empty"), "PYTHONPATH": str(installed)}
    with dask(tmp_path, environment) as (address, _):
        command = [installed / "bin/idatlab", *words, "--scheduler", address]
        out = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        with distributed.Client(address, set_as_default=False) as client:
            computed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(computed.values()) == 4
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))["mse"], local["mse"], rtol=1e-6, equal_nan=False)


def test_it_finishes_when_a_worker_is_killed_and_refuses_other_code(dask, root, clinic, monkeypatch, tmp_path):
    sweep = Sweep({"observed": [0.5, 1]}, ["pace-linear"], 6)
    with dask(root) as (address, workers):

        def kill_one(progress):
            if 0 < len(progress.history) < 12:
                workers[0].kill()
            return False

        rows = SweepRun(sweep, clinic()).run(address, watch=kill_one)
        assert workers[0].poll() is not None
        monkeypatch.setenv("IDATLAB_HOME", str(tmp_path / "empty"))
        monkeypatch.setattr("core.studies.sweeps.workers.code_version", lambda: "another")
        with pytest.raises(IDATLabError, match="lacks this version"):
            SweepRun(sweep, clinic()).run(address)
    expected = SweepRun(sweep, clinic()).run()
    np.testing.assert_allclose([row["mse"] for row in rows], [row["mse"] for row in expected])


def test_a_scheduler_that_does_not_answer_is_named(idatlab, monkeypatch):
    monkeypatch.setattr("core.studies.sweeps.workers._CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        status, _, err = idatlab("sweep", "--vary=noise=0", "--model=mean", "--scheduler", address)
    assert status == 2
    assert f"No Dask scheduler could be reached at '{address}'" in err
