"""MIMIC-III and MIMIC-IV from the publisher's own files, through a Parquet cache."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trainables.base.errors import BadInput
from trainables.base.saving import parquet_bytes, write_whole
from trainables.data.catalog import MimicSpec
from trainables.data.reading.table import Table
from trainables.data.source import Hourly, Source
from trainables.data.sources.fetch import cache_folder, own_folder
from trainables.data.sources.mimic_cohort import read_cohort
from trainables.data.sources.mimic_events import HOURS, HourlyBins
from trainables.data.sources.mimic_items import VARIABLES
from trainables.data.sources.mimic_tables import locate

ACCESS = {"mimic3": "https://physionet.org/content/mimiciii/", "mimic4": "https://physionet.org/content/mimiciv/"}
TABLES = ("patients", "admissions", "icustays", "chartevents", "labevents")


def read(spec: MimicSpec) -> Source:
    """One record for each ICU stay of the cohort, with its first 48 hours."""
    name = str(spec.name)
    folder = own_folder(spec)
    if folder is None:
        raise BadInput(
            f"this data needs credentials, so it is never downloaded. Apply at {ACCESS[name]}, then put the "
            f"tables {', '.join(TABLES)} (.csv or .csv.gz, as published) under $FAIRSWEEP_DATA/{name}/"
        )
    third = name == "mimic3"
    channels = [channel for channel in VARIABLES if third or channel != "pao2"]
    table = _cached({table: locate(folder, table) for table in TABLES}, third, channels)
    notes = json.loads(table.schema.metadata[b"notes"])
    series = table["series"].combine_chunks().flatten().to_numpy().reshape(-1, HOURS, len(channels))
    frame = table.drop_columns("series").to_pandas()
    if spec.label == "readmission" and not spec.keep_dead:
        alive = (frame["mortality"] == 0).to_numpy()
        frame, series, notes = (frame[alive], series[alive], notes | {"deaths in hospital": int((~alive).sum())})
    hidden = ("mortality", "readmission", "patient")
    return Source(Table.from_frame(frame), hidden, hourly=Hourly(series, channels), notes=notes)


def _cached(paths: dict[str, Path], third: bool, channels: list[str]) -> pa.Table:
    """One cache file for each folder. It is rebuilt when a table, or this reader, changes."""
    files = [*paths.values(), *sorted(Path(__file__).parent.glob("mimic*.py"))]
    stamp = repr([(path.name, (s := path.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for path in files])
    place = hashlib.sha256(bytes(paths["icustays"].resolve())).hexdigest()[:16]
    cache = cache_folder() / f"mimic-{place}.parquet"
    try:
        if pq.read_schema(cache).metadata[b"stamp"] == stamp.encode():
            return pq.read_table(cache)
    except (OSError, pa.ArrowException):
        pass  # absent or damaged: build it again
    cohort, notes = read_cohort(paths, third)
    if cohort.empty:
        raise BadInput("the cohort is too small to measure: no stay meets its criteria")
    bins = HourlyBins(cohort, channels)
    bins.read_chart(paths["chartevents"], flagged=third)
    bins.read_labs(paths["labevents"])
    measured = bins.counts.any((1, 2))
    notes |= {"stays without events": int((~measured).sum())} | bins.notes
    table = pa.Table.from_pandas(cohort[measured].drop(columns="intime"), preserve_index=False)
    series = pa.FixedSizeListArray.from_arrays(np.ravel(bins.means()[measured]), HOURS * len(channels))
    table = table.append_column("series", series).replace_schema_metadata({"stamp": stamp, "notes": json.dumps(notes)})
    if not paths["icustays"].is_relative_to(cache_folder()):  # an archive is unpacked there, and only for a moment
        write_whole(cache, parquet_bytes(table))
    return table
