"""How soon the app draws and answers: for one visitor in Chromium, and for a class of twenty on a shared server.

    python -m benchmarks.app [first-chart | controls | class]

It takes about ten minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from streamlit.proto.Common_pb2 import DoubleArray

from benchmarks.harness.browser import Tab, new_tab
from benchmarks.harness.output import Targets, print_table, run_parts
from benchmarks.harness.server import Server, new_server
from benchmarks.harness.visitors import Visitor
from core.jobs.job import Job
from core.simulation import parameters
from core.simulation.parameters import ControlRange

# JavaScript: whether a chart has been drawn, and the markup of the points of each of the page's charts.
_HAS_CHART = "document.querySelector('.js-plotly-plot .scatterlayer .trace')"
_POINTS = """[...document.querySelectorAll('.stPlotlyChart')].map(
    chart => [...chart.querySelectorAll('.point')].map(point => point.outerHTML).join())"""


@dataclass(frozen=True)
class Wait:
    """Something that a visitor waits for, and the target for the median of that wait."""

    description: str
    target_seconds: float


def _report_waits(seconds_by_wait: dict[Wait, list[float]]) -> Targets:
    rows = []
    targets = {}
    for wait, seconds in seconds_by_wait.items():
        median = float(np.median(seconds))
        rows.append([wait.description, f"{wait.target_seconds:g}", f"{median:.2f}", f"{max(seconds):.2f}"])
        targets[f"{wait.description}: within {wait.target_seconds:g} s"] = median <= wait.target_seconds
    print_table(["One visitor", "Target, s", "Median, s", "Slowest, s"], rows)
    return targets


# The first chart

PAGES = ("", "data", "in-context")
STARTS = 5


def first_chart() -> Targets:
    """Open each page in a new browser, on a server that has only just started."""
    seconds_by_wait: dict[Wait, list[float]] = defaultdict(list)
    # The pages take turns, so that a slow spell of the machine falls on all alike.
    for _, page in product(range(STARTS), PAGES):
        with new_tab() as tab, new_server() as server:
            tab.open(f"{server.url}/{page}")
            seconds_by_wait[Wait(f"First chart at `/{page}`", target_seconds=3)].append(tab.clock_when(_HAS_CHART))
    return _report_waits(seconds_by_wait)


# Controls

VISITS = 3
READING_SECONDS = 12
"""The time that the visitor spends on Home before moving anything. The server's workers start meanwhile."""
HOME_SLIDERS = {
    "Observed": ControlRange(1, 100 * parameters.LIVE_OBSERVED_CONTROL.high, step=1),
    "Noise": parameters.NOISE_CONTROL,
    "Subjects": parameters.LIVE_SUBJECTS_CONTROL,
}


@dataclass(frozen=True)
class NumberBox:
    """A control that redraws its page's first chart."""

    page: str
    label: str
    values: tuple[float, ...]


BOXES = [
    NumberBox("data", "Seed", (1, 2, 3)),
    NumberBox("plan", "Visits", (4, 5, 6)),
    NumberBox("in-context", "Seed", (1, 2, 3)),
    NumberBox("in-context", "Query: x", (2 / 9, 4 / 9, 6 / 9)),
]


def controls() -> Targets:
    """Move Home's sliders, open Sweeps, and change the other pages' boxes. Each visit has a new server."""
    seconds_by_wait: dict[Wait, list[float]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for _ in range(VISITS):
        with new_tab() as tab, new_server() as server:
            tab.open(server.url)
            time.sleep(READING_SECONDS)
            for _, label in product(range(3), HOME_SLIDERS):
                seconds_by_wait[Wait("A slider on Home", 0.7)].append(_seconds_after_slider(tab, label, rng))
            seconds_by_wait[Wait("The sparsity curve on Sweeps", 5)].append(_seconds_to_sweep(tab))
            for box in BOXES:
                _go_to(tab, box.page)
                time.sleep(5)  # for the whole page to be drawn
                answers = [_seconds_after_box(tab, box.label, value) for value in box.values]
                seconds_by_wait[Wait(f"{box.label} at `/{box.page}`", 0.4)] += answers
    return _report_waits(seconds_by_wait)


def _seconds_after_slider(tab: Tab, label: str, rng: np.random.Generator) -> float:
    """Drag a slider to a random place, and return the seconds from its release until the errors are redrawn."""
    time.sleep(1)
    thumb_x, y, left, width = tab.evaluate(f"""(() => {{
        const input = document.querySelector('input[type="range"][aria-label="{label}"]');
        const thumb = input.parentElement.parentElement.getBoundingClientRect();
        const track = input.closest('.stSlider').getBoundingClientRect();
        return [thumb.x + thumb.width / 2, thumb.y + thumb.height / 2, track.x, track.width];
    }})()""")
    places = left + width * np.linspace(0.02, 0.98, 49)
    destination = (float(rng.choice(places[np.abs(places - thumb_x) > 0.1 * width])), y)
    tab.evaluate(f"window.before = {_POINTS}")
    tab.drag((thumb_x, y), destination)
    time.sleep(0.1)
    start = tab.clock()
    tab.release(destination)
    return tab.clock_when(f"{_is_redrawn(1)} && {_POINTS}[0]") - start


def _is_redrawn(chart: int) -> str:
    """JavaScript: whether the chart with this number has points, and other ones than ``window.before``."""
    return f"![window.before[{chart}], '', undefined].includes({_POINTS}[{chart}])"


def _go_to(tab: Tab, page: str) -> None:
    tab.evaluate(f"""document.querySelector('a[data-testid="stTopNavLink"][href$="/{page}"]').click()""")


def _seconds_to_sweep(tab: Tab) -> float:
    """Go to Sweeps, and return the seconds until its whole curve is drawn: five points, at three seeds."""
    start = tab.clock()
    _go_to(tab, "sweeps")
    return tab.clock_when("""document.querySelector('[aria-label^="Log MSE against"] .point')""") - start


def _seconds_after_box(tab: Tab, label: str, value: float) -> float:
    """Type a value into a box, and return the seconds from Enter until the first chart's points have moved."""
    tab.evaluate(f"""void (window.field = document.querySelector('input[aria-label="{label}"]'))""")
    tab.evaluate("field.closest('details:not([open])')?.querySelector('summary').click()")
    time.sleep(1.2)  # for any expander around the box to open
    tab.evaluate(f"field.focus(); field.select(); window.before = {_POINTS}")
    tab.type(f"{value:g}")
    time.sleep(0.2)
    start = tab.clock()
    tab.press_enter()
    return tab.clock_when(_is_redrawn(0)) - start


# A class

STUDENTS = 20
CLASS_SECONDS = 60
PAUSE_SECONDS = (2, 8)
"""The shortest and the longest that a student waits between two moves of a control."""

Move = Callable[[Visitor, np.random.Generator], float]
"""Sets a control to a random value, and returns the seconds until the whole page has come."""


@dataclass(frozen=True)
class StudentRecord:
    """How long one student waited for the page at first and after each move, and the errors that they saw."""

    arrival_seconds: float
    move_seconds: list[float]
    errors: list[str]


def _move_a_slider(visitor: Visitor, rng: np.random.Generator) -> float:
    label = str(rng.choice(list(HOME_SLIDERS)))
    offered = HOME_SLIDERS[label]
    value = round(rng.choice(np.arange(offered.low, offered.high + offered.step / 2, offered.step)), 2)
    return visitor.set_control(label, double_array_value=DoubleArray(data=[value]))


def _change_the_seed(visitor: Visitor, rng: np.random.Generator) -> float:
    return visitor.set_control("Seed", double_value=rng.integers(1, 10**6))


def _move_the_query(visitor: Visitor, rng: np.random.Generator) -> float:
    return visitor.set_control("Query: x", double_value=rng.random())


def a_class() -> Targets:
    """All the students move Home's sliders. In a second class they use other pages, while one visitor trains."""
    elsewhere: list[tuple[str, Move]] = [
        ("data", _change_the_seed),
        ("in-context", _change_the_seed),
        ("in-context", _move_the_query),
    ]
    classes = {
        "On Home's sliders": _hold_class([("", _move_a_slider)], with_training=False),
        "On Data and In-context, while one trains": _hold_class(elsewhere, with_training=True),
    }
    rows = []
    targets = {}
    for name, students in classes.items():
        move_seconds = np.concatenate([student.move_seconds for student in students])
        median, percentile_95 = np.quantile(move_seconds, [0.5, 0.95])
        slowest_arrival = max(student.arrival_seconds for student in students)
        errors = sum(len(student.errors) for student in students)
        figures = [f"{median:.2f}", f"{percentile_95:.2f}", f"{slowest_arrival:.1f}"]
        rows.append([name, str(len(move_seconds)), *figures, str(errors)])
        targets[f"{STUDENTS} visitors, {name.lower()}: no error, and 95% within 3 s"] = (
            errors == 0 and percentile_95 < 3
        )
    print_table(["20 visitors", "Moves", "Median, s", "95th percentile, s", "Slowest arrival, s", "Errors"], rows)
    return targets


def _hold_class(tasks: list[tuple[str, Move]], with_training: bool) -> list[StudentRecord]:
    """The records of a class whose students share out these pages and moves."""
    with new_server("--shared") as server:
        time.sleep(READING_SECONDS)
        run = _start_training(server) if with_training else None
        with ThreadPoolExecutor(STUDENTS) as pool:
            students = list(pool.map(partial(_be_a_student, server, tasks), range(STUDENTS)))
        if run is not None and run.state != "running":
            raise RuntimeError("The training ended before the class did.")
    return students


def _start_training(server: Server) -> Job:
    trainer = Visitor(server.port, "train")
    trainer.arrive("case=I&epochs=100000")
    trainer.set_control("Train", trigger_value=True)
    trainer.leave()
    (run_folder,) = server.home.glob("workspaces/*/runs/*-*")
    run = Job(run_folder)
    while run.state == "waiting":
        time.sleep(0.1)
    return run


def _be_a_student(server: Server, tasks: list[tuple[str, Move]], number: int) -> StudentRecord:
    """Keep moving controls. The values are random, so a cache seldom helps."""
    rng = np.random.default_rng(number)
    page, move = tasks[number % len(tasks)]
    visitor = Visitor(server.port, page)
    arrival_seconds = visitor.arrive()
    end = time.monotonic() + CLASS_SECONDS
    move_seconds = []
    while time.monotonic() < end:
        time.sleep(rng.uniform(*PAUSE_SECONDS))
        move_seconds.append(move(visitor, rng))
    visitor.leave()
    return StudentRecord(arrival_seconds, move_seconds, visitor.errors)


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"first-chart": [first_chart], "controls": [controls], "class": [a_class]}))
