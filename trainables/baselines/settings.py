"""The baselines' settings."""

from typing import Any

from pydantic import Field

from trainables.cicfm.settings import PenaltySettings
from trainables.errors import BadInput
from trainables.metrics.rule import Bound
from trainables.settings import EncoderSettings, require_classes
from trainables.shape import Shape
from trainables.sifair.settings import GatSettings, TransportSettings


class PlainSettings(EncoderSettings):
    unconstrained = True


class ThresholdsSettings(EncoderSettings):
    gap: float = Field(0.05, ge=0, le=1, description="The largest TPR or FPR gap allowed on validation.")

    ladder = ("-gap",)

    @property
    def reads_attribute(self) -> bool:
        return True

    @property
    def bound(self) -> Bound:
        return Bound(self.gap, by_group=True)

    def parent(self) -> tuple[str, dict[str, Any]]:
        return "plain", self.part(EncoderSettings)

    def check(self, shape: Shape) -> None:
        super().check(shape)
        if shape.task != "binary":
            raise BadInput("per-group thresholds need a label with two classes")


class MmdSettings(PenaltySettings):
    def check(self, shape: Shape) -> None:
        super().check(shape)
        require_classes(shape)


class FfvaeSettings(EncoderSettings):
    alpha: float = Field(100.0, ge=0, description="Weight of predicting the attribute from `b`.")
    gamma: float = Field(10.0, ge=0, description="Weight of the total correlation.")
    label_weight: float = Field(100.0, gt=0, description="Weight of the label loss.")

    slowness = 4
    ladder = ("gamma", "alpha")


class FarconvaeSettings(EncoderSettings):
    alpha: float = Field(1.0, ge=0, description="Weight of the distributional contrast.")
    beta: float = Field(0.01, ge=0, description="Weight of the KL term.")
    gamma: float = Field(0.5, ge=0, description="Weight of the reconstruction with `z_x` swapped.")

    slowness = 4
    ladder = ("alpha",)

    @property
    def reads_attribute(self) -> bool:
        return True


class FairehrSettings(EncoderSettings):
    alpha: float = Field(0.3, ge=0, lt=1, description="The contrastive term's share of the loss.")
    temperature: float = Field(0.5, gt=0)

    slowness = 4
    ladder = ("alpha",)

    @property
    def reads_attribute(self) -> bool:
        return True


class FlmdSettings(EncoderSettings):
    lam: float = Field(1.0, ge=0, description="Weight of the change under swapped demographics.")
    stage_one: float = Field(0.3, gt=0, lt=1, description="The share of training that fits the confounder.")

    slowness = 4
    ladder = ("lam",)

    @property
    def reads_attribute(self) -> bool:
        return True

    @property
    def warmup_share(self) -> float:
        return self.stage_one


class SharedGatSettings(GatSettings):
    unconstrained = True

    def parent(self) -> tuple[str, dict[str, Any]]:
        return "backbone", self.part(GatSettings)


class SmoothedGatSettings(SharedGatSettings):
    smoothing: float = Field(0.8, ge=0, le=1)
    hops: int = Field(8, ge=1, le=64)

    unconstrained = False
    ladder = ("smoothing",)


class MlpSettings(GatSettings):
    unconstrained = True

    @property
    def uses_edges(self) -> bool:
        return False

    def check(self, shape: Shape) -> None:
        require_classes(shape)


class FairgnnSettings(GatSettings):
    alpha: float = Field(4.0, ge=0, description="Weight of the covariance of attribute and prediction.")
    beta: float = Field(0.1, ge=0, description="Weight of the adversary.")
    read_attribute: bool = False

    ladder = ("alpha",)


class NiftySettings(GatSettings):
    agreement: float = Field(0.6, ge=0, lt=1, description="The agreement term's share of the loss.")
    noise: float = Field(0.1, ge=0, lt=1, description="Share of features that the noised view perturbs.")

    ladder = ("agreement",)


class CausalgnnSettings(GatSettings):
    counterfactual_weight: float = Field(1.0, ge=0)
    smoothing: float = Field(0.0, ge=0, description="Weight of the difference over similar pairs.")

    ladder = ("counterfactual_weight", "smoothing")


class BridgeSettings(TransportSettings):
    counterfactual_weight: float = Field(0.0, ge=0, le=1)
    smoothing: float = Field(0.0, ge=0, le=1)
    invariance: float = Field(0.0, ge=0)
    iterations: int = Field(3, ge=1, description="Rounds of bridge matching.")

    ladder = ("smoothing", "counterfactual_weight", "sigma_scale")

    @property
    def warmup_share(self) -> float:
        return 1 - 1 / self.iterations
