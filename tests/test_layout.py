"""The import rules, and the package's name."""

import ast
import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.helpers import ROOT


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.split(".")[0] for name in names + [n.module for n in nodes if isinstance(n, ast.ImportFrom)]}


def importers(folder, package):
    return sorted(str(path.relative_to(ROOT)) for path in (ROOT / folder).rglob("*.py") if package in imports(path))


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_imports_flow_one_way():
    assert importers("platform", "trainables")
    assert not importers("trainables", "platform") + importers("trainables", "search_spaces")
    assert not importers("search_spaces", "platform")


def room(parts):
    """The folder or top-level file that a module is in. Each method has a room of its own."""
    return ".".join(parts[: 3 if parts[1:2] == ["methods"] else 2])


def arrows(package):
    found = defaultdict(set)
    for path in (ROOT / package).rglob("*.py"):
        here = room(list(path.relative_to(ROOT).with_suffix("").parts))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == package:
                found[here] |= {room([*node.module.split("."), alias.name]) for alias in node.names} - {here}
    return found


@pytest.mark.parametrize("package", ["trainables", "platform"])
def test_no_two_folders_import_each_other(package):
    assert len(list(TopologicalSorter(arrows(package)).static_order())) > 10  # it raises on a cycle


def definitions():
    for package in ("trainables", "platform", "search_spaces"):
        for path in (ROOT / package).rglob("*.py"):
            yield from ast.parse(path.read_text("utf-8")).body


def test_no_two_classes_share_a_name():
    names = Counter(node.name for node in definitions() if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_public_functions_and_classes_have_docstrings():
    public = [n for n in definitions() if isinstance(n, ast.FunctionDef | ast.ClassDef) and not n.name.startswith("_")]
    assert public
    assert [node.name for node in public if not ast.get_docstring(node)] == []


def test_only_the_trainable_imports_ray():
    assert importers("trainables", "ray") == ["trainables/trainable.py"]
    assert not importers("search_spaces", "ray")


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import platform.reporting.build, platform.models.export", {"ray", "torch", "optuna"}),
        ("import platform.sweep, platform.data, platform.pick, platform.predict", {"ray", "torch", "pandas", "numpy"}),
        ("import platform.execute.driver, platform.execute.ray.tuning", {"torch"}),
        ("import trainables.trial, trainables.methods.cicfm.method", {"ray", "torch._dynamo", "torch_geometric"}),
    ],
)
def test_heavy_libraries_load_only_where_needed(code, heavy):
    assert not loaded_by(code) & heavy


def test_the_standard_module_still_works():
    import platform.sweep

    assert platform.python_version() == "{}.{}.{}".format(*sys.version_info)
    assert callable(platform.sweep.run)
    assert not (ROOT / "platform" / "__init__.py").exists()
