"""Whether a cohort holds records that a model learned from, on which its figures would be too good."""

from dataclasses import dataclass, replace

import numpy as np

from platform.models.model import ScoredRecords
from platform.models.saved import SavedModel
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.checks.learned import record_hashes
from trainables.data.cohort import Cohort, linked
from trainables.data.series import Events
from trainables.data.spec import DataSpec
from trainables.shape import NO_PART, TEST


@dataclass(frozen=True)
class Overlap:
    """What to do about a cohort that is not all new."""

    note: str
    test_records: Array | None = None  # a mask; None if all records must be used


def find_overlap(saved: SavedModel, scored: ScoredRecords) -> Overlap | None:
    """None if the records seem new."""
    learned = saved.recipe.learned
    if learned is None:
        if not _has_fingerprint(saved, scored):
            return Overlap("These records are taken to be new. A model of format 1 recognises only its whole data.")
        return Overlap(
            "This is the data that the model was trained on. A model of format 1 does not know its split, so these "
            "figures include training rows, and are too good. Its card has the figures on test rows."
        )
    hashes = record_hashes(scored.inputs.cells())
    if (tests := learned.test_records(hashes)) is not None:
        return Overlap("This is the data that the model was trained on, so only its test rows are used.", tests)
    if share := learned.learned_share(hashes):
        return Overlap(
            f"These figures include training rows, and are too good: the model learned from roughly "
            f"{round(share, 1):.0%} of these records. Give only new records, or the very data of the sweep."
        )
    return None


def _has_fingerprint(saved: SavedModel, scored: ScoredRecords) -> bool:
    """Whether these are the sweep's records, in its order."""
    records, recipe, series = scored.records, saved.recipe, scored.inputs.series
    try:
        y, groups = records.labels(recipe.label), records.groups(recipe.attributes)
    except BadInput:  # the sweep's data had these columns
        return False
    cohort = Cohort(
        spec=DataSpec(),
        source=records.source,
        label=recipe.label,
        attributes=recipe.attributes,
        roles={},
        rows=records.rows,
        person=records.rows,
        y=y,
        groups=groups,
        split=np.full(len(y), TEST),
        part=np.full(len(y), NO_PART),
        features=scored.inputs.features,
        events=series if isinstance(series, Events) else None,
        edges=None,
    )
    # The fingerprint covers the edges if they came with the data, and not if they link nearest neighbours.
    possible_edges = (None, linked(records.source, scored.edges, records.id_column))
    return any(replace(cohort, edges=edges).fingerprint() == saved.fingerprint for edges in possible_edges)
