"""Each metric's name, direction and the data that it applies to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

from trainables.base.errors import BadInput, unknown
from trainables.shape import Shape

if TYPE_CHECKING:
    from trainables.base.arrays import Array


@dataclass(frozen=True)
class Metric:
    """What one metric is called, and how to read it."""

    title: str
    kind: Literal["accuracy", "group", "dependence", "graph"]
    reads: Literal["scores", "decisions"]  # a threshold can change only a metric of decisions
    needs: Literal["classes", "regression", "any"] = "classes"
    maximise: bool = False
    bounded: bool = True  # lies in [0, 1]
    of_worst_attribute: bool = False  # with several attributes; any other gap is their mean
    target: float | None = None  # what it should be, if it can be too high as well as too low
    best: float | None = None  # these two are a user's, for a metric of their own
    meaning: str = ""

    @property
    def is_gap(self) -> bool:
        """Whether it measures fairness, and not accuracy."""
        return self.kind != "accuracy"

    @property
    def ideal(self) -> float:
        """The best value that there can be: 0 for an error or a difference, and 1 for most others."""
        return float(self.target or (self.maximise if self.best is None else self.best))


METRICS = {
    "auroc": Metric("AUROC", "accuracy", "scores", maximise=True),
    "auprc": Metric("AUPRC", "accuracy", "scores", maximise=True),
    "f1": Metric("F1", "accuracy", "decisions", maximise=True),
    "macro_f1": Metric("Macro-F1", "accuracy", "decisions", maximise=True),
    "accuracy": Metric("Accuracy", "accuracy", "decisions", maximise=True),
    "balanced_accuracy": Metric("Balanced accuracy", "accuracy", "decisions", maximise=True),
    "sensitivity": Metric("Sensitivity", "accuracy", "decisions", maximise=True),
    "specificity": Metric("Specificity", "accuracy", "decisions", maximise=True),
    "precision": Metric("Precision", "accuracy", "decisions", maximise=True),
    "alert_rate": Metric("Alert rate", "accuracy", "decisions"),
    "cost": Metric("Cost", "accuracy", "decisions", bounded=False),
    "brier": Metric("Brier score", "accuracy", "scores"),
    "ece": Metric("ECE", "accuracy", "scores"),
    "rmse": Metric("RMSE", "accuracy", "scores", "regression", bounded=False),
    "mae": Metric("MAE", "accuracy", "scores", "regression", bounded=False),
    "crps": Metric("CRPS", "accuracy", "scores", "regression", bounded=False),
    "coverage": Metric("90% coverage", "accuracy", "scores", "regression", maximise=True, target=0.9),
    "interval_width": Metric("Interval width", "accuracy", "scores", "regression", bounded=False),
    "coverage_gap": Metric("Coverage gap", "group", "scores", "regression", of_worst_attribute=True),
    "width_gap": Metric("Width gap", "group", "scores", "regression", bounded=False, of_worst_attribute=True),
    "eo": Metric("EO gap", "group", "decisions"),
    "eo_max": Metric("Largest EO gap", "group", "decisions", of_worst_attribute=True),
    "tpr_gap": Metric("TPR gap", "group", "decisions", of_worst_attribute=True),
    "fpr_gap": Metric("FPR gap", "group", "decisions", of_worst_attribute=True),
    "eo_joint": Metric("Joint EO gap", "group", "decisions"),
    "eo_ks": Metric("EO-KS distance", "group", "scores"),
    "dp": Metric("DP gap", "group", "decisions", of_worst_attribute=True),
    "dp_ratio": Metric("DP ratio", "group", "decisions", maximise=True, of_worst_attribute=True),
    "pass_ratio": Metric("Pass ratio", "group", "decisions", maximise=True, of_worst_attribute=True),
    "eo_ratio": Metric("EO ratio", "group", "decisions", maximise=True, of_worst_attribute=True),
    "min_sensitivity": Metric("Lowest sensitivity", "group", "decisions", maximise=True, of_worst_attribute=True),
    "min_specificity": Metric("Lowest specificity", "group", "decisions", maximise=True, of_worst_attribute=True),
    "min_auroc": Metric("Lowest AUROC", "group", "scores", maximise=True, of_worst_attribute=True),
    "eddi": Metric("EDDI", "group", "decisions"),
    "calibration_gap": Metric("Calibration gap", "group", "scores", of_worst_attribute=True),
    "sakl": Metric("SAKL", "group", "scores", bounded=False),
    "eddi_cont": Metric("Continuous EDDI", "dependence", "scores", "any", bounded=False),
    "partial_corr": Metric("Partial correlation", "dependence", "scores", "any"),
    "hsic": Metric("HSIC", "dependence", "scores", "any"),
    "snd": Metric("SND", "graph", "scores"),
    "cpd": Metric("CPD", "graph", "scores"),
    "cpd_flip": Metric("CPD (flip)", "graph", "scores"),
    "cpd_true": Metric("CPD (true)", "graph", "scores"),
}
OWN_METRICS: dict[str, Metric] = {}  # the user's, as this process has loaded them
RATIOS = ("dp_ratio", "pass_ratio", "eo_ratio")  # the lowest group's rate over the highest's
WORST_GROUP = ("min_sensitivity", "min_specificity", "min_auroc")  # these compare no groups, and have no noise floor
OF_ALERT_RATES = ("dp", "dp_ratio", "pass_ratio")  # these compare groups whatever their labels
COUNTERFACTUAL_METRICS = {"shift": "cpd", "flip": "cpd_flip", "true": "cpd_true"}
_PLACES = {name: place for place, name in enumerate(METRICS)}

Value = TypeVar("Value")
Number = TypeVar("Number", float, "Array")


def metric(name: str) -> Metric:
    """The metric behind a column such as `eo` or `eo.race`."""
    base = name.partition(".")[0]
    if (found := METRICS.get(base) or OWN_METRICS.get(name)) is None:
        raise unknown("metric", name, METRICS)
    return found


def is_own(name: str) -> bool:
    """Whether it is the name of a user's own metric, `module:function`."""
    return ":" in name.partition(".")[0]


def needs_dependence(names: Iterable[str]) -> bool:
    """Whether any of these metrics is one of the slow diagnostics."""
    return any(metric(name).kind == "dependence" for name in names)


def is_mixed(objectives: Iterable[str]) -> bool:
    """Whether some of these metrics judge scores and others decisions, as `[auroc, eo]` do.

    On such a list a gap can be closed at no visible cost, by moving the threshold.
    """
    return len({metric(name).reads for name in objectives}) > 1


def in_order(values: Mapping[str, Value]) -> dict[str, Value]:
    """`values` in the order of `METRICS`, with anything that is no metric last."""
    return dict(sorted(values.items(), key=lambda item: _PLACES.get(item[0].partition(".")[0], len(_PLACES))))


def is_metric(name: str) -> bool:
    """Whether a column such as `eo.race` is a metric, and not a diagnostic such as `majority_share`."""
    return name.partition(".")[0] in METRICS or name in OWN_METRICS


def title(name: str) -> str:
    """The name that a reader sees, such as "EO gap (race)"."""
    attribute = name.partition(".")[2]
    return metric(name).title + (f" ({attribute})" if attribute else "")


def better(name: str) -> str:
    """Which values of a metric are good, in words."""
    found = metric(name)
    return f"aims at {found.target:g}" if found.target else f"{'higher' if found.maximise else 'lower'} is better"


def sign(name: str) -> float:
    """1 if it is the high values that are bad, and −1 if it is the low ones."""
    return -1.0 if metric(name).maximise else 1.0


def as_cost(name: str, values: Number) -> Number:
    """What is lower when these values are better. For a metric with a target, that is the distance from it."""
    target = metric(name).target
    return abs(values - target) if target else sign(name) * values


def from_ideal(name: str, values: Number) -> Number:
    """How much worse than the metric's ideal these values are."""
    return as_cost(name, values) - as_cost(name, metric(name).ideal)


def gaps_among(names: Iterable[str]) -> list[str]:
    """Those of these metrics that measure fairness."""
    return [name for name in names if metric(name).is_gap]


def require_measurable(name: str, shape: Shape, attributes: list[str]) -> None:
    """Raise `BadInput` if such data cannot give this metric."""
    found = metric(name)
    base, _, attribute = name.partition(".")
    if found.needs != "any" and (found.needs == "regression") != (shape.task == "regression"):
        raise BadInput(f"metric '{name}' does not apply to a {shape.task} label")
    if base == "alert_rate" and shape.classes > 2:
        raise BadInput("metric 'alert_rate' needs a label with two classes")
    if attribute and (base == "eo_joint" or (found.kind != "group" and base != "eddi_cont")):
        raise BadInput(f"metric '{base}' has no form for one attribute")
    if attribute and attribute not in attributes:
        raise unknown("attribute", attribute, attributes)
    if base == "eo_joint" and len(attributes) < 2:
        raise BadInput("metric 'eo_joint' needs two or more sensitive attributes")
    if found.kind == "graph" and not shape.graph:
        raise BadInput(f"metric '{name}' needs a graph. Give --edges FILE or --edges knn")
    if base == "cpd_true" and "true" not in shape.counterfactuals:
        raise BadInput("metric 'cpd_true' needs exact counterfactuals, which only gaussian_graph gives")
