"""Starting the app."""

import os
import socket
import subprocess
import sys
import time
import webbrowser

from .errors import IDATLabError
from .files import ROOT

_ADDRESS = "127.0.0.1"
_USUAL_PORTS = range(8501, 8601)


def launch(port: int | None, open_browser: bool) -> None:
    """Serve on loopback until interrupted. Without a port, on the first free one from 8501."""
    free = next((p for p in (_USUAL_PORTS if port is None else [port]) if _is_free(p)), None)
    if free is None:
        raise IDATLabError(f"Port {port or _USUAL_PORTS[0]} is in use or not allowed. Choose another with --port.")
    # The other safe settings are in .streamlit/config.toml. The address is repeated here because a flag,
    # unlike that file, also outranks the environment.
    flags = [f"--server.address={_ADDRESS}", f"--server.port={free}", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), *flags]
    if open_browser:
        opener = [sys.executable, "-m", "core.launch", str(free)]
        subprocess.Popen(opener, cwd=ROOT, stdin=subprocess.DEVNULL)
    if os.name == "nt":
        raise SystemExit(subprocess.call(command))
    # Becoming the server leaves no parent whose death could orphan it.
    os.execv(sys.executable, command)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_ADDRESS, port)).close()
    except OSError:
        return False
    return True


def _open_when_ready(port: int) -> None:
    for _ in range(600):
        try:
            socket.create_connection((_ADDRESS, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(f"http://{_ADDRESS}:{port}")
            return


if __name__ == "__main__":
    _open_when_ready(int(sys.argv[1]))
