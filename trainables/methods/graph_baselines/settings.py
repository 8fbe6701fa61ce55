"""The graph baselines' settings."""

from typing import Any

from pydantic import Field

from trainables.methods.shared.graph_settings import BackboneSettings
from trainables.methods.sifair.settings import TransportSettings
from trainables.settings import Needs, require_classes
from trainables.shape import Shape


class SharedGatSettings(BackboneSettings):
    """The backbone by itself."""

    unconstrained = True

    def parent(self) -> tuple[str, dict[str, Any]]:
        """The backbone. Calibration comes after it, and so makes no other one."""
        return "backbone", self.part(BackboneSettings) | {"calibrate": True}


class SmoothedGatSettings(SharedGatSettings):
    """The backbone with its logits smoothed over similar pairs."""

    smoothing: float = Field(0.8, ge=0, le=1, description="How far a node moves to its similar nodes.")
    hops: int = Field(8, ge=1, le=64, description="Rounds of averaging over similar pairs.")

    unconstrained = False
    fairer_when_higher = ("smoothing",)


class MlpSettings(BackboneSettings):
    """A network without edges. `backbone` only sets its default steps and batch size."""

    unconstrained = True

    @property
    def needs(self) -> Needs:
        """It is measured on a graph, but its predictions need none."""
        return Needs(graph=True)

    def check(self, shape: Shape) -> None:
        """Refuse a numeric label. A table will do."""
        require_classes(shape)

    def departures(self, shape: Shape) -> list[str]:
        """It follows no paper, and has no graph network."""
        return []


class FairgnnSettings(BackboneSettings):
    """FairGNN, which by default predicts without the attribute."""

    alpha: float = Field(4.0, ge=0, description="Weight of the covariance of attribute and prediction.")
    beta: float = Field(0.1, ge=0, description="Weight of the adversary.")
    read_attribute: bool = False

    fairer_when_higher = ("alpha",)
    own_departures = (
        "no network estimates missing attributes: the penalties read the attribute itself",
        "the penalties are measured on the training nodes, not on every node",
        "the weights kept are those with the lowest penalised validation loss",
    )


class NiftySettings(BackboneSettings):
    """NIFTY."""

    agreement: float = Field(0.6, ge=0, lt=1, description="The agreement term's share of the loss.")
    noise: float = Field(0.1, ge=0, lt=1, description="Share of features that the noised view perturbs.")

    fairer_when_higher = ("agreement",)
    own_departures = (
        "the noised view changes features only, and drops no edge",
        "the views must agree on every node, not on the training nodes alone",
        "the classifier's weights are not scaled to a spectral norm of 1",
    )


class CausalgnnSettings(BackboneSettings):
    """Direct penalties on CPD and SND."""

    counterfactual_weight: float = Field(1.0, ge=0, description="Weight of the difference from a counterfactual.")
    smoothing: float = Field(0.0, ge=0, description="Weight of the difference over similar pairs.")

    fairer_when_higher = ("counterfactual_weight", "smoothing")
    own_departures = ("it is not the cited CausalGNN, which forecasts epidemics, but a network with direct penalties",)


class BridgeSettings(TransportSettings):
    """The Schrödinger bridge's settings."""

    counterfactual_weight: float = Field(0.0, ge=0, le=1)
    smoothing: float = Field(0.0, ge=0, le=1)
    invariance: float = Field(0.0, ge=0)
    iterations: int = Field(3, ge=1, description="Rounds of bridge matching.")

    fairer_when_higher = ("smoothing", "counterfactual_weight", "sigma_scale")
    own_departures = (  # from the iterated bridge matching of Shi et al.
        "the first round pairs each node with its own target, not with an independent draw",
        "one network learns both directions at once; it sees a node's neighbourhood, and starts as a Gaussian's",
    )

    @property
    def warmup_share(self) -> float:
        """Only weights of the last round of bridge matching may be kept."""
        return 1 - 1 / self.iterations
