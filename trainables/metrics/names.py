"""Each metric's name, direction and the data that it applies to."""

from dataclasses import dataclass
from typing import Literal

from trainables.base.errors import BadInput, unknown
from trainables.shape import Shape


@dataclass(frozen=True)
class Metric:
    title: str
    kind: Literal["accuracy", "group", "dependence", "graph"]
    needs: Literal["classes", "regression", "any"] = "classes"
    maximise: bool = False
    bounded: bool = True  # lies in [0, 1]


METRICS = {
    "auroc": Metric("AUROC", "accuracy", maximise=True),
    "auprc": Metric("AUPRC", "accuracy", maximise=True),
    "f1": Metric("F1", "accuracy", maximise=True),
    "macro_f1": Metric("Macro-F1", "accuracy", maximise=True),
    "accuracy": Metric("Accuracy", "accuracy", maximise=True),
    "balanced_accuracy": Metric("Balanced accuracy", "accuracy", maximise=True),
    "brier": Metric("Brier score", "accuracy"),
    "ece": Metric("ECE", "accuracy"),
    "rmse": Metric("RMSE", "accuracy", "regression", bounded=False),
    "mae": Metric("MAE", "accuracy", "regression", bounded=False),
    "eo": Metric("EO gap", "group"),
    "eo_max": Metric("Largest EO gap", "group"),
    "eo_joint": Metric("Joint EO gap", "group"),
    "eo_ks": Metric("EO-KS distance", "group"),
    "dp": Metric("DP gap", "group"),
    "eddi": Metric("EDDI", "group"),
    "sakl": Metric("SAKL", "group", bounded=False),
    "eddi_cont": Metric("Continuous EDDI", "dependence", "any", bounded=False),
    "partial_corr": Metric("Partial correlation", "dependence", "any"),
    "hsic": Metric("HSIC", "dependence", "any"),
    "snd": Metric("SND", "graph"),
    "cpd": Metric("CPD", "graph"),
    "cpd_flip": Metric("CPD (flip)", "graph"),
    "cpd_true": Metric("CPD (true)", "graph"),
}
COUNTERFACTUAL_METRICS = {"shift": "cpd", "flip": "cpd_flip", "true": "cpd_true"}


def metric(name: str) -> Metric:
    """The metric behind a column such as `eo` or `eo.race`."""
    base = name.partition(".")[0]
    if base not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[base]


def is_metric(name: str) -> bool:
    return name.partition(".")[0] in METRICS


def title(name: str) -> str:
    attribute = name.partition(".")[2]
    return metric(name).title + (f" ({attribute})" if attribute else "")


def sign(name: str) -> float:
    """The factor that turns a metric into a cost."""
    return -1.0 if metric(name).maximise else 1.0


def require_measurable(name: str, shape: Shape, attributes: list[str]) -> None:
    """Raise `BadInput` if such data cannot give this metric."""
    found = metric(name)
    base, _, attribute = name.partition(".")
    if found.needs != "any" and (found.needs == "regression") != (shape.task == "regression"):
        raise BadInput(f"metric '{name}' does not apply to a {shape.task} label")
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
