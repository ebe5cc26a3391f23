"""The manual runs, its links resolve, and it lists exactly what is public."""

import doctest
import pkgutil
import re
from pathlib import Path

import pytest

import rpe
from reference import api
from reference.states import python

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@PAGES
def test_snippets_run_and_links_resolve(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {}
    for code in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(compile(code, page.name, "exec"), namespace)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", api.NAMES)
def test_every_public_name_has_an_example_that_runs(name):
    example = doctest.DocTestParser().get_doctest(api.find(name).__doc__, {}, name, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: (.*)", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE)
    # A module's entry shows all of its __all__.
    assert set(map(pkgutil.resolve_name, listed)) == set(map(api.find, rpe.__all__))


def test_nothing_is_public_by_accident():
    for module in (rpe, *map(api.find, api.MODULES)):
        assert {name for name in vars(module) if not name.startswith("_")} <= set(module.__all__)
    assert {path.stem for path in Path(rpe.__file__).parent.glob("[!_]*.py")} == set(api.MODULES)


def test_the_quickstart_runs():
    output = python("import runpy, sys; runpy.run_path(sys.argv[1])", ROOT / "examples" / "quickstart.py").stdout
    assert len(re.findall(r"\d% in", output)) == 6
