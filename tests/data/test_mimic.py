import gzip
import re

import duckdb
import numpy as np
import pandas as pd
import pytest

from platform.data import describe
from trainables.base.errors import BadInput
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.data.sources import mimic
from trainables.data.sources.mimic_items import VARIABLES
from trainables.data.sources.mimic_tables import locate

NAMES = {  # a word that the dictionary's label of each item must hold
    "heart_rate": "heart rate",
    "systolic": "systolic",
    "diastolic": "diastolic",
    "mean_pressure": "mean",
    "respiratory_rate": "resp",
    "temperature": "temperature",
    "oxygen_saturation": "spo2|saturation",
    "base_excess": "base excess",
    "paco2": "co2",
    "pao2": "pao2|po2|o2 pressure",
    "ph": r"\bph\b",
    "urea_nitrogen": "bun|urea",
    "ionized_calcium": "(ionized|free) calcium",
    "fingerstick_glucose": "finger",
    "anion_gap": "anion gap",
    "bicarbonate": "hco3|bicarbonate",
    "platelets": "platelet",
    "white_cells": "wbc|white blood",
}


@pytest.mark.parametrize("name", ["mimic3", "mimic4"])
def test_the_demo_agrees_with_an_independent_query(name, real_data):
    folder, sql = real_data(name), duckdb.connect()
    for table in ("patients", "admissions", "icustays", "chartevents"):
        sql.execute(f"create view {table} as from read_csv('{locate(folder, table)}', sample_size=-1)")
    age = "date_sub('year', dob, admittime)" if name == "mimic3" else "anchor_age + year(admittime) - anchor_year"
    sql.execute(f"""
        create table cohort as
        select i.subject_id, intime, hospital_expire_flag as died, exists(
            from admissions b where b.subject_id = a.subject_id and b.admittime > a.admittime
            and b.admittime <= a.dischtime + interval 30 day) as back
        from icustays i join admissions a using (hadm_id) join patients p on p.subject_id = i.subject_id
        where {age} >= 18 and los >= 2 and (select count(*) from icustays j where j.hadm_id = i.hadm_id) = 1""")
    stays, deaths, returns = sql.execute(
        "select count(*), sum(died), sum(back::int * (1 - died)) from cohort"
    ).fetchone()
    cohort, readmission = (
        load_cohort(data_spec({"name": name, "label": label})) for label in ("mortality", "readmission")
    )
    assert (len(cohort.y), cohort.y.sum()) == (stays, deaths)
    assert (len(readmission.y), readmission.y.sum()) == (stays - deaths, returns)
    assert describe(name, label="readmission", keep_dead=True)["rows"] == stays
    assert not cohort.features and len(cohort.attributes) == 5

    bins, total = sql.execute("""
        select count(*), sum(rate) from (
            select avg(valuenum) as rate from chartevents e join cohort c using (subject_id)
            where itemid in (211, 220045) and valuenum between 0 and 300
            and charttime >= intime and charttime < intime + interval 48 hour
            group by subject_id, intime, floor(epoch(charttime - intime) / 3600))""").fetchone()
    rates = cohort.source.hourly.values[..., 0]
    assert cohort.source.hourly.values.shape[1:] == (48, 26 if name == "mimic3" else 25)
    assert ((~np.isnan(rates)).sum(), np.nansum(rates, dtype=float)) == pytest.approx((bins, total), rel=1e-4)
    assert pd.Series(cohort.split).groupby(cohort.person).nunique().max() == 1
    assert "a sweep would refuse" in describe(name)["warnings"][0]


@pytest.mark.parametrize("name", ["mimic3", "mimic4"])
def test_item_ids_are_what_the_dictionaries_say(name, real_data):
    folder = real_data(name)
    chart, lab = (pd.read_csv(locate(folder, table)).set_index("itemid") for table in ("d_items", "d_labitems"))
    for variable, items in VARIABLES.items():
        labels = [chart.loc[item, "label"] for item in items.chart if name == "mimic3" or item > 220_000]
        labels += [lab.loc[item, "label"] for item in items.lab]
        assert all(re.search(NAMES.get(variable, variable), label.lower()) for label in labels), (variable, labels)
        assert all(lab.loc[item, "fluid"].lower() == "blood" for item in items.lab)


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    """Two patients in the full MIMIC-III's layout, with upper-case names."""
    folder = tmp_path / "mimic3"
    folder.mkdir()
    monkeypatch.setenv("FAIRSWEEP_DATA", str(tmp_path))
    monkeypatch.setenv("FAIRSWEEP_CACHE", str(tmp_path / "cache"))
    start, end = "2150-01-01 00:00:00", "2150-01-05 00:00:00"
    tables = {
        "PATIENTS": "SUBJECT_ID,GENDER,DOB\n77701,F,1850-01-01 00:00:00\n77702,M,2100-01-01 00:00:00\n",
        "ADMISSIONS": "SUBJECT_ID,HADM_ID,ADMITTIME,DISCHTIME,INSURANCE,MARITAL_STATUS,ETHNICITY,HOSPITAL_EXPIRE_FLAG\n"
        f"77701,1,{start},{end},Medicare,MARRIED,WHITE,1\n77702,2,{start},{end},Private,SINGLE,ASIAN,0\n",
        "ICUSTAYS": f"SUBJECT_ID,HADM_ID,INTIME,OUTTIME\n77701,1,{start},{end}\n77702,2,{start},{end}\n",
        "CHARTEVENTS": "SUBJECT_ID,ITEMID,CHARTTIME,VALUENUM,ERROR\n"
        f"77701,211,{start},80,\n77701,211,{start},100,0\n77701,211,{start},999,0\n77701,211,{start},10,1\n"
        f"77701,211,{end},50,0\n77702,678,2150-01-02 23:59:00,98.6,0\n",
        "LABEVENTS": "SUBJECT_ID,ITEMID,CHARTTIME,VALUE,VALUENUM\n"
        f'77701,50820,{start},7.3,7.3\n77701,50800,{start},VEN,\n77702,50820,{start},"7.4\nchecked",7.4\n',
    }
    for name, content in tables.items():
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(content.encode()))
    return folder


def read():
    return mimic.read(data_spec({"name": "mimic3"}))


def test_values_are_converted_masked_and_counted(made_up):
    source = read()
    seen = {
        (s, h, source.hourly.channels[c]): source.hourly.values[s, h, c]
        for s, h, c in np.argwhere(~np.isnan(source.hourly.values))
    }
    assert seen == pytest.approx({(0, 0, "heart_rate"): 90, (1, 47, "temperature"): 37, (1, 0, "ph"): 7.4})
    assert [source.notes[key] for key in ("impossible values", "values flagged as errors", "venous blood gases")] == [
        1,
        1,
        1,
    ]
    assert source.table.numbers("age").values == pytest.approx([91, 50], abs=0.01)


def test_the_cache_is_used_and_notices_a_changed_source(made_up, monkeypatch):
    first = read().hourly.values
    with monkeypatch.context() as patch:
        patch.delattr(mimic, "read_cohort")
        assert np.array_equal(read().hourly.values, first, equal_nan=True)
    file = made_up / "CHARTEVENTS.csv.gz"
    file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()).replace(b",80,", b",60,")))
    assert read().hourly.values[0, 0, 0] == 80


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "lacks the table chartevents"),
        (lambda raw: raw[:-15], "CHARTEVENTS.csv.gz is truncated"),
        (lambda raw: gzip.compress(gzip.decompress(raw).replace(b"VALUENUM", b"X")), "lacks the column valuenum"),
        (lambda raw: gzip.compress(gzip.decompress(raw) + b"77701,211\n"), "does not fit its header"),
    ],
)
def test_damage_is_named_with_no_patient_and_no_cache(damage, cause, made_up):
    file = made_up / "CHARTEVENTS.csv.gz"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(BadInput, match=cause) as caught:
        read()
    assert "7770" not in str(caught.value)
    assert not list(made_up.parent.glob("cache/*"))


def test_without_the_files_it_says_how_to_get_them(monkeypatch):
    monkeypatch.delenv("FAIRSWEEP_DATA", raising=False)
    with pytest.raises(BadInput, match=r"never downloaded.*physionet\.org.*FAIRSWEEP_DATA/mimic4"):
        describe("mimic4")
