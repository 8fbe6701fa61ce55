"""What `run.json` and each `trial.json` hold."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from search_spaces.schema import GIVEN, SpaceFile
from trainables.base.digest import digest
from trainables.jobs.outcome import may_pass
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Decision
from trainables.scoring.results import Results
from trainables.scoring.rule import Bound, Rule
from trainables.shape import Shape

FORMAT = 3


class MethodInfo(BaseModel):
    """One entry under a space's `methods`."""

    method: str
    source: str | None = None  # the text of a user's own method
    networks: dict[str, str | None] = {}  # the text of each of the user's networks that its settings name
    keys: list[str]  # the settings that the space names
    searched: list[str]
    unconstrained: bool
    budget: int  # how many trials its search is to have


class StoredSpace(SpaceFile):
    """The space of one fold. Its `data` is the checked block of that data set alone, and its objectives are settled."""

    data: dict[str, Any]  # type: ignore[assignment]
    folds: int | None = None  # of this data set. With `folds_by`, its sites decide how many


class Description(BaseModel):
    """What `describe --json` prints. The keys that only it shows are kept as they are."""

    model_config = ConfigDict(extra="allow")

    rows: int
    fingerprint: str  # of the values as training sees them
    exact_fingerprint: str | None = None
    split_fingerprint: str
    classes: list[str]
    attributes: dict[str, list[str]]  # the names of each one's groups
    splits: dict[str, int]  # how many rows each has
    edges: int | Literal["knn"] | None = None
    left_out: dict[str, int] = {}  # how many rows, by cause
    weight: str | None = None  # the column by which figures are weighted
    columns: dict[str, dict[str, Any]] = {}  # each one's role and type
    counts: list[dict[str, Any]]  # a record for each attribute, group and label
    warnings: list[str] = []

    def has_values_of(self, other: "Description") -> bool:
        """Whether both are of the same data, as exactly as both can tell."""
        if self.exact_fingerprint and other.exact_fingerprint:
            return self.exact_fingerprint == other.exact_fingerprint
        return self.fingerprint == other.fingerprint


class RunInfo(BaseModel):
    """One fold of one data set. A run without folds, on one data set, has only one."""

    name: str
    data_name: str
    fold: int = 0
    sites: list[str] = []  # with `folds_by`, those that it tests
    prefix: str = ""  # starts the names of its trials and fitted files
    space: StoredSpace
    objectives: list[str]
    methods: dict[str, MethodInfo]
    boosted_source: str | None = None  # the text of the space's `boosted` estimator, if it is in a user's file
    own_metrics: dict[str, str | None] = {}  # the text of each of the user's own
    data: Description
    shape: Shape
    shapes_without: dict[str, Shape] = {}  # of the data of the ablations that drop columns, by a digest of those
    versions: dict[str, str]  # of the libraries when the fold began; each trial records its own

    @property
    def min_group(self) -> int:
        """The fewest rows on which a group's rate is measured."""
        return self.space.data["min_group"]

    @property
    def rule(self) -> Rule:
        """How thresholds are chosen."""
        return Rule.parse(self.space.threshold)

    @property
    def site(self) -> str:
        """What reports call the fold's sites; empty if it has none."""
        return " + ".join(self.sites)

    @property
    def key(self) -> tuple[str, int]:
        """Which data set and fold this is."""
        return self.data_name, self.fold

    def without(self, columns: Sequence[str]) -> "RunInfo":
        """The fold as an ablation that drops these columns has it. Its own prefix keeps all that it fits apart."""
        if not columns:
            return self
        key = digest(columns)
        return self.model_copy(update={"prefix": f"{self.prefix}without-{key}-", "shape": self.shapes_without[key]})


class RunFile(RunInfo):
    """`run.json`: the first fold, and then whatever else the run holds."""

    format: int = FORMAT
    other_folds: list[RunInfo] = []
    folds_left_out: list[RunInfo] = []  # of data sets that an earlier space had, and the latest has not
    trials_left_out: list[str] = []  # of earlier spaces; they do not fit the latest, and are kept on disk

    @classmethod
    def of(cls, folds: list[RunInfo], **rest: Any) -> "RunFile":
        """The file for these folds."""
        return cls(**dict(folds[0]), other_folds=folds[1:], **rest)

    @property
    def folds(self) -> list[RunInfo]:
        """Those of the latest space."""
        return [RunInfo(**{key: getattr(self, key) for key in RunInfo.model_fields}), *self.other_folds]


class Trial(BaseModel):
    """One configuration of one method on one fold, with all its seeds."""

    model_config = ConfigDict(ser_json_inf_nan="null")

    format: int = FORMAT
    name: str
    dataset: str = ""
    fold: int = 0
    method: str  # the name of its entry in the space
    implementation: str = ""  # the method that the entry names
    code: str = ""  # a digest of any code of the user's that it ran
    search: str = ""  # a digest of the entry as it stood when the trial was chosen
    index: int = 0  # among the trials of that search
    variant: str = ""  # the ablation's name
    base: str = ""  # the trial that the ablation changes
    dropped: tuple[str, ...] = ()  # the columns that the ablation does without
    settings: dict[str, Any] = {}
    departures: list[str] = []  # from the method's paper
    reads_attribute: bool = False
    is_randomised: bool = False
    bound: Bound | None = None
    status: Literal["ok", "failed", "pruned", "stopped"] = "stopped"
    error: str | None = None
    seconds: float = 0.0
    clock: float = 0.0  # the sweep's running time when the trial ended
    worker: dict[str, Any] = {}
    device: str = ""
    unbatched_because: str | None = None  # why its seeds trained one by one, if they were meant to train together
    versions: dict[str, str] = {}  # of the libraries that trained it
    threshold: str = ""  # the rule behind the decisions in its predictions file
    results: Results = Results()
    calibrations: list[Calibration] = []  # one for each seed
    decisions: list[Decision] = []  # likewise, under the run's rule
    useless: str | None = Field(None, exclude=True)  # why, by the run's objectives, if it is
    sizes: dict[str, int] = {}  # of the files beside this one
    checksums: dict[str, int] = {}  # their CRC-32

    def with_changes(self, **changes: Any) -> "Trial":
        """A checked copy."""
        return Trial(**dict(self) | changes)

    @property
    def searched(self) -> bool:
        """Whether it may be on a front."""
        return self.status == "ok" and not self.variant

    @property
    def worth_retrying(self) -> bool:
        """Whether it failed for a passing reason, such as memory."""
        return self.status == "failed" and may_pass(self.error)

    @property
    def shows_own_scores(self) -> bool:
        """Whether its scores are the `--scores` column as it stands."""
        return self.implementation == GIVEN and not self.calibrations

    @property
    def metrics(self) -> list[str]:
        """The names of all that was measured."""
        return self.results.metrics

    def starts_from(self, other: "Trial") -> bool:
        """Whether it adjusts the scores of a model with the other's method and settings."""
        named = self.settings.get("base_settings", {})
        return self.settings.get("base") == other.implementation and named.items() <= other.settings.items()

    def values(self, split: str, metric: str) -> list[float]:
        """One for each seed."""
        return self.results.values(split, metric)

    def mean(self, split: str, metric: str) -> float:
        """Over seeds; NaN if the trial has no results."""
        return self.results.mean(split, metric)
