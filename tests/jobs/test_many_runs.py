"""A store of many runs: a listing reads only what it must, and still shows the present state."""

import subprocess
import sys
from pathlib import Path

import pytest

from core.jobs import classroom
from core.jobs.job import Job, Order
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.jobs.training import Run


def new_run(number, job_type=Run, home=None):
    order = Order(job_type, {"number": number}, f"run {number}", files={"cohort.zip": b"cohort"})
    run, _ = RunStore(home).find_or_create(order)
    return run


@pytest.fixture
def finished():
    """Three finished runs, oldest first."""
    runs = [new_run(number) for number in range(3)]
    for run in runs:
        run.finish({"model.idat": b"model"}, stopped=False)
    return runs


@pytest.fixture
def files_read(monkeypatch):
    """The paths of the files that are read from now on."""
    paths = []
    read_bytes = Path.read_bytes

    def noted(path):
        paths.append(path)
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", noted)
    return paths


def listing():
    return [(run.name, run.state) for run in RunStore().runs(Run)]


def test_live_runs_are_found_without_reading_those_that_have_ended(finished, files_read):
    training = new_run(3)
    sweep = new_run(4, SweepJob)
    files_read.clear()
    assert RunStore().live(Run) == [training]
    assert [run.id for run in RunStore().live(Job)] == [sweep.id, training.id]
    assert {path.parent for path in files_read} == {training.folder, sweep.folder}


def test_a_second_listing_reads_only_the_file_that_has_changed(finished, files_read):
    listing()
    finished[1].rename("run x")
    files_read.clear()
    assert listing() == [("run 2", "finished"), ("run x", "finished"), ("run 0", "finished")]
    assert files_read == [finished[1].folder / "run.json"]


def test_what_another_process_changes_shows_in_the_next_listing(finished, root):
    new_run(3)
    assert listing()[0] == ("run 3", "waiting")
    script = """
from core.jobs.job import Job
from core.jobs.store import RunStore

waiting, _, middle, oldest = RunStore().runs(Job)
waiting.cancel()
middle.rename("run x")
oldest.delete()
"""
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True)
    assert listing() == [("run 3", "cancelled"), ("run 2", "finished"), ("run x", "finished")]


@pytest.mark.parametrize("name", ["run.json", "end.json", "cohort.zip", "model.idat"])
def test_a_file_that_is_damaged_after_a_listing_fails_its_run(finished, name):
    listing()
    path = finished[0].folder / name
    path.write_bytes(path.read_bytes()[:-1])
    assert [state for _, state in listing()] == ["finished", "finished", "failed"]
    assert f"{name} is missing or damaged" in RunStore().runs(Run)[-1].failure


def test_stray_files_and_drafts_are_not_listed(finished):
    (RunStore().folder / "a-file").touch()
    (RunStore().folder / f".{finished[0].id}").mkdir()
    assert RunStore().runs(Run) == finished[::-1]


def test_removing_an_idle_workspace_empties_the_cache_of_records(finished, files_read, monkeypatch):
    new_run(0, home=classroom.Workspace.of("idle").home).cancel()
    listing()
    monkeypatch.setattr(classroom, "IDLE_HOURS", -1)
    classroom.remove_idle_workspaces()
    files_read.clear()
    listing()
    assert sorted(path.name for path in files_read) == ["end.json"] * 3 + ["run.json"] * 3
