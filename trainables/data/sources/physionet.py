"""The PhysioNet/CinC Challenge 2012: the first 48 hours of ICU stays."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trainables.base.errors import BadInput
from trainables.base.process import side_by_side
from trainables.data.reading.files import read_bytes
from trainables.data.reading.table import Table
from trainables.data.series import Grid
from trainables.data.source import Hourly, Source
from trainables.data.sources.fetch import as_published, fetch, find, own_folder
from trainables.data.spec import DataSpec

PUBLISHER = "https://www.physionet.org/files/challenge-2012/1.0.0"
OUTCOMES_SHA256 = {
    "a": "2613ea60ccda29f87571a7d6b09ad130858a8ccd66325bd073365925026883c2",
    "b": "1305f29734da374a809483229a99f33a9230aa8d4fa74b1a2d6ad788136423d5",
}
ARCHIVE_SHA256 = {
    "a": "8cb250f179cd0952b4b9ebcf8954b63d70383131670fac1cfee13deaa13ca920",
    "b": "b1637a2a423a8e76f8f087896cfc5fdf28f88519e1f4e874fbda69b2a64dac30",
    "c": "a4a56b95bcee4d50a3874fe298bf2998f2ed0dd98a676579573dc10419329ee1",
}
STATIC = ["RecordID", "Age", "Gender", "Height", "ICUType"]
UNITS = {1: "coronary", 2: "cardiac surgery", 3: "medical", 4: "surgical"}


def read(spec: DataSpec) -> Source:
    """Sets a, b and c, or those of them that the user's own folder holds."""
    return read_sets(_files(spec))


def read_sets(sets: list[tuple[Path, Path | None]]) -> Source:
    """One record for each stay. A set is an archive or a folder of stays, and their outcomes if they are known."""
    parts = side_by_side(lambda files: _read_set(*files), sets)
    events = pa.concat_tables([events for events, _ in parts]).unify_dictionaries().combine_chunks()
    parameter, value = events["Parameter"].chunk(0), events["Value"].to_numpy()
    names, code = parameter.dictionary.to_pylist(), parameter.indices.to_numpy()
    hour = pc.cast(pc.utf8_slice_codeunits(events["Time"], 0, 2), pa.int8()).to_numpy()
    stay = np.cumsum(code == names.index("RecordID")) - 1  # each record opens with its id
    value = np.where(value == -1, np.nan, value)
    stays, grid = stay[-1] + 1, Grid(steps=48, width=1)

    static, series = {}, {}
    for name in sorted(filter(None, names)):
        rows = np.flatnonzero(code == names.index(name))
        if name in STATIC:
            static[name] = pd.Series(value[rows], stay[rows]).groupby(level=0).first().reindex(range(stays))
        else:
            series[name.lower()] = grid.bin(stay[rows], hour[rows], value[rows], stays)
    frame = pd.DataFrame(
        {
            "id": static["RecordID"].astype("Int64"),
            "death": static["RecordID"].map(pd.concat([deaths for _, deaths in parts])),
            "sex": static["Gender"].map({0: "female", 1: "male"}),
            "age": static["Age"],
            "height": static["Height"],
            "unit": static["ICUType"].map(UNITS),
        }
    )
    hourly = Hourly(np.stack(list(series.values()), 2), list(series))
    return Source(Table.from_frame(frame), hidden=("id",), hourly=hourly)


def _files(spec: DataSpec) -> list[tuple[Path, Path | None]]:
    folder = own_folder(spec)
    found = {s: folder and find(folder, f"set-{s}.tar", f"set-{s}/") for s in "abc"}
    sets = [s for s in "abc" if found[s] or not folder]
    if not sets:
        raise BadInput(f"{folder} holds none of set-a, set-b and set-c. They are published at {PUBLISHER}")

    def file(name: str, sha256: str | None) -> Path:
        return fetch(spec, name, f"{PUBLISHER}/{name}", sha256)

    return [
        (found[s] or file(f"set-{s}.tar.gz", ARCHIVE_SHA256[s]), file(f"Outcomes-{s}.txt", OUTCOMES_SHA256.get(s)))
        for s in sets
    ]


def _read_set(records: Path, outcomes: Path | None) -> tuple[pa.Table, pd.Series]:
    deaths = pd.Series(dtype=float)
    if outcomes:
        with as_published(outcomes):
            deaths = pd.read_csv(outcomes).set_index("RecordID")["In-hospital_death"]
    with as_published(records):
        if records.is_dir():
            texts = {path.name: path.read_bytes() for path in records.glob("*.txt")}
        else:
            raw = read_bytes(records)
            with tarfile.open(fileobj=io.BytesIO(raw)) as archive:
                texts = {Path(m.name).name: raw[m.offset_data : m.offset_data + m.size] for m in archive}
        bodies = [texts[name].partition(b"\n")[2] for name in sorted(texts) if name[:1].isdigit()]
        if outcomes and len(bodies) < len(deaths):
            raise BadInput(f"it has {len(bodies):,} stays, and {outcomes.name} has {len(deaths):,}")
        types = {"Time": pa.string(), "Parameter": pa.dictionary(pa.int32(), pa.string()), "Value": pa.float64()}
        events = pyarrow.csv.read_csv(
            io.BytesIO(b"\n".join(bodies)),
            pyarrow.csv.ReadOptions(column_names=list(types)),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types),
        )
    return events, deaths
