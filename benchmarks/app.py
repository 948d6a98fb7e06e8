"""How soon the app draws and answers: for one visitor in Chromium, and for a class of twenty on a shared server.

    python -m benchmarks.app

It takes about eight minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from benchmarks.harness.browser import Tab, new_tab
from benchmarks.harness.output import Targets, print_table, report
from benchmarks.harness.server import Server, new_server
from benchmarks.harness.visitors import Visitor
from core.jobs.job import Job


@dataclass(frozen=True)
class NumberBox:
    """A control that redraws its page's first chart."""

    page: str
    label: str

    @property
    def is_seed(self) -> bool:
        """A seed takes whole numbers. The other boxes take numbers from 0 to 1."""
        return self.label == "Seed"


BOXES = [NumberBox("data", "Seed"), NumberBox("in-context", "Seed"), NumberBox("in-context", "Query: x")]


# One visitor

PAGES = ("", "data", "sweeps", "in-context")
STARTS_A_PAGE = 5

# JavaScript: whether a chart has been drawn, and the markup of the first chart's points.
_HAS_CHART = "document.querySelector('.js-plotly-plot .scatterlayer .trace')"
_POINTS = "[...document.querySelector('.stPlotlyChart')?.querySelectorAll('.point') ?? []].map(p => p.outerHTML).join()"


@dataclass(frozen=True)
class Wait:
    """Something that a visitor waits for, and the target for the median of that wait."""

    description: str
    target_seconds: float


def one_visitor() -> Targets:
    """Open each page in a new browser on a new server, and then change its number boxes."""
    seconds_by_wait: dict[Wait, list[float]] = defaultdict(list)
    # The pages take turns, so that a slow spell of the machine falls on all alike.
    for _, page in product(range(STARTS_A_PAGE), PAGES):
        with new_tab() as tab, new_server() as server:
            tab.open(f"{server.url}/{page}")
            first_chart = Wait(f"First chart at `/{page}`", target_seconds=3)
            seconds_by_wait[first_chart].append(tab.clock_when(_HAS_CHART))
            for box in BOXES:
                if box.page == page:
                    answer = Wait(f"{box.label} at `/{page}`", target_seconds=0.5)
                    seconds_by_wait[answer] += _time_three_changes(tab, box)

    rows = []
    targets = {}
    for wait, seconds in seconds_by_wait.items():
        median = float(np.median(seconds))
        rows.append([wait.description, f"{wait.target_seconds:g}", f"{median:.2f}", f"{max(seconds):.2f}"])
        targets[f"{wait.description}: within {wait.target_seconds:g} s"] = median <= wait.target_seconds
    print_table(["One visitor", "Target, s", "Median, s", "Slowest, s"], rows)
    return targets


def _time_three_changes(tab: Tab, box: NumberBox) -> list[float]:
    time.sleep(2)  # for the rest of the page to be drawn
    values = [1, 2, 3] if box.is_seed else [2 / 9, 4 / 9, 6 / 9]
    return [_seconds_to_answer(tab, box.label, value) for value in values]


def _seconds_to_answer(tab: Tab, label: str, value: float) -> float:
    """Type a value into a box, and return the seconds from Enter until the first chart's points have moved."""
    tab.evaluate(f"""window.field = document.querySelector('input[aria-label="{label}"]')""")
    tab.evaluate("field.closest('details:not([open])')?.querySelector('summary').click()")
    time.sleep(1.2)  # for any expander around the box to open
    tab.evaluate(f"field.focus(); field.select(); window.before = {_POINTS}")
    tab.type(f"{value:g}")
    time.sleep(0.2)
    start = tab.clock()
    tab.press_enter()
    return tab.clock_when(f"![window.before, ''].includes({_POINTS})") - start


# A class

STUDENTS = 20
CLASS_SECONDS = 60
PAUSE_SECONDS = (2, 8)
"""The shortest and the longest that a student waits between two moves of a control."""


@dataclass(frozen=True)
class StudentRecord:
    """How long one student waited for the page at first and after each move, and the errors that they saw."""

    arrival_seconds: float
    move_seconds: list[float]
    errors: list[str]


def a_class() -> Targets:
    """One visitor trains a model throughout, while all the students move controls."""
    with new_server("--shared") as server:
        trainer = Visitor(server.port, "train")
        trainer.arrive("case=I&epochs=100000")
        trainer.set_control("Train", trigger_value=True)
        (run_folder,) = server.home.glob("workspaces/*/runs/*-*")
        run = Job(run_folder)
        while run.state == "waiting":
            time.sleep(0.1)
        with ThreadPoolExecutor(STUDENTS) as pool:
            students = list(pool.map(partial(_be_a_student, server), range(STUDENTS)))
        trained_throughout = run.state == "running"
        trainer.leave()

    move_seconds = np.concatenate([student.move_seconds for student in students])
    median, percentile_95 = np.quantile(move_seconds, [0.5, 0.95])
    slowest_arrival = max(student.arrival_seconds for student in students)
    errors = sum(len(student.errors) for student in students)
    row = [str(len(move_seconds)), f"{median:.2f}", f"{percentile_95:.2f}", f"{slowest_arrival:.1f}", str(errors)]
    print_table(["Moves", "Median, s", "95th percentile, s", "Slowest arrival, s", "Errors"], [row])
    is_met = trained_throughout and errors == 0 and percentile_95 < 3
    return {f"{STUDENTS} visitors while one trains: no error, and 95% within 3 s": is_met}


def _be_a_student(server: Server, number: int) -> StudentRecord:
    """Keep moving one control. Every move is to a value that nobody has had, so no cache helps."""
    rng = np.random.default_rng(number)
    box = BOXES[number % len(BOXES)]
    visitor = Visitor(server.port, box.page)
    arrival_seconds = visitor.arrive()
    end = time.monotonic() + CLASS_SECONDS
    move_seconds = []
    while time.monotonic() < end:
        time.sleep(rng.uniform(*PAUSE_SECONDS))
        value = rng.integers(1, 10**6) if box.is_seed else rng.random()
        move_seconds.append(visitor.set_control(box.label, double_value=value))
    visitor.leave()
    return StudentRecord(arrival_seconds, move_seconds, visitor.errors)


if __name__ == "__main__":
    sys.exit(report(one_visitor() | a_class()))
