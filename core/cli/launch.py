"""Starting the app."""

import ipaddress
import os
import re
import socket
import subprocess
import sys
import time
import webbrowser

from ..jobs import classroom
from ..support.errors import IDATLabError
from ..support.files import ROOT
from ..support.text import quote

_LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(8501, 8601)


def launch(port: int | None, open_browser: bool, shared: bool, address: str | None, hosts: list[str]) -> None:
    """Serve until interrupted. Without a port, on the first free one from 8501."""
    flags = server_flags(shared, address, hosts)
    address = address or _LOOPBACK
    free = next((p for p in (_USUAL_PORTS if port is None else [port]) if _is_free(address, p)), None)
    if free is None:
        raise IDATLabError(
            f"Port {port or _USUAL_PORTS[0]} is in use or not allowed on {address}. Choose another with --port."
        )
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), *flags, f"--server.port={free}"]
    os.environ[classroom.SWITCH] = str(int(shared))
    if open_browser and address == _LOOPBACK:
        opener = [sys.executable, "-m", "core.cli.launch", str(free)]
        subprocess.Popen(opener, cwd=ROOT, stdin=subprocess.DEVNULL)
    if os.name == "nt":
        raise SystemExit(subprocess.call(command))
    # Becoming the server leaves no parent whose death could orphan it.
    os.execv(sys.executable, command)


def server_flags(shared: bool, address: str | None, hosts: list[str]) -> list[str]:
    """The other safe settings are in .streamlit/config.toml. A flag, unlike that file, outranks the environment."""
    if (address or hosts) and not shared:
        raise IDATLabError("Without --shared every visitor would see every run, so --listen and --host need it too.")
    try:
        is_local = ipaddress.ip_address(address or _LOOPBACK).is_loopback
    except ValueError:
        raise IDATLabError(f"--listen takes an IP address of this computer, not {quote(address)}.") from None
    if not (is_local or hosts):
        raise IDATLabError("Give the name or address that visitors will type, such as --host lab.example.edu.")
    if odd := [host for host in hosts if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", host)]:
        raise IDATLabError(f"--host takes a bare name or IPv4 address, with no scheme or port, not {quote(odd[0])}.")
    flags = [f"--server.address={address or _LOOPBACK}", "--server.headless=true"]
    if shared:
        flags += [f"--server.maxUploadSize={classroom.UPLOAD_MEGABYTES}"]
        flags += [f"--server.allowedHosts={host}" for host in (_LOOPBACK, "localhost", *hosts)]
        # With these named, Streamlit does not ask the internet for this computer's address.
        flags += [f"--server.corsAllowedOrigins=https://{host}" for host in hosts]
        flags += [f"--browser.serverAddress={host}" for host in hosts[:1]]
    return flags


def _is_free(address: str, port: int) -> bool:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError:
        return False
    return True


def _open_when_ready(port: int) -> None:
    for _ in range(600):
        try:
            socket.create_connection((_LOOPBACK, port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            webbrowser.open(f"http://{_LOOPBACK}:{port}")
            return


if __name__ == "__main__":
    _open_when_ready(int(sys.argv[1]))
