import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_the_wheel_is_one_package_that_runs_from_any_folder(root, installed, tmp_path):
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"idatlab", "bin"}
    package = installed / "idatlab"
    shipped = {p.relative_to(package) for p in package.rglob("*.*") if p.is_file() and p.suffix != ".pyc"}
    patterns = ("app.py", "core/**/*.py", "pages/**/*.py", "assets/**/*.*", ".streamlit/*")
    assert shipped == {path.relative_to(root) for pattern in patterns for path in root.glob(pattern)}

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert run(sys.executable, "-c", "import idatlab.core as c; print(c.__file__)").startswith(str(installed))
    assert len(run(installed / "bin/idatlab", "simulate", "--n", "12").splitlines()) == 1 + 12 * 10
