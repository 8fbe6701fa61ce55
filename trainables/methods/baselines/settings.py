"""The baselines' settings."""

from typing import Any

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.methods.shared.penalty_settings import PenaltySettings
from trainables.scoring.rule import Bound
from trainables.settings import EncoderSettings, require_classes
from trainables.shape import Shape


class PlainSettings(EncoderSettings):
    """The settings of `plain`, which has no penalty."""

    unconstrained = True


class ThresholdsSettings(EncoderSettings):
    """The settings of `thresholds`: those of its `plain` model, and the gap allowed."""

    gap: float = Field(0.05, ge=0, le=1, description="The largest TPR or FPR gap allowed on validation.")
    by_lot: bool = Field(False, description="Randomise among several thresholds for each group.")

    fairer_when_lower = ("gap",)

    @property
    def reads_attribute(self) -> bool:
        """The group chooses the threshold."""
        return True

    @property
    def bound(self) -> Bound:
        """Each group's threshold keeps the validation gap within `gap`."""
        return Bound(self.gap, by_group=True, by_lot=self.by_lot)

    def parent(self) -> tuple[str, dict[str, Any]]:
        """`plain` with the same settings, trained once for all gaps."""
        return "plain", self.part(EncoderSettings)

    def check(self, shape: Shape) -> None:
        """It needs two classes."""
        super().check(shape)
        if shape.task != "binary":
            raise BadInput("per-group thresholds need a label with two classes")


class MmdSettings(PenaltySettings):
    """The settings of `mmd`, which needs a label with classes."""

    def check(self, shape: Shape) -> None:
        """It needs classes."""
        super().check(shape)
        require_classes(shape)


class FfvaeSettings(EncoderSettings):
    """The settings of `ffvae`."""

    alpha: float = Field(100.0, ge=0, description="Weight of predicting the attribute from `b`.")
    gamma: float = Field(10.0, ge=0, description="Weight of the total correlation.")
    label_weight: float = Field(100.0, gt=0, description="Weight of the label loss.")

    step_multiplier = 4
    fairer_when_higher = ("gamma", "alpha")


class FarconvaeSettings(EncoderSettings):
    """The settings of `farconvae`."""

    alpha: float = Field(1.0, ge=0, description="Weight of the distributional contrast.")
    beta: float = Field(0.01, ge=0, description="Weight of the KL term.")
    gamma: float = Field(0.5, ge=0, description="Weight of the reconstruction with `z_x` swapped.")

    step_multiplier = 4
    fairer_when_higher = ("alpha",)

    @property
    def reads_attribute(self) -> bool:
        """Its latents read the group."""
        return True


class FairehrSettings(EncoderSettings):
    """The settings of `fairehr_clp`."""

    alpha: float = Field(0.3, ge=0, lt=1, description="The contrastive term's share of the loss.")
    temperature: float = Field(0.5, gt=0)

    step_multiplier = 4
    fairer_when_higher = ("alpha",)

    @property
    def reads_attribute(self) -> bool:
        """It fuses the record with the demographics."""
        return True


class FlmdSettings(EncoderSettings):
    """The settings of `flmd`."""

    lam: float = Field(1.0, ge=0, description="Weight of the change under swapped demographics.")
    stage_one: float = Field(0.3, gt=0, lt=1, description="The share of training that fits the confounder.")

    step_multiplier = 4
    fairer_when_higher = ("lam",)

    @property
    def reads_attribute(self) -> bool:
        """It attends over the demographics."""
        return True

    @property
    def warmup_share(self) -> float:
        """No weights are kept from stage 1, which does not predict."""
        return self.stage_one
