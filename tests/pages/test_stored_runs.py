"""The Stored runs tab, with more runs than its table shows at once."""

import pytest

from core.jobs.job import Order
from core.jobs.store import RunStore
from core.jobs.training import Run
from pages.widgets.train import runs

pytestmark = pytest.mark.slow


@pytest.fixture
def described(tmp_path, monkeypatch):
    """Store 21 finished runs, named by their numbers. Return the names of those whose results are then looked at."""
    monkeypatch.setenv("IDATLAB_HOME", str(tmp_path))
    for number in range(1, 22):
        run, _ = RunStore().find_or_create(Order(Run, {"seed": number}, f"run {number}"))
        run.finish({}, stopped=False)
    names = []

    def describe(run):
        names.append(run.name)
        return "good"

    monkeypatch.setattr(runs, "_test_error", describe)
    return names


def rows_of_the_open_tab(lab):
    lab.test.session_state["train_tab"] = "Stored runs"
    table = lab.run().test.table[0].value
    return list(zip(table.index, table["Run"], strict=True))


def rows_numbered(*numbers):
    return [(str(number), f"run {number}") for number in numbers]


def test_only_the_results_on_the_screen_are_read(lab, described):
    lab.open("train")
    assert described == []
    assert rows_of_the_open_tab(lab) == rows_numbered(*range(21, 11, -1))
    assert described == [f"run {number}" for number in range(21, 11, -1)]
    assert len(lab.control("Run").options) == 21


def test_pages_keep_the_runs_numbers_and_the_last_can_be_emptied(lab, described):
    rows_of_the_open_tab(lab.open("train"))
    lab.test.pagination[0].set_value(2)
    assert rows_of_the_open_tab(lab) == rows_numbered(*range(11, 1, -1))
    lab.test.pagination[0].set_value(3)
    assert rows_of_the_open_tab(lab) == rows_numbered(1)
    RunStore().runs(Run)[0].delete()
    assert rows_of_the_open_tab(lab) == rows_numbered(*range(20, 10, -1))
