"""Training runs through the store, the runner and a real worker process."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import IDATLabError, load_model, simulate
from core.evaluation.comparison import evaluate
from core.evaluation.report import Request
from core.jobs import worker
from core.jobs.runner import Runner
from core.jobs.store import UNDO_SECONDS, RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run

QUICK = Request(settings={"epochs": 3, "device": "cpu"})
ENDLESS = Request(settings={"epochs": 100_000, "device": "cpu"})

# An app that starts an endless run, and then waits to be killed.
APP = """
import time

from core import simulate
from core.evaluation.report import Request
from core.jobs.runner import Runner
from core.jobs.store import RunStore
from core.jobs.training import Run

order = Run.order(simulate(n=60), Request(settings={"epochs": 100_000}), "run")
run, _ = RunStore().find_or_create(order)
Runner().add(run)
time.sleep(150)
"""


def order_of(cohort, request=QUICK, seed=0, name="run"):
    return Run.order(cohort, replace(request, seed=seed), name)


def stored_run(store, order):
    run, _ = store.find_or_create(order)
    return run


def makes_a_new_run(store, order):
    _, is_new = store.find_or_create(order)
    return is_new


def epochs_done(run):
    progress = run.progress()
    return 0 if progress is None else len(progress["history"])


class StoredRunner(Runner):
    """A runner with its own store, which takes orders as the pages do."""

    def __init__(self, store, most_seconds=None):
        super().__init__(most_seconds)
        self.store = store

    def submit(self, order):
        run, is_new = self.store.find_or_create(order)
        if is_new:
            self.add(run)
        return run, is_new

    def start(self, order):
        run, _ = self.submit(order)
        return run


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=60)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = StoredRunner(RunStore(tmp_path_factory.mktemp("store")))
    yield runner
    runner.close()


@pytest.mark.slow
def test_a_background_run_equals_a_direct_one_and_is_not_repeated(runner, cohort, wait_until):
    run, is_new = runner.submit(order_of(cohort, name="first"))
    assert is_new
    assert runner.submit(order_of(cohort, name="from another tab")) == (run, False)
    wait_until(lambda: not run.is_live)
    expected = evaluate(cohort, QUICK).predictions["prediction"]
    reopened = RunStore(runner.store.folder.parent).get(Run, run.id)
    np.testing.assert_allclose(reopened.predictions()["prediction"], expected, atol=1e-6)
    np.testing.assert_allclose(load_model(reopened.model_bytes()).predict(reopened.cohort()), expected, atol=1e-5)
    assert runner.submit(order_of(cohort, name="again")) == (run, False)


@pytest.mark.slow
def test_stop_keeps_a_model_and_cancels_what_waits(runner, cohort, wait_until):
    run = runner.start(order_of(cohort, ENDLESS))
    waiting = runner.start(order_of(cohort, ENDLESS, seed=1))
    wait_until(lambda: epochs_done(run) > 2)
    assert run.state == "running"
    assert waiting.state == "waiting"
    assert run.progress()["seconds_left"] > 0
    with pytest.raises(IDATLabError, match="Stop it before"):
        run.delete()
    assert runner.ahead_of(run) == 0
    assert runner.ahead_of(waiting) == 1

    runner.stop(waiting)
    assert waiting.state == "cancelled"
    assert waiting.failure == "This run was stopped before it started."

    runner.stop(run)
    wait_until(lambda: not run.is_live)
    assert run.state == "stopped"
    assert np.isfinite(load_model(run.model_bytes()).predict(cohort)).all()


@pytest.mark.slow
def test_a_killed_worker_fails_its_run_and_the_next_goes_on(runner, cohort, wait_until):
    run = runner.start(order_of(cohort, ENDLESS, seed=2))
    following = runner.start(order_of(cohort, seed=2))
    wait_until(lambda: run.state == "running")
    runner.warm_up().kill()
    wait_until(lambda: not following.is_live)
    assert "ended unexpectedly" in run.failure
    assert following.state == "finished"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's limit on another process's files")
@pytest.mark.parametrize(
    ("room", "remedy"),
    [(0, "Free some space"), (30_000, "has room")],
    ids=["not even for progress", "not for the model"],
)
@pytest.mark.slow
def test_a_full_disk_fails_the_run_and_no_other(runner, cohort, wait_until, room, remedy):
    earlier = runner.start(order_of(cohort))
    wait_until(lambda: not earlier.is_live)
    order = order_of(cohort, seed=3 + room)

    # A limit on the size of the worker's files stands in for the full disk.
    process = psutil.Process(runner.warm_up().pid)
    soft_limit, hard_limit = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room, hard_limit))
    try:
        run = runner.start(order)
        wait_until(lambda: not run.is_live)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert remedy in run.failure
    assert not list(run.folder.glob("*.part"))
    assert not list(run.folder.glob("model.*"))
    assert earlier.report().test_ids

    again = runner.start(order)
    wait_until(lambda: not again.is_live)
    assert again.state == "finished"


@pytest.mark.slow
def test_a_diverging_run_says_so(runner, cohort, wait_until):
    settings = {"learning_rate": 1, "weight_decay": 0, "schedule": "constant", "device": "cpu"}
    run = runner.start(order_of(cohort, Request(settings=settings)))
    wait_until(lambda: not run.is_live)
    assert "Training diverged" in run.failure


def test_tabs_that_start_a_run_at_once_share_it(cohort):
    order = order_of(cohort)
    with ThreadPoolExecutor(8) as tabs:
        started = list(tabs.map(lambda _: RunStore().find_or_create(order), range(8)))
    assert sum(is_new for _, is_new in started) == 1
    assert {run for run, _ in started} == set(RunStore().runs(Run))


@pytest.fixture(scope="module")
def finished(cohort, tmp_path_factory):
    """A store and its two finished runs, of seeds 0 and 1."""
    store = RunStore(tmp_path_factory.mktemp("finished"))
    runs = [stored_run(store, order_of(cohort, seed=seed)) for seed in (0, 1)]
    for run in runs:
        assert worker.execute(str(run.folder)) == "finished"
    return store, *runs


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["run.json", "end.json", "cohort.zip", "model.idat", "report.json", "predictions.json"]
)
@given(seed=st.integers(0, 2**32))
def test_damage_to_any_file_of_a_run_is_noticed_or_harmless(finished, damage, name, seed):
    store, run, other = finished

    def contents():
        return run.name, run.request, run.report(), run.predictions().to_json(), run.model_bytes(), run.cohort_bytes()

    before = contents()
    path = run.folder / name
    original = path.read_bytes()
    path.write_bytes(damage(original, seed))
    try:
        if run.has_result:
            assert contents() == before
        else:
            assert re.search("damaged|newer", run.failure)
        assert set(store.runs(Run)) == {run, other}
        assert other.state == "finished"
    finally:
        path.write_bytes(original)


@pytest.mark.slow
def test_a_run_that_has_lost_a_file_is_computed_again(finished, cohort):
    store, run, _ = finished
    (run.folder / "model.idat").unlink()
    assert "model.idat is missing or damaged" in run.failure
    assert makes_a_new_run(store, order_of(cohort))


def test_bad_settings_store_nothing(runner, cohort):
    before = runner.store.runs(Run)
    with pytest.raises(IDATLabError, match="multiple of heads"):
        runner.submit(order_of(cohort, Request(settings={"heads": 5})))
    assert runner.store.runs(Run) == before


@pytest.mark.slow
def test_no_worker_outlives_a_killed_app(root, wait_until):
    with subprocess.Popen([sys.executable, "-c", APP], cwd=root) as app:
        try:
            wait_until(lambda: [run.state for run in RunStore().runs(Run)] == ["running"])
            # On Windows, a virtual environment's python only launches the real one.
            descendants = psutil.Process(app.pid).children(recursive=True)
            workers = [process for process in descendants if "core.jobs.worker" in process.cmdline()]
        finally:
            app.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert workers != []
    wait_until(lambda: all(map(has_ended, workers)))
    assert "The app was closed" in RunStore().runs(Run)[0].failure


def test_runs_are_keyed_by_data_settings_seed_and_code(cohort, monkeypatch):
    store = RunStore()
    assert makes_a_new_run(store, order_of(cohort))
    assert not makes_a_new_run(store, order_of(simulate(n=60), name="the same data, drawn again"))
    assert makes_a_new_run(store, order_of(cohort[1:]))
    assert makes_a_new_run(store, order_of(cohort, ENDLESS))
    assert makes_a_new_run(store, order_of(cohort, seed=1))
    monkeypatch.setattr("core.jobs.store.code_version", lambda: "edited")
    assert makes_a_new_run(store, order_of(cohort))


def test_a_damaged_or_newer_run_is_listed_and_harms_no_other(cohort):
    store = RunStore()
    good, cut, newer = (stored_run(store, order_of(cohort, seed=seed)) for seed in range(3))
    (cut.folder / "run.json").write_text('{"format_ver')
    (newer.folder / "run.json").write_text(json.dumps({"format_version": 3}))
    assert len(store.runs(Run)) == 3
    assert good.state == "waiting"
    assert "damaged" in cut.failure
    assert "newer IDAT Lab" in newer.failure
    cut.delete()
    good.rename("kept")
    assert [run.name for run in store.runs(Run)] == ["kept", newer.name]


def test_an_unwritable_store_is_explained(cohort, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IDATLabError, match="set IDATLAB_HOME"):
        RunStore(tmp_path / "file").find_or_create(order_of(cohort))


@pytest.mark.slow
@pytest.mark.parametrize(("grace", "state", "is_killed"), [(1400, "stopped", False), (0, "failed", True)])
def test_a_run_past_the_time_limit_is_stopped_or_else_killed(cohort, wait_until, monkeypatch, grace, state, is_killed):
    monkeypatch.setattr("core.jobs.runner._GRACE", grace)
    with contextlib.closing(StoredRunner(RunStore(), most_seconds=0.2)) as runner:
        run = runner.start(order_of(cohort, ENDLESS))
        wait_until(lambda: not run.is_live)
    assert run.state == state
    assert ("passed the limit" in run.failure) == is_killed


def end_as_a_closed_terminal_does(process):
    if sys.platform == "win32":  # where terminate() kills, with the status of an error
        import _winapi

        status_control_c_exit = 0xC000013A
        _winapi.TerminateProcess(process._handle, status_control_c_exit)
    else:
        process.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("closing", ["the app", "the terminal"])
def test_closing_interrupts_a_run_which_starts_again_from_its_own_data(cohort, wait_until, closing):
    runner = StoredRunner(RunStore())
    order = order_of(cohort, ENDLESS)
    run = runner.start(order)
    waiting = runner.start(order_of(cohort, ENDLESS, seed=1))
    wait_until(run.progress)
    if closing == "the terminal":
        end_as_a_closed_terminal_does(runner.warm_up())
        wait_until(lambda: not run.is_live)
    runner.close()
    for ended in (run, waiting):
        assert ended.state == "interrupted"
        assert ended.failure == "The app was closed before this run finished."
    assert run.again() == order


def test_a_deleted_run_comes_back_whole_until_it_is_purged(cohort):
    store = RunStore()
    run = stored_run(store, order_of(cohort))
    run.finish(run.execute(lambda _: False), stopped=False)
    files = {path.name: path.read_bytes() for path in run.folder.iterdir()}
    for _click in range(2):
        run.delete()
    (deleted,) = store.deleted(Run)
    assert store.runs(Run) == []
    assert store.deleted(SweepJob) == []
    for _click in range(2):
        store.restore(deleted)
    assert {path.name: path.read_bytes() for path in run.folder.iterdir()} == files

    run.delete()
    os.utime(deleted.folder, (0, time.time() - UNDO_SECONDS))
    assert store.deleted(Run) == []
    assert not list(store.home.glob("**/cohort.zip"))
    with pytest.raises(IDATLabError, match="cannot be brought back"):
        store.restore(deleted)
