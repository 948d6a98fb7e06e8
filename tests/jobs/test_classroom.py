import os
import time

import pytest

from core import IDATLabError
from core.cli.launch import server_flags
from core.jobs import classroom
from core.jobs.classroom import Workspace
from core.jobs.job import Job, Order
from core.jobs.store import RunStore
from core.jobs.training import Run


def start(workspace, number=0, size=0, **request):
    order = Order(Run, {"number": number, **request}, "run", files={"cohort.zip": bytes(size)})
    return RunStore(workspace.home).find_or_create(order, workspace.admit)[0]


def test_a_key_is_neither_in_its_folders_name_nor_a_path(home):
    key = "../../elsewhere"
    assert Workspace.of(key).home.parent == home / "workspaces"
    assert "elsewhere" not in str(Workspace.of(key).home)


def test_jobs_are_capped_for_each_visitor_and_reopening_one_is_free():
    mine = Workspace.of("a")
    first = start(mine, 1)
    start(mine, 2)
    with pytest.raises(IDATLabError, match="2 jobs going"):
        start(mine, 3)
    assert start(mine, 1) == first
    assert start(Workspace.of("b"), 1).folder != first.folder
    first.finish({}, stopped=False)
    assert start(mine, 3).is_live


def test_storage_is_capped_until_a_run_is_deleted(monkeypatch):
    monkeypatch.setattr(classroom, "STORED_BYTES", 10_000)
    first = start(Workspace.of("a"), 1, 3_000)
    first.finish({"model.idat": bytes(4_000)}, stopped=False)
    with pytest.raises(IDATLabError, match="Delete some"):
        start(Workspace.of("a"), 2, 3_000)
    first.delete()
    assert start(Workspace.of("a"), 2, 3_000).is_live


@pytest.mark.parametrize("request_", [{"scheduler": "tcp://127.0.0.1:1"}, {"rivals": {"tabpfn": {"weights": "/w"}}}])
def test_a_job_cannot_name_a_scheduler_or_a_path(request_):
    with pytest.raises(IDATLabError, match="cannot name"):
        start(Workspace.of("a"), **request_)
    assert RunStore(Workspace.of("a").home).runs(Job) == []


def test_a_sweep_cannot_vary_its_way_past_the_cap_on_subjects():
    with pytest.raises(IDATLabError, match="at most 10,000"):
        start(Workspace.of("a"), vary=[("n", [100, 150_000])])


def test_only_idle_workspaces_without_a_live_job_expire():
    idle, busy, back = (Workspace.of(key) for key in "abc")
    for space in (idle, busy, back):
        run = start(space)
        if space is not busy:
            run.finish({}, stopped=False)
        os.utime(space.home, (0, time.time() - 3_600 * classroom.IDLE_HOURS - 1))
    back.touch()
    classroom.remove_idle_workspaces()
    assert [space.home.exists() for space in (idle, busy, back)] == [False, True, True]


def test_only_an_explicit_flag_listens_beyond_loopback():
    assert "--server.address=127.0.0.1" in server_flags(True, None, ["lab.example.edu"])
    flags = server_flags(True, "0.0.0.0", ["lab.example.edu"])
    assert {"--server.address=0.0.0.0", "--server.allowedHosts=lab.example.edu"} <= set(flags)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((False, "0.0.0.0", ["lab"]), "Without --shared"),
        ((True, "0.0.0.0", []), "--host"),
        ((True, "everywhere", ["lab"]), "an IP address"),
        ((True, None, ["*"]), "bare name"),
        ((True, None, ["https://lab"]), "bare name"),
    ],
)
def test_unsafe_or_unusable_flags_are_refused(arguments, message):
    with pytest.raises(IDATLabError, match=message):
        server_flags(*arguments)
