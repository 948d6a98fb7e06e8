"""A child process that answers one message at a time, and never outlives its parent.

The parent holds a ``Child``, and the child's module calls ``serve``. A message is a list of byte strings, its parts.
It goes through the child's standard input or output as a line of JSON with the parts' sizes, and then the parts.

This is a plain subprocess, because it can die or be killed without harming its parent or its siblings. The pools of
``concurrent.futures`` and ``multiprocessing`` lack what is needed:

- One running task cannot be killed. If a worker dies, the first pool fails all tasks, and the second waits for ever.
- Their workers can outlive a parent that is killed.
- A spawned worker imports the parent's ``__main__`` again, which here is a Streamlit page or a user's own script.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO, Any

from .files import ROOT

_STDIN = 0
_STDOUT = 1
_STDERR = 2


class Child:
    """Runs ``python -m core.<module>``, which calls ``serve``. If it dies, the next message starts another."""

    def __init__(self, module: str, environment: dict[str, str] | None = None) -> None:
        self._module = module
        self._environment = environment or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def start(self) -> subprocess.Popen[bytes]:
        """The process, which is started if there is none or it has died. One that was closed is not replaced."""
        with self._lock:
            if self._process is not None and (self._process.poll() is None or self._closed):
                return self._process
            self._end()
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"core.{self._module}"],
                cwd=ROOT,
                env=os.environ | self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            return self._process

    def ask(self, message: Any) -> Any:
        """The answer to a message that JSON can hold, or None if the child died first."""
        answer = self.exchange(json.dumps(message).encode())
        return None if answer is None else json.loads(answer[0])

    def exchange(self, *parts: bytes) -> list[bytes] | None:
        """The parts of the answer to a message of these parts, or None if the child died first."""
        if self._closed:
            return None
        try:
            process = self.start()
            assert process.stdin is not None
            assert process.stdout is not None
            _send(process.stdin, parts)
            answer = _receive(process.stdout)
            if answer is None:
                process.wait()  # so that its exit status is known
        except (OSError, ValueError):  # a pipe has broken, or another thread has closed it
            return None
        return answer

    def close(self) -> None:
        """Kill the process, and take no more messages."""
        with self._lock:
            self._closed = True
            self._end()

    def _end(self) -> None:
        if self._process is None:
            return
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            if pipe is not None:
                with contextlib.suppress(OSError):
                    pipe.close()


def _send(pipe: IO[bytes], parts: Sequence[bytes]) -> None:
    sizes = [len(part) for part in parts]
    pipe.write(json.dumps(sizes).encode() + b"\n")
    pipe.writelines(parts)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> list[bytes] | None:
    """The parts of the next message, or None once the other end has gone."""
    line = pipe.readline()
    if not line.endswith(b"\n"):
        return None
    sizes = json.loads(line)
    parts = [pipe.read(size) for size in sizes]
    is_cut_short = [len(part) for part in parts] != sizes
    if is_cut_short or not parts:
        return None
    return parts


def serve(answer: Callable[[Any], Any], *warm_ups: Callable[[], None]) -> None:
    """In the child, answer what ``Child.ask`` sends until the parent ends. See ``serve_bytes`` for ``warm_ups``."""

    def answer_json(message: bytes) -> list[bytes]:
        reply = answer(json.loads(message))
        return [json.dumps(reply).encode()]

    serve_bytes(answer_json, *warm_ups)


def serve_bytes(answer: Callable[..., Sequence[bytes]], *warm_ups: Callable[[], None]) -> None:
    """In the child, answer what ``Child.exchange`` sends until the parent ends.

    ``warm_ups`` run before any answer. The first always runs; the others are skipped if a message is waiting.
    """
    # Ctrl-C reaches the whole process group; a child exits when its parent does, not before.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from_parent = _take_standard_input()
    to_parent = _take_standard_output()
    messages: queue.Queue[list[bytes]] = queue.Queue()

    def listen() -> None:
        while message := _receive(from_parent):
            messages.put(message)
        os._exit(0)  # the pipe closes when the parent ends, however it ends

    threading.Thread(target=listen, daemon=True).start()
    for number, warm_up in enumerate(warm_ups):
        if number == 0 or messages.empty():
            warm_up()
    while True:
        parts = messages.get()
        _send(to_parent, answer(*parts))


def _take_standard_input() -> IO[bytes]:
    """The pipe from the parent, under a descriptor of its own. Standard input becomes the null device.

    On Windows, some DLLs, such as scipy's, examine standard input as they load. If a thread is reading that pipe, they
    wait until the next message comes, which is never, since the parent waits for an answer.
    """
    pipe = os.fdopen(os.dup(_STDIN), "rb")
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, _STDIN)
    os.close(null)
    return pipe


def _take_standard_output() -> IO[bytes]:
    """The pipe to the parent, under a descriptor of its own. Standard output then goes to standard error.

    So whatever a library prints, from C too, is not taken for an answer.
    """
    pipe = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)
    return pipe
