"""The direction of imports, as docs/architecture.md gives it."""

import ast
import graphlib
from pathlib import Path

import rpe

ROOT = Path(rpe.__file__).parent
#: Each may import from those before it. An estimator stands above them all, so `estimator.py` may import any.
ORDER = """
    _core _limits _parallel _inputs _scoring _training _preprocess _checks _uncertainty _fitted _averaging _ensemble
    _auto _serving _io _model _sklearn estimator _theory theory datasets _evaluation _plot plot
""".split()  # noqa: SIM905
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports_of(path):
    """The modules of rpe that a file imports as soon as it is imported itself."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rpe."):
            module = node.module.removeprefix("rpe.")
            yield from (f"{module}.{each.name}" if f"{module}.{each.name}" in FILES else module for each in node.names)


IMPORTS = {module: set(imports_of(path)) for module, path in FILES.items() if module != "__init__"}


def rank(module):
    is_estimator = module.endswith((".estimator", "_ensemble.sampling"))
    return ORDER.index("estimator" if is_estimator else module.split(".")[0])


def test_imports_run_one_way():
    assert [(user, used) for user, own in IMPORTS.items() for used in own if rank(used) > rank(user)] == []
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) >= len(IMPORTS)  # a cycle raises


def test_only_an_old_model_imports_the_code_for_old_formats():
    users = {user for user, own in IMPORTS.items() if any(used.startswith("_io.old") for used in own)}
    assert users and all(user.startswith("_io.old") for user in users)


def test_loading_imports_no_fit():
    reached, waiting = set(), ["_model"]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += IMPORTS.get(module, set()) - reached
    assert "_auto.model" in reached
    assert [each for each in reached if each.startswith("_training") or ".fit" in each] == []
