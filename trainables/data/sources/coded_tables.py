"""Public tables in which many columns are codes: two censuses, a bank's calls and hospital visits."""

import io

import pandas as pd

from trainables.data.catalog import AcsSpec
from trainables.data.reading.files import read_bytes
from trainables.data.reading.table import Table
from trainables.data.source import Source
from trainables.data.sources.fetch import as_published, fetch
from trainables.data.spec import DataSpec

DUTCH = "https://raw.githubusercontent.com/tailequy/fairness_dataset/main/experiments/data/dutch.csv"
ACS_INCOME = "https://raw.githubusercontent.com/dssg/aequitas/master/datasets/FolkTables/ACSIncome.test.parquet"
BANK = "https://archive.ics.uci.edu/ml/machine-learning-databases/00222/bank-additional.zip"
DIABETES = "https://archive.ics.uci.edu/static/public/296/diabetes+130-us+hospitals+for+years+1999-2008.zip"
DUTCH_SHA256 = "c0e1df7e2ca07fa84aa99b5565c7b782a381e2fab377648a6d920174d04ce090"
ACS_INCOME_SHA256 = "050a84d27232b70c14992ce996c9cd04fa1c6eccc8e1394760b6de3e01de9fc5"


def dutch(spec: DataSpec) -> Source:
    """The Dutch census of 2001. The codes of age and of education have an order, so they stay numbers."""
    path = fetch(spec, "dutch.csv", DUTCH, DUTCH_SHA256)
    with as_published(path):
        return Source(Table.from_frame(pd.read_csv(path)))


def acs_income(spec: AcsSpec) -> Source:
    """Whether a worker in the American Community Survey earns over $50,000.

    The census numbers similar occupations next to each other. So the occupation is given twice: as a category,
    and as a number, which still says something of occupations that are too rare for an input of their own.
    """
    path = fetch(spec, "ACSIncome.test.parquet", ACS_INCOME, ACS_INCOME_SHA256)
    with as_published(path):
        frame = pd.read_parquet(path).astype(int)
        if spec.rows is not None and spec.rows < len(frame):
            frame = frame.sample(spec.rows, random_state=0)
        frame["race"] = frame.pop("RAC1P").map({0: "white", 1: "black", 5: "asian"}).fillna("other")
        frame["SEX"] = frame["SEX"].map({1: "male", 2: "female"})
        frame["occp_number"] = frame["OCCP"]
        frame = frame.rename(columns={"PINCP": "income", "AGEP": "age"}, errors="raise")
    return Source(Table.from_frame(frame))


def bank(spec: DataSpec) -> Source:
    """Whether a client who was called took a deposit. A call's `duration` is known only after it."""
    path = fetch(spec, "bank-additional-full.csv", BANK)
    with as_published(path):
        frame = pd.read_csv(io.BytesIO(read_bytes(path)), sep=";")
        frame["pdays"] = frame["pdays"].mask(frame["pdays"] == 999)  # never called before
        frame["marital"] = frame["marital"].mask(frame["marital"] == "unknown")
    return Source(Table.from_frame(frame), hidden=("duration",))


def diabetes(spec: DataSpec) -> Source:
    """Hospital visits of people with diabetes. `age` is the start of the person's decade of life."""
    path = fetch(spec, "diabetic_data.csv", DIABETES)
    with as_published(path):
        frame = pd.read_csv(io.BytesIO(read_bytes(path)), dtype=str, na_filter=False)
        frame["age"] = frame["age"].str.slice(1).str.replace("-.*", "", regex=True)
        frame["sex"] = frame.pop("gender").replace("Unknown/Invalid", "")
    return Source(Table.from_frame(frame), hidden=("encounter_id",))
