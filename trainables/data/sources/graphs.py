"""The graphs that NIFTY and FairGNN published: a node table and an edge list each."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from trainables.data.catalog import LITERATURE_SPLIT, BailSpec, PokecSpec
from trainables.data.graph.edges import read_edges
from trainables.data.reading.table import Table
from trainables.data.source import Source
from trainables.data.sources.fetch import as_published, fetch
from trainables.data.sources.literature_splits import PROTOCOLS, literature_split
from trainables.data.spec import DataSpec

PYGDEBIAS = "https://raw.githubusercontent.com/PyGDebias-Team/data/main/2023-7-26"
FAIRGNN = "https://github.com/EnyanDai/FairGNN/raw/main/dataset/pokec"
BAIL_LEAKS = (
    "the published version of bail leaks the label: its column TIME gives it away, and its edges were built from "
    "that column. Accuracy on it is far too high, and serves only for comparison with the literature"
)
SHA256 = {
    "bail.csv": "11a7c62be2b7aed7cb069624789755d5f57acc8b69580564e2401b084e2d5faf",
    "bail_edges.txt": "c43049fb5d9a0a994fcf4931fb34838716e4bf40e4ae30b9e504d9f4362ca0fe",
    "credit.csv": "5d7a93f25a09dd1648c78b5e0c6a883ca832ee88259d89dfe1062e8c848bfe5d",
    "credit_edges.txt": "61943da7a807a6347092a7f0e822cdde581555b2d5ab6e81a30a1964c67917fb",
    "german.csv": "49cc549b1ca3f1650e3bdcd8cfce62313c763abfbcbf785d32b07fb76ae078ca",
    "german_edges.txt": "404d107384e05a14ce9befe04a710d7df0a7492095569dc35ffb5d47742ee300",
    "nba.csv": "fe295195cff01f20b785fe9de1e24062123cb146bdae080ce8b3ea8315d45b80",
    "nba_relationship.txt": "14c73245e5d6b6457cce7504e2bb0ded6b81155e25bf0e7d23793df7c01b4873",
}


def _graph(
    spec: DataSpec,
    base: str,
    tidy: Callable[[pd.DataFrame], pd.DataFrame],
    hidden: tuple[str, ...] = (),
    stem: str | None = None,
    knn: bool = False,
) -> Source:
    """FairGNN's graphs, which have a `stem`, link user ids; NIFTY's link row numbers. `knn` ignores the edges."""
    files = (f"{stem}.csv", f"{stem}_relationship.txt") if stem else (f"{spec.name}.csv", f"{spec.name}_edges.txt")
    nodes = fetch(spec, files[0], f"{base}/{files[0]}", SHA256.get(files[0]))
    with as_published(nodes):
        frame = tidy(pd.read_csv(nodes).copy())
        if spec.protocol:
            frame[LITERATURE_SPLIT] = literature_split(frame, PROTOCOLS[str(spec.name)], spec.split_seed)
            hidden = (*hidden, LITERATURE_SPLIT)
        table = Table.from_frame(frame)
    if knn:
        return Source(table, hidden=hidden, knn=True)
    edges = fetch(spec, files[1], f"{base}/{files[1]}", SHA256.get(files[1]))
    with as_published(edges):
        return Source(table, hidden=hidden, edges=read_edges(edges, table, "user_id" if stem else None))


def german(spec: DataSpec) -> Source:
    """German credit applicants, linked by NIFTY where their features are alike."""
    return _graph(spec, f"{PYGDEBIAS}/german", lambda frame: frame.rename(columns={"Gender": "sex"}))


def credit(spec: DataSpec) -> Source:
    """Card holders, linked by NIFTY where their features are alike. `y` is 1 for those who did not default."""

    def tidy(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(Age=frame["Age"].map({1: "<25", 0: ">=25"}), y=frame["NoDefaultNextMonth"])

    return _graph(spec, f"{PYGDEBIAS}/credit", tidy, ("NoDefaultNextMonth",))


def bail(spec: BailSpec) -> Source:
    """`TIME` gives away the label, and `FILE` only says which sample a record came from.

    NIFTY computed its edges from all columns, so they give away the label too. Unless `published` asks for the
    literature's version, they are not used, and graph methods link nearest neighbours by the remaining features.
    """

    def tidy(frame: pd.DataFrame) -> pd.DataFrame:
        race, sex = frame["WHITE"].map({1: "white", 0: "other"}), frame["MALE"].map({1: "male", 0: "female"})
        return frame.assign(race=race, sex=sex, PRIORS=frame["PRIORS"].mask(frame["PRIORS"] == -9))

    if spec.published:
        source = _graph(spec, f"{PYGDEBIAS}/bail", tidy, ("WHITE", "MALE"))
        return replace(source, known_leaks=("time",), warnings=(BAIL_LEAKS,))
    return _graph(spec, f"{PYGDEBIAS}/bail", tidy, ("TIME", "FILE", "WHITE", "MALE"), knn=True)


def nba(spec: DataSpec) -> Source:
    """Basketball players and their links on Twitter. A salary of −1 means that it is not known."""

    def tidy(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(SALARY=frame["SALARY"].mask(frame["SALARY"] < 0))

    return _graph(spec, f"{PYGDEBIAS}/NBA", tidy, ("user_id",), stem="nba")


def pokec(spec: PokecSpec) -> Source:
    """As in FairGNN, the label is whether the field of work is not field 0."""

    def tidy(frame: pd.DataFrame) -> pd.DataFrame:
        field = frame["I_am_working_in_field"]
        frame = frame.rename(columns={"sex": "hobby sex"}).rename(columns={"gender": "sex"})
        return frame.assign(field=field.mask(field < 0).clip(upper=1), AGE=frame["AGE"].mask(frame["AGE"] == 0))

    stem = "region_job" if spec.part == "z" else "region_job_2"
    return _graph(spec, FAIRGNN, tidy, ("user_id", "I_am_working_in_field"), stem)
