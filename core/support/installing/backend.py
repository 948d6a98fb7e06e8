"""The build backend: setuptools, after a check that the libraries exist for this computer and this Python.

pip imports this module before it looks for any dependency. So the user reads what is wrong and what to do, and not a
list of torch's versions. It runs on old Pythons too, and can import nothing else of the project.
"""

from __future__ import annotations

import platform
import sys
import sysconfig
from typing import NamedTuple

_OLDEST_PYTHON = (3, 11)
_NEWEST_PINNED_PYTHON = (3, 14)
_OLDEST_MACOS = 12
_OLDEST_PINNED_MACOS = 14
_CHANGE_PYTHON = "Install Python 3.14 from python.org, delete the folder .venv, and make it again with that Python."


class Target(NamedTuple):
    """What IDAT Lab is being installed on."""

    system: str
    """As ``sys.platform`` names it."""
    processor: str
    """The one that this Python was built for, which under emulation is not the computer's."""
    python: tuple[int, int]
    macos: int = 0
    """The major version of macOS, or 0 on another system."""


def refusal(target: Target, is_pinned: bool) -> str:
    """Why the target is not supported, with the remedy, or "" if it is. ``is_pinned`` means with constraints.txt."""
    python = ".".join(map(str, target.python))
    is_mac = target.system == "darwin"
    if is_mac and target.processor != "arm64":
        return (
            "This Python is for Intel Macs, for which PyTorch is no longer made. On a Mac with Apple silicon, it is "
            f"running under Rosetta. {_CHANGE_PYTHON} On an Intel Mac, use another computer, or a class's server."
        )
    if target.system == "win32" and target.processor != "amd64":
        return (
            "This Python is for ARM64 or 32-bit Windows, and PyPI has PyTorch only for x64. "
            f'{_CHANGE_PYTHON} Choose "Windows installer (64-bit)", also on an ARM computer.'
        )
    if is_mac and target.macos < _OLDEST_MACOS:
        return f"macOS {target.macos} is too old for the libraries. Update to macOS {_OLDEST_PINNED_MACOS} or newer."
    if target.python < _OLDEST_PYTHON:
        return f"Python {python} is too old. {_CHANGE_PYTHON}"
    if is_pinned and target.python > _NEWEST_PINNED_PYTHON:
        return f"Python {python} is too new for the tested version of PyTorch. {_CHANGE_PYTHON}"
    if is_pinned and is_mac and target.macos < _OLDEST_PINNED_MACOS:
        return (
            f"macOS {target.macos} is too old for the tested version of PyTorch. Update to macOS "
            f"{_OLDEST_PINNED_MACOS} or newer, or leave out '-c constraints.txt' to get an older, untested one."
        )
    return ""


def _this_target() -> Target:
    python = (sys.version_info.major, sys.version_info.minor)
    if sys.platform == "darwin":
        release, _, processor = platform.mac_ver()
        return Target(sys.platform, processor, python, macos=int(release.split(".")[0]))
    processor = sysconfig.get_platform().split("-")[-1]  # on Windows, platform.machine() names the computer's
    return Target(sys.platform, processor, python)


def _is_pinned() -> bool:
    """Whether the installer was given constraints.txt. It does not tell a backend, so its command line is read."""
    import psutil

    for process in psutil.Process().parents():
        try:
            words = process.cmdline()
        except psutil.Error:  # another user's process, or one that has ended
            continue
        if any(word.endswith("constraints.txt") for word in words):
            return True
    return False


def _check() -> None:
    target = _this_target()
    reason = refusal(target, is_pinned=False)
    reason_if_pinned = refusal(target, is_pinned=True)
    if not reason and reason_if_pinned and _is_pinned():
        reason = reason_if_pinned
    if reason:
        raise SystemExit(f"\nIDAT Lab cannot be installed here. {reason}\nSee docs/installing.md.\n")


_check()

# These are the hooks that pip calls. The check comes first, since an old Python is not given setuptools.
from setuptools.build_meta import *  # noqa: E402, F403
