"""A source with a role for each column, its usable rows and its split. Nothing is fitted yet."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.base.arrays import Array
from trainables.base.errors import BadInput, within
from trainables.data.attributes import Attribute
from trainables.data.copies import find_copies, join_people
from trainables.data.given_scores import GivenScores, ScoredRows
from trainables.data.graph.edge_objects import EdgesGiven, read_edge_object
from trainables.data.graph.edges import read_edges, tidy
from trainables.data.graph.geometric import GivenGraph
from trainables.data.labels import Label
from trainables.data.reading.limits import within_limit
from trainables.data.reading.table import Column, Table
from trainables.data.repeated_people import refuse_repeated_people
from trainables.data.roles import sort_columns
from trainables.data.series import Events, People, read_ids
from trainables.data.source import Source, open_source, origin
from trainables.data.spec import DataSpec
from trainables.data.split import Assignment, FoldChoice, given_split, random_split, unassigned, with_parts
from trainables.shape import NO_PART, PARTS, UNLABELLED, VAL


@dataclass(frozen=True)
class Cohort:
    """One entry for each record: a row of a table, or a person of a long table."""

    spec: DataSpec
    source: Source
    label: Label
    attributes: list[Attribute]
    roles: dict[str, str]
    rows: Array  # position in the input
    person: Array
    y: Array  # NaN where unlabelled
    groups: Array  # [records, attributes]
    split: Array
    part: Array  # the part in which a record validates, or `NO_PART`
    features: dict[str, Column]
    events: Events | None
    edges: Array | None
    warnings: tuple[str, ...] = ()  # what the reader and the grouping of copies have to tell the user
    given: ScoredRows | None = None  # if there is a `--scores` column

    @property
    def knn(self) -> bool:
        """Whether graph methods link nearest neighbours."""
        return self.spec.edges == "knn" or (self.source.knn and self.edges is None)

    @property
    def parts(self) -> int:
        """How many parts of validation rows there are."""
        return 1 if (self.split == VAL).any() else PARTS

    def for_fold(self, fold: FoldChoice) -> "Cohort":
        """The same records, with this fold's people as the test set."""
        labelled = self.split != UNLABELLED
        assignment = random_split(self.person[labelled], self.spec.fractions, self.spec.split_seed, fold)
        split, part = _for_all_records(assignment, labelled)
        return replace(self, split=split, part=part)

    def split_fingerprint(self) -> str:
        """Of who tests and who validates."""
        parts = self.part.tobytes() if self.parts > 1 else b""
        return hashlib.sha256(self.split.tobytes() + parts).hexdigest()[:32]

    def fingerprint(self) -> str:
        """Of the parsed values, so it does not depend on how the file was saved."""
        digest = hashlib.sha256(repr((self.label.classes, [a.groups for a in self.attributes])).encode())
        arrays = [self.y, self.groups, self.edges]
        arrays += [self.given.scores, self.given.spare_y] if self.given else []
        arrays += [self.source.hourly.values] if self.source.hourly else []
        arrays += [self.events.person, self.events.elapsed()] if self.events else []
        for name, column in (self.features | (self.events.channels if self.events else {})).items():
            digest.update(repr((name, column.levels)).encode())
            arrays.append(column.values)
        for array in arrays:
            if array is not None:
                # At the precision that training sees, with one spelling of NaN and of zero.
                digest.update(np.nan_to_num(array.astype(np.float32) + 0, nan=-1e38).tobytes())
        return digest.hexdigest()[:32]


def load_cohort(spec: DataSpec, frame: pd.DataFrame | GivenGraph | None = None) -> Cohort:
    """Read the data of `spec`, or `frame` in its place, give each column its role and split the records."""
    source = open_source(spec, frame)
    with within(origin(spec)):
        if spec.format1_roles is not None:
            return _assemble(replace(source, table=source.table.as_format1()), spec)
        with within("--categorical"):
            source.table.categories |= {source.table.key(name) for name in spec.categorical}
        return _assemble(source, spec)


def per_record(people: People | None, name: str, values: Array) -> Array:
    """A label or a group for each record. Class and group numbers use NaN or −1 for missing."""
    if people is None:
        return values
    return people.static(name, Column("number" if values.dtype.kind == "f" else "text", values)).values


def _assemble(source: Source, spec: DataSpec) -> Cohort:
    table = source.table
    if spec.time and not spec.id:
        raise BadInput("--time needs --id, the column that says whose row it is")
    label = Label.infer(table, spec)
    if not spec.sensitive:
        raise BadInput("name at least one sensitive attribute with --sensitive")
    within_limit("sensitive attributes", len(spec.sensitive))
    attributes = [Attribute.infer(table, text) for text in dict.fromkeys(spec.sensitive)]
    if len({attribute.name for attribute in attributes}) < len(attributes):
        raise BadInput("--sensitive names one column twice")
    roles, features = sort_columns(table, spec, _taken(source, spec, label, attributes))

    people = People(table, spec.id) if spec.id and spec.time else None
    y = per_record(people, label.column, label.read(table))
    groups = np.stack([per_record(people, a.name, a.read(table)) for a in attributes], 1)
    events = None
    if people and spec.time:
        channels = {name: column for name, column in features.items() if people.varies(column)}
        if not channels:
            raise BadInput("no feature changes over a person's rows. Leave out --time")
        events = Events.read(table, people, spec.time, channels)
        roles |= dict.fromkeys(channels, "series")
        features = {name: people.static(name, c) for name, c in features.items() if name not in channels}
    given = GivenScores.infer(table, spec.scores, label) if spec.scores else None
    if not features and not events and not source.hourly:
        if not given or people:
            raise BadInput("no column is left as a feature")
        features = {given.column: table.numbers(given.column)}  # then only the score can say anything of the group

    edges = linked(source, spec.edges, spec.id)
    if edges is not None and not edges.size:
        raise BadInput(f"{spec.edges or 'edges'}: there are no edges")

    rows = table.positions[people.rows] if people else table.positions
    own = read_ids(table, spec.id) if spec.id and not people else np.arange(len(rows))
    copies = find_copies(features, events) if spec.group_copies and not source.hourly else None
    if not (spec.id or spec.name or table.format1):  # a named set states its own id
        refuse_repeated_people(table, spec, roles, features, attributes, groups, copies)
    person = own if copies is None else join_people(own, copies)
    warnings = [*source.warnings, *(text for attribute in attributes for text in attribute.warnings(table))]
    if copies is not None and (count := int((own != own[copies]).sum())):
        warnings.append(
            f"{count:,} records are copies of others, apart from the label. Each stays in the split of its original, "
            "and they count as one person in intervals"
        )

    labelled = ~np.isnan(y)
    if spec.split:
        stated = table.text(spec.split)
        stated = people.static(spec.split, stated) if people else stated
        if edges is not None or spec.edges == "knn" or source.knn:
            labelled &= ~unassigned(stated)  # such a node passes messages, and its label is not used
            y = np.where(labelled, y, np.nan)
        assignment = given_split(spec.split, stated.take(labelled), own[labelled], rows[labelled], spec.split_seed)
        if copies is not None:
            earliest = pd.Series(assignment.split).groupby(person[labelled]).transform("min").to_numpy()
            if moved := int((earliest != assignment.split).sum()):
                warnings.append(f"{moved:,} held-out records of '{spec.split}' were moved to the split of a copy")
            assignment = with_parts(earliest, person[labelled], spec.split_seed)
    else:
        assignment = random_split(person[labelled], spec.fractions, spec.split_seed)
    assignment, scored = _for_all_records(assignment, labelled), None
    if given:
        scores = per_record(people, given.column, given.read(table))
        scored = ScoredRows.sort(given, scores, y, assignment, person, spec)
        scored.require_rising(y, label)
        assignment, y = scored.assignment, np.where(scored.assignment.split == UNLABELLED, np.nan, y)
        warnings += scored.warnings(spec)
    return Cohort(
        spec=spec,
        source=source,
        label=label,
        attributes=attributes,
        roles=roles,
        rows=rows,
        person=person,
        y=y,
        groups=groups,
        split=assignment.split,
        part=assignment.part,
        features=features,
        events=events,
        edges=edges,
        warnings=tuple(warnings),
        given=scored,
    )


def _for_all_records(assignment: Assignment, labelled: Array) -> Assignment:
    split, part = np.full(len(labelled), UNLABELLED, np.int8), np.full(len(labelled), NO_PART, np.int8)
    split[labelled], part[labelled] = assignment
    return Assignment(split, part)


def linked(source: Source, edges: EdgesGiven, id_column: str | None) -> Array | None:
    """The edges that are given, or else the source's own. None stands for nearest neighbours."""
    if edges is None:
        return None if source.edges is None else tidy(source.edges, source.table.rows)
    if not isinstance(edges, str | os.PathLike):
        with within("edges"):
            return read_edge_object(edges, source.table, id_column)
    if edges == "knn":
        return None
    if edges == "none":
        return np.zeros((2, 0), np.int64)
    with within(str(edges)):
        return read_edges(Path(edges).expanduser(), source.table, id_column)


def _taken(source: Source, spec: DataSpec, label: Label, attributes: list[Attribute]) -> dict[str, str]:
    table: Table = source.table
    claims = [(label.column, "label")]
    claims += [(part.column, "sensitive") for attribute in attributes for part in attribute.parts]
    claims += [(name, role) for role in ("split", "id", "time", "scores") if (name := getattr(spec, role))]
    taken: dict[str, str] = {}
    for name, role in claims:
        with within(f"--{role}"):
            if taken.setdefault(table.key(name), role) != role:
                raise BadInput(f"column '{name}' is already the {taken[table.key(name)]} column")
    with within("--drop"):
        dropped = {table.key(name): "dropped" for name in spec.drop}
    taken = dropped | dict.fromkeys(source.covariates, "covariate") | taken
    with within("--keep"):
        kept = {table.key(name) for name in spec.keep}
        if (clashes := sorted(kept & set(taken))) and not table.format1:
            raise BadInput(f"column '{clashes[0]}' cannot be a feature, since its role is '{taken[clashes[0]]}'")
    return {name: "dropped" for name in map(table.key, source.hidden) if name not in kept} | taken
