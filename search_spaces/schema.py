"""A checked space: the data, the objectives, and what to search for each method."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from search_spaces.ranges import Range
from trainables.base.errors import BadInput, listing, unknown, validated, within
from trainables.base.user_code import UserCode, provide_networks
from trainables.data.catalog import data_spec
from trainables.data.spec import DataSpec
from trainables.methods.postprocess.settings import AdjusterSettings
from trainables.methods.registry import MethodRef
from trainables.metrics.names import metric, require_measurable
from trainables.metrics.own import OwnMetric, own_names
from trainables.scoring.rule import AUTO, DEFAULT_RULE, Rule
from trainables.settings import MethodSettings
from trainables.shape import PARTS, Shape
from trainables.trees.user_estimator import UserEstimator

CONSTANT = "constant"
GIVEN = "scores"  # the method that shows a `--scores` column as it is. It joins any space whose data has one


class SpaceFile(BaseModel):
    """The keys of a space file, with their defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    data: list[dict[str, Any]] = Field(min_length=1, max_length=100)
    folds: int | None = Field(None, ge=2, le=20)
    objectives: list[str] | None = Field(None, min_length=2, max_length=4)
    metrics: list[str] = Field([], exclude=True)  # the user's own; a run stores them with their code
    threshold: str | float = str(DEFAULT_RULE)
    trials: int = Field(24, ge=1, le=1_000_000)
    seeds: int = Field(PARTS, ge=1, le=1000)
    sampler: Literal["front", "tpe", "gp", "nsga2", "random", "grid"] = "front"
    sampler_seed: int = Field(0, ge=0, lt=2**32)
    prune: bool = True
    audit: bool = True
    boosted: UserEstimator | None = None
    methods: dict[str, dict[str, Any] | None] = Field(min_length=1, max_length=100)
    ablations: dict[str, dict[str, dict[str, Any]]] = {}


def slug(name: str) -> str:
    """A name as part of a file name."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "x"


@dataclass(frozen=True)
class MethodSpace:
    """One entry under `methods`. Its name is the method's unless it has a `method` key."""

    name: str
    method: MethodRef
    fixed: dict[str, Any]
    ranges: dict[str, Range]
    ablations: dict[str, dict[str, Any]]
    optional: bool = False  # left out, and not refused, on data that it cannot run on
    most_trials: float = math.inf  # its own `trials`, which holds where the space's is larger
    drops: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the columns that each ablation does without

    @property
    def keys(self) -> list[str]:
        """Every setting that the entry names."""
        changed = [key for changes in self.ablations.values() for key in changes]
        return list(dict.fromkeys([*self.fixed, *self.ranges, *changed]))

    def size(self, sampler: str) -> float:
        """How many configurations there are to try."""
        return math.prod(span.grid_size if sampler == "grid" else span.size for span in self.ranges.values())

    def corners(self, shape: Shape | None = None) -> Iterator[MethodSettings]:
        """Settings that between them reach each end of every range, every choice and every ablation."""
        base = self.fixed | {key: span.values[0] for key, span in self.ranges.items()}
        yield self.method.settings(base, shape)
        for key, span in self.ranges.items():
            inner = [span.at(1 / math.pi)] if span.size == math.inf else []
            for value in (*span.values[1:], *inner):
                yield self.method.settings(base | {key: value}, shape)
        for name, changes in self.ablations.items():
            with within(f"ablation '{name}'"):
                yield self.method.settings(base | changes, shape)


@dataclass(frozen=True)
class Space:
    """A space whose every value has been checked, as far as that can be done without the data."""

    name: str
    file: SpaceFile
    datasets: dict[str, DataSpec]  # by the names that tables show
    methods: dict[str, MethodSpace]
    stated: Mapping[str, Any]  # the keys as they were given
    beside: Path | None  # where its files lie
    own_metrics: list[OwnMetric]
    boosted_code: UserCode | None = None  # of the estimator that `boosted` names

    @classmethod
    def parse(cls, name: str, values: Mapping[str, Any], beside: Path | None = None) -> "Space":
        """Check a space's keys. `beside` is where its files lie."""
        file = validated(SpaceFile, values)
        with within("threshold"):
            file = file.model_copy(
                update={"threshold": str(Rule.parse("accuracy" if file.threshold == AUTO else file.threshold))}
            )
        own = [OwnMetric.find(key, beside) for key in own_names([*(file.objectives or []), *file.metrics])]
        with within("metrics"):
            list(map(metric, file.metrics))
        with within("objectives"):
            check_objectives(file.objectives or [], Rule.parse(file.threshold))
        with within("data"):
            datasets = _named([data_spec(block) for block in file.data])
        if any(spec.scores for spec in datasets.values()) and GIVEN not in file.methods:
            file = file.model_copy(update={"methods": {GIVEN: {"optional": True}} | file.methods})
        for key in file.ablations:
            if key not in file.methods:
                raise unknown("method under ablations", key, file.methods)
        entries = {
            key: _entry(key, file, beside)
            for key in file.methods
            if key != CONSTANT  # it is in every run
        }
        if not entries:
            raise BadInput("methods: name at least one besides 'constant'")
        for names in [[*entries, CONSTANT], *file.ablations.values()]:
            if len(set(map(slug, names))) < len(names):
                raise BadInput(f"these names must differ in their letters or digits: {', '.join(names)}")
        space = cls(name, file, datasets, entries, values, beside, own)
        if file.boosted is None:
            return space
        if not space.uses_trees:
            raise BadInput("boosted: no method here has that encoder. For postprocess, name the estimator under trees")
        return replace(space, boosted_code=UserCode.find(file.boosted.estimator, beside))

    def stating(self, keys: Mapping[str, Any]) -> "Space":
        """The space with these keys, which had to wait for the data."""
        return replace(Space.parse(self.name, {**self.stated, **keys}, self.beside), datasets=self.datasets)

    @property
    def data(self) -> DataSpec:
        """The first data set."""
        return next(iter(self.datasets.values()))

    @property
    def user_code(self) -> list[UserCode]:
        """All the code of the user's that the space names."""
        of_methods = [code for entry in self.methods.values() for code in entry.method.user_code]
        return [*of_methods, *filter(None, [self.boosted_code]), *(own.code for own in self.own_metrics)]

    @property
    def wants_graph(self) -> bool:
        """Whether a method or an objective needs edges."""
        return any(metric(name).kind == "graph" for name in self.file.objectives or []) or any(
            settings.needs.graph for entry in self.methods.values() for settings in entry.corners()
        )

    @property
    def uses_group_trees(self) -> bool:
        """Whether a method reads the shared trees that infer the groups."""
        return any(settings.needs.group_trees for entry in self.methods.values() for settings in entry.corners())

    @property
    def uses_trees(self) -> bool:
        """Whether any trial may read the shared trees."""
        return any(settings.needs.trees for entry in self.methods.values() for settings in entry.corners())

    def objectives(self, shape: Shape) -> list[str]:
        """The space's own, or those that suit the data."""
        if self.file.objectives:
            return self.file.objectives
        if shape.task == "regression":
            return ["rmse", "eddi_cont"]
        return ["auroc", "snd", "cpd"] if self.wants_graph else ["auroc", "eo_ks"]

    def suited_to(self, shape: Shape, attributes: list[str]) -> "Space":
        """Without the optional methods that cannot run on such data. Any other mismatch is `BadInput`."""
        entries = {}
        for name, entry in self.methods.items():
            try:
                with within(f"methods.{name}"):
                    for settings in entry.corners():
                        settings.check(shape)
                entries[name] = entry
            except BadInput:
                if not entry.optional or all(other.optional for other in self.methods.values()):
                    raise
        if self.file.boosted and self.boosted_code:
            with within("boosted"):
                if shape.given_scores:
                    raise BadInput("the encoder starts from --scores or from an estimator. Give only one of them")
                provide_networks([self.boosted_code])
                self.file.boosted.check(shape)
        with within("threshold"):
            Rule.parse(self.file.threshold).for_risks(shape)
        for name in self.objectives(shape):
            with within("objectives"):
                require_measurable(name, shape, attributes)
        return replace(self, methods=entries)


def _named(specs: list[DataSpec]) -> dict[str, DataSpec]:
    """Each by its name or its file's. A second of one name also shows how it differs from the first."""
    named: dict[str, DataSpec] = {}
    for spec in specs:
        name = spec.name or (Path(spec.path).name if spec.path else "a data frame")
        if name in named:
            differences = [str(value) for key, value in spec if value != getattr(named[name], key, None)]
            name += f" ({', '.join(differences)})" if differences else ""
        if name in named:
            raise BadInput(f"{name} appears twice")
        named[name] = spec
    return named


def check_objectives(names: list[str], rule: Rule) -> None:
    """Raise `BadInput` unless these are an accuracy metric and then others, among them a fairness metric."""
    kinds = [metric(name).kind for name in names]
    if len(set(names)) < len(names):
        raise BadInput("an objective appears twice")
    if "cost" in names and not rule.cost_ratio:
        raise BadInput("metric 'cost' needs a threshold rule that says what errors cost, such as cost_ratio:5")
    if names and (kinds[0] != "accuracy" or set(kinds) == {"accuracy"}):
        raise BadInput("list an accuracy metric first, then at least one fairness metric, as in [auroc, eo_ks]")


def _base_from_entry(name: str, file: SpaceFile, beside: Path | None) -> dict[str, Any]:
    """If an entry's `base` names another entry, that one's method and settings, which must all be fixed."""
    block = file.methods[name] or {}
    base = block.get("base", "trees" if not any(data.get("scores") for data in file.data) else None)
    if not isinstance(base, str) or base == name or base not in file.methods or "base_settings" in block:
        return {}
    if "base" in (file.methods[base] or {}):
        raise BadInput(f"base: '{base}' has a base itself, so it cannot be one")
    entry = _entry(base, file, beside)
    if entry.ranges:
        raise BadInput(
            f"base: entry '{base}' searches {listing(entry.ranges)}. Name one without ranges, or give base_settings"
        )
    return {"base": entry.method.name, "base_settings": entry.fixed} if entry.fixed or "base" in block else {}


def _take_drop(changes: dict[str, Any]) -> tuple[str, ...]:
    """The columns under an ablation's key `drop`, which is then no longer among its settings."""
    return tuple(sorted(set(validated(DataSpec, {"drop": changes.pop("drop", [])}).drop)))


def _entry(name: str, file: SpaceFile, beside: Path | None) -> MethodSpace:
    with within(f"methods.{name}"):
        block = dict(file.methods[name] or {})
        method = MethodRef.find(str(block.pop("method", name)), beside)
        fields = method.settings_class.model_fields
        ablations = {variant: dict(changes) for variant, changes in file.ablations.get(name, {}).items()}
        drops = {variant: () if "drop" in fields else _take_drop(changes) for variant, changes in ablations.items()}
        block = method.settings_class.space_defaults(Rule.parse(file.threshold), file.objectives or []) | block
        if issubclass(method.settings_class, AdjusterSettings):
            block |= _base_from_entry(name, file, beside)
        optional, fixed, ranges = block.pop("optional", False) is True, {}, {}
        most_trials = block.pop("trials") if "trials" in block and "trials" not in fields else math.inf
        if most_trials != math.inf and (type(most_trials) is not int or most_trials < 1):
            raise BadInput(f"trials: give a whole number from 1 up, not {most_trials!r}")
        for key, value in block.items():
            with within(key):
                if isinstance(value, list):
                    raise BadInput(f"to search these values, write {{choice: {value}}}")
                takes_mapping = key in fields and isinstance(fields[key].default, dict)
                if isinstance(value, dict) and not takes_mapping:
                    ranges[key] = Range.parse(value)
                else:
                    fixed[key] = value
        choices = [{key: value} for key, span in ranges.items() for value in span.values]
        method = method.with_networks([fixed, *choices, *ablations.values()], beside)
        entry = MethodSpace(name, method, fixed, ranges, ablations, optional, most_trials, drops)
        list(entry.corners())
        first = fixed | {key: span.values[0] for key, span in ranges.items()}
        for key, span in ranges.items():
            if span.kind == "choice":  # as the settings hold them, so that a stored trial finds its choice again
                spelt = (getattr(method.settings(first | {key: value}), key) for value in span.values)
                ranges[key] = Range("choice", tuple(dict.fromkeys(spelt)))
        return entry
