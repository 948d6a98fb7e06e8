"""Reading binary formats in a child process.

Their libraries trust the file: a damaged one can crash them, and a tiny one can make them ask for any amount of memory.
"""

import atexit
import contextlib
import json
import os
import threading
from dataclasses import asdict

import psutil

from ...support.errors import Choice, IDATLabError, Undecided
from ...support.process import Child
from ...support.text import size_label
from ..options import TableLocation
from .sheet import Sheet

MOST_MEMORY = 2 * 2**30
_IDLE_SECONDS = 20


class _Reader:
    """The child stays for a moment, since a second sheet or file often follows."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._child: Child | None = None
        self._idle: threading.Timer | None = None

    def ask(self, *request: bytes) -> list[bytes] | None:
        with self._turn:
            if self._idle is not None:
                self._idle.cancel()
            child = self._child = self._child or Child("reading.formats.binary")
            done, too_large = threading.Event(), threading.Event()
            threading.Thread(target=_watch, args=(child.start().pid, done, too_large), daemon=True).start()
            answer = None
            try:
                answer = child.exchange(*request)
            finally:
                done.set()
                if answer is None:  # also after Ctrl-C, when the answer would come too late
                    self.close()
            self._idle = threading.Timer(_IDLE_SECONDS, self._rest)
            self._idle.daemon = True
            self._idle.start()
        if too_large.is_set():
            raise IDATLabError(
                f"The file unpacks to more than the limit of {size_label(MOST_MEMORY)} of memory. Keep only the "
                "columns and subjects that you need and, in a workbook, delete stray cells far from the table."
            )
        return answer

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None

    def _rest(self) -> None:
        with self._turn:
            self.close()


def _watch(pid: int, done: threading.Event, too_large: threading.Event) -> None:
    with contextlib.suppress(psutil.Error):
        child = psutil.Process(pid)
        while not done.wait(0.02):
            # On Windows, a virtual environment's python only launches the real one.
            for process in [child, *(child.children() if os.name == "nt" else [])]:
                if process.memory_info().rss > MOST_MEMORY:
                    too_large.set()
                    process.kill()


_readers: dict[int, _Reader] = {}
"""By process, because a fork must not share its parent's pipes."""


@atexit.register
def close_reader() -> None:
    if os.getpid() in _readers:
        _readers[os.getpid()].close()


def read_binary(data: bytes, kind: str, place: TableLocation, keep_rows: bool, catalog: bytes = b"") -> Sheet:
    seconds = 180 if len(data) > 2**19 else 60
    request = json.dumps([kind, asdict(place), keep_rows, seconds], default=int).encode()
    answer = _readers.setdefault(os.getpid(), _Reader()).ask(request, data, catalog)
    if answer is not None and len(answer) == 2:
        return Sheet.from_bytes(*answer)
    message, choices = json.loads(answer[0]) if answer else (None, [])
    message = message or (
        f"This looks like {kind}, but it is damaged, cut short or too large to read. Save it again, or as CSV."
    )
    raise Undecided(message, *(Choice(*choice) for choice in choices))
