"""Made-up inputs of any size."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from trainables.data.sources.mimic_items import VARIABLES

ROLES = ("--label", "outcome", "--sensitive", "sex")


def write_table(path: Path, rows: int, columns: int) -> Path:
    """Like a census: half categories and half numbers, with some missing."""
    rng = np.random.default_rng(rows)
    male, table = rng.random(rows) < 0.6, dict[str, object]()
    risk = male - 1.5
    for place in range(columns - 2):
        values = rng.normal(0.4 * male * (place < 3), 1)
        risk = risk + np.sin(2 * values) * 2 / (1 + place)
        if place % 2:
            levels = [f"Level {level}" for level in range(8)]
            table[f"c{place}"] = pa.array(levels).take(np.digitize(values, np.linspace(-2, 2, 7)))
        else:
            table[f"c{place}"] = pa.array(values.round(3), mask=rng.random(rows) < 0.02)
    table |= {"sex": np.where(male, "Male", "Female"), "outcome": (rng.logistic(size=rows) < risk).astype(int)}
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def write_mimic(folder: Path, events: int, wanted: float, stays: int = 20_000) -> None:
    """MIMIC-IV's layout, gzipped. A share `wanted` of the chart rows hold a variable that is read."""
    rng, ids = np.random.default_rng(0), np.arange(stays) + 10_000_000
    start = np.datetime64("2150-01-01", "s") + rng.integers(0, 10**9, stays)
    end, both = start + np.timedelta64(5, "D"), {"subject_id": ids, "hadm_id": ids}
    groups = {name: rng.choice(["WHITE", "BLACK"], stays) for name in ("insurance", "marital_status", "race")}
    tables = {
        "patients": {
            "subject_id": ids,
            "gender": rng.choice(["F", "M"], stays),
            "anchor_age": 30 + ids % 50,
            "anchor_year": 2150,
        },
        "admissions": both | groups | {"admittime": start, "dischtime": end, "hospital_expire_flag": ids % 7 // 6},
        "icustays": both | {"intime": start, "outtime": end},
        "labevents": {"subject_id": ids, "itemid": 50912, "charttime": start, "value": 1, "valuenum": 1},
    }
    folder.mkdir(parents=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    block, items = 1_000_000, [variable.chart[-1] for variable in VARIABLES.values()]
    stay = np.sort(rng.integers(0, stays, block))
    time, value = start[stay] + 60 * rng.integers(0, 96 * 60, block), rng.normal(80, 20, block).round(1)
    item = np.where(rng.random(block) < wanted, rng.choice(items, block), 229_999)
    chart = dict.fromkeys(("subject_id", "hadm_id", "stay_id", "caregiver_id"), ids[stay])
    chart |= {"charttime": time, "storetime": time, "itemid": item, "value": value, "valuenum": value}
    pieces = []
    for header in (True, False):
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table(chart), text, pyarrow.csv.WriteOptions(include_header=header))
        pieces.append(pa.Codec("gzip", 6).compress(text.getvalue(), asbytes=True))
    (folder / "chartevents.csv.gz").write_bytes(pieces[0] + pieces[1] * (events // block - 1))
