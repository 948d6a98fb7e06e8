"""A child process that answers one message at a time, and never outlives its parent.

A plain subprocess, because it can die or be killed without harming its parent or its siblings.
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


class Child:
    """Runs ``python -m core.<module>``, which calls ``serve``. If it dies, the next message starts another."""

    def __init__(self, module: str, environment: dict[str, str] | None = None) -> None:
        self._module, self._environment = module, environment or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._process is None or (self._process.poll() is not None and not self._closed):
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
        with contextlib.suppress(OSError, ValueError):
            if not self._closed:
                process = self.start()
                assert process.stdin and process.stdout
                _send(process.stdin, parts)
                if answer := _receive(process.stdout):
                    return answer
                process.wait()
        return None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end()

    def _end(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()


def _send(pipe: IO[bytes], parts: Sequence[bytes]) -> None:
    pipe.write(json.dumps([len(part) for part in parts]).encode() + b"\n")
    pipe.writelines(parts)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> list[bytes] | None:
    """None once the other end has gone."""
    line = pipe.readline()
    sizes = json.loads(line) if line.endswith(b"\n") else []
    parts = [pipe.read(size) for size in sizes]
    return parts if parts and sizes == [len(part) for part in parts] else None


def serve(answer: Callable[[Any], Any], *warm_ups: Callable[[], None]) -> None:
    """The other end of ``Child.ask``."""
    serve_bytes(lambda message: [json.dumps(answer(json.loads(message))).encode()], *warm_ups)


def serve_bytes(answer: Callable[..., Sequence[bytes]], *warm_ups: Callable[[], None]) -> None:
    """The first of ``warm_ups`` always runs; the others give way to a waiting message."""
    # Ctrl-C reaches the whole process group; a child leaves when its parent does, not before.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints, from C too, must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    messages: queue.Queue[list[bytes]] = queue.Queue()

    def listen() -> None:
        while message := _receive(sys.stdin.buffer):
            messages.put(message)
        os._exit(0)  # the pipe closes when the parent ends, however it ends

    def warm_up() -> None:
        for number, step in enumerate(warm_ups):
            if number == 0 or messages.empty():
                step()

    listener = threading.Thread(target=listen, daemon=True)
    # On Windows, loading some DLLs blocks while another thread is reading standard input.
    for step in (warm_up, listener.start) if os.name == "nt" else (listener.start, warm_up):
        step()
    while True:
        _send(answers, answer(*messages.get()))
