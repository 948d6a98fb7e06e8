"""Work that a page starts unasked, such as a first look or a plan. It is done once, on a thread, and kept in memory.

It takes a second or several: too long for a page to wait, and too short to queue behind other visitors' runs.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ..support.progress import Progress, Watcher

_THREADS = 2
"""A visitor has at most one piece of work going, so no visitor can keep both threads from the others."""
_UNWATCHED_SECONDS = 1.0
"""A page asks several times a second. Work that nobody has asked for in this long gives way to its visitor's next."""
_RETRY_SECONDS = 30.0


@dataclass(eq=False)
class Working:
    """One piece of work, from the moment when it is asked for."""

    visitor: str
    """Who asked first."""
    last_asked: float = 0.0
    share_done: float = 0.0
    is_abandoned: bool = False
    future: Future[Any] = field(init=False)

    @property
    def is_due_for_a_retry(self) -> bool:
        """Whether it has failed, and was then left alone for so long that a passing cause may be gone."""
        has_failed = self.future.done() and self.future.exception() is not None
        return has_failed and time.monotonic() - self.last_asked > _RETRY_SECONDS

    def watch(self, progress: Progress) -> bool:
        """The work's watcher. It ends abandoned work by raising, since half a result must not be kept."""
        if self.is_abandoned:
            raise CancelledError
        self.share_done = progress.step / progress.steps
        return False


class QuickWork:
    """Every visitor's work. Its key must hold a hash of its data, so that only a visitor with those data finds it."""

    def __init__(self, most_kept: int) -> None:
        self._most_kept = most_kept
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="idatlab-quick-work")
        self._by_key: OrderedDict[str, Working] = OrderedDict()
        """The one that was last asked for comes last."""
        self._lock = threading.Lock()

    def ask(self, key: str, work: Callable[[Watcher], Any], visitor: str) -> Working | None:
        """The work with this key, started if it is new. It is None until the visitor's previous work has ended."""
        with self._lock:
            working = self._by_key.get(key)
            if working is None or working.is_abandoned or working.is_due_for_a_retry:
                if not self._make_way(visitor):
                    return None
                working = Working(visitor)
                working.future = self._threads.submit(work, working.watch)
                self._by_key[key] = working
            working.last_asked = time.monotonic()
            self._by_key.move_to_end(key)
            if len(self._by_key) > self._most_kept:
                self._by_key.popitem(last=False)
            return working

    def forget(self) -> None:
        """Drop every result. They can hold visitors' data."""
        with self._lock:
            self._by_key.clear()

    def close(self) -> None:
        """Abandon the work that waits, and end the rest at its next step."""
        with self._lock:
            for working in self._by_key.values():
                working.is_abandoned = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _make_way(self, visitor: str) -> bool:
        """Abandon the visitor's work if nobody watches it, and return whether none of theirs is still going."""
        going = [work for work in self._by_key.values() if work.visitor == visitor and not work.future.done()]
        for working in going:
            if time.monotonic() - working.last_asked > _UNWATCHED_SECONDS:
                working.is_abandoned = True
        return not going
