"""The import rules, and the package's name."""

import ast
import subprocess
import sys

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


def test_only_the_trainable_imports_ray():
    assert importers("trainables", "ray") == ["trainables/trainable.py"]
    assert not importers("search_spaces", "ray")


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import platform.reporting.build, platform.models.export", {"ray", "torch", "optuna"}),
        ("import platform.sweep, platform.data, platform.pick, platform.predict", {"ray", "torch", "pandas", "numpy"}),
        ("import platform.search.driver, platform.execute.ray.tuning", {"torch"}),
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
