"""What a method may know about the data before it sees a row."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["binary", "multiclass", "regression"]
TRAIN, VAL, TEST, UNLABELLED = 0, 1, 2, -1
SPLITS = {"train": TRAIN, "val": VAL, "test": TEST}


@dataclass(frozen=True)
class Shape:
    task: Task
    features: int  # columns of `x`: the static ones, then the summaries of any series
    static: int
    hours: int  # time steps of the series, 0 for a table
    channels: int
    groups: list[int]  # how many groups each attribute has
    covariates: int  # continuous attributes, which the dependence penalties use beside the groups
    class_counts: list[int]  # training rows in each class; empty for regression
    cell_counts: list[list[list[int]]]  # training rows by [partition][class][group]; 0 where too few
    label_mean: float
    label_scale: float
    train_rows: int
    graph: bool
    counterfactuals: list[str]

    @property
    def classes(self) -> int:
        return len(self.class_counts)

    @property
    def probes(self) -> int:
        return sum(1 if size == 2 else size for size in self.groups) + self.covariates + self.outputs

    @property
    def outputs(self) -> int:
        """Width of a score: one logit for two classes, one for each of several, or one number."""
        return self.classes if self.task == "multiclass" else 1
