"""What a method may know about the data before it sees a row."""

from dataclasses import dataclass
from typing import Any, Literal

Task = Literal["binary", "multiclass", "regression"]
TRAIN, VAL, TEST, UNLABELLED = 0, 1, 2, -1
SPLITS = {"train": TRAIN, "val": VAL, "test": TEST}
PARTS = 4  # into which cross-fitting cuts the rows that do not test
NO_PART = -1
GROUP_TREE_ROWS, MOST_TREE_GROUPS = 10_000, 6
SHARED_ENCODER = "shared_encoder"  # its name among a model's weights, and among a batch's extras
CONSTANT_INPUT = -1  # the place of a column of zeros that is put after `x`


@dataclass(frozen=True)
class InputOrder:
    """How a user's estimator or network gets the inputs. `x` itself is sorted by name, and has no constant column."""

    names: list[str]
    places: list[int]  # of each in `x`, or `CONSTANT_INPUT`
    channels: list[int]  # the places of a series' channels, in the file's order


@dataclass(frozen=True)
class ScoreScale:
    """The risk that goes with each value of the `--scores` column, in steps."""

    edges: list[float]  # rising scores, at each of which a step begins
    logits: list[float]  # one for the scores below the first edge, and one for each step


@dataclass(frozen=True)
class Shape:
    """The sizes and counts of one data set under one split."""

    task: Task
    features: int  # columns of `x`: the static ones, then the summaries of any series
    static: int
    hours: int  # time steps of the series, 0 for a table
    channels: int
    groups: list[int]  # how many groups each attribute has
    covariates: int  # continuous attributes, which the dependence penalties use beside the groups
    class_counts: list[int]  # training rows in each class, or their summed weights; empty for regression
    cell_counts: list[list[list[int]]]  # training rows by [partition][class][group]; 0 where too few
    label_mean: float
    label_scale: float
    train_rows: int  # that one seed trains on; the fewest, if seeds differ
    graph: bool
    counterfactuals: list[str]
    parts: int = 1  # of validation rows: `PARTS` under cross-fitting, and 1 if the split names its validation rows
    given_scores: bool = False  # the data has a column with the scores of the user's own model
    nodes: int = 0  # of the graph, if there is one
    edges: int = 0
    input_order: InputOrder | None = None  # None in formats 1 and 2, where a user's code gets `x` as it is
    score_scale: ScoreScale | None = None
    effective_counts: list[int] | None = None  # if rows are weighted: how many equal ones each class's are worth

    @classmethod
    def of_table(cls, features: int, groups: list[int], class_counts: list[int], train_rows: int) -> "Shape":
        """That of a cross-fitted table with two classes, for methods that are no networks."""
        unused = {"hours": 0, "channels": 0, "covariates": 0, "cell_counts": [], "graph": False, "counterfactuals": []}
        sizes = {"features": features, "static": features, "groups": groups, "class_counts": class_counts}
        known: dict[str, Any] = unused | sizes
        return cls("binary", label_mean=0, label_scale=1, train_rows=train_rows, parts=PARTS, **known)

    @property
    def weighted(self) -> bool:
        """Whether the rows have unequal weights."""
        return self.effective_counts is not None

    @property
    def cross_fitted(self) -> bool:
        """Whether each seed validates on its own part of the training rows."""
        return self.parts > 1

    def part_of(self, seed: int) -> int:
        """The part that this seed holds out and validates on."""
        return seed % self.parts

    @property
    def classes(self) -> int:
        """How many classes the label has; 0 for a number."""
        return len(self.class_counts)

    @property
    def probes(self) -> int:
        """How many read-outs of the groups and the label the `boosted` encoder gets."""
        return sum(1 if size == 2 else size for size in self.groups) + self.covariates + self.outputs

    @property
    def group_probes(self) -> int:
        """How many read-outs of the groups come from trees: each group's probability under either label.

        With few rows they add only noise, and with many groups they take longer than the sweep. So there are none.
        """
        groups = sum(1 if size == 2 else size for size in self.groups)
        pays = self.task == "binary" and self.train_rows > GROUP_TREE_ROWS and groups <= MOST_TREE_GROUPS
        return 2 * groups if pays else 0

    @property
    def outputs(self) -> int:
        """Width of a score: one logit for two classes, one for each of several, or one number."""
        return self.classes if self.task == "multiclass" else 1
