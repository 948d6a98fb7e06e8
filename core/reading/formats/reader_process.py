"""Starting, watching and stopping the child process in which ``binary_readers`` reads a binary format.

The formats' libraries trust the file: a damaged one can crash them, and a tiny one can make them ask for any amount of
memory. In a child, neither harms the app.
"""

import atexit
import contextlib
import json
import os
import threading
import time
from dataclasses import asdict

import psutil

from ...support.errors import Choice, IDATLabError, Undecided
from ...support.process import Child
from ...support.text import duration, size_label
from ..options import TableLocation
from .sheet import Sheet

MOST_MEMORY = 2 * 2**30
"""The maximum memory of the child process, in bytes."""
_SECONDS_BETWEEN_CHECKS = 0.02
_IDLE_SECONDS = 20
_SMALL_FILE_BYTES = 2**19
_SECONDS_FOR_SMALL_FILE = 60
_SECONDS_FOR_LARGE_FILE = 180


def read_binary(data: bytes, file_format: str, location: TableLocation, keep_rows: bool, catalog: bytes = b"") -> Sheet:
    """Return the table in a file of this format. ``catalog`` is SAS's separate file of value labels."""
    seconds = _SECONDS_FOR_LARGE_FILE if len(data) > _SMALL_FILE_BYTES else _SECONDS_FOR_SMALL_FILE
    request = {"file_format": file_format, "location": asdict(location), "keep_rows": keep_rows, "seconds": seconds}
    encoded_request = json.dumps(request, default=int).encode()  # a row's number may be one of NumPy's integers
    reader = _readers.setdefault(os.getpid(), _ReaderProcess())
    answer = reader.ask(encoded_request, data, catalog, seconds=seconds)

    # The child answers with a sheet in two parts or a refusal in one, or dies.
    if answer is not None and len(answer) == 2:
        return Sheet.from_bytes(*answer)
    refusal = json.loads(answer[0]) if answer else {}
    if not refusal:
        raise Undecided(f"This looks like {file_format}, but it is damaged or cut short. Save it again, or as CSV.")
    choices = [Choice(*choice) for choice in refusal["choices"]]
    raise Undecided(refusal["message"], *choices)


class _ReaderProcess:
    """The child, which reads one file at a time. It is kept alive briefly, as another sheet or file often follows."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._idle_timer: threading.Timer | None = None

    def ask(self, *request: bytes, seconds: float) -> list[bytes] | None:
        """Return the child's answer, or None if it died. A file that takes too much memory or time is refused.

        ``seconds`` is the time after which the child ends itself, as the request tells it to.
        """
        finished = threading.Event()
        out_of_memory = threading.Event()
        with self._lock:
            if self._idle_timer is not None:
                self._idle_timer.cancel()
            if self._child is None:
                self._child = Child("reading.formats.binary_readers")
            pid = self._child.start().pid
            threading.Thread(target=_watch_memory, args=(pid, finished, out_of_memory), daemon=True).start()
            answer = None
            start = time.monotonic()
            try:
                answer = self._child.exchange(*request)
            finally:
                finished.set()
                if answer is None:  # also after Ctrl-C, when the answer would come too late
                    self.close()
            self._idle_timer = threading.Timer(_IDLE_SECONDS, self._close_when_free)
            self._idle_timer.daemon = True
            self._idle_timer.start()
        if out_of_memory.is_set():
            raise IDATLabError(
                f"The file unpacks to more than the limit of {size_label(MOST_MEMORY)} of memory. Keep only the "
                "columns and rows that you need and, in a workbook, delete stray cells far from the table."
            )
        if answer is None and time.monotonic() - start >= seconds:
            raise IDATLabError(
                f"Reading the file took longer than the limit of {duration(seconds)}. "
                "Save the table alone, or as CSV or Parquet, which are quicker to read."
            )
        return answer

    def close(self) -> None:
        """End the child at once. The next request starts another."""
        if self._child is not None:
            self._child.close()
            self._child = None

    def _close_when_free(self) -> None:
        with self._lock:
            self.close()


def _watch_memory(pid: int, finished: threading.Event, out_of_memory: threading.Event) -> None:
    """Until ``finished`` is set, kill the child and set ``out_of_memory`` if it passes the limit of memory."""
    with contextlib.suppress(psutil.Error):
        child = psutil.Process(pid)
        while not finished.wait(_SECONDS_BETWEEN_CHECKS):
            processes = [child]
            if os.name == "nt":  # where a virtual environment's python only launches the real one
                processes += child.children()
            for process in processes:
                if process.memory_info().rss > MOST_MEMORY:
                    out_of_memory.set()
                    process.kill()


_readers: dict[int, _ReaderProcess] = {}
"""The reader of each calling process, by process id. A fork needs its own, as it must not share its parent's pipes."""


@atexit.register
def close_reader() -> None:
    """End this process's child, if it has one."""
    if os.getpid() in _readers:
        _readers[os.getpid()].close()
