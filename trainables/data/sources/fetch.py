"""A named set's files: from the user's `$FAIRSWEEP_DATA`, or from the publisher into a cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trainables.base.errors import BadInput
from trainables.data.spec import DataSpec


def cache_folder() -> Path:
    """Where downloads and derived cohorts are kept. Only the user can read it."""
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("FAIRSWEEP_CACHE") or Path(root) / "fairsweep").expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def own_folder(spec: DataSpec) -> Path | None:
    """The user's own copy of a named set: the folder that was given, or the set's folder in `$FAIRSWEEP_DATA`."""
    if spec.path:
        return Path(spec.path)
    folder = Path(os.environ.get("FAIRSWEEP_DATA", "")).expanduser() / str(spec.name)
    return folder if os.environ.get("FAIRSWEEP_DATA") and folder.is_dir() else None


def find(folder: Path, *names: str) -> Path | None:
    """The first of these names, gzipped or not and in any letter case, at the least depth at which one occurs.

    Publishers' archives unpack into folders of their own, as in `files/mimiciv/3.1/icu`. A name that ends in a
    slash is that of a folder.
    """
    level, visited = [folder], {folder.resolve()}
    while level:
        entries = sorted(entry for parent in level for entry in parent.iterdir() if not entry.name.startswith("."))
        for name in names:
            found = [entry for entry in entries if _key(entry) == name.lower().removesuffix(".gz")]
            if found and found[0].parent != found[-1].parent:
                raise BadInput(f"{name} is in both {found[0].parent} and {found[-1].parent}. Keep one version there")
            if found:
                return found[0]
        level = [entry for entry in entries if entry.is_dir() and entry.resolve() not in visited]
        visited.update(entry.resolve() for entry in level)
    return None


def _key(entry: Path) -> str:
    return f"{entry.name.lower()}/" if entry.is_dir() else entry.name.lower().removesuffix(".gz")


def fetch(spec: DataSpec, file: str, url: str, sha256: str | None = None) -> Path:
    """A named set's file. The user's own is used as it is; a download is checked against `sha256` if that is known."""
    name = str(spec.name)
    if folder := own_folder(spec):
        if path := find(folder, file):
            return path
        raise BadInput(f"{folder} lacks {file}. It is published at {url}")
    import pooch

    try:
        download = pooch.HTTPDownloader(timeout=30)
        saved_as = f"{file}.zip" if url.endswith(".zip") else file
        return Path(pooch.retrieve(url, sha256, saved_as, cache_folder() / name, downloader=download))
    except (OSError, ValueError) as error:
        raise BadInput(
            f"the download of {url} failed ({str(error)[:200]}). "
            f"Try again, or save the file as $FAIRSWEEP_DATA/{name}/{file}"
        ) from None


@contextmanager
def as_published(*paths: Path) -> Iterator[None]:
    """Around a reader: a file of another shape is bad input, and a download of that kind is not kept."""
    try:
        yield
    except Exception as error:
        for path in paths:
            if path.parent.parent == cache_folder() and not own_folder(DataSpec(name=path.parent.name)):
                path.unlink(missing_ok=True)
        # A parser's own message may quote a row.
        cause = error if isinstance(error, BadInput | KeyError | EOFError | OSError) else type(error).__name__
        raise BadInput(f"{' or '.join(map(str, paths))} is damaged or not as published: {cause}") from None
