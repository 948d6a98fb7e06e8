"""The shape of the code, as far as the contracts of import-linter in pyproject.toml cannot check it."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import grimp
import pytest

import core
from core.methods.registry import METHODS


def imports(path, at_top=False):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in tree.body if at_top else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.split(".")[0]


def test_core_imports_itself_only_relatively(root):
    """Pages import it as ``core``, and users as ``idatlab.core``."""
    found = {(path.name, name) for path in (root / "core").rglob("*.py") for name in imports(path)}
    assert ("network.py", "torch") in found
    assert {(file, name) for file, name in found if name in ("pages", "app", "core", "idatlab")} == set()


def test_the_imports_that_the_registry_names_close_no_circle():
    graph = grimp.build_graph("core", cache_dir=None)
    imported = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    by_name = {f"core.methods.{entry.path.rpartition('.')[0]}" for entry in METHODS.values()}
    imported["core.methods.factory"] |= by_name
    order = list(TopologicalSorter(imported).static_order())  # it raises CycleError, which names the circle
    assert set(order) == graph.modules


def test_no_folder_has_more_than_sixteen_modules(root):
    tops = ("core", "pages", "benchmarks", "tests")
    modules = Counter(path.parent for top in tops for path in (root / top).rglob("*.py"))
    assert {folder: n for folder, n in modules.items() if n > 16} == {}


@pytest.mark.slow
def test_the_api_loads_only_what_it_needs(root):
    script = (
        "import sys, core\n"
        "def loaded(): print(sorted({'torch', 'sklearn', 'plotly', 'umap', 'streamlit'} & set(sys.modules)))\n"
        "core.read_cohort, core.simulate; loaded(); core.IDATRegressor, core.load_model; loaded()"
    )
    out = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True).stdout
    assert out.splitlines() == ["[]", "['sklearn', 'torch']"]


@pytest.mark.slow
def test_stored_runs_are_listed_without_the_libraries_that_are_slow_to_import(root):
    script = "import sys, core.jobs.training; print(*{'torch', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split() == []


def test_no_other_librarys_method_is_imported_until_it_is_fitted(root):
    found = {name for path in (root / "core").rglob("*.py") for name in imports(path, at_top=True)}
    libraries = {method.package.split(".")[0] for method in METHODS.values() if method.package}
    assert "sklearn" in found
    assert len(libraries) == 8
    assert not found & libraries


def test_every_public_name_resolves():
    assert [getattr(core, name).__name__ for name in core.__all__] == core.__all__
