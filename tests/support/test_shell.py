"""Shown commands, read by this system's real shell. tests/platforms/check_powershell.py gives them to PowerShell."""

import json
import subprocess
import sys

import pytest

from core.support.shell import shell_command

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
FOR_EVERY_SHELL = [
    "--vary",
    "noise=0,0.3",
    "-9:-1",
    "body mass",
    "it's",
    "<5",
    "a&b|c",
    "5%",
    "(kg)",
    "*",
    "größe",
    "^",
]
FOR_EVERY_SHELL += ["C:\\Users\\O'Neil\\visits.csv"]
FOR_ONE_SHELL = ["growth$hgtm", '5" tall', "%PATH%", "`a`", "wow!", "\\\\server", "end \\", "“it’s”", ""]


def received(words):
    """What a program gets when sh, or cmd.exe on Windows, runs the command."""
    command = f'"{sys.executable}" -c "{ECHO}" {shell_command(words)}'
    return json.loads(subprocess.check_output(command, shell=True))


def test_most_words_are_written_alike_on_every_system(monkeypatch):
    assert received(FOR_EVERY_SHELL) == FOR_EVERY_SHELL
    here = shell_command(FOR_EVERY_SHELL)
    for system in ("win32", "linux"):
        monkeypatch.setattr("sys.platform", system)
        assert shell_command(FOR_EVERY_SHELL) == here


@pytest.mark.skipif(sys.platform == "win32", reason="there, these words are written for PowerShell")
def test_any_word_reaches_the_program_through_sh():
    assert received(FOR_ONE_SHELL) == FOR_ONE_SHELL


def test_on_windows_the_other_words_are_written_for_powershell(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert shell_command(["growth$hgtm"]) == "'growth$hgtm'"
    assert shell_command(["it's $5"]) == "'it''s $5'"
    assert shell_command(['5" tall']) == """'"5"" tall"'"""
