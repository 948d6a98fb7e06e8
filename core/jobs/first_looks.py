"""The first looks that the app has taken or is taking. Each is computed once, on a thread, and kept in memory.

A first look takes a second or a few: too long for a page to wait, and too short to queue behind other visitors' runs.
"""

import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from ..evaluation.first_look import FirstLook, Plan, take_first_look
from ..support.progress import Progress

_THREADS = 2
"""A visitor has at most one look going, so no visitor can keep both threads from the others."""
_MOST_KEPT = 256


@dataclass(eq=False)
class Looking:
    """One first look, from the moment when it is asked for."""

    visitor: str
    """Who asked first."""
    share_done: float = 0.0
    future: Future[FirstLook] = field(init=False)


class FirstLooks:
    """Every visitor's first looks. One is found by a hash of its data, so only by a visitor who has the same data."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="idatlab-first-look")
        self._by_key: OrderedDict[str, Looking] = OrderedDict()
        """The one that was last asked for comes last."""
        self._lock = threading.Lock()
        self._is_closed = False

    def ask(self, plan: Plan, visitor: str) -> Looking | None:
        """The look of this plan, started if it is new. It is None until the visitor's previous look has ended."""
        key = plan.key
        with self._lock:
            if key not in self._by_key:
                if self._is_busy(visitor):
                    return None
                self._by_key[key] = self._start(plan, visitor)
            self._by_key.move_to_end(key)
            if len(self._by_key) > _MOST_KEPT:
                self._by_key.popitem(last=False)
            return self._by_key[key]

    def answer(self, plan: Plan, looking: Looking) -> FirstLook:
        """The result of a look that has ended. One that failed raises its error, and is not kept."""
        if looking.future.exception() is not None:
            with self._lock:
                self._by_key.pop(plan.key, None)
        return looking.future.result()

    def forget(self) -> None:
        """Drop every look. Their warnings can name subjects."""
        with self._lock:
            self._by_key.clear()

    def close(self) -> None:
        """Abandon the looks that wait, and end the others after their current fold."""
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _is_busy(self, visitor: str) -> bool:
        return any(looking.visitor == visitor and not looking.future.done() for looking in self._by_key.values())

    def _start(self, plan: Plan, visitor: str) -> Looking:
        looking = Looking(visitor)

        def watch(progress: Progress) -> bool:
            looking.share_done = progress.step / progress.steps
            return self._is_closed

        looking.future = self._threads.submit(take_first_look, plan, watch)
        return looking
