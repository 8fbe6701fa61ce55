"""A trial's `predictions.parquet`, written and read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from trainables.base.arrays import Array
from trainables.base.saving import parquet_bytes
from trainables.metrics.distribution import LEVELS
from trainables.metrics.panel import Panel, Scores
from trainables.scoring.results import HeldOut


@dataclass(frozen=True)
class SeedPiece:
    """One seed's output on the rows of a split that it held out."""

    places: Array  # positions among the split's rows
    scores: Scores


@dataclass(frozen=True)
class Split:
    """The rows of one split, and each seed's output on them.

    Under cross-fitting each seed validates on rows of its own. The validation split then has one entry in `seeds`,
    in which every row has its out-of-fold score, and `pieces` says which seed scored which rows.
    """

    panel: Panel
    rows: Array
    person: Array
    seeds: dict[int, Scores]
    mean_changes: dict[str, Array]  # the SND and CPD terms of the seeds' mean score
    pieces: dict[int, SeedPiece] = field(default_factory=dict)

    @property
    def mean_score(self) -> Array:
        """The score of the model that is shipped: the mean of the seeds that have not learned from the row."""
        return average([scores.score for scores in self.seeds.values()])

    @property
    def mean_quantiles(self) -> Array | None:
        """The same model's quantiles of a numeric label."""
        return combine_quantiles(self.seeds.values(), average)


def combine_quantiles(each: Iterable[Scores], combine: Callable[[list[Array]], Array]) -> Array | None:
    """`combine` of their quantiles, or None if they have none."""
    found = [scores.quantiles for scores in each if scores.quantiles is not None]
    return combine(found) if found else None


def average(scores: list[Array]) -> Array:
    """Their mean, at their own precision."""
    return np.mean(scores, 0, dtype=np.float64).astype(scores[0].dtype)


def pool(pieces: Sequence[SeedPiece], rows: int) -> Scores:
    """Each row's mean over the seeds that held it out. All of those hold the same decision for it."""
    counts = np.bincount(np.concatenate([piece.places for piece in pieces]), minlength=rows)

    def mean(values: list[Array]) -> Array:
        total = np.zeros((rows, *values[0].shape[1:]))
        for piece, own in zip(pieces, values, strict=True):
            total[piece.places] += own
        return (total.T / counts).T.astype(values[0].dtype)

    changes = {name: mean([piece.scores.changes[name] for piece in pieces]) for name in pieces[0].scores.changes}
    each = [piece.scores for piece in pieces]
    score, decision = mean([own.score for own in each]), mean([own.decision for own in each])
    return Scores(score, decision, changes, combine_quantiles(each, mean))


def score_columns(score: Array, names: list[str] | None = None) -> dict[str, Array]:
    """With several classes, `score` is the likeliest one's probability, and each class has a column too."""
    each = zip(names or range(score.shape[1]), score.T, strict=True) if score.shape[1] > 1 else ()
    return {"score": score.max(1)} | {f"score.{name}": column for name, column in each}


def predictions_bytes(splits: Mapping[HeldOut, Split], attributes: dict[str, list[str]]) -> bytes:
    """A row for each seed and each record that the seed held out."""
    blocks = []
    for name, split in splits.items():
        shared = _shared_columns(split, attributes)
        everyone = np.arange(len(split.rows))
        pieces = split.pieces or {seed: SeedPiece(everyone, scores) for seed, scores in split.seeds.items()}
        for seed, piece in pieces.items():
            places, scores = piece.places, piece.scores
            decision = split.seeds[0].decision[places] if split.pieces else scores.decision
            columns = {"seed": np.full(len(places), seed), "split": pa.repeat(name, len(places))}
            columns |= {"row": split.rows[places], "y": split.panel.y[places]}
            columns |= score_columns(scores.score) | {"decision": decision}
            columns |= {key: column.take(places) for key, column in shared.items()}
            columns |= {f"change.{key}": column for key, column in scores.changes.items()}
            if scores.quantiles is not None:
                columns |= {f"quantile.{level:.2f}": q for level, q in zip(LEVELS, scores.quantiles.T, strict=True)}
            blocks.append(pa.table(columns))
    return parquet_bytes(pa.concat_tables(blocks))


def _shared_columns(split: Split, attributes: dict[str, list[str]]) -> dict[str, pa.Array]:
    columns = {"person": pa.array(split.person)}
    for (attribute, names), codes in zip(attributes.items(), split.panel.groups.T, strict=True):
        columns[f"group.{attribute}"] = pa.array(names).take(pa.array(codes, mask=codes < 0))
    columns |= {f"covariate.{place}": pa.array(column) for place, column in enumerate(split.panel.covariates.T)}
    return columns | {f"mean_change.{name}": pa.array(column) for name, column in split.mean_changes.items()}


def read_split(
    path: Path, split: str, attributes: dict[str, list[str]], classes: int, min_group: int, pooled: bool = False
) -> Split:
    """One split of a predictions file, with the decisions that were stored. `pooled` is for cross-fitted rows."""
    table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
    table = table.filter(pc.equal(table["split"], split))
    rows, first_places, places = np.unique(table["row"].to_numpy(), return_index=True, return_inverse=True)
    seeds, starts, counts = np.unique(table["seed"].to_numpy(), return_index=True, return_counts=True)

    def columns(block: pa.Table, prefix: str) -> dict[str, Array]:
        names = [name for name in block.column_names if name.startswith(prefix)]
        return {name.removeprefix(prefix): block[name].to_numpy() for name in names}

    pieces = {}
    for seed, start, count in zip(seeds, starts, counts, strict=True):
        block = table.slice(start, count)
        score = np.stack(list(columns(block, "score." if classes > 2 else "score").values()), 1)
        stored = list(columns(block, "quantile.").values())
        quantiles = np.stack(stored, 1) if stored else None
        scores = Scores(score, block["decision"].to_numpy(), columns(block, "change."), quantiles)
        pieces[int(seed)] = SeedPiece(places[start : start + count], scores)
    once = table.take(first_places) if pooled else table.slice(0, len(rows))
    groups = [pc.index_in(once[f"group.{a}"], pa.array(names)).fill_null(-1) for a, names in attributes.items()]
    covariates = np.reshape(list(columns(once, "covariate.").values()), (-1, len(rows))).T
    return Split(
        panel=Panel(once["y"].to_numpy(), np.stack(groups, 1), list(attributes), classes, covariates, min_group),
        rows=rows,
        person=once["person"].to_numpy(),
        seeds={0: pool(list(pieces.values()), len(rows))} if pooled else {s: p.scores for s, p in pieces.items()},
        mean_changes=columns(once, "mean_change."),
        pieces=pieces if pooled else {},
    )
