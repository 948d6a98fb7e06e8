"""Shown commands, read by a real PowerShell. ``.ci/windows powershell`` installs one, and runs this.

It is PowerShell 7, set to hand over a program's arguments as 5.1 does.
"""

import itertools
import json
import subprocess
import sys

import numpy as np

from core.support.shell import shell_command

PIECES = [*"aé07.,:=-+/ '\"`$%&|;<>()[]{}@#!^\\“”’–\n", "--", "1e3", "0.10", "1kb", "$null", "%PATH%"]
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


def test_any_word_reaches_the_program(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    words = ["", *PIECES, *map("".join, itertools.product(PIECES, repeat=2))]
    words += ["".join(rng.choice(PIECES, size=5)) for _ in range(2_000)]
    words += ["".join(rng.choice([*"a07.,:=-", "0.10", "1e3"], size=5)) for _ in range(2_000)]
    # PowerShell keeps --% for itself, however it is quoted. And 7, unlike 5.1, overlooks a quote after a backslash.
    words = [word for word in words if word != "--%" and '\\"' not in word]
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        command = shell_command(words)
    script = tmp_path / "command.ps1"
    script.write_text(
        f"$PSNativeCommandArgumentPassing = 'Legacy'\n& '{sys.executable}' -c '{ECHO}' {command}", "utf-8"
    )
    received = subprocess.check_output(["pwsh", "-NoProfile", "-File", script], cwd=tmp_path)
    assert json.loads(received) == words
