import contextlib
import json
import os
import re
import shutil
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
from core.jobs.in_context import Pretraining, RateStudy
from core.jobs.runner import Runner
from core.jobs.store import UNDO_SECONDS, RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run
from core.methods.in_context.trained.pretrained import load_pretrained

QUICK = Request(settings={"epochs": 3, "device": "cpu"})
ENDLESS = Request(settings={"epochs": 100_000, "device": "cpu"})


class StoredRunner(Runner):
    def __init__(self, store, most_seconds=None):
        super().__init__(most_seconds)
        self.store = store

    def submit(self, order):
        run, is_new = self.store.find_or_create(order)
        if is_new:
            self.add(run)
        return run, is_new


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=60)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = StoredRunner(RunStore(tmp_path_factory.mktemp("store")))
    yield runner
    runner.close()


def test_a_background_run_equals_a_direct_one_and_is_not_repeated(runner, cohort, wait_until):
    run, is_new = runner.submit(Run.order(cohort, QUICK, "first"))
    assert is_new and runner.submit(Run.order(cohort, QUICK, "from another tab")) == (run, False)
    wait_until(lambda: not run.is_live)
    expected = evaluate(cohort, QUICK).predictions["prediction"]
    reopened = RunStore(runner.store.folder.parent).get(Run, run.id)
    np.testing.assert_allclose(reopened.predictions()["prediction"], expected, atol=1e-6)
    np.testing.assert_allclose(load_model(reopened.model_bytes()).predict(reopened.cohort()), expected, atol=1e-5)
    assert runner.submit(Run.order(cohort, QUICK, "again")) == (run, False)


def test_stop_keeps_a_model_and_cancels_what_waits(runner, cohort, wait_until):
    run, waiting = (runner.submit(Run.order(cohort, replace(ENDLESS, seed=seed), "long"))[0] for seed in (0, 1))
    wait_until(lambda: len((run.progress() or {}).get("history", [])) > 2)
    assert (run.state, waiting.state) == ("running", "waiting") and run.progress()["seconds_left"] > 0
    with pytest.raises(IDATLabError, match="Stop it before"):
        run.delete()
    assert (runner.ahead_of(run), runner.ahead_of(waiting)) == (0, 1)
    runner.stop(waiting)
    assert (waiting.state, waiting.failure) == ("cancelled", "This run was stopped before it started.")
    runner.stop(run)
    wait_until(lambda: not run.is_live)
    assert run.state == "stopped" and np.isfinite(load_model(run.model_bytes()).predict(cohort)).all()


def test_a_killed_worker_fails_its_run_and_the_next_goes_on(runner, cohort, wait_until):
    run = runner.submit(Run.order(cohort, replace(ENDLESS, seed=2), "killed"))[0]
    following = runner.submit(Run.order(cohort, replace(QUICK, seed=2), "next"))[0]
    wait_until(lambda: run.state == "running")
    runner.warm_up().kill()
    wait_until(lambda: not following.is_live)
    assert "ended unexpectedly" in run.failure and following.state == "finished"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's limit on another process's files")
@pytest.mark.parametrize("room", [0, 30_000], ids=["not even for progress", "not for the model"])
def test_a_full_disk_fails_the_run_and_no_other(runner, cohort, wait_until, room):
    earlier = runner.submit(Run.order(cohort, QUICK, "first"))[0]
    wait_until(lambda: not earlier.is_live)
    process = psutil.Process(runner.warm_up().pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room, usual[1]))
    order = Run.order(cohort, replace(QUICK, seed=3 + room), "no room")
    try:
        run = runner.submit(order)[0]
        wait_until(lambda: not run.is_live)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert ("has room" if room else "Free some space") in run.failure
    assert not [*run.folder.glob("*.part"), *run.folder.glob("model.*")] and earlier.report().test_ids
    again = runner.submit(order)[0]
    wait_until(lambda: not again.is_live)
    assert again.state == "finished"


def test_a_diverging_run_says_so(runner, cohort, wait_until):
    settings = {"learning_rate": 1, "weight_decay": 0, "schedule": "constant", "device": "cpu"}
    run = runner.submit(Run.order(cohort, Request(settings=settings), "diverging"))[0]
    wait_until(lambda: not run.is_live)
    assert "Training diverged" in run.failure


def test_tabs_that_start_a_run_at_once_share_it(cohort):
    order = Run.order(cohort, QUICK, "run")
    with ThreadPoolExecutor(8) as tabs:
        started = list(tabs.map(lambda _: RunStore().find_or_create(order), range(8)))
    assert sum(is_new for _, is_new in started) == 1 and {run for run, _ in started} == set(RunStore().runs(Run))


@pytest.fixture(scope="module")
def finished(cohort, tmp_path_factory):
    store = RunStore(tmp_path_factory.mktemp("finished"))
    orders = [Run.order(cohort, replace(QUICK, seed=seed), "run") for seed in (0, 1)]
    runs = [store.find_or_create(order)[0] for order in orders]
    assert [worker.execute(str(run.folder)) for run in runs] == ["finished"] * 2
    return store, orders[0], *runs


@pytest.mark.parametrize(
    "name", ["run.json", "end.json", "cohort.zip", "model.idat", "report.json", "predictions.json"]
)
@given(data=st.data())
def test_damage_to_any_file_of_a_run_is_noticed_or_harmless(finished, damage, name, data):
    store, _, run, other = finished

    def contents():
        return run.name, run.request, run.report(), run.predictions().to_json(), run.model_bytes(), run.cohort_bytes()

    before, original = contents(), (run.folder / name).read_bytes()
    (run.folder / name).write_bytes(damage(original, data))
    try:
        assert contents() == before if run.has_result else re.search("damaged|newer", run.failure)
        assert set(store.runs(Run)) == {run, other} and other.state == "finished"
    finally:
        (run.folder / name).write_bytes(original)


def test_a_run_that_has_lost_a_file_is_computed_again(finished):
    store, order, run, _ = finished
    (run.folder / "model.idat").unlink()
    assert "model.idat is missing or damaged" in run.failure and store.find_or_create(order)[1]


def test_bad_settings_store_nothing(runner, cohort):
    before = runner.store.runs(Run)
    with pytest.raises(IDATLabError, match="multiple of heads"):
        runner.submit(Run.order(cohort, Request(settings={"heads": 5}), "bad"))
    assert runner.store.runs(Run) == before


def test_no_worker_outlives_a_killed_app(root, wait_until):
    script = (
        "import time; from core import simulate; from core.experiments.report import Request\n"
        "from core.jobs.runner import Runner; from core.jobs.store import RunStore\n"
        "from core.jobs.training import Run; request = Request(settings={'epochs': 100_000})\n"
        "Runner().add(RunStore().find_or_create(Run.order(simulate(n=60), request, 'run'))[0]); time.sleep(150)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=root) as app:
        try:
            wait_until(lambda: [run.state for run in RunStore().runs(Run)] == ["running"])
            (child,) = psutil.Process(app.pid).children()
        finally:
            app.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
    assert "The app was closed" in RunStore().runs(Run)[0].failure


def test_runs_are_keyed_by_data_settings_seed_and_code(cohort, monkeypatch):
    store = RunStore()
    assert store.find_or_create(Run.order(cohort, QUICK, "run"))[1]
    assert not store.find_or_create(Run.order(simulate(n=60), QUICK, "the same"))[1]
    for data, request in ((cohort[1:], QUICK), (cohort, ENDLESS), (cohort, replace(QUICK, seed=1))):
        assert store.find_or_create(Run.order(data, request, "run"))[1]
    monkeypatch.setattr("core.jobs.store.code_version", lambda: "edited")
    assert store.find_or_create(Run.order(cohort, QUICK, "run"))[1]


def test_a_damaged_or_newer_run_is_listed_and_harms_no_other(cohort):
    store = RunStore()
    good, cut, newer = (
        store.find_or_create(Run.order(cohort, replace(QUICK, seed=seed), "run"))[0] for seed in range(3)
    )
    (cut.folder / "run.json").write_text('{"format_ver')
    (newer.folder / "run.json").write_text(json.dumps({"format_version": 2}))
    assert len(store.runs(Run)) == 3 and good.state == "waiting"
    assert "damaged" in cut.failure and "newer IDAT Lab" in newer.failure
    cut.delete()
    good.rename("kept")
    assert [run.name for run in store.runs(Run)] == ["kept", newer.name]


def test_an_unwritable_store_is_explained(cohort, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IDATLabError, match="set IDATLAB_HOME"):
        RunStore(tmp_path / "file").find_or_create(Run.order(cohort, QUICK, "run"))


def test_format_1_runs_still_open(root, home):
    shutil.copytree(root / "tests/fixtures/format-1/runs", home / "runs")
    classes, numbers = RunStore().runs(Run)
    assert classes.state == numbers.state == "finished" and "On 12 test subjects" in numbers.report().verdict()
    predicted = load_model(numbers.model_bytes(), device="cpu").predict(numbers.cohort())
    np.testing.assert_allclose(predicted, numbers.predictions()["prediction"], atol=1e-4)
    model, table = load_model(classes.model_bytes(), device="cpu"), classes.predictions()
    np.testing.assert_allclose(model.predict_proba(classes.cohort()), table[["p_event", "p_none"]], atol=1e-4)
    assert list(model.predict(classes.cohort())) == list(table["prediction"])
    assert classes.report().thresholds["idat"] == model.threshold_ < 0.5
    np.testing.assert_allclose(simulate(**numbers.simulation).values, numbers.cohort().values)

    (sweep,), (pretraining,), (study,) = (RunStore().runs(kind) for kind in (SweepJob, Pretraining, RateStudy))
    assert sweep.is_complete and len(sweep.results().scored) == 8 and len(sweep.cohort()) == 240
    assert load_pretrained(pretraining.model_bytes()).plan == pretraining.plan
    assert pretraining.history()[-1]["step"] == 5
    assert study.state == "stopped" and len(study.rows()) == 3


@pytest.mark.parametrize(("grace", "state"), [(500, "stopped"), (0, "failed")])
def test_a_run_past_the_time_limit_is_stopped_or_else_killed(cohort, wait_until, monkeypatch, grace, state):
    monkeypatch.setattr("core.jobs.runner._GRACE", grace)
    with contextlib.closing(StoredRunner(RunStore(), most_seconds=0.2)) as runner:
        run = runner.submit(Run.order(cohort, ENDLESS, "long"))[0]
        wait_until(lambda: not run.is_live)
    assert run.state == state and ("passed the limit" in run.failure) == (state == "failed")


@pytest.mark.parametrize("closing", ["the app", "the terminal"])
def test_closing_interrupts_a_run_which_starts_again_from_its_own_data(cohort, wait_until, closing):
    runner = StoredRunner(RunStore())
    order = Run.order(cohort, ENDLESS, "long")
    run = runner.submit(order)[0]
    waiting = runner.submit(Run.order(cohort, replace(ENDLESS, seed=1), "next"))[0]
    wait_until(run.progress)
    if closing == "the terminal":
        runner.warm_up().terminate()
        wait_until(lambda: not run.is_live)
    runner.close()
    for ended in (run, waiting):
        assert (ended.state, ended.failure) == ("interrupted", "The app was closed before this run finished.")
    assert run.again() == order


def test_a_deleted_run_comes_back_whole_until_it_is_purged(cohort):
    store = RunStore()
    run = store.find_or_create(Run.order(cohort, QUICK, "mine"))[0]
    run.finish(run.execute(lambda _: False), stopped=False)
    files = {path.name: path.read_bytes() for path in run.folder.iterdir()}
    for _click in range(2):
        run.delete()
    (deleted,) = store.deleted(Run)
    assert store.runs(Run) == store.deleted(SweepJob) == []
    for _click in range(2):
        store.restore(deleted)
    assert {path.name: path.read_bytes() for path in run.folder.iterdir()} == files

    run.delete()
    os.utime(deleted.folder, (0, time.time() - UNDO_SECONDS))
    assert store.deleted(Run) == []
    assert not list(store.home.glob("**/cohort.zip"))
    with pytest.raises(IDATLabError, match="cannot be brought back"):
        store.restore(deleted)
