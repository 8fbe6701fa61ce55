"""The public tables: Adult, COMPAS, Communities and Crime, and Default of Credit Card Clients."""

import re

import pandas as pd

from trainables.base.errors import BadInput
from trainables.data.reading.files import read_bytes
from trainables.data.reading.table import Table
from trainables.data.source import Source
from trainables.data.sources.fetch import as_published, fetch, find, own_folder
from trainables.data.spec import DataSpec

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
PROPUBLICA = "https://raw.githubusercontent.com/propublica/compas-analysis/master"
SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    "communities.data": "09e0b5c07eae24c1efab19b2edee05e160e7f5743b6f31e31eec3d73624da2ea",
    "communities.names": "d4c5560c798d2c723d4455cdea7c87be59a10327dee20ef175a17eaea1445827",
    "compas-scores-two-years.csv": "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
}
ADULT_COLUMNS = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
COMPAS_COLUMNS = (
    "sex age race juv_fel_count juv_misd_count juv_other_count priors_count c_charge_degree c_charge_desc "
    "two_year_recid"
)


def adult(spec: DataSpec) -> Source:
    """The publisher's training and test files as one table."""
    paths = [fetch(spec, file, f"{UCI}/adult/{file}", SHA256[file]) for file in ("adult.data", "adult.test")]
    with as_published(*paths):
        parts = [pd.read_csv(path, header=None, comment="|", skipinitialspace=True) for path in paths]
        frame = pd.concat(parts).set_axis(ADULT_COLUMNS.split(), axis=1)
    return Source(Table.from_frame(frame), hidden=("fnlwgt",))  # a sampling weight


def compas(spec: DataSpec) -> Source:
    """ProPublica's filter. Names, dates, COMPAS's own scores and all that follows release are left out."""
    file = "compas-scores-two-years.csv"
    path = fetch(spec, file, f"{PROPUBLICA}/{file}", SHA256[file])
    with as_published(path):
        raw = pd.read_csv(path)
        kept = raw["days_b_screening_arrest"].between(-30, 30) & (raw["is_recid"] != -1)
        kept &= (raw["c_charge_degree"] != "O") & raw["score_text"].notna()
        frame = raw.loc[kept, COMPAS_COLUMNS.split()]
    frame["race"] = frame["race"].where(frame["race"].isin(["African-American", "Caucasian"]), "Other")
    return Source(Table.from_frame(frame), knn=True, notes={"outside ProPublica's filter": int((~kept).sum())})


def communities(spec: DataSpec) -> Source:
    """`race` is the share of Black residents: in bands for the groups, and as it is for the dependence."""
    files = ("communities.data", "communities.names")
    data, names = (fetch(spec, file, f"{UCI}/communities/{file}", SHA256[file]) for file in files)
    with as_published(data, names):
        columns = re.findall(r"(?m)^@attribute (\S+)", read_bytes(names).decode("latin-1").lower())
        frame = pd.read_csv(data, header=None, na_values="?").set_axis(columns, axis=1).iloc[:, 5:].copy()
        frame = frame.rename(columns={"violentcrimesperpop": "violent_crimes"}).assign(race=frame["racepctblack"])
    hidden = ("racepctwhite", "racepctasian", "racepcthisp")
    return Source(Table.from_frame(frame), hidden=hidden, covariates=("racepctblack",))


def credit_default(spec: DataSpec) -> Source:
    """The publisher's workbook, or a CSV export of it. Its second header row holds the names."""
    stem = "default_of_credit_card_clients"
    folder = own_folder(spec)
    path = folder and find(folder, f"{stem}.csv", f"{stem.replace('_', ' ')}.xls")
    path = path or fetch(spec, f"{stem}.xls", f"{UCI}/00350/{stem.replace('_', '%20')}.xls")
    with as_published(path):
        frame = (
            pd.read_csv(path, header=1) if ".csv" in path.suffixes else pd.read_excel(path, header=1, engine="calamine")
        )
        if frame.shape[1] != 25:
            raise BadInput(f"it has {frame.shape[1]} columns, not 25")
        frame["SEX"] = frame["SEX"].map({1: "male", 2: "female"})
        frame = frame.drop(columns="ID").rename(columns={"default payment next month": "default"}, errors="raise")
    return Source(Table.from_frame(frame), knn=True)
