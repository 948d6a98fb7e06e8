import re
import sys
from pathlib import Path

import pytest

import core

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)]
)
def test_python_examples_run(code, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "idatlab.core", core)
    exec(code, {})
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed)
    assert "nan" not in printed


def test_the_paths_and_modules_that_the_docs_name_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    paths = re.findall(r"`((?:core|pages|tests|benchmarks|assets)/[\w./-]*)`", text)
    modules = re.findall(r"python -m ((?:core|benchmarks)[\w.]*)", text)
    paths += [f"{module.replace('.', '/')}.py" for module in modules]
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8", errors="replace"), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
