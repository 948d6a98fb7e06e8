"""The time and memory of a command, with all its child processes."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Watched:
    status: int
    output: str
    """Standard output and error."""
    seconds: float
    megabytes: float
    """The highest sum of resident sizes, looked at every 10 ms."""


def watch_python(*arguments: object) -> Watched:
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(p.memory_info().rss for p in [parent, *parent.children(recursive=True)]))
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Watched(process.returncode, output.read(), seconds, peak / 1e6)
