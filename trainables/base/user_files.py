"""The Python files of the user's that a module runs: its own, and those that it imports at any depth."""

import ast
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path

OURS = ("platform", "trainables", "search_spaces")
_loaded_at: dict[Path, int] = {}  # the date of each file when it was last looked at


def imported_files(file: Path, module: str, folders: Sequence[Path]) -> dict[str, Path]:
    """By module name, the user's files that this one imports. Installed libraries are not the user's."""
    found: dict[str, Path] = {}
    unread = [(module, file)]
    while unread:
        for name in _imported_names(*unread.pop()):
            if name not in found and (path := users_file(name, folders)):
                found[name] = path
                unread.append((name, path))
    return found


def users_file(module: str, folders: Sequence[Path]) -> Path | None:
    """The file of a module that is in one of the folders or was installed with `pip install -e`."""
    top, stem = module.partition(".")[0], module.replace(".", "/")
    if top in OURS or top in sys.stdlib_module_names or not top.isidentifier():
        return None
    with suppress(ValueError):  # a module that was made in memory
        if (spec := find_spec(top)) and spec.origin and spec.has_location:
            folders = [*folders, Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]]
    for folder in folders:
        for path in (folder / stem / "__init__.py", folder / f"{stem}.py"):
            if path.is_file():
                installed = folder.resolve().name in ("site-packages", "dist-packages")
                return None if installed or folder == Path(sysconfig.get_path("stdlib")) else path.resolve()
    return None


def forget_edited(files: Mapping[str, Path]) -> None:
    """Have these modules imported afresh if one was edited while this process ran, as happens in a notebook."""
    import psutil

    started = int(psutil.Process().create_time() * 1e9)
    dates = {path: path.stat().st_mtime_ns for path in files.values()}
    if any(date > _loaded_at.get(path, started) for path, date in dates.items()):
        for name, path in files.items():
            sys.modules.pop(name, None)
            with suppress(OSError):
                Path(cache_from_source(str(path))).unlink()  # which goes by whole seconds
    _loaded_at.update(dates)


def _imported_names(module: str, file: Path) -> set[str]:
    """Every name that may be a module which the file imports, inside functions too, and the packages around each."""
    package, names = module if file.name == "__init__.py" else module.rpartition(".")[0], [module]
    with suppress(SyntaxError):  # running the file will tell the user of it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
                names += [str(argument.value) for argument in node.args[:1] if isinstance(argument, ast.Constant)]
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
