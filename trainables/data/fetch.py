"""A named set's files: from the user's `$FAIRSWEEP_DATA`, or from the publisher into a cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trainables.base.errors import BadInput


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("FAIRSWEEP_CACHE") or Path(root) / "fairsweep").expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def own_folder(name: str) -> Path | None:
    folder = Path(os.environ.get("FAIRSWEEP_DATA", "")).expanduser() / name
    return folder if os.environ.get("FAIRSWEEP_DATA") and folder.is_dir() else None


def find(folder: Path, *names: str) -> Path | None:
    """The first of these files in the folder, gzipped or not, in any letter case."""
    present = {path.name.lower().removesuffix(".gz"): path for path in sorted(folder.iterdir(), reverse=True)}
    return next((present[key] for name in names if (key := name.lower().removesuffix(".gz")) in present), None)


def fetch(name: str, file: str, url: str, sha256: str | None = None) -> Path:
    """A user's own folder is used as it is. A download is checked against `sha256` where that is known."""
    if folder := own_folder(name):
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
            if path.is_relative_to(cache_folder()) and not own_folder(path.parent.name):
                path.unlink(missing_ok=True)
        # A parser's own message may quote a row.
        cause = error if isinstance(error, BadInput | KeyError | EOFError | OSError) else type(error).__name__
        raise BadInput(f"{' or '.join(map(str, paths))} is damaged or not as published: {cause}") from None
