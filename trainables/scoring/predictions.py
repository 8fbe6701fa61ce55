"""A trial's `predictions.parquet`, written and read."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from trainables.base.arrays import Array
from trainables.base.saving import parquet_bytes
from trainables.metrics.distribution import LEVELS
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally
from trainables.scoring.evidence import Evidence
from trainables.scoring.splits import Split, Splits, first_seeds
from trainables.shape import PARTS, Shape

BASE_LOGIT, INFERRED = "base_logit", "inferred."  # the columns of an adjusted score's evidence


def score_columns(score: Array, names: list[str] | None = None) -> dict[str, Array]:
    """With several classes, `score` is the likeliest one's probability, and each class has a column too."""
    each = zip(names or range(score.shape[1]), score.T, strict=True) if score.shape[1] > 1 else ()
    return {"score": score.max(1)} | {f"score.{name}": column for name, column in each}


def predictions_bytes(splits: Splits, attributes: dict[str, list[str]]) -> bytes:
    """A row for each record and each model that held it out. A refitted model goes by the first of its seeds."""
    blocks = []
    for name, split in splits.items():
        of_rows = {"split": pa.repeat(name, len(split.rows)), "row": split.rows, "y": split.panel.y}
        of_people = _people_columns(split, attributes)
        for seed in dict.fromkeys(first_seeds(split.seeds).values()):
            scores = split.seeds[seed]
            seeds = np.full(len(split.rows), seed) if split.part is None else seed // PARTS * PARTS + split.part
            columns = {"seed": seeds.astype(np.int64)} | of_rows | score_columns(scores.score)
            columns |= {"decision": scores.decision} | of_people
            columns |= {f"change.{key}": column for key, column in scores.changes.items()}
            if scores.quantiles is not None:
                columns |= {f"quantile.{level:.2f}": q for level, q in zip(LEVELS, scores.quantiles.T, strict=True)}
            if evidence := split.evidence.get(seed):
                inferred = evidence.inferred.reshape(len(evidence), -1).T
                columns |= {BASE_LOGIT: evidence.logit} | {f"{INFERRED}{n}": own for n, own in enumerate(inferred)}
            blocks.append(pa.table(columns))
    return parquet_bytes(pa.concat_tables(blocks))


def _people_columns(split: Split, attributes: dict[str, list[str]]) -> dict[str, pa.Array]:
    columns = {"person": pa.array(split.person)}
    if split.panel.weights is not None:
        columns["weight"] = pa.array(split.panel.weights)
    for (attribute, names), codes in zip(attributes.items(), split.panel.groups.T, strict=True):
        columns[f"group.{attribute}"] = pa.array(names).take(pa.array(codes, mask=codes < 0))
    return columns | {f"covariate.{place}": pa.array(column) for place, column in enumerate(split.panel.covariates.T)}


def read_split(
    path: Path,
    split: str,
    seeds: Sequence[int],
    shape: Shape,
    attributes: Mapping[str, Sequence[str]],
    min_group: int,
    with_evidence: bool = False,
) -> Split:
    """One split of a predictions file, with the decisions that were stored, for each of the trial's `seeds`."""
    file = pq.ParquetFile(path, page_checksum_verification=True)
    wanted = [name for name in file.schema_arrow.names if with_evidence or not name.startswith((BASE_LOGIT, INFERRED))]
    table = file.read(wanted, use_threads=False)
    table = table.filter(pc.equal(table["split"], split))
    cross_fitted = split == "val" and shape.cross_fitted
    blocks = _blocks(table, PARTS if cross_fitted else 1)
    scores = {first: _scores(block, shape) for first, block in blocks.items()}
    evidence = {first: _evidence(block, shape) for first, block in blocks.items() if BASE_LOGIT in wanted}
    source = {seed: max((first for first in blocks if first <= seed), default=min(blocks)) for seed in seeds}
    once = blocks[min(blocks)]
    groups = [pc.index_in(once[f"group.{a}"], pa.array(names)).fill_null(-1) for a, names in attributes.items()]
    covariates = np.reshape(list(_columns(once, "covariate.").values()), (-1, len(once))).T
    y, tally = once["y"].to_numpy(), Tally(once["weight"].to_numpy() if shape.weighted else None)
    return Split(
        panel=Panel(y, np.stack(groups, 1), list(attributes), shape.classes, covariates, min_group, tally),
        rows=once["row"].to_numpy(),
        person=once["person"].to_numpy(),
        seeds={seed: scores[first] for seed, first in source.items()},
        evidence={seed: evidence[first] for seed, first in source.items()} if evidence else {},
        part=once["seed"].to_numpy() % PARTS if cross_fitted else None,
    )


def _blocks(table: pa.Table, seeds_each: int) -> dict[int, pa.Table]:
    """Each model's rows in rising order, by its first seed. Seeds that cover only some of the rows are left out."""
    first, row = table["seed"].to_numpy() // seeds_each * seeds_each, table["row"].to_numpy()
    if ((np.diff(row) < 0) & (np.diff(first) == 0)).any():
        table = table.take(np.lexsort((row, first)))
    seeds, starts, counts = np.unique(first, return_index=True, return_counts=True)
    return {int(s): table.slice(start, n) for s, start, n in zip(seeds, starts, counts, strict=True) if n == counts[0]}


def _columns(block: pa.Table, prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): block[name].to_numpy() for name in block.column_names if name.startswith(prefix)}


def _scores(block: pa.Table, shape: Shape) -> Scores:
    score = np.stack(list(_columns(block, "score." if shape.classes > 2 else "score").values()), 1)
    quantiles = list(_columns(block, "quantile.").values())
    changes = _columns(block, "change.")
    return Scores(score, block["decision"].to_numpy(), changes, np.stack(quantiles, 1) if quantiles else None)


def _evidence(block: pa.Table, shape: Shape) -> Evidence:
    inferred = np.stack(list(_columns(block, INFERRED).values()), 1).reshape(len(block), 2, -1)
    return Evidence(block[BASE_LOGIT].to_numpy(), inferred, shape.groups)
