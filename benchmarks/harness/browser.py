"""A new Chromium that is timed by its own clock.

Playwright turns on the debugger and reports every request, which on two cores slows the page that it times.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from websockets.sync.client import ClientConnection, connect

CHROMIUM = shutil.which(os.environ.get("IDATLAB_CHROMIUM", "chromium")) or "chromium"
_PATIENCE = 120
_FLAGS = ("--headless", "--disable-gpu", "--no-sandbox", "--no-first-run", "--disable-background-networking")


class Tab:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    def _call(self, method: str, **parameters: Any) -> Any:
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(_PATIENCE))
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise RuntimeError(f"{method}: {reply}")
        return reply["result"]

    def open(self, url: str) -> None:
        self._call("Emulation.setDeviceMetricsOverride", width=1280, height=720, deviceScaleFactor=1, mobile=False)
        self._call("Page.navigate", url=url)

    def value(self, script: str) -> Any:
        return self._call("Runtime.evaluate", expression=script, awaitPromise=True)["result"].get("value")

    def clock(self) -> float:
        """Seconds since the page was asked for."""
        return float(self.value("performance.now()")) / 1_000

    def clock_when(self, condition: str) -> float:
        """Once a frame has been drawn with this true."""
        look = f"const look = () => requestAnimationFrame(({condition}) ? () => done(performance.now()) : look)"
        return float(self.value(f"new Promise(done => {{ {look}; requestAnimationFrame(look) }})")) / 1_000

    def type(self, text: str) -> None:
        self._call("Input.insertText", text=text)

    def press_enter(self) -> None:
        for kind in ("keyDown", "keyUp"):
            self._call("Input.dispatchKeyEvent", type=kind, key="Enter", text="\r", windowsVirtualKeyCode=13)


@contextmanager
def new_tab() -> Iterator[Tab]:
    """With an empty cache."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [CHROMIUM, *_FLAGS, "--remote-debugging-port=0", f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                time.sleep(3)  # for the browser itself to start
                port = (Path(profile) / "DevToolsActivePort").read_text("utf-8").split()[0]
                with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/json") as listed:
                    page = next(target for target in json.load(listed) if target["type"] == "page")
                with connect(page["webSocketDebuggerUrl"], proxy=None) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()
