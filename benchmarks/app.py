"""How soon the app draws and answers, for one visitor in Chromium and for a class.

    python -m benchmarks.app

It takes about eight minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness.browser import Tab, new_tab
from benchmarks.harness.output import print_table, report
from benchmarks.harness.visitors import Visitor
from core.jobs.job import Job
from core.support.files import ROOT

STARTS, VISITORS, SECONDS, PAUSE = 5, 20, 60, (2, 8)
CONTROLS = [("data", "Seed"), ("in-context", "Seed"), ("in-context", "Query: x")]
_DRAWN = ".js-plotly-plot .scatterlayer .trace"
_DOTS = "[...document.querySelector('.stPlotlyChart')?.querySelectorAll('.point') ?? []].map(p => p.outerHTML).join()"


@contextmanager
def started(*flags: str) -> Iterator[tuple[int, Path]]:
    """Its port and its home folder, once it answers."""
    with tempfile.TemporaryDirectory() as home:
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        command = [sys.executable, "-m", "core.cli", "app", "--port", str(port), "--no-browser", *flags]
        environment = os.environ | {"IDATLAB_HOME": home}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not _answers(port):
                    time.sleep(0.05)
                yield port, Path(home)
            finally:
                server.kill()


def _answers(port: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET /_stcore/health HTTP/1.0\r\n\r\n")
            return b" 200 " in client.recv(100)
    except OSError:
        return False


def answer_seconds(tab: Tab, label: str, value: float) -> float:
    """From Enter until the first chart's points have moved."""
    tab.value(f"""window.field = document.querySelector('input[aria-label="{label}"]')""")
    tab.value("field.closest('details:not([open])')?.querySelector('summary').click()")
    time.sleep(1.2)
    tab.value(f"field.focus(); field.select(); window.before = {_DOTS}")
    tab.type(f"{value:g}")
    time.sleep(0.2)
    start = tab.clock()
    tab.press_enter()
    return tab.clock_when(f"![window.before, ''].includes({_DOTS})") - start


def one_visitor() -> dict[str, bool]:
    """The pages take turns, so that a slow spell of the machine falls on all alike."""
    times: dict[tuple[str, float], list[float]] = defaultdict(list)
    for _, name in product(range(STARTS), ("", "data", "sweeps", "in-context")):
        with new_tab() as tab, started() as (port, _home):
            tab.open(f"http://127.0.0.1:{port}/{name}")
            times[f"First chart at `/{name}`", 3].append(tab.clock_when(f"document.querySelector('{_DRAWN}')"))
            for label in [label for where, label in CONTROLS if where == name]:
                time.sleep(2)
                values = range(1, 4) if label == "Seed" else np.arange(1, 4) / 4.5
                times[f"{label} at `/{name}`", 0.5] += [answer_seconds(tab, label, value) for value in values]
    rows = [[what, f"{most:g}", f"{np.median(own):.2f}", f"{max(own):.2f}"] for (what, most), own in times.items()]
    print_table(["One visitor", "Target, s", "Median, s", "Slowest, s"], rows)
    return {f"{what}: within {most:g} s": bool(np.median(own) <= most) for (what, most), own in times.items()}


def _move_controls(port: int, number: int) -> tuple[list[float], list[str]]:
    """Every move is to a value that nobody has had, so no cache helps."""
    rng, (page, label) = np.random.default_rng(number), CONTROLS[number % len(CONTROLS)]
    visitor = Visitor(port, page)
    times, end = [visitor.run()], time.monotonic() + SECONDS
    while time.monotonic() < end:
        time.sleep(rng.uniform(*PAUSE))
        times.append(visitor.run(label, double_value=rng.integers(1, 10**6) if label == "Seed" else rng.random()))
    visitor.leave()
    return times, visitor.errors


def a_class() -> dict[str, bool]:
    with started("--shared") as (port, home):
        trainer = Visitor(port, "train")
        trainer.run(query="case=I&epochs=100000")
        trainer.run("Train", trigger_value=True)
        (run,) = map(Job, home.glob("workspaces/*/runs/*-*"))
        while run.state == "waiting":
            time.sleep(0.1)
        with ThreadPoolExecutor(VISITORS) as pool:
            found = list(pool.map(_move_controls, [port] * VISITORS, range(VISITORS)))
        trained = run.state == "running"
        trainer.leave()
    moves, errors = np.concatenate([times[1:] for times, _ in found]), sum(len(own) for _, own in found)
    median, slow = np.quantile(moves, [0.5, 0.95])
    row = [str(len(moves)), f"{median:.2f}", f"{slow:.2f}", f"{max(times[0] for times, _ in found):.1f}", str(errors)]
    print_table(["Moves", "Median, s", "95th percentile, s", "Slowest arrival, s", "Errors"], [row])
    return {f"{VISITORS} visitors while one trains: no error, and 95% within 3 s": trained and not errors and slow < 3}


if __name__ == "__main__":
    sys.exit(report(one_visitor() | a_class()))
