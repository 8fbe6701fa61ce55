"""Whether a cohort holds records that a model learned from, on which its figures would be too good."""

from dataclasses import dataclass

from platform.models.model import ScoredRecords
from platform.models.saved import SavedModel
from trainables.base.arrays import Array
from trainables.data.checks.learned import record_hashes


@dataclass(frozen=True)
class Overlap:
    """What to do about a cohort that is not all new."""

    note: str
    test_records: Array | None = None  # a mask; None if all records must be used


def find_overlap(saved: SavedModel, scored: ScoredRecords) -> Overlap | None:
    """None if the records seem new."""
    learned = saved.recipe.learned
    if learned is None:
        return Overlap("This model cannot recognise its data. Figures that include training rows are too good.")
    hashes = record_hashes(scored.inputs.cells())
    if (tests := learned.test_records(hashes)) is not None:
        return Overlap("This is the data that the model was trained on, so only its test rows are used.", tests)
    if share := learned.learned_share(hashes):
        return Overlap(
            f"These figures include training rows, and are too good: the model learned from roughly "
            f"{round(share, 1):.0%} of these records. Give only new records, or the very data of the sweep."
        )
    return None
