"""The two things that `evaluate` can judge: a model's scores of some records, and a column of scores."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from platform.models.evaluation import ScoredCohort, column_scores
from platform.models.model import ScoredRecords
from platform.models.overlap import find_overlap
from platform.models.records import Records
from platform.models.saved import SavedModel
from trainables.base.errors import BadInput, listing
from trainables.data.attributes import Attribute
from trainables.data.checks.survey_codes import negative_codes
from trainables.data.labels import Label
from trainables.data.reading.table import Table, column_key
from trainables.data.roles import refuse_unclear_values
from trainables.data.spec import DataSpec
from trainables.data.weights import weighting_sentence


def cohort_of_model(saved: SavedModel, scored: ScoredRecords, roles: DataSpec) -> ScoredCohort:
    """The label and the attributes are the model's own, unless `roles` names others."""
    records, recipe = scored.records, saved.recipe
    table = records.source.table
    attributes = [Attribute.infer(table, text) for text in roles.sensitive]
    if not attributes:
        records.require([part.column for attribute in recipe.attributes for part in attribute.parts])
        attributes = recipe.attributes
    trained = {attribute.name: attribute for attribute in recipe.attributes}
    attributes = [_with_every_group(attribute, trained.get(attribute.name), table) for attribute in attributes]
    label = recipe.label.model_copy(update={"column": roles.label or recipe.label.column})
    records.require([label.column])
    _refuse_codes(table, label, attributes, [*roles.keep, *recipe.signed])
    overlap = find_overlap(saved, scored)
    notes = [overlap.note] if overlap else []
    # The page is shared, so it names the columns and leaves their odd values to the terminal.
    if changed := dict.fromkeys(note.column for note in scored.inputs.notes if note.finding.changed):
        notes.append(f"These columns were scored although they are not as in training: {listing(changed)}.")
    weight = roles.weight or (recipe.weight if recipe.weight and recipe.weight in table else None)
    if weight:
        notes.append(weighting_sentence(weight))
    elif recipe.weight:
        notes.append(f"These figures are NOT weighted: the cohort lacks the model's weight column '{recipe.weight}'.")
    return ScoredCohort(
        name=saved.trial,
        weight=weight,
        records=records,
        scores=scored.scores,
        label=label,
        attributes=attributes,
        min_group=saved.min_group,
        constraints=saved.constraints,
        objectives=saved.objectives,
        cost_ratio=saved.cost_ratio,
        only=overlap.test_records if overlap else None,
        notes=notes,
    )


def _with_every_group(attribute: Attribute, trained: Attribute | None, table: Table) -> Attribute:
    """The groups of training, also if the table has none of their rows, and then any that are new."""
    if trained is None or trained.parts != attribute.parts:
        return attribute
    groups = list(trained.groups)
    with suppress(BadInput):  # the table has a single group
        groups += Attribute.of(table, trained.parts).groups
    return trained.model_copy(update={"groups": list(dict.fromkeys(groups))})


def cohort_of_column(
    data: str | Path | pd.DataFrame, column: str, threshold: float | None, roles: DataSpec
) -> ScoredCohort:
    """`roles` names the label, the attributes and any id."""
    if not roles.sensitive:
        raise BadInput("name at least one sensitive attribute with --sensitive")
    records = Records.open(data, roles.id).with_missing(roles.missing)
    table = records.source.table
    label, attributes = Label.infer(table, roles), [Attribute.infer(table, text) for text in roles.sensitive]
    _refuse_codes(table, label, attributes, roles.keep)
    return ScoredCohort(
        name=column,
        records=records,
        scores=column_scores(records, column, label, threshold),
        label=label,
        attributes=attributes,
        min_group=roles.min_group,
        weight=roles.weight,
        notes=[weighting_sentence(roles.weight)] if roles.weight else [],
    )


def _refuse_codes(table: Table, label: Label, attributes: list[Attribute], keep: list[str]) -> None:
    names = [label.column, *(part.column for attribute in attributes for part in attribute.parts)]
    checked = set(map(column_key, names)) - set(map(column_key, keep))
    refuse_unclear_values({name: negative_codes(table.folded(name).levels) for name in sorted(checked)}, {})
