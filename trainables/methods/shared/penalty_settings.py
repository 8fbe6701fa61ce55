"""The settings of every method whose fairness penalty has a weight and a warm-up."""

from typing import Any

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.scoring.rule import Bound
from trainables.settings import EncoderSettings
from trainables.shape import Shape


class PenaltySettings(EncoderSettings):
    """A fairness penalty whose weight rises linearly from 0 to `lam`."""

    lam: float = Field(1.0, ge=0, description="λ, the weight of the penalty.")
    warmup: float = Field(0.2, ge=0, le=1, description="The share of training over which λ rises.")
    gap: float | None = Field(None, ge=0, le=1, description="The threshold keeps `eo_max` on validation within this.")

    fairer_when_higher = ("lam",)
    fairer_when_lower = ("gap",)

    @property
    def bound(self) -> Bound | None:
        """With `gap`, the threshold must keep `eo_max` on validation within it."""
        return None if self.gap is None else Bound(self.gap)

    def check(self, shape: Shape) -> None:
        """`gap` needs two classes."""
        super().check(shape)
        if self.gap is not None and shape.task != "binary":
            raise BadInput("`gap` bounds a threshold, which needs a label with two classes")

    @property
    def warmup_share(self) -> float:
        """No weights are kept before λ is at full strength."""
        return self.warmup

    def weight(self, progress: Any) -> Any:
        """λ when this share of training is done. Both are numbers, or in a replayed step tensors."""
        if not self.warmup:
            return self.lam
        share = progress / self.warmup
        return self.lam * (min(1.0, share) if isinstance(share, float) else share.clamp(max=1))
