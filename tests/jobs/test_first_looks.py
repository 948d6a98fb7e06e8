"""First looks are computed once, beside the page, and one visitor's do not hold up another's."""

import threading

import pytest

from core import IDATLabError, simulate
from core.evaluation.first_look import Plan
from core.jobs.first_looks import FirstLooks

HELD = 20
"""The look at a cohort of this many subjects goes on until the test releases it."""


@pytest.fixture
def release():
    return threading.Event()


@pytest.fixture
def looks(monkeypatch, release):
    """First looks whose result is the size of their cohort."""

    def look(plan, watch):
        if plan.cohort_size == HELD:
            release.wait()
        return plan.cohort_size

    monkeypatch.setattr("core.jobs.first_looks.take_first_look", look)
    looks = FirstLooks()
    yield looks
    release.set()
    looks.close()


def plan(n):
    return Plan.of(simulate(n=n))


def test_the_same_data_are_looked_at_once_whoever_asks(looks):
    assert looks.ask(plan(30), "ann") is looks.ask(plan(30), "bob")


def test_a_visitors_second_look_waits_for_their_first_and_no_one_elses_does(looks, release):
    first = looks.ask(plan(HELD), "ann")
    assert looks.ask(plan(30), "ann") is None
    assert looks.ask(plan(40), "bob").future.result(timeout=300) == 40
    assert not first.future.done()

    release.set()
    first.future.result(timeout=300)
    assert looks.ask(plan(30), "ann").future.result(timeout=300) == 30


def test_a_look_that_failed_is_taken_again_once_its_error_is_told(looks, monkeypatch):
    def refuse(plan, watch):
        raise IDATLabError("Too little memory is free.")

    with monkeypatch.context() as patch:
        patch.setattr("core.jobs.first_looks.take_first_look", refuse)
        with pytest.raises(IDATLabError, match="memory"):
            looks.answer(plan(30), looks.ask(plan(30), "ann"))
    assert looks.answer(plan(30), looks.ask(plan(30), "ann")) == 30


def test_a_look_that_was_forgotten_is_taken_again(looks):
    first = looks.ask(plan(30), "ann")
    looks.forget()
    assert looks.ask(plan(30), "ann") is not first
