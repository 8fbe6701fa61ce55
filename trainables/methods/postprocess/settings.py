"""The settings of the methods that adjust another method's held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, PrivateAttr, field_validator

from trainables.base.errors import BadInput, unknown, within
from trainables.scoring.rule import DEFAULT_RULE, GAP_LABELS, Rule
from trainables.settings import MethodSettings, Needs, require_two_classes
from trainables.shape import Shape


class BoundedSettings(MethodSettings):
    """For a method that is fitted for one kind of gap and one threshold rule. Both follow the space by default."""

    metric: str = Field("eo_max", description="The gap to bound: eo_max, tpr_gap, fpr_gap or dp.")
    threshold: str = Field(str(DEFAULT_RULE), description="What a decision is good for.")

    @field_validator("metric")
    @classmethod
    def _a_gap(cls, metric: str) -> str:
        if metric not in GAP_LABELS:
            raise unknown("gap", metric, GAP_LABELS)
        return metric

    @field_validator("threshold", mode="before")
    @classmethod
    def _a_rule(cls, threshold: str | float) -> str:
        return str(Rule.parse(threshold))

    @classmethod
    def space_defaults(cls, rule: Rule, objectives: Sequence[str]) -> dict[str, Any]:
        """The space's rule, and the first of its objectives that can be bounded."""
        gaps = [gap for name in objectives if (gap := name.partition(".")[0]) in GAP_LABELS]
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
    _base: MethodSettings = PrivateAttr()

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

    @property
    def reads_attribute(self) -> bool:
        """If asked to, or if its base does."""
        return self.read_attribute or super().reads_attribute
