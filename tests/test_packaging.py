import os
import shutil
import subprocess
import sys
import zipfile


def test_the_wheel_is_one_package_that_runs_from_any_folder(root, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(root, source, ignore=shutil.ignore_patterns(".git", ".venv", "*cache*", "build", "*.egg-info"))
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    patterns = ("app.py", "core/**/*.py", "pages/**/*.py", "assets/**/*.*", ".streamlit/*")
    assert shipped == {f"idatlab/{p.relative_to(source).as_posix()}" for glob in patterns for p in source.glob(glob)}

    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--target", site, wheel], check=True)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert run(sys.executable, "-c", "import idatlab.core as c; print(c.__file__)").startswith(str(site))
    assert len(run(site / "bin/idatlab", "simulate", "--n", "12").splitlines()) == 1 + 12 * 10
