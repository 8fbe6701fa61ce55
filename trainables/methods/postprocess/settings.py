"""The settings of the methods that adjust another method's held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from trainables.base.errors import BadInput, unknown, within
from trainables.metrics.constraints import largest_gaps, parse_constraints
from trainables.metrics.names import METRICS
from trainables.scoring.rule import DEFAULT_RULE, GAP_LABELS, Rule
from trainables.settings import MethodSettings, Needs, require_two_classes
from trainables.shape import Shape


class BoundedSettings(MethodSettings):
    """For a method that is fitted for one kind of gap and one threshold rule. Both follow the space by default."""

    metric: str = Field("eo_max", description="What to bound, such as eo_max or dp.")
    threshold: str = Field(str(DEFAULT_RULE), description="What a decision is good for.")

    can_bound: ClassVar[tuple[str, ...]] = ("eo_max", "tpr_gap", "fpr_gap", "dp")

    @field_validator("metric")
    @classmethod
    def _a_gap(cls, metric: str) -> str:
        if metric not in cls.can_bound:
            raise unknown("gap", metric, cls.can_bound)
        return metric

    @field_validator("threshold", mode="before")
    @classmethod
    def _a_rule(cls, threshold: str | float) -> str:
        return str(Rule.parse(threshold))

    @classmethod
    def space_defaults(cls, rule: Rule, objectives: Sequence[str]) -> dict[str, Any]:
        """The space's rule, and the first of its objectives that can be bounded."""
        gaps = [gap for name in objectives if (gap := name.partition(".")[0]) in cls.can_bound]
        return {"threshold": str(rule)} | ({"metric": gaps[0]} if gaps else {})

    @property
    def rule(self) -> Rule:
        """The parsed `threshold`."""
        return Rule.parse(self.threshold)

    def check(self, shape: Shape) -> None:
        """It needs a label with two classes, and a rule that suits the data."""
        require_two_classes(shape)
        self.rule.for_risks(shape)


class AdjusterSettings(BoundedSettings):
    """For a method that starts from the scores of a `base` method. The tighter of `share` and `gap` is its bound."""

    share: float | None = Field(None, ge=0, description="The bound, as a share of the base's own gap on validation.")
    gap: float | None = Field(None, ge=0, le=1, description="The bound itself. Without either, the share is a half.")
    base: str = Field("trees", description="A method, or another entry of the space. With --scores it is `scores`.")
    base_settings: dict[str, Any] = Field({}, description="The settings of that method.")

    fairer_when_lower = ("share", "gap")
    can_bound = tuple(GAP_LABELS)
    _base: MethodSettings = PrivateAttr()

    @model_validator(mode="after")
    def _gap_of_a_difference(self) -> Self:
        if self.gap is not None and METRICS[self.metric].maximise:
            raise BadInput(f"gap bounds a difference. Give a share, or for postprocess where: {self.metric}>=0.8")
        return self

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """It starts from the user's scores if the data has them."""
        return {"base": "scores"} if shape.given_scores and not values.get("base_settings") else {}

    def with_base(self, base: MethodSettings) -> Self:
        """These settings, knowing the checked `base_settings`. The registry calls this."""
        if isinstance(base, AdjusterSettings) or base.bound or base.is_randomised:
            raise BadInput(f"'{self.base}' bounds its decisions itself, so it cannot be the base")
        self._base = base
        return self

    @property
    def checked_base(self) -> MethodSettings:
        """The settings of the base method."""
        return self._base

    def limit(self, start_gap: float) -> float:
        """The bound, for a base whose own gap is `start_gap`."""
        if self.share is None:
            return start_gap / 2 if self.gap is None else self.gap
        return self.share * start_gap if self.gap is None else min(self.gap, self.share * start_gap)

    @property
    def reads_attribute(self) -> bool:
        """If its base does."""
        return self._base.reads_attribute

    @property
    def needs(self) -> Needs:
        """What its base does."""
        return self._base.needs

    def parent(self) -> tuple[str, dict[str, Any]]:
        """The base, which is trained once for all bounds."""
        return self.base, self._base.model_dump(mode="json")

    def check(self, shape: Shape) -> None:
        """It needs two classes, and a base that can run."""
        super().check(shape)
        with within("base"):
            self._base.check(shape)

    def departures(self, shape: Shape) -> list[str]:
        """Its base's from that one's paper, and the adjustment itself."""
        found = self._base.departures(shape)
        return [*found, "its score is adjusted afterwards to meet a bound"] if found else []

    def estimated_seconds(self, shape: Shape) -> float:
        """The base's. The bounds share nearly all their work, so more workers would not help."""
        return self._base.estimated_seconds(shape)


class PostprocessSettings(AdjusterSettings):
    """The settings of `postprocess`."""

    read_attribute: bool = Field(False, description="Use the true group in the decision, beside the inferred one.")
    where: str | None = Field(None, description="Bounds that hold at every point, such as min_sensitivity>=0.8.")

    @field_validator("where")
    @classmethod
    def _bounds(cls, where: str | None) -> str | None:
        largest_gaps(parse_constraints(where, list(GAP_LABELS)))
        return where

    @property
    def held_gaps(self) -> dict[str, float]:
        """How far from its ideal `where` lets each metric lie."""
        return largest_gaps(parse_constraints(self.where, list(GAP_LABELS)))

    def limit(self, start_gap: float) -> float:
        """Beside `where`, the metric has a bound of its own only if `share` or `gap` gives one."""
        own = 1.0 if self.where and self.share is None and self.gap is None else super().limit(start_gap)
        return min(own, self.held_gaps.get(self.metric, own))

    @property
    def reads_attribute(self) -> bool:
        """If asked to, or if its base does."""
        return self.read_attribute or super().reads_attribute
