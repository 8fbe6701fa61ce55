"""CI-CFM's settings. Each of our departures from the paper is one of them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.methods.cicfm.memory import remembered_rows
from trainables.methods.cicfm.paper import describe_differences, paper_schedule
from trainables.methods.shared.penalty_settings import PenaltySettings
from trainables.settings import FROZEN, EncoderName
from trainables.shape import Shape

GeneratorName = Literal["endpoint", "distribution", "velocity", "gaussian", "none"]
EstimatorName = Literal["flows", "auto", "binned", "velocity", "likelihood"]
Prediction = Literal["mean", "sample"]
HeadTraining = Literal["flow_matching", "xi", "both"]
HeadNetwork = Literal["damped", "mlp"]
ReadQAt = Literal["same", "permuted"]
ZNoise = Literal["both", "permuted"]
Permute = Literal["near_labels", "batch"]

SECONDS_FOR_A_PRODUCT = 2e-10  # roughly, for each weight of a head at each step of a solve, with its gradient
BY_CELL = {"flows": "cell_flows", "auto": "binned"}  # what these mean where the rows fall into (label, group) cells
OF_LIKELIHOOD = {"heads", "probes", "adaptive", "read_q_at", "head_training", "head_network", "z_noise", "permute"}


class CicfmSettings(PenaltySettings):
    """CI-CFM as we recommend it."""

    generator: GeneratorName = Field("endpoint", description="What the flow's network predicts; `none` has no flow.")
    prediction: Prediction = Field("mean", description="What is deployed and penalised: the mean, or one draw.")
    ode_steps: int = Field(8, ge=1, description="Steps of a sampled prediction and of a log-density.")
    solver: Literal["euler", "heun"] = Field("euler", description="How those steps are taken.")
    draw_by: Literal["record", "row"] = Field("record", description="A draw follows the record's values, or its place.")
    keep: Literal["penalised_loss", "auroc"] = Field("penalised_loss", description="What chooses the weights kept.")
    label_scale: Literal["ranks", "log", "linear"] = Field("ranks", description="Where a distribution is fitted.")
    penalise_interval: bool = Field(True, description="The penalty also acts on a distribution's 90% interval.")

    estimator: EstimatorName = Field("flows", description="What estimates ξ. `binned` trains no flow.")
    ema_beta: float = Field(0.0, ge=0, lt=1, description="β, the share of an average that each step keeps.")
    ema_baseline: bool = Field(False, description="β averages the paper's baseline of ξ, and not the densities.")
    standardise: bool = Field(True, description="The penalty sees the prediction standardised over the batch.")
    equal_cells: bool = Field(True, description="The penalty weights every (label, group) cell alike.")
    head_width: int = Field(64, ge=2, le=4096, description="Hidden width of the learned heads.")
    head_lr: float | None = Field(0.015, gt=0, description="Their rate, or `lr`. Heads that lag are exploited.")

    heads: Literal[2, 4] = Field(2, description="`likelihood`: P and Q, or also the marginals R and S.")
    probes: int = Field(0, ge=0, description="`likelihood`: Hutchinson probes; 0 is the exact trace.")
    adaptive: bool = Field(False, description="`likelihood`: log-densities by torchdiffeq's adaptive solver.")
    read_q_at: ReadQAt = Field("same", description="`likelihood`: where Q is read.")
    head_training: HeadTraining = Field("flow_matching", description="`likelihood`: the losses that train the heads.")
    head_network: HeadNetwork = Field("damped", description="`likelihood`: with a closed-form part, or a bare MLP.")
    z_noise: ZNoise = Field("both", description="`likelihood`: noise on Z and the permuted Z′, or on Z′ alone.")
    permute: Permute = Field("near_labels", description="`likelihood`: where Z′ comes from, for a numeric label.")

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """Heads that learn by gradient alone need many small steps, and a numeric label gets its whole distribution."""
        defaults = super().dependent_defaults(values, shape)
        estimator = _resolved(values.get("estimator", "flows"), shape)
        if estimator == "cell_flows":
            defaults["head_width"] = 12 if shape.outputs == 1 else 24
        elif estimator != "binned" and not cls.shares_encoder(values):
            defaults |= {"steps": 400, "batch_size": min(defaults["batch_size"], 256), "lr": 0.0015}
        return defaults | ({"generator": "distribution"} if shape.task == "regression" else {})

    @property
    def fits_distribution(self) -> bool:
        """Whether the generator models a numeric label on its normal scale."""
        return self.generator in ("distribution", "gaussian")

    def penalised_size(self, shape: Shape) -> int:
        """How many values of each row the penalty acts on."""
        return shape.outputs + (2 if self.fits_distribution and self.penalise_interval else 0)

    @property
    def density_beta(self) -> float:
        """β, unless it averages the paper's baseline."""
        return 0.0 if self.ema_baseline else self.ema_beta

    def head_beta(self, shape: Shape) -> float:
        """The share of the learned heads' averaged weights that each step keeps.

        The average reaches back only as far as the smallest cell needs.
        """
        counts = [count for partition in shape.cell_counts for label in partition for count in label if count]
        fresh = min(counts, default=shape.train_rows) * min(1.0, self.batch_size / shape.train_rows)
        return self.density_beta * remembered_rows(fresh) / (remembered_rows(fresh) + fresh)

    def estimator_for(self, shape: Shape) -> str:
        """The estimator that runs on such data, with `flows` and `auto` resolved."""
        return _resolved(self.estimator, shape)

    @property
    def seconds_for_a_row(self) -> float:
        """The heads' solve can cost far more than the encoder."""
        products = self.ode_steps * self.heads * self.head_width**2 if self.estimator == "likelihood" else 0
        return super().seconds_for_a_row + SECONDS_FOR_A_PRODUCT * products

    @property
    def warmup_share(self) -> float:
        """The paper's rule may keep the weights of any epoch."""
        return 0.0 if self.keep == "auroc" else self.warmup

    def check(self, shape: Shape) -> None:
        """Raise `BadInput` if the estimator, the generator or `keep` does not suit the label."""
        super().check(shape)
        if self.estimator == "binned" and shape.task == "regression":
            raise BadInput("estimator 'binned' needs a label with classes. Use 'velocity' or 'likelihood'")
        if self.estimator_for(shape) == "binned" and not self.standardise:
            raise BadInput("estimator 'binned' has fixed bins, so it needs `standardise: true`")
        if self.keep == "auroc" and shape.task == "regression":
            raise BadInput("`keep: auroc` needs a label with classes")
        if self.fits_distribution and shape.task != "regression":
            raise BadInput(f"`generator: {self.generator}` needs a numeric label. For classes, use 'endpoint'")
        if self.generator == "none" and self.prediction != "mean":
            raise BadInput("`generator: none` has no flow to draw from, so it needs `prediction: mean`")

    def departures(self, shape: Shape) -> list[str]:
        """How these settings differ from the paper's on such data. Those that have no effect are left out."""
        printed = CicfmPaperSettings(**CicfmPaperSettings.dependent_defaults({}, shape)).model_dump()
        used = self.model_dump(exclude=self._without_effect(shape)) | {"estimator": self.estimator_for(shape)}
        phrases = describe_differences(used, printed, shape)
        if self.standardise and self.learning_encoder:
            phrases.append("limits the penalty's gradient to the size of the label's")
        return [*phrases, FROZEN] if self.shared_encoder() else phrases

    def _without_effect(self, shape: Shape) -> set[str]:
        estimator, names = self.estimator_for(shape), set[str]()
        if estimator != "likelihood":
            names |= OF_LIKELIHOOD
            if self.prediction == "mean" and self.generator != "distribution":
                names |= {"ode_steps", "solver"}
        if estimator == "binned":
            names |= {"head_width", "head_lr"}
        if self.ema_beta == 0:
            names.add("ema_baseline")
        if self.encoder != "unet":
            names.add("channels")
        if shape.classes:
            names.add("permute")
        if not self.fits_distribution:
            names |= {"label_scale", "penalise_interval"}
        if self.keep != "auroc":
            names.add("patience")
        return names


class CicfmHistogramSettings(CicfmSettings):
    """CI-CFM with histograms in the place of its density flows."""

    estimator: Literal["binned"] = "binned"

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """Those of `cicfm` with that estimator."""
        return super().dependent_defaults({"estimator": "binned"} | dict(values), shape)


class CicfmPaperSettings(CicfmSettings):
    """CI-CFM as printed. `docs/cicfm.md` lists our readings where the paper is silent."""

    encoder: EncoderName = "mlp"
    end_to_end: bool = True
    width: int = Field(128, ge=2, le=4096)
    channels: int = Field(52, ge=1, le=512)
    dropout: float = Field(0.1, ge=0, lt=1)
    lam: float = Field(0.1, ge=0)
    lr_schedule: Literal["cosine", "constant"] = "constant"

    generator: GeneratorName = "velocity"
    prediction: Prediction = "sample"
    penalise_interval: bool = False
    ode_steps: int = Field(100, ge=1)

    estimator: EstimatorName = "likelihood"
    ema_beta: float = Field(0.99, ge=0, lt=1)
    ema_baseline: bool = True
    standardise: bool = False
    equal_cells: bool = False
    head_width: int = Field(256, ge=2, le=4096)
    head_lr: float | None = Field(None, gt=0)

    probes: int = Field(1, ge=0)
    read_q_at: ReadQAt = "permuted"
    head_training: HeadTraining = "both"
    head_network: HeadNetwork = "mlp"
    z_noise: ZNoise = "permuted"
    permute: Permute = "batch"

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """The U-Net wherever there are series, and the paper's schedule for this kind of label."""
        defaults = paper_schedule(shape) | {"encoder": "unet" if shape.hours else "mlp"}
        if "steps" in values:
            defaults["epochs"] = None
        epochs = values.get("epochs", defaults["epochs"])
        if shape.classes and isinstance(epochs, int):
            defaults["checks"] = epochs
        return defaults

    def weight(self, progress: Any) -> Any:
        """Algorithm 1, line 3: λ rises once an epoch."""
        if self.epochs is None:
            return super().weight(progress)
        epoch = (progress * self.epochs - 1e-4) // 1 + 1  # the last step of an epoch may be rounded upwards
        return super().weight(epoch / self.epochs)


def _resolved(estimator: str, shape: Shape) -> str:
    if estimator not in BY_CELL:
        return estimator
    return "velocity" if shape.task == "regression" or shape.covariates else BY_CELL[estimator]
