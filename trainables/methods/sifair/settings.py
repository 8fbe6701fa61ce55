"""SI-Fair's settings: ours by default, and the paper's under another name."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from trainables.base.errors import BadInput
from trainables.data.spec import bool_as_text
from trainables.methods.shared.graph_settings import OnBackboneSettings, require_graph
from trainables.methods.sifair.departures import departures_by_setting
from trainables.shape import Shape

Sigma = Literal["constant", "linear", "cosine", "adaptive"]


class TransportSettings(OnBackboneSettings):
    """A flow from the backbone's representation to a fair target, and a classifier at its end."""

    steps: int = Field(80, ge=1)
    batch_size: int = Field(128, ge=2)
    lr: float = Field(0.02, gt=0)
    width: int = Field(32, ge=2, le=4096, description="Hidden width of the fields.")
    read_attribute: bool = Field(True, description="If false, no part of the model sees the attribute to predict.")

    components: int = Field(32, ge=1, description="Principal directions of the embedding that are kept.")
    whitening: float = Field(1.0, ge=0, le=1, description="1 gives them all one variance; 0 keeps their ratios.")
    keep_features: bool = Field(True, description="Carry the node's features C as a part of its state.")
    disentangle: bool = Field(True, description="Split off, and remove, the part that covaries with the attribute.")

    counterfactual: Annotated[Literal["shift", "flip", "true"], BeforeValidator(bool_as_text)] = Field(
        "shift", description="Which one to train on."
    )
    counterfactual_weight: float = Field(1.0, ge=0, le=1, description="How far a node moves to its other selves.")
    smoothing: float = Field(0.8, ge=0, le=1, description="How far a node moves to its similar nodes.")
    hops: int = Field(8, ge=1, le=64, description="Rounds of averaging over similar pairs.")

    sigma_scale: float = Field(0.1, gt=0, description="A factor on σ(t). The paper's is 1.")
    transport_steps: int = Field(5, ge=1, description="Steps of the solver that transports a node.")
    draws: int = Field(1, ge=1, description="Antithetic pairs of SDE paths that a prediction averages.")

    ridge: float = Field(0.001, gt=0, description="L2 penalty of the classifier.")
    invariance: float = Field(5.0, ge=0, description="The classifier's penalty on what transport left unfair.")
    parity: float = Field(0.0, ge=0, description="The classifier's penalty on groups' differing score histograms.")

    settings_for_gap: ClassVar[dict[str, tuple[str, ...]]] = {
        "snd": ("smoothing",),
        "cpd": ("counterfactual_weight",),
        "sakl": ("parity",),
    }

    @property
    def reads_attribute(self) -> bool:
        """Whether predictions need the sensitive attribute."""
        return self.read_attribute

    @property
    def smooths_exactly(self) -> bool:
        """Whether the averaging over similar pairs is computed after the flow, and not learned by it."""
        return False

    def read_only_after_training(self) -> set[str]:
        """The classifier's settings, and those of exact smoothing."""
        exact = {"smoothing", "hops", "counterfactual_weight"} if self.smooths_exactly else set()
        return {"ridge", "invariance", "parity", "draws", *exact}

    def estimated_seconds(self, shape: Shape) -> float:
        """Of one seed on one core: steps on small batches, and then every node's path in several worlds."""
        worlds = 1 + 2 * (sum(shape.groups) - len(shape.groups))
        paths = 2e-6 * shape.train_rows * worlds * self.transport_steps
        return 0.003 * self.total_steps(shape.train_rows) + paths

    def check(self, shape: Shape) -> None:
        """Refuse data that is not a graph with classes, or that lacks the counterfactual to train on."""
        require_graph(shape, self.counterfactual)
        self.check_backbone(self.backbone_layers, self.backbone_width)


class SifairSettings(TransportSettings):
    """SI-Fair as we recommend it. `departures` says how any such settings differ from the paper."""

    steps: int = Field(100, ge=1)
    batch_size: int = Field(256, ge=2)
    lr: float = Field(0.03, gt=0)
    checks: int = Field(2, ge=1)
    components: int = Field(16, ge=1)
    whitening: float = Field(0.5, ge=0, le=1)
    keep_features: bool = False
    disentangle: bool = False
    smoothing: float = Field(0.5, ge=0, le=1)
    hops: int = Field(32, ge=1, le=64)
    sigma_scale: float = Field(1.0, gt=0)
    transport_steps: int = Field(2, ge=1)
    ridge: float = Field(0.01, gt=0)
    invariance: float = Field(0.0, ge=0)

    transport: Literal["learned", "target", "none"] = Field(
        "learned", description="`target` jumps to the linear estimate of the target; `none` leaves nodes in place."
    )
    fields: Literal["endpoint", "neighbourhood", "paper"] = Field("endpoint", description="The form of the networks.")
    lipschitz: float = Field(
        0.0, ge=0, description="Weight of equation 9's constraint over similar pairs (`endpoint`)."
    )
    consistency: float = Field(16.0, ge=0, description="Weight of its constraint over counterfactuals (`endpoint`).")
    orthogonality: float = Field(0.1, ge=0, description="λ_d of equation 15, for the `paper` fields.")
    losses: Literal["both", "velocity", "score"] = Field("both", description="Which fields move the state.")
    score_loss: Literal["denoiser", "printed"] = Field("denoiser", description="`printed` is equations 11 to 13.")
    time_margin: float = Field(0.0, ge=0, lt=0.5, description="Training draws no time this close to 0 or 1.")
    l2: float = Field(0.0, ge=0, description="Weight decay inside the loss, as Adam has it; AdamW's is outside.")

    sigma: Sigma = Field("cosine", description="σ(t), the shape of the noise over time.")
    adapt_alpha: float = Field(0.5, ge=0, lt=1, description="α of the `adaptive` σ.")
    adapt_beta: float = Field(2.0, ge=0, description="β of the `adaptive` σ.")
    adapt_eta: float = Field(1.0, ge=0, description="η of the `adaptive` σ.")

    eps0: float = Field(0.0, ge=0, description="ε₀, the diffusion of the SDE; 0 gives the ODE.")
    sampler: Literal["integrate", "jump"] = Field("integrate", description="`jump` is the few-step sampler.")
    drift: Literal["corrected", "printed"] = Field("corrected", description="v − γγ̇s, or the paper's v.")
    diffusion: Literal["tapered", "constant"] = Field("tapered", description="ε(t) = 4ε₀γ², or the paper's ε₀.")
    paths: Literal["shared", "single"] = Field(
        "shared", description="Average `draws` pairs of SDE paths that all nodes share, or take one for each node."
    )

    fairer_when_higher = ("smoothing", "lipschitz", "counterfactual_weight", "consistency", "invariance", "parity")
    settings_for_gap: ClassVar[dict[str, tuple[str, ...]]] = {
        "snd": ("smoothing", "lipschitz"),
        "cpd": ("counterfactual_weight", "consistency"),
        "sakl": ("parity",),
    }

    @property
    def form(self) -> str:
        """The kind of fields, or of transport if it has none."""
        return self.fields if self.transport == "learned" else self.transport

    @property
    def smooths_exactly(self) -> bool:
        """Whether the averaging over similar pairs is computed after the flow, and not learned by it."""
        return self.form in ("endpoint", "target")

    @property
    def warmup_share(self) -> float:
        """The `adaptive` σ starts to move half-way through training."""
        return 0.5 if self.sigma == "adaptive" else 0.0

    def read_only_after_training(self) -> set[str]:
        """The sampler's settings too. The paper's loss reads ε₀."""
        sampler = {"sampler", "transport_steps", "drift", "diffusion", "paths"}
        return super().read_only_after_training() | sampler | (set() if self.form == "paper" else {"eps0"})

    def check(self, shape: Shape) -> None:
        """Also refuse the fields that only stored models have."""
        super().check(shape)
        if self.form == "neighbourhood":
            raise BadInput("fields: neighbourhood only scores stored models. To train, choose endpoint or paper")

    def departures(self, shape: Shape) -> list[str]:
        """How these settings differ from the paper's on such data. Those that have no effect are left out."""
        return list(
            departures_by_setting(self.model_dump(), self.form, SifairPaperSettings().model_dump(), shape).values()
        )


class SifairPaperSettings(SifairSettings):
    """SI-Fair as printed: section 3.3, algorithms 1 to 4 and appendix C.4. docs/sifair.md lists our readings."""

    epochs: int | None = Field(200, ge=1)
    batch_size: int = Field(128, ge=2)
    checks: int = Field(1, ge=1)
    lr: float = Field(0.001, gt=0)
    lr_schedule: Literal["cosine", "constant"] = "constant"
    weight_decay: float = Field(0.0, ge=0)
    l2: float = Field(5e-4, ge=0)
    width: int = Field(64, ge=2, le=4096)

    components: int = Field(64, ge=1)
    whitening: float = Field(1.0, ge=0, le=1)
    keep_features: bool = True
    disentangle: bool = True

    fields: Literal["endpoint", "neighbourhood", "paper"] = "paper"
    consistency: float = Field(0.0, ge=0)
    score_loss: Literal["denoiser", "printed"] = "printed"
    sigma: Sigma = "adaptive"

    eps0: float = Field(0.1, ge=0)
    transport_steps: int = Field(100, ge=1)
    drift: Literal["corrected", "printed"] = "printed"
    diffusion: Literal["tapered", "constant"] = "constant"
    paths: Literal["shared", "single"] = "single"
