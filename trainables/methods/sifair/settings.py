"""SI-Fair's settings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from trainables.data.spec import bool_as_text
from trainables.methods.shared.graph_settings import GatSettings, require_graph
from trainables.settings import Settings
from trainables.shape import Shape

Sigma = Literal["constant", "linear", "cosine", "adaptive"]


class TransportSettings(Settings):
    """A flow from the backbone's representation to a fair target."""

    steps: int = Field(80, ge=1)
    batch_size: int = Field(128, ge=2)
    lr: float = Field(0.02, gt=0)
    width: int = Field(32, ge=2, le=4096, description="Hidden width of the fields.")
    backbone_width: int = Field(64, ge=2, le=4096)
    backbone_steps: int = Field(80, ge=1)
    backbone_lr: float = Field(0.02, gt=0)
    components: int = Field(32, ge=1, description="Principal directions of the embedding that are kept.")
    disentangle: bool = Field(True, description="Split off the part that covaries with the attribute.")
    counterfactual: Annotated[Literal["shift", "flip", "true"], BeforeValidator(bool_as_text)] = Field(
        "shift", description="Which one to train on."
    )
    counterfactual_weight: float = Field(1.0, ge=0, le=1)
    smoothing: float = Field(0.8, ge=0, le=1, description="How far a node moves to its similar nodes.")
    hops: int = Field(8, ge=1, le=64, description="Rounds of averaging over similar pairs.")
    sigma_scale: float = Field(0.1, gt=0)
    transport_steps: int = Field(5, ge=1)
    draws: int = Field(1, ge=1, description="Antithetic pairs of SDE paths that a prediction averages.")
    ridge: float = Field(0.001, gt=0, description="L2 penalty of the classifier.")
    invariance: float = Field(5.0, ge=0, description="The classifier's penalty on what transport left unfair.")

    on_graphs = True
    fairer_when_higher = ("smoothing", "counterfactual_weight", "invariance")

    @property
    def reads_attribute(self) -> bool:
        return True

    def parent(self) -> tuple[str, dict[str, Any]]:
        own = GatSettings(width=self.backbone_width, steps=self.backbone_steps, lr=self.backbone_lr)
        return "backbone", own.model_dump()

    def check(self, shape: Shape) -> None:
        require_graph(shape, self.counterfactual)


class SifairSettings(TransportSettings):
    sigma: Sigma = "cosine"
    eps0: float = Field(0.1, ge=0, description="ε₀, the diffusion of the SDE; 0 gives the ODE.")
    sampler: Literal["integrate", "jump"] = Field("integrate", description="`jump` is the few-step sampler.")
    losses: Literal["both", "velocity", "score"] = Field("both", description="Which fields move the state.")
    orthogonality: float = Field(0.1, ge=0, description="λ_d of equation 15.")
    lipschitz: float = Field(0.1, ge=0, description="Weight of equation 9's constraint over similar pairs.")
    adapt_alpha: float = Field(0.5, ge=0, lt=1, description="α of the `adaptive` σ.")
    adapt_beta: float = Field(2.0, ge=0, description="β of the `adaptive` σ.")
    adapt_eta: float = Field(1.0, ge=0, description="η of the `adaptive` σ.")

    @property
    def warmup_share(self) -> float:
        return 0.5 if self.sigma == "adaptive" else 0.0
