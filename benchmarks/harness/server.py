"""The app, started by its own command, on a free port of this computer and with an empty home folder."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from core.support.files import ROOT

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    port: int
    home: Path
    """The folder in which it stores runs."""

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}"


@contextmanager
def new_server(*flags: str) -> Iterator[Server]:
    """Run ``idatlab app`` with these flags. The block begins once it answers."""
    with tempfile.TemporaryDirectory() as home:
        with socket.create_server((_LOOPBACK, 0)) as spare:
            port = spare.getsockname()[1]
        command = [sys.executable, "-m", "core.cli", "app", "--port", str(port), "--no-browser", *flags]
        environment = os.environ | {"IDATLAB_HOME": home}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None and not _is_healthy(port):
                    time.sleep(0.05)
                yield Server(port, Path(home))
            finally:
                process.kill()


def _is_healthy(port: int) -> bool:
    try:
        with socket.create_connection((_LOOPBACK, port)) as client:
            client.sendall(b"GET /_stcore/health HTTP/1.0\r\n\r\n")
            return b" 200 " in client.recv(100)
    except OSError:
        return False
