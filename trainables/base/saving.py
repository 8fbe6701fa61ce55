"""Files that are written whole or not at all, for their owner alone."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

UNFINISHED = ".unfinished-"  # starts the name of anything that is still being written
REPLACED = f"{UNFINISHED}replaced-"  # and of a folder that is making way for its successor
UNIQUE = ("row", "person")  # columns of whole numbers that hardly repeat


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace the file in one step, so that no reader and no crash finds half of it."""
    write_together({path: content})


def made_once(path: Path, make: Callable[[], bytes]) -> bytes:
    """The file's content. The first process to ask makes it, and any other waits for that."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(f"{path}.lock", mode=0o600):
        if not path.exists():
            write_whole(path, make())
    return path.read_bytes()


def write_together(files: Mapping[Path, bytes | str]) -> None:
    """Write all of the files or, if the disk fills up, none. Nothing is replaced until all that needs room is done."""
    new, staged = [path for path in files if not os.path.lexists(path)], {}
    try:
        for path, content in files.items():
            handle, staged[path] = tempfile.mkstemp(dir=path.parent, prefix=UNFINISHED)
            with os.fdopen(handle, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        for path in sorted(files, key=lambda path: path not in new):
            Path(staged[path]).replace(path)
    except BaseException:
        for path in [*map(Path, staged.values()), *new]:
            path.unlink(missing_ok=True)
        raise


def write_folder(path: Path, files: Mapping[str, bytes | str], twins: Mapping[str, Path] | None = None) -> None:
    """Replaces any folder that is there. A file that has a twin on disk becomes a hard link to it, where one can."""
    temporary = Path(tempfile.mkdtemp(dir=path.parent, prefix=UNFINISHED))
    try:
        for name, content in files.items():
            if twins and name in twins:
                with suppress(OSError):
                    os.link(twins[name], temporary / name)
            if not (temporary / name).exists():
                write_whole(temporary / name, content)
        replaced = path.with_name(f"{REPLACED}{path.name}")
        if path.exists():
            path.rename(replaced)
        temporary.rename(path)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def restore_replaced(parent: Path) -> None:
    """Bring back any folder that `write_folder` had moved aside when it was killed."""
    for replaced in parent.glob(f"{REPLACED}*"):
        path = replaced.with_name(replaced.name.removeprefix(REPLACED))
        if not path.exists():
            replaced.rename(path)


def parquet_bytes(table: pa.Table) -> bytes:
    """The table as a Parquet file, with a checksum on each page."""
    sink = pa.BufferOutputStream()
    # Trying a dictionary on values that hardly repeat takes most of the time of writing them.
    repeating = [
        field.name for field in table.schema if field.name not in UNIQUE and not pa.types.is_floating(field.type)
    ]
    pq.write_table(table, sink, use_dictionary=repeating, write_page_checksum=True)
    return sink.getvalue().to_pybytes()
