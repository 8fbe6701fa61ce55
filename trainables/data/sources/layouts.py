"""Another cohort in the layout of a named data set, such as PhysioNet's set c or a hospital's own MIMIC tables."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from trainables.base.errors import BadInput, listing, within
from trainables.data.catalog import CATALOG, data_spec
from trainables.data.reading.files import read_bytes, zip_members
from trainables.data.source import Source, read_named
from trainables.data.sources import physionet
from trainables.data.sources.fetch import cache_folder, find

# The files by which each layout is known. MIMIC's two versions are told apart by their columns.
MARKERS = {
    "physionet2012": [f"set-{letter}{ending}" for letter in "abc" for ending in (".tar", "/")],
    "mimic4": ["icustays.csv"],
    "adult": ["adult.data"],
    "compas": ["compas-scores-two-years.csv"],
    "communities": ["communities.data"],
    "credit_default": ["default_of_credit_card_clients.csv", "default of credit card clients.xls"],
    "dutch": ["dutch.csv"],
    "acs_income": ["ACSIncome.test.parquet"],
    "bank": ["bank-additional-full.csv"],
    "diabetes": ["diabetic_data.csv"],
    "credit": ["credit_edges.txt"],
    "bail": ["bail.csv"],
    "german": ["german_edges.txt"],
    "nba": ["nba_relationship.txt"],
    "pokec": ["region_job.csv", "region_job_2.csv"],
}
_TAR = re.compile(r"\.(tar|tar\.gz|tgz)$", re.IGNORECASE)


def holds_several_files(path: Path) -> bool:
    """Whether this is a folder or an archive for `open_layout`, and not a single table."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return len(zip_members(archive)) > 1
    return path.is_dir() or bool(_TAR.search(path.name))


def open_layout(path: Path, options: Mapping[str, Any] | None = None) -> Source:
    """Read a folder or an archive as the named set whose layout it has. Nothing is downloaded.

    Args:
        path: A folder, a zip or a tar archive that holds the set's files at any depth. It may also be one of
            PhysioNet's sets, packed or not, with its `Outcomes-*.txt` inside or beside it; without that file
            the stays have no labels.
        options: Keys of a `data` block, such as the label. Those that the layout does not have are ignored.
            `name` settles the layout, which is otherwise told from the files.
    """
    with within(str(path)):
        if not path.exists():
            raise BadInput("there is no such file or folder")
        if path.is_dir():
            return _open_folder(path, path, options or {})
        if path.name.startswith("set-") and _TAR.search(path.name) and (outcomes := _outcomes(path, path)):
            return physionet.read_sets([(path, outcomes)])  # in memory, which is quicker than 4,000 files
        with TemporaryDirectory(dir=cache_folder()) as unpacked:
            try:
                if _TAR.search(path.name):
                    shutil.unpack_archive(path, unpacked, "tar", filter="data")
                else:
                    shutil.unpack_archive(path, unpacked, "zip")
            except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
                raise BadInput(f"cannot be unpacked: {error}") from None
            return _open_folder(Path(unpacked), path, options or {})


def _open_folder(folder: Path, given: Path, options: Mapping[str, Any]) -> Source:
    name = options.get("name") or next((name for name, files in MARKERS.items() if find(folder, *files)), None)
    if name in (None, "physionet2012"):
        stays = {stay.parent for stay in folder.rglob("[0-9]*.txt") if stay.stem.isdigit()}
        if len(stays) == 1 and not find(folder, *(f"set-{letter}.tar" for letter in "abc")):
            records = stays.pop()
            return physionet.read_sets([(records, _outcomes(records, given))])
    if name is None and any(folder.glob("*.mat*")):
        name = "facebook100"
    if name is None:
        raise BadInput(f"is not in the layout of a named data set ({listing(MARKERS, 20)}). Give one table's file")
    if name in ("mimic3", "mimic4") and (patients := find(folder, "patients.csv")):
        name = "mimic4" if b"anchor_age" in read_bytes(patients)[:200].lower() else "mimic3"
    known = {key: value for key, value in options.items() if key in CATALOG[name].spec.model_fields}
    spec = data_spec(known | {"name": name, "path": None})
    return read_named(spec.model_copy(update={"path": str(folder)}))


def _outcomes(records: Path, given: Path) -> Path | None:
    """The outcomes of `set-c` are `Outcomes-c.txt`, in or beside it. A folder of another name has one such file."""
    for folder in (records, records.resolve().parent, given.resolve().parent):
        found = sorted(folder.glob("[Oo]utcomes*.txt*")) if folder.is_dir() else []
        if named := re.match(r"set-(\w+)", records.resolve().name.lower()):
            found = [file for file in found if file.name.lower().startswith(f"outcomes-{named[1]}.")]
        if len(found) == 1:
            return found[0]
    return None
