"""The time and memory of a new Python process, together with all its child processes."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

_SECONDS_BETWEEN_LOOKS = 0.01


@dataclass(frozen=True)
class WatchedProcess:
    """A process that has ended."""

    status: int
    output: str
    """Its standard output and standard error, together."""
    seconds: float
    megabytes: float
    """The most memory that it and its children were seen to hold at once."""

    def raise_if_failed(self) -> None:
        if self.status != 0:
            raise RuntimeError(self.output)


def watch_python(*arguments: object) -> WatchedProcess:
    """Run Python with these arguments, and wait for it to end."""
    command = [sys.executable, *map(str, arguments)]
    peak_bytes = 0
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):  # a process may end while it is being looked at
                peak_bytes = max(peak_bytes, _resident_bytes(process.pid))
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        seconds = time.perf_counter() - start
        output.seek(0)
        return WatchedProcess(process.returncode, output.read(), seconds, peak_bytes / 1e6)


def _resident_bytes(pid: int) -> int:
    parent = psutil.Process(pid)
    family = [parent, *parent.children(recursive=True)]
    return sum(process.memory_info().rss for process in family)
