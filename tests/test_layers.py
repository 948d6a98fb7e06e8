"""Which layer may import what."""

import ast
import subprocess
import sys

import core
from core.methods.registry import METHODS


def imports(path, at_top=False):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in tree.body if at_top else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.split(".")[0]


def test_core_never_imports_streamlit_pages_or_itself_by_name(root):
    found = {(path.name, name) for path in (root / "core").rglob("*.py") for name in imports(path)}
    assert ("network.py", "torch") in found
    assert {pair for pair in found if pair[1] in ("streamlit", "pages", "app", "core", "idatlab")} == set()


def test_the_api_loads_only_what_it_needs(root):
    script = (
        "import sys, core\n"
        "def loaded(): print(sorted({'torch', 'sklearn', 'plotly', 'umap', 'streamlit'} & set(sys.modules)))\n"
        "core.read_cohort, core.simulate; loaded(); core.IDATRegressor, core.load_model; loaded()"
    )
    out = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True).stdout
    assert out.splitlines() == ["[]", "['sklearn', 'torch']"]


def test_no_other_librarys_method_is_imported_until_it_is_fitted(root):
    found = {name for path in (root / "core").rglob("*.py") for name in imports(path, at_top=True)}
    libraries = {method.package.split(".")[0] for method in METHODS.values() if method.package}
    assert "sklearn" in found and len(libraries) == 8 and not found & libraries


def test_every_public_name_resolves():
    assert [getattr(core, name).__name__ for name in core.__all__] == core.__all__
