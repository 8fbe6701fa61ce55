"""MIMIC's cohort: adults with one ICU stay of 48 hours or more in the admission."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from trainables.data.sources.mimic_tables import TIME, read_whole

RACES = {"white": "WHITE|PORTUGUESE", "black": "BLACK", "hispanic": "HISPANIC|SOUTH AMERICAN", "asian": "ASIAN"}
NO_RACE = "UNKNOWN|UNABLE|PATIENT DECLINED|$"
IDS = {"subject_id": pa.int64(), "hadm_id": pa.int64()}


def read_cohort(paths: dict[str, Path], third: bool) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each stay, and how many stays each criterion left out."""
    stays = read_whole(paths["icustays"], IDS | {"intime": TIME, "outtime": TIME})
    race = "ethnicity" if third else "race"
    texts = dict.fromkeys(("insurance", "marital_status", race), pa.string())
    outcome = {"admittime": TIME, "dischtime": TIME, "hospital_expire_flag": pa.int64()}
    admissions = read_whole(paths["admissions"], IDS | texts | outcome).sort_values(["subject_id", "admittime"])
    born = {"dob": TIME} if third else {"anchor_age": pa.int64(), "anchor_year": pa.int64()}
    patients = read_whole(paths["patients"], {"subject_id": pa.int64(), "gender": pa.string()} | born)

    wait = admissions.groupby("subject_id")["admittime"].shift(-1) - admissions["dischtime"]
    admissions["readmission"] = (wait <= pd.Timedelta(days=30)).astype(int)
    stays = stays.merge(admissions, on=list(IDS)).merge(patients, on="subject_id")
    if third:  # those over 89 are recorded as about 300
        age = ((stays["admittime"] - stays["dob"]).dt.days / 365.25).clip(upper=91)
    else:
        age = stays["anchor_age"] + stays["admittime"].dt.year - stays["anchor_year"]

    criteria = {
        "stays of minors": age >= 18,
        "stays that share an admission": ~stays["hadm_id"].duplicated(keep=False),
        "stays under 48 hours": stays["outtime"] - stays["intime"] >= pd.Timedelta(hours=48),
    }
    kept, notes = pd.Series(True, stays.index), {}
    for reason, met in criteria.items():
        notes[reason] = int((kept & ~met).sum())
        kept &= met
    cohort = pd.DataFrame(
        {
            "patient": stays["subject_id"],
            "intime": stays["intime"],
            "mortality": stays["hospital_expire_flag"],
            "readmission": stays["readmission"],
            "insurance": stays["insurance"],
            "marital_status": stays["marital_status"].mask(stays["marital_status"].str.startswith("UNKNOWN")),
            "race": _race(stays[race]),
            "sex": stays["gender"].map({"F": "female", "M": "male"}),
            "age": age,
        }
    )
    return cohort[kept].sort_values(["patient", "intime"], ignore_index=True), notes


def _race(recorded: pd.Series) -> pd.Series:
    race = pd.Series("other", recorded.index).mask(recorded.str.match(NO_RACE))
    for name, pattern in RACES.items():
        race = race.mask(recorded.str.match(pattern), name)
    return race
