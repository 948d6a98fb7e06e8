"""Whether many stored runs slow the app: a rerun of each page with 500 of them, as a ratio to one with a single run.

    python -m benchmarks.stored_runs

It takes about two minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness.browser import Tab, new_tab
from benchmarks.harness.output import Targets, print_table, report
from benchmarks.harness.server import Server, new_server
from benchmarks.harness.visitors import Visitor
from core import simulate
from core.evaluation.report import Request
from core.jobs.store import RunStore
from core.jobs.training import Run

MANY_RUNS = 500
PAGES = {"Home": "", "Train": "train", "Inspect": "inspect"}
RERUNS = 30
TAB_OPENINGS = 5
LARGEST_RATIO = 1.5
SETTLING_SECONDS = 8
"""The time allowed for the work that a first visit starts, such as the first look."""

# JavaScript: whether the table of stored runs has been drawn
_HAS_TABLE = "[...document.querySelectorAll('td')].some(cell => cell.textContent.includes('RMSE'))"

Timer = Callable[[], float]
"""It does something once, and returns the seconds that this took."""


def compare() -> Targets:
    """Time the same things on a server with one stored run, and on a server with many."""
    with new_server() as with_one, new_server() as with_many:
        _store_runs(with_one, 1)
        _store_runs(with_many, MANY_RUNS)
        medians = {f"A rerun of {title}": _time_reruns(with_one, with_many, page) for title, page in PAGES.items()}
        medians["Opening Stored runs, in Chromium"] = _time_the_tab(with_one, with_many)

    rows = []
    targets = {}
    for action, (one, many) in medians.items():
        ratio = many / one
        rows.append([action, f"{one:.3f}", f"{many:.3f}", f"{ratio:.2f}"])
        targets[f"{action}: at most {LARGEST_RATIO:g} times as long with {MANY_RUNS} runs"] = ratio <= LARGEST_RATIO
    print_table(["Median", "1 run, s", f"{MANY_RUNS} runs, s", "Ratio"], rows)
    return targets


def _store_runs(server: Server, n_runs: int) -> None:
    """Store finished runs that differ in their seeds. Only the first is trained, and the others get its results."""
    store = RunStore(server.home)
    order = Run.order(simulate(n=60), Request(settings={"epochs": 1, "device": "cpu"}), "IDAT")
    results: dict[str, bytes] = {}
    for seed in range(n_runs):
        run, _ = store.find_or_create(replace(order, request=order.request | {"seed": seed}))
        if not results:
            results = run.execute(lambda _: False)
        run.finish(results, stopped=False)


def _medians(with_one: Timer, with_many: Timer, repeats: int) -> tuple[float, float]:
    """Each timer's median. They take turns, so that a slow spell of the machine falls on both alike."""
    seconds = [(with_one(), with_many()) for _ in range(repeats)]
    one, many = np.median(seconds, axis=0)
    return float(one), float(many)


def _time_reruns(with_one: Server, with_many: Server, page: str) -> tuple[float, float]:
    """The median seconds of a rerun on each server, for a new visitor to this page."""
    visitors = [Visitor(server.port, page) for server in (with_one, with_many)]
    for visitor in visitors:
        visitor.arrive()
    time.sleep(SETTLING_SECONDS)
    medians = _medians(visitors[0].arrive, visitors[1].arrive, RERUNS)
    for visitor in visitors:
        visitor.leave()
        if visitor.errors:
            raise RuntimeError(f"/{page} showed an error: {visitor.errors[0]}")
    return medians


def _time_the_tab(with_one: Server, with_many: Server) -> tuple[float, float]:
    """The median seconds, on each server, from a click on Stored runs until its table is drawn."""
    with new_tab() as tab:
        return _medians(partial(_open_the_tab, tab, with_one), partial(_open_the_tab, tab, with_many), TAB_OPENINGS)


def _open_the_tab(tab: Tab, server: Server) -> float:
    tab.open(f"{server.url}/train")
    time.sleep(1)  # for the earlier page to go
    tab.clock_when("document.querySelector('.js-plotly-plot')")
    time.sleep(2)  # for the rest of the page to be drawn
    start = tab.clock()
    tab.evaluate("[...document.querySelectorAll('[role=tab]')].find(tab => tab.innerText == 'Stored runs').click()")
    return tab.clock_when(_HAS_TABLE) - start


if __name__ == "__main__":
    sys.exit(report(compare()))
