"""The baselines' settings."""

from typing import Any

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.methods.shared.penalty_settings import PenaltySettings
from trainables.scoring.rule import Bound
from trainables.settings import FROZEN, EncoderSettings, require_classes
from trainables.shape import Shape


def _encoder_departures(settings: EncoderSettings) -> list[str]:
    """Each paper has a network of its own, which reads the record itself."""
    if not settings.uses_trees:
        ours = f"encodes with {settings.encoder}, at our sizes and schedule, not with the paper's network"
        return [ours, FROZEN] if settings.shared_encoder() else [ours]
    beside = "a few read-outs of the record" if settings.narrow else "the record"
    return [f"encodes the score of our gradient-boosted trees and {beside}, not the record alone"]


def _reconstruction_departures(shape: Shape) -> list[str]:
    return ["reconstructs a series through its summaries"] if shape.hours else []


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

    def departures(self, shape: Shape) -> list[str]:
        """From Cruz and Hardt, who post-process any model."""
        model = "a small network on the score of our gradient-boosted trees" if self.uses_trees else "our own network"
        fixed = [] if self.by_lot else ["takes one threshold for each group, not a randomised mixture of thresholds"]
        return [f"post-processes {model}", *fixed]


class MmdSettings(PenaltySettings):
    """The settings of `mmd`, which needs a label with classes."""

    def check(self, shape: Shape) -> None:
        """It needs classes."""
        super().check(shape)
        require_classes(shape)

    def departures(self, shape: Shape) -> list[str]:
        """From MinDiff."""
        return [
            *_encoder_departures(self),
            "compares every group with the mixture of the groups under every label, not two groups' negatives",
            "standardises the scores, and averages three Gaussian kernels",
        ]


class HsicSettings(PenaltySettings):
    """The settings of `hsic`."""

    def departures(self, shape: Shape) -> list[str]:
        """From Pérez-Suay et al."""
        return [
            *_encoder_departures(self),
            "measures the dependence among rows with a like label, not over all rows",
            "standardises the scores, and averages three Gaussian kernels",
        ]


class AdversarialSettings(PenaltySettings):
    """The settings of `adversarial`, whose `lam` is the paper's α."""

    adversary_speed: float = Field(3.0, gt=0, description="The adversary's learning rate, as a multiple of `lr`.")

    step_multiplier = 4

    def departures(self, shape: Shape) -> list[str]:
        """From Zhang, Lemoine and Mitchell."""
        return [
            *_encoder_departures(self),
            "the label's gradient is not projected away from the adversary's",
            "the adversary is a small network of the standardised score and the label, not a logistic regression",
        ]


class ReweighingSettings(EncoderSettings):
    """The settings of `reweighing`, which needs a label with classes."""

    strength: float = Field(1.0, ge=0, description="The power to which the paper's weights are raised.")

    fairer_when_higher = ("strength",)

    def check(self, shape: Shape) -> None:
        """It needs classes."""
        super().check(shape)
        require_classes(shape)

    def departures(self, shape: Shape) -> list[str]:
        """From Kamiran and Calders, whose weights suit any classifier."""
        first = (
            "our gradient-boosted trees" if self.uses_trees else "the shared encoder" if self.shared_encoder() else ""
        )
        phrases = [f"the weights act on a small network on the score of {first}, which has none"] if first else []
        return phrases + ([f"raises the weights to the power {self.strength:.2g}"] if self.strength != 1 else [])


class FfvaeSettings(EncoderSettings):
    """The settings of `ffvae`."""

    alpha: float = Field(100.0, ge=0, description="Weight of predicting the attribute from `b`.")
    gamma: float = Field(10.0, ge=0, description="Weight of the total correlation.")
    label_weight: float = Field(100.0, gt=0, description="Weight of the label loss.")

    step_multiplier = 4
    fairer_when_higher = ("gamma", "alpha")

    def departures(self, shape: Shape) -> list[str]:
        """From Creager et al."""
        return [
            *_encoder_departures(self),
            "the classifier trains with the encoder, not after it, and never reads the sensitive latents",
            "the discriminator learns faster, and a negative total correlation counts as zero",
            *_reconstruction_departures(shape),
        ]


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

    def departures(self, shape: Shape) -> list[str]:
        """From Oh et al."""
        return [*_encoder_departures(self), "the encoder does not read the label", *_reconstruction_departures(shape)]


class FairehrSettings(EncoderSettings):
    """The settings of `fairehr_clp`."""

    alpha: float = Field(0.3, ge=0, lt=1, description="The contrastive term's share of the loss.")
    temperature: float = Field(0.5, gt=0, description="Of the contrastive term.")

    step_multiplier = 4
    fairer_when_higher = ("alpha",)

    @property
    def reads_attribute(self) -> bool:
        """It fuses the record with the demographics."""
        return True

    def departures(self, shape: Shape) -> list[str]:
        """From Wang et al."""
        return [
            *_encoder_departures(self),
            "reads no clinical notes",
            "the GAN trains alongside, and varies the real record where the paper makes a new one",
        ]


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

    def departures(self, shape: Shape) -> list[str]:
        """From Liu, Li and Yu."""
        return [
            *_encoder_departures(self),
            "penalises the change under swapped demographics, since the paper's counterfactual term is not public",
            "reads a series as a few spans of time, not as visits" if shape.hours else "reads a row as a single visit",
        ]
