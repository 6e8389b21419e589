"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import jaxheur

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "manual"}
    for example in re.findall(r"^```python\n(.*?)^```", text, re.S | re.M):
        exec(compile(example, page.name, "exec"), names)
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_reference_is_up_to_date():
    expected = runpy.run_path(str(ROOT / "scripts/reference.py"))["page"]()
    written = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert written.splitlines() == expected.splitlines(), (
        "docs/reference.md is out of date. Run: .venv/bin/python scripts/reference.py"
    )


def test_docstring_examples():
    found = pkgutil.walk_packages(jaxheur.__path__, "jaxheur.")
    modules = [importlib.import_module(m.name) for m in found if not m.name.endswith("__main__")]
    results = [doctest.testmod(module, extraglobs={"jh": jaxheur}) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
