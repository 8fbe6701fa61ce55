"""Where commands write. An input is never replaced, and a user's own file only with `--overwrite`."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from trainables.base.errors import BadInput
from trainables.base.saving import write_together, write_whole


def input_paths(*inputs: object) -> list[Path]:
    """Those of a command's arguments that name a file or folder which exists."""
    paths = [Path(given).expanduser() for given in inputs if isinstance(given, str | os.PathLike)]
    return [path for path in paths if path.exists()]


def require_replaceable(path: Path, inputs: Sequence[Path], ours: bool, overwrite: bool) -> None:
    """Raise `BadInput` unless a command may write `path`. `ours` says that the same command wrote what is there."""
    if not path.exists():
        return
    within_an_input = any(path.resolve().is_relative_to(given.resolve()) for given in inputs)
    if any(path.samefile(given) for given in inputs) or (within_an_input and not ours):
        raise BadInput(f"{path} is already used by this command, and is never replaced. Choose another --out")
    if path.is_dir():
        raise BadInput(f"{path} is a folder, where a file is to be written. Choose another --out")
    if not ours and not overwrite:
        raise BadInput(
            f"{path} exists, and is not what this command wrote before. Choose another --out, or pass --overwrite"
        )


class OutputFolder:
    """A folder that a command fills with files.

    A hidden list in the folder has the checksum of each file that the command wrote. A file that still matches it
    is the command's own, and may be replaced or removed. Any other file, or one that was edited, is the user's.
    """

    def __init__(self, path: Path, command: str, inputs: Sequence[Path] = (), overwrite: bool = False) -> None:
        self.path, self._inputs, self._overwrite = path, inputs, overwrite
        self._list = path / f".written-by-{command}"
        lines = self._list.read_text("utf-8", "replace").splitlines() if self._list.is_file() else []
        self._earlier = {line for line in lines if " " in line}
        self._written: set[str] = set()

    @property
    def was_written(self) -> bool:
        """Whether the command has written here before."""
        return bool(self._earlier)

    def check(self, names: Iterable[str]) -> None:
        """Raise `BadInput` unless all of these files may be written. A name may have a folder, as in `tables/a.csv`."""
        for name in names:
            path = self.path / name
            for folder in path.parents:
                if folder.exists() and not folder.is_dir():
                    raise BadInput(f"{folder} is a file, where a folder is needed. Choose another --out")
            require_replaceable(path, self._inputs, self._is_ours(name), self._overwrite)

    def is_users(self, name: str) -> bool:
        """Whether something is there under this name that the command did not write, or that was edited since."""
        return (self.path / name).exists() and not self._is_ours(name)

    def write(self, files: Mapping[str, bytes | str]) -> None:
        """Write all of the files, or none if one of them may not be replaced or the disk is full."""
        self.check(files)
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
        self._written |= {_entry(name, content) for name, content in contents.items()}
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._save_list(self._earlier | self._written)  # first, so that a command that is killed can be run again
        for name in contents:
            (self.path / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_together({self.path / name: content for name, content in contents.items()})

    def remove_outdated(self) -> None:
        """Remove what the command wrote here before and has not written again, unless it is an input now."""
        for name in _names(self._earlier) - _names(self._written):
            path = self.path / name
            inside = path.resolve().is_relative_to(self.path.resolve())
            if inside and self._is_ours(name) and not any(path.samefile(given) for given in self._inputs):
                path.unlink()
        self._earlier = set()
        self._save_list(self._written)

    def _is_ours(self, name: str) -> bool:
        path, entries = self.path / name, self._earlier | self._written
        return name in _names(entries) and path.is_file() and _entry(name, path.read_bytes()) in entries

    def _save_list(self, entries: set[str]) -> None:
        write_whole(self._list, "".join(f"{entry}\n" for entry in sorted(entries)))


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {name}"


def _names(entries: set[str]) -> set[str]:
    return {entry.partition(" ")[2] for entry in entries}
