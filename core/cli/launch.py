"""Starting the app: checking where it may listen, finding a port, and handing over to Streamlit's server.

Run as a script with a port, this module waits for the server and then opens a browser on it.
"""

import ipaddress
import os
import re
import runpy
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
_BARE_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*")
_CONNECTION_ATTEMPTS = 600
_RETRY_SECONDS = 0.1


def launch(port: int | None, open_browser: bool, shared: bool, address: str | None, hosts: list[str]) -> None:
    """Serve the app until interrupted. Without a port, it takes the first free one from 8501.

    A ``shared`` server may listen on another ``address`` than this computer's own, for visitors who type ``hosts``.
    """
    flags = server_flags(shared, address, hosts)
    address = address or _LOOPBACK
    port = _free_port(address, port)
    os.environ[classroom.SWITCH] = "1" if shared else "0"
    if open_browser and address == _LOOPBACK:
        opener = [sys.executable, "-m", "core.cli.launch", str(port)]
        subprocess.Popen(opener, cwd=ROOT, stdin=subprocess.DEVNULL)
    _become_streamlit(["run", str(ROOT / "app.py"), *flags, f"--server.port={port}"])


def _become_streamlit(arguments: list[str]) -> None:
    """Turn this process into ``python -m streamlit``, so that there is no parent whose death could orphan it."""
    if sys.platform == "win32":  # where exec starts a second process
        sys.argv[1:] = arguments
        runpy.run_module("streamlit", run_name="__main__")
    else:
        os.execv(sys.executable, [sys.executable, "-m", "streamlit", *arguments])


def server_flags(shared: bool, address: str | None, hosts: list[str]) -> list[str]:
    """Streamlit's flags for who may reach the app. A choice that is unsafe or unusable is refused.

    The other safe settings are in .streamlit/config.toml. A flag, unlike that file, overrides the environment.
    """
    _check_access(shared, address, hosts)
    flags = [f"--server.address={address or _LOOPBACK}", "--server.headless=true"]
    if not shared:
        return flags
    flags.append(f"--server.maxUploadSize={classroom.UPLOAD_MEGABYTES}")
    flags += [f"--server.allowedHosts={host}" for host in (_LOOPBACK, "localhost", *hosts)]
    if hosts:
        # With these named, Streamlit does not ask the internet for this computer's address.
        flags += [f"--server.corsAllowedOrigins=https://{host}" for host in hosts]
        flags.append(f"--browser.serverAddress={hosts[0]}")
    return flags


def _check_access(shared: bool, address: str | None, hosts: list[str]) -> None:
    if (address or hosts) and not shared:
        raise IDATLabError("Without --shared every visitor would see every run, so --listen and --host need it too.")
    try:
        is_local = ipaddress.ip_address(address or _LOOPBACK).is_loopback
    except ValueError:
        raise IDATLabError(f"--listen takes an IP address of this computer, not {quote(address)}.") from None
    if not is_local and not hosts:
        raise IDATLabError("Give the name or address that visitors will type, such as --host lab.example.edu.")
    for host in hosts:
        if not _BARE_HOST.fullmatch(host):
            raise IDATLabError(f"--host takes a bare name or IPv4 address, with no scheme or port, not {quote(host)}.")


def _free_port(address: str, requested: int | None) -> int:
    """The requested port, if it is free. Without a request, the first free one of the usual ports."""
    ports = _USUAL_PORTS if requested is None else [requested]
    for port in ports:
        if _is_free(address, port):
            return port
    raise IDATLabError(f"Port {ports[0]} is in use or not allowed on {address}. Choose another with --port.")


def _is_free(address: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError:
        return False
    return True


def _open_when_ready(port: int) -> None:
    """Open a browser once the server accepts connections, or give up after about a minute."""
    for _ in range(_CONNECTION_ATTEMPTS):
        try:
            socket.create_connection((_LOOPBACK, port), timeout=1).close()
        except OSError:
            time.sleep(_RETRY_SECONDS)
        else:
            webbrowser.open(f"http://{_LOOPBACK}:{port}")
            return


if __name__ == "__main__":
    _open_when_ready(int(sys.argv[1]))
