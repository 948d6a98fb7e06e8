"""The app trains a model in a new environment outside the checkout, installed from a wheel or from a git URL.

The ordinary run tests both with the libraries that it already has. This fetches them all, and so finds a missing
requirement, but takes minutes:

    pytest -n0 tests/browser/installs/check_new_environment.py

Both are made from the last commit.
"""

import re
import shutil
import subprocess
import sys
import venv

import pandas as pd
import pytest


def git_url(root, _folder):
    return f"git+{root.as_uri()}"


def wheel(root, folder):
    """A wheel that is built from a source distribution, which must therefore hold all that building needs."""
    subprocess.run(["git", "clone", "--quiet", root, folder / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet", "-o", folder, folder / "clone"], check=True)
    shutil.rmtree(folder / "clone")
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(params=[wheel, git_url])
def program(request, root, tmp_path_factory, monkeypatch):
    """The ``idatlab`` command of a new environment that holds nothing but it and its requirements."""
    folder = tmp_path_factory.mktemp("new")
    source = request.param(root, folder)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(folder / "venv", with_pip=True)
    scripts = folder / "venv/bin"
    subprocess.run([scripts / "pip", "install", "--quiet", "-c", root / "constraints.txt", source], check=True)
    yield scripts / "idatlab"
    shutil.rmtree(folder)  # pytest would keep these gigabytes


def test_the_app_trains_a_model(program, serve, visit, tmp_path):
    with serve(program=[program], folder=tmp_path) as server:
        tab = visit(server)
        tab.open("/train?case=I&n=100&epochs=10")
        tab.button("Train").click()
        tab.shows(re.compile(r"^Over 100 subjects, in 5-fold"))
        predictions = pd.read_csv(tab.download("Download predictions"))
    assert predictions["prediction"].corr(predictions["observed"]) > 0.5
