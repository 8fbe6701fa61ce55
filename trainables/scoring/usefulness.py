"""The one definition of a useless model. It is judged on validation rows, and any constant closes a gap as well."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trainables.metrics.names import metric, title

LEAST_MARGIN = 0.02  # above chance, however many rows there are
SINGLE_DRAW_FACTOR = 2  # one draw from a predicted distribution may have this many times the constant's RMSE


def skill_metrics(judged_by: Iterable[str]) -> list[str]:
    """What must be clearly above chance: AUROC where scores are judged, and balanced accuracy where decisions are."""
    kinds = {metric(name).reads for name in judged_by}
    return [name for name in ("auroc", "balanced_accuracy") if metric(name).reads in kinds]


def least_skill(name: str, class_counts: Sequence[float]) -> float:
    """The AUROC or balanced accuracy that lies two of a guess's standard errors above chance on these rows."""
    rows, classes = sum(class_counts), len(class_counts)
    variances = [(1 / count + 1 / (rows - count)) / 12 for count in class_counts]  # of each class against the rest
    error = math.sqrt(variances[0]) if classes == 2 else math.sqrt(sum(variances)) / classes
    return (0.5 if name == "auroc" else 1 / classes) + max(2 * error, LEAST_MARGIN)


def why_useless(
    values: Mapping[str, Any],
    judged_by: Iterable[str],
    class_counts: Sequence[float],
    constant_rmse: float = math.nan,
    single_draw: bool = False,
) -> str | None:
    """Why a model with these validation figures is useless; None if it is not.

    Args:
        values: Its metrics on validation. One that is NaN has diverged.
        judged_by: The objectives or the constraints.
        class_counts: The validation rows of each class; empty for a numeric label.
        constant_rmse: For a numeric label, the constant predictor's.
        single_draw: Whether it predicts one draw from a distribution, and not its mean.
    """
    if not class_counts:
        if values["rmse"] < constant_rmse * (SINGLE_DRAW_FACTOR if single_draw else 1):
            return None
        limit = "twice the constant's" if single_draw else "the constant's"
        return f"its RMSE of {values['rmse']:.4g} is not below {limit} {constant_rmse:.4g}"
    for name in skill_metrics(judged_by):
        if not values[name] > least_skill(name, class_counts):
            shown = "AUROC" if name == "auroc" else title(name).lower()
            return f"its {shown} of {values[name]:.3f} is not clearly above chance"
    return None
