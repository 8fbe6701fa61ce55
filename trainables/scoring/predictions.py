"""A trial's `predictions.parquet`, written and read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from trainables.base.arrays import Array
from trainables.base.saving import parquet_bytes
from trainables.metrics.panel import Panel, Scores


@dataclass(frozen=True)
class Split:
    """The rows of one split, and each seed's output on them."""

    panel: Panel
    rows: Array
    person: Array
    seeds: dict[int, Scores]
    mean_changes: dict[str, Array]  # the SND and CPD terms of the seeds' mean score

    @property
    def mean_score(self) -> Array:
        return average([scores.score for scores in self.seeds.values()])


def average(scores: list[Array]) -> Array:
    return np.mean(scores, 0, dtype=np.float64).astype(scores[0].dtype)


def score_columns(score: Array, names: list[str] | None = None) -> dict[str, Array]:
    """With several classes, `score` is the likeliest one's probability, and each class has a column too."""
    each = zip(names or range(score.shape[1]), score.T, strict=True) if score.shape[1] > 1 else ()
    return {"score": score.max(1)} | {f"score.{name}": column for name, column in each}


def predictions_bytes(splits: dict[str, Split], attributes: dict[str, list[str]]) -> bytes:
    blocks = []
    for place, split in enumerate(splits.values()):
        panel, count = split.panel, len(split.rows)
        shared = {"person": split.person}
        for (attribute, names), codes in zip(attributes.items(), panel.groups.T, strict=True):
            shared[f"group.{attribute}"] = pa.array(names).take(pa.array(codes, mask=codes < 0))
        shared |= {f"covariate.{i}": column for i, column in enumerate(panel.covariates.T)}
        shared |= {f"mean_change.{name}": column for name, column in split.mean_changes.items()}
        for seed, scores in split.seeds.items():
            key = {"seed": np.full(count, seed), "split": pa.repeat(list(splits)[place], count)}
            own = {"row": split.rows, "y": panel.y, **score_columns(scores.score), "decision": scores.decision}
            changes = {f"change.{name}": column for name, column in scores.changes.items()}
            blocks.append(pa.table(key | own | shared | changes))
    return parquet_bytes(pa.concat_tables(blocks))


def read_split(path: Path, split: str, attributes: dict[str, list[str]], classes: int, min_group: int) -> Split:
    table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
    table = table.filter(pc.equal(table["split"], split))
    seeds = np.unique(table["seed"].to_numpy())
    count = len(table) // len(seeds)

    def columns(block: pa.Table, prefix: str) -> dict[str, Array]:
        names = [name for name in block.column_names if name.startswith(prefix)]
        return {name.removeprefix(prefix): block[name].to_numpy() for name in names}

    def scores(block: pa.Table) -> Scores:
        score = np.stack(list(columns(block, "score." if classes > 2 else "score").values()), 1)
        return Scores(score, block["decision"].to_numpy(), columns(block, "change."))

    first = table.slice(0, count)
    groups = [pc.index_in(first[f"group.{a}"], pa.array(names)).fill_null(-1) for a, names in attributes.items()]
    covariates = np.reshape(list(columns(first, "covariate.").values()), (-1, count)).T
    return Split(
        panel=Panel(first["y"].to_numpy(), np.stack(groups, 1), list(attributes), classes, covariates, min_group),
        rows=first["row"].to_numpy(),
        person=first["person"].to_numpy(),
        seeds={int(seed): scores(table.slice(place * count, count)) for place, seed in enumerate(seeds)},
        mean_changes=columns(first, "mean_change."),
    )
