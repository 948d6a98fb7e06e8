"""Quick work is done once, beside the page, and one visitor's does not hold up another's."""

import threading
from concurrent.futures import CancelledError

import pytest

from core import IDATLabError
from core.jobs.quick_work import QuickWork
from core.support.progress import Progress

PATIENCE = 300


@pytest.fixture
def release():
    return threading.Event()


@pytest.fixture
def held(release):
    """Work that goes on until the test releases it, and then reports its progress."""

    def work(watch):
        release.wait()
        watch(Progress(1, 2, []))
        return "held"

    return work


@pytest.fixture
def quick(release):
    quick = QuickWork(most_kept=3)
    yield quick
    release.set()
    quick.close()


def giving(result):
    return lambda watch: result


def test_the_same_work_is_done_once_whoever_asks(quick):
    assert quick.ask("a", giving(1), "ann") is quick.ask("a", giving(2), "bob")


def test_a_visitors_second_work_waits_for_their_first_and_no_one_elses_does(quick, held, release, monkeypatch):
    monkeypatch.setattr("core.jobs.quick_work._UNWATCHED_SECONDS", PATIENCE)
    first = quick.ask("held", held, "ann")
    assert quick.ask("a", giving(30), "ann") is None
    assert quick.ask("b", giving(40), "bob").future.result(PATIENCE) == 40
    assert not first.future.done()

    release.set()
    assert first.future.result(PATIENCE) == "held"
    assert quick.ask("a", giving(30), "ann").future.result(PATIENCE) == 30


def test_work_that_nobody_watches_gives_way_and_starts_afresh_when_asked_for_again(quick, held, release, monkeypatch):
    monkeypatch.setattr("core.jobs.quick_work._UNWATCHED_SECONDS", -1)
    first = quick.ask("held", held, "ann")
    assert quick.ask("a", giving(30), "ann") is None
    release.set()
    assert isinstance(first.future.exception(PATIENCE), CancelledError)
    assert quick.ask("held", held, "ann").future.result(PATIENCE) == "held"


def test_work_that_failed_is_not_repeated_at_every_click_but_is_later(quick, monkeypatch):
    def refuse(watch):
        raise IDATLabError("Too little memory is free.")

    failed = quick.ask("a", refuse, "ann")
    assert isinstance(failed.future.exception(PATIENCE), IDATLabError)
    monkeypatch.setattr("core.jobs.quick_work._RETRY_SECONDS", PATIENCE)
    assert quick.ask("a", giving(30), "ann") is failed
    monkeypatch.setattr("core.jobs.quick_work._RETRY_SECONDS", -1)
    assert quick.ask("a", giving(30), "ann").future.result(PATIENCE) == 30


def test_work_that_was_forgotten_is_done_again(quick):
    first = quick.ask("a", giving(30), "ann")
    quick.forget()
    assert quick.ask("a", giving(30), "ann") is not first
