"""An unsupported platform is named, with its remedy, before pip looks for any dependency."""

import os
import subprocess
import sys

import pytest

from core.support.installing.backend import Target, refusal

# Loaded by every Python on whose path it is, this makes the build backend see a Mac.
PRETEND_MAC = """
import os, platform, sys

if "_in_process" in sys.orig_argv[1]:  # the process in which pip runs the backend
    import psutil, setuptools.build_meta  # these must see the real system

    sys.platform = "darwin"
    platform.mac_ver = lambda: ({release!r}, ("", "", ""), {processor!r})
"""


@pytest.mark.parametrize(
    ("target", "cause", "remedy"),
    [
        (Target("darwin", "x86_64", (3, 12), macos=15), "Intel Macs", "Rosetta"),
        (Target("darwin", "arm64", (3, 12), macos=11), "macOS 11", "Update to macOS 14"),
        (Target("darwin", "arm64", (3, 12), macos=13), "macOS 13", "leave out '-c constraints.txt'"),
        (Target("darwin", "arm64", (3, 9), macos=15), "Python 3.9 is too old", "Python 3.14"),
        (Target("win32", "arm64", (3, 12)), "ARM64", "(64-bit)"),
        (Target("win32", "win32", (3, 12)), "32-bit", "(64-bit)"),
        (Target("linux", "x86_64", (3, 15)), "Python 3.15 is too new", "Python 3.14"),
    ],
)
def test_a_refusal_gives_the_cause_and_the_remedy(target, cause, remedy):
    assert cause in refusal(target, is_pinned=True)
    assert remedy in refusal(target, is_pinned=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "processor", "flags", "message"),
    [
        ("15.1", "x86_64", [], "This Python is for Intel Macs"),
        ("13.6.1", "arm64", ["-c", "constraints.txt"], "macOS 13 is too old"),
    ],
)
def test_pip_shows_the_refusal_and_no_error_of_its_resolver(root, tmp_path, release, processor, flags, message):
    (tmp_path / "sitecustomize.py").write_text(PRETEND_MAC.format(release=release, processor=processor))
    # With no index and nothing taken as installed, the resolver would fail on the first dependency.
    pip = [sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", "--ignore-installed"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [*pip, "--no-build-isolation", *flags, "."]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert f"IDAT Lab cannot be installed here. {message}" in done.stderr
    assert "No matching distribution" not in done.stderr
