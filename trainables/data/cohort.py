"""A source with a role for each column, its usable rows and its split. Nothing is fitted yet."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.base.arrays import Array, in_blocks
from trainables.base.errors import BadInput, listing, unknown, within
from trainables.data.attributes import Attribute
from trainables.data.checks.copies import find_copies, join_people
from trainables.data.checks.repeated_people import refuse_repeated_people
from trainables.data.given_scores import GivenScores, ScoredRows
from trainables.data.graph.edge_objects import EdgesGiven, read_edge_file, read_edge_object
from trainables.data.graph.edges import tidy
from trainables.data.graph.geometric import GivenGraph
from trainables.data.labels import Label
from trainables.data.reading.limits import within_limit
from trainables.data.reading.table import Column, Table, column_key
from trainables.data.roles import CHECKED_FOR_CODES, sort_columns
from trainables.data.series import Events, People, read_ids
from trainables.data.sites import FEWEST_ROWS, SiteColumn, Sites
from trainables.data.source import Hourly, Source, open_source, origin
from trainables.data.spec import EVERY_FEATURE, DataSpec
from trainables.data.split import Assignment, FoldChoice, given_split, random_split, site_split, unassigned, with_parts
from trainables.data.weights import WEIGHTLESS, read_weights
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
    sites: Sites | None = None  # if there is a `--folds-by` column
    weights: Array | None = None  # if a `--weight` column makes them unequal
    weightless: int = 0  # records whose labels are not used, since they weigh 0

    @property
    def knn(self) -> bool:
        """Whether graph methods link nearest neighbours."""
        return self.spec.edges == "knn" or (self.source.knn and self.edges is None)

    @property
    def parts(self) -> int:
        """How many parts of validation rows there are."""
        return 1 if (self.split == VAL).any() else PARTS

    def for_fold(self, fold: FoldChoice) -> "Cohort":
        """The same records, with this fold's people or sites as the test set."""
        if self.sites is None:
            return _split_at_random(self, fold)
        used, spec = self.sites.fold >= 0, self.spec
        tests = self.sites.fold[used] == fold.number
        return _assigned(self, site_split(self.person[used], tests, spec.fractions, spec.split_seed), used)

    def without(self, columns: Sequence[str]) -> "Cohort":
        """The same records in the same split, without these features or series."""
        if self.given:
            raise BadInput("it cannot go with --scores, since your own model may have read the column")
        dropped, events, hourly = set(map(column_key, columns)), self.events, self.source.hourly
        channels = hourly.channels if hourly else list(events.channels if events else ())
        inputs = [*self.features, *map(column_key, channels)]
        if missing := dropped - set(inputs):
            raise unknown("feature", min(missing), inputs)
        kept = [place for place, name in enumerate(channels) if column_key(name) not in dropped]
        features = {name: column for name, column in self.features.items() if name not in dropped}
        if not (kept if channels else features):
            raise BadInput(f"no {'series' if channels else 'feature'} is left")
        if hourly:
            hourly = Hourly(hourly.values[..., kept], [channels[place] for place in kept])
        elif events:
            events = replace(events, channels={channels[place]: events.channels[channels[place]] for place in kept})
        return replace(self, features=features, events=events, source=replace(self.source, hourly=hourly))

    @property
    def left_out(self) -> dict[str, int]:
        """How many records have a label and are in no split, by cause."""
        found = {WEIGHTLESS: self.weightless} | (self.given.left_out if self.given else {})
        if self.sites:
            unused, has_site = (self.split == UNLABELLED) & ~np.isnan(self.y), self.sites.fold >= 0
            found["rows without a site"] = int((unused & ~has_site).sum())
            found["rows elsewhere of the people who are tested"] = int((unused & has_site).sum())
        return {cause: count for cause, count in found.items() if count}

    def split_fingerprint(self) -> str:
        """Of who tests and who validates."""
        parts = self.part.tobytes() if self.parts > 1 else b""
        return hashlib.sha256(self.split.tobytes() + parts).hexdigest()[:32]

    def fingerprint(self, precision: type = np.float32) -> str:
        """Of the parsed values, so it does not depend on how the file was saved. Training sees float32."""
        digest = hashlib.sha256(repr((self.label.classes, [a.groups for a in self.attributes])).encode())
        arrays = [self.y, self.groups, self.edges, self.weights]
        if given := self.given:
            scores = given.column.logits(given.scores, None) if precision is np.float32 else given.scores
            arrays += [np.nan_to_num(scores), given.spare_y]
        arrays += [self.source.hourly.values] if self.source.hourly else []
        arrays += [self.events.person, self.events.elapsed()] if self.events else []
        for name, column in (self.features | (self.events.channels if self.events else {})).items():
            digest.update(repr((name, column.levels)).encode())
            arrays.append(column.values)
        for rows in (rows for array in arrays if array is not None for rows in in_blocks(array)):
            digest.update(np.nan_to_num(rows.astype(precision) + 0, nan=-1e38).tobytes())  # one NaN, and one zero
        return digest.hexdigest()[:32]


def load_cohort(spec: DataSpec, frame: pd.DataFrame | GivenGraph | None = None) -> Cohort:
    """Read the data of `spec`, or `frame` in its place, give each column its role and split the records."""
    source = open_source(spec, frame)
    with within(origin(spec)):
        table = source.table.with_missing(spec.missing, spared=(spec.id, spec.time))
        with within("--categorical"):
            table.categories = table.categories | {table.key(name) for name in spec.categorical}
        return _assemble(replace(source, table=table), spec)


def per_record(people: People | None, name: str, values: Array) -> Array:
    """A label or a group for each record. Class and group numbers use NaN or −1 for missing."""
    if people is None:
        return values
    return people.static(name, Column("number" if values.dtype.kind == "f" else "text", values)).values


def _assemble(source: Source, spec: DataSpec) -> Cohort:
    table = source.table
    if spec.time and not spec.id:
        raise BadInput("--time needs --id, the column that says whose row it is")
    if spec.folds_by and spec.split:
        raise BadInput("--folds-by makes its own test sets, so it cannot go with a split column")
    label, attributes = Label.infer(table, spec), _attributes(table, spec)
    roles, columns = sort_columns(table, spec, _taken(source, spec, label, attributes))
    people = People(table, spec.id) if spec.id and spec.time else None
    y = per_record(people, label.column, label.read(table))
    weights, weightless = read_weights(table, spec.weight, people, y)
    groups = np.stack([per_record(people, a.name, a.read(table)) for a in attributes], 1)
    given = GivenScores.infer(table, spec.scores, label) if spec.scores else None
    features, events = _static_and_series(source, spec, people, columns)
    edges = linked(source, spec.edges, spec.id)
    if edges is not None and not edges.size:
        raise BadInput(f"{spec.edges or 'edges'}: there are no edges")

    own = read_ids(table, spec.id) if spec.id and not people else np.arange(len(y))
    copies = find_copies(features, events) if spec.group_copies and not source.hourly else None
    if not (spec.id or spec.name or spec.stored_columns):  # a named set states its own id
        refuse_repeated_people(table, spec, roles, features, attributes, groups, copies)
    cohort = Cohort(
        spec=spec,
        source=source,
        label=label,
        attributes=attributes,
        roles=roles | dict.fromkeys(events.channels if events else (), "series"),
        rows=table.positions[people.rows] if people else table.positions,
        person=own if copies is None else join_people(own, copies),
        y=np.where(weightless, np.nan, y),
        groups=groups,
        split=np.full(len(y), UNLABELLED, np.int8),
        part=np.full(len(y), NO_PART, np.int8),
        features=features,
        events=events,
        edges=edges,
        warnings=(*source.warnings, *(text for a in attributes for text in a.warnings(table)), *_copied(own, copies)),
        weights=weights,
        weightless=int(weightless.sum()),
    )
    cohort = _split_as_stated(cohort, spec.split, people, own) if spec.split else _split_at_random(cohort)
    cohort = _with_scores(cohort, given, people) if given else cohort
    with within("--folds-by"):
        return _with_sites(cohort, spec.folds_by, people) if spec.folds_by else cohort


def _attributes(table: Table, spec: DataSpec) -> list[Attribute]:
    if not spec.sensitive:
        raise BadInput("name at least one sensitive attribute with --sensitive")
    within_limit("sensitive attributes", len(spec.sensitive))
    attributes = [Attribute.infer(table, text) for text in dict.fromkeys(spec.sensitive)]
    if len({attribute.name for attribute in attributes}) < len(attributes):
        raise BadInput("--sensitive names one column twice")
    return attributes


def _static_and_series(
    source: Source, spec: DataSpec, people: People | None, columns: dict[str, Column]
) -> tuple[dict[str, Column], Events | None]:
    """The features with one value for each record, and in a long table those that change within a person."""
    if people and spec.time:
        channels = {name: column for name, column in columns.items() if people.varies(column)}
        for name in (name for name, column in channels.items() if column.kind == "vector"):
            raise BadInput(f"column '{name}' changes within a person, and vectors cannot be series. Keep one for each")
        if not channels:
            raise BadInput("no feature changes over a person's rows. Leave out --time")
        events = Events.read(source.table, people, spec.time, channels)
        return {name: people.static(name, column) for name, column in columns.items() if name not in channels}, events
    if columns or source.hourly:
        return columns, None
    if not spec.scores:
        raise BadInput("no column is left as a feature")
    # Then only the score can say anything of the group.
    return {source.table.key(spec.scores): source.table.numbers(spec.scores)}, None


def _copied(own: Array, copies: Array | None) -> list[str]:
    """The warning about records that copy another person's."""
    if copies is None or not (count := int((own != own[copies]).sum())):
        return []
    return [
        f"{count:,} records are copies of others, apart from the label. Each stays in the split of its original, "
        "and they count as one person in intervals"
    ]


def _split_at_random(cohort: Cohort, fold: FoldChoice | None = None) -> Cohort:
    labelled, spec = ~np.isnan(cohort.y), cohort.spec
    return _assigned(cohort, random_split(cohort.person[labelled], spec.fractions, spec.split_seed, fold), labelled)


def _split_as_stated(cohort: Cohort, name: str, people: People | None, own: Array) -> Cohort:
    """`own` is whose each record is, before copies joined any people."""
    stated, seed = cohort.source.table.text(name), cohort.spec.split_seed
    stated = people.static(name, stated) if people else stated
    if cohort.edges is not None or cohort.knn:  # a node in no split passes messages, and its label is not used
        cohort = replace(cohort, y=np.where(unassigned(stated), np.nan, cohort.y))
    labelled = ~np.isnan(cohort.y)
    assignment = given_split(name, stated.take(labelled), own[labelled], cohort.rows[labelled], seed)
    earliest = pd.Series(assignment.split).groupby(cohort.person[labelled]).transform("min").to_numpy()
    if moved := int((earliest != assignment.split).sum()):
        warning = f"{moved:,} held-out records of '{name}' were moved to the split of a copy"
        cohort = replace(cohort, warnings=(*cohort.warnings, warning))
    return _assigned(cohort, with_parts(earliest, cohort.person[labelled], seed), labelled)


def _with_scores(cohort: Cohort, given: GivenScores, people: People | None) -> Cohort:
    scores = per_record(people, given.column, given.read(cohort.source.table))
    scored = ScoredRows.sort(given, scores, cohort.y, Assignment(cohort.split, cohort.part), cohort.person, cohort.spec)
    scored.require_rising(cohort.y, cohort.label)
    split, part = scored.assignment
    y, warnings = np.where(split == UNLABELLED, np.nan, cohort.y), (*cohort.warnings, *scored.warnings(cohort.spec))
    return replace(cohort, split=split, part=part, y=y, warnings=warnings, given=scored)


def _with_sites(cohort: Cohort, text: str, people: People | None) -> Cohort:
    """A record without a site is left out, since it may come from the site that is tested."""
    table, labelled, classes = cohort.source.table, ~np.isnan(cohort.y), len(cohort.label.classes)
    named = SiteColumn.parse(table, text)
    column = people.static(named.part.column, named.read(table)) if people else named.read(table)
    cells = cohort.groups * classes + np.nan_to_num(cohort.y)[:, None].astype(int) if classes else cohort.groups
    used = replace(column, values=np.where(labelled, column.values, -1))
    sites, warnings = Sites.of(used, bool(named.part.cuts), cells, cohort.spec.min_group), list(cohort.warnings)
    if (share := column.missing[labelled].mean()) > 0:
        warnings.append(f"rows without '{named.part.column}' are left out: up to {np.ceil(100 * share):.0f}% of all")
    if (pd.Series(sites.fold).groupby(np.where(used.missing, np.nan, cohort.person)).nunique() > 1).any():
        warnings.append("some people have rows in several folds. Where one is tested, their other rows are not used")
    if shared := [" + ".join(names) for names in sites.names if len(names) > 1]:
        warnings.append(f"a fold tests at least {FEWEST_ROWS} rows, so these are tested together: {listing(shared)}")
    return replace(cohort, sites=sites, warnings=tuple(warnings)).for_fold(FoldChoice(0, len(sites.names)))


def _assigned(cohort: Cohort, assignment: Assignment, labelled: Array) -> Cohort:
    split, part = np.full(len(labelled), UNLABELLED, np.int8), np.full(len(labelled), NO_PART, np.int8)
    split[labelled], part[labelled] = assignment
    return replace(cohort, split=split, part=part)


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
        return read_edge_file(Path(edges).expanduser(), source.table, id_column)


def _taken(source: Source, spec: DataSpec, label: Label, attributes: list[Attribute]) -> dict[str, str]:
    table: Table = source.table
    claims = [(label.column, "label")]
    claims += [(part.column, "sensitive") for attribute in attributes for part in attribute.parts]
    claims += [(name, role) for role in ("split", "id", "time", "scores", "weight") if (name := getattr(spec, role))]
    with within("--folds-by"):
        claims += [(SiteColumn.parse(table, spec.folds_by).part.column, "folds-by")] if spec.folds_by else []
    taken: dict[str, str] = {}
    for name, role in claims:
        with within(f"--{role}"):
            if taken.setdefault(table.key(name), role) != role:
                raise BadInput(f"column '{name}' is already the {taken[table.key(name)]} column")
    with within("--drop"):
        dropped = {table.key(name): "dropped" for name in spec.drop}
    taken = dropped | dict.fromkeys(source.covariates, "covariate") | taken
    with within("--keep"):
        kept = {table.key(name) for name in spec.keep if name != EVERY_FEATURE}
        signed = {name for name in kept if taken.get(name) in CHECKED_FOR_CODES and _has_negatives(table.folded(name))}
        if (clashes := sorted(kept & set(taken) - signed)) and not spec.stored_columns:
            raise BadInput(f"column '{clashes[0]}' cannot be a feature, since its role is '{taken[clashes[0]]}'")
    return {name: "dropped" for name in map(table.key, source.hidden) if name not in kept} | taken


def _has_negatives(column: Column) -> bool:
    return any(level.startswith("-") for level in column.levels)
