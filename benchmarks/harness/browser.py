"""A new Chromium, driven through its DevTools protocol, and timed by its own clock.

Playwright would turn on the debugger and report every request, which on two cores slows the page that it times.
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
_FLAGS = ("--headless", "--disable-gpu", "--no-sandbox", "--no-first-run", "--disable-background-networking")
_START_UP_SECONDS = 3
_TIMEOUT_SECONDS = 120
_ENTER_KEY_CODE = 13


class Tab:
    """A browser tab. Its clock counts seconds since the page was asked for."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    def open(self, url: str) -> None:
        """Start loading a page, in a window of 1280 × 720."""
        self._call("Emulation.setDeviceMetricsOverride", width=1280, height=720, deviceScaleFactor=1, mobile=False)
        self._call("Page.navigate", url=url)

    def evaluate(self, script: str) -> Any:
        """Run JavaScript in the page, and return its value. A promise is waited for."""
        reply = self._call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        return reply["result"].get("value")

    def clock(self) -> float:
        return float(self.evaluate("performance.now()")) / 1_000

    def clock_when(self, condition: str) -> float:
        """Wait until a frame has been drawn with this JavaScript condition true, and return the clock then."""
        milliseconds = self.evaluate(f"""new Promise(done => {{
            const finish = () => done(performance.now());
            // Looking once a frame would make the browser draw frames, and take a core from what is timed.
            const look = () => ({condition}) ? requestAnimationFrame(() => setTimeout(finish)) : setTimeout(look, 10);
            look();
        }})""")
        return float(milliseconds) / 1_000

    def type(self, text: str) -> None:
        self._call("Input.insertText", text=text)

    def press_enter(self) -> None:
        for event in ("keyDown", "keyUp"):
            self._call(
                "Input.dispatchKeyEvent", type=event, key="Enter", text="\r", windowsVirtualKeyCode=_ENTER_KEY_CODE
            )

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        """Press the mouse at one point of the window and move it to another. ``release`` lets it go."""
        self._mouse("mousePressed", start)
        self._mouse("mouseMoved", end)

    def release(self, point: tuple[float, float]) -> None:
        self._mouse("mouseReleased", point)

    def _mouse(self, event: str, point: tuple[float, float]) -> None:
        x, y = point
        self._call("Input.dispatchMouseEvent", type=event, x=x, y=y, button="left", buttons=1, clickCount=1)

    def _call(self, method: str, **parameters: Any) -> Any:
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv(_TIMEOUT_SECONDS))
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise RuntimeError(f"{method}: {reply}")
        return reply["result"]


@contextmanager
def new_tab() -> Iterator[Tab]:
    """The one tab of a new browser, whose cache is empty."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [CHROMIUM, *_FLAGS, "--remote-debugging-port=0", f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                time.sleep(_START_UP_SECONDS)
                with connect(_address_of_tab(Path(profile)), proxy=None) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()


def _address_of_tab(profile: Path) -> str:
    """The WebSocket address of the browser's tab. Chromium writes the port that it chose into its profile."""
    port = (profile / "DevToolsActivePort").read_text("utf-8").split()[0]
    without_proxy = build_opener(ProxyHandler({}))
    with without_proxy.open(f"http://127.0.0.1:{port}/json") as response:
        targets = json.load(response)
    return next(target["webSocketDebuggerUrl"] for target in targets if target["type"] == "page")
