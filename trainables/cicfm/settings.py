"""CI-CFM's settings."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from trainables.errors import BadInput
from trainables.metrics.rule import Bound
from trainables.settings import EncoderSettings
from trainables.shape import Shape


class PenaltySettings(EncoderSettings):
    """A fairness penalty whose weight rises linearly from 0 to `lam`."""

    lam: float = Field(1.0, ge=0, description="λ, the weight of the penalty.")
    warmup: float = Field(0.2, ge=0, le=1, description="The share of training over which λ rises.")
    gap: float | None = Field(None, ge=0, le=1, description="The threshold keeps `eo_max` on validation within this.")

    ladder = ("lam", "-gap")

    @property
    def bound(self) -> Bound | None:
        return None if self.gap is None else Bound(self.gap)

    def check(self, shape: Shape) -> None:
        super().check(shape)
        if self.gap is not None and shape.task != "binary":
            raise BadInput("`gap` bounds a threshold, which needs a label with two classes")

    @property
    def warmup_share(self) -> float:
        return self.warmup

    def weight(self, progress: float) -> float:
        return self.lam * min(1.0, progress / self.warmup) if self.warmup else self.lam


class CicfmSettings(PenaltySettings):
    ema_beta: float = Field(0.0, ge=0, lt=1, description="β, which averages the densities over steps.")
    estimator: Literal["auto", "binned", "velocity", "likelihood"] = "auto"
    prediction: Literal["mean", "sample"] = "mean"
    ode_steps: int = Field(8, ge=1, description="Steps of a sampled prediction and of a log-density.")
    solver: Literal["euler", "heun"] = "euler"
    heads: Literal[2, 4] = Field(2, description="`likelihood`: P and Q, or also the marginals R and S.")
    probes: int = Field(0, ge=0, description="`likelihood`: Hutchinson probes; 0 is the exact trace.")
    read_q_at: Literal["same", "permuted"] = Field("same", description="`likelihood`: where Q is read.")
    head_width: int = Field(64, ge=2, le=4096, description="Hidden width of the learned heads.")
    head_lr: float = Field(0.015, gt=0, description="Their rate. Heads that lag are exploited by the generator.")

    @classmethod
    def usual(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        usual = super().usual(values, shape)
        if _resolved(values.get("estimator", "auto"), shape) == "binned":
            return usual
        return {"steps": 400, "batch_size": min(usual["batch_size"], 256), "lr": 0.0015}

    def estimator_for(self, shape: Shape) -> str:
        return _resolved(self.estimator, shape)

    def check(self, shape: Shape) -> None:
        super().check(shape)
        if self.estimator == "binned" and shape.task == "regression":
            raise BadInput("estimator 'binned' needs a label with classes. Use 'velocity' or 'likelihood'")


def _resolved(estimator: str, shape: Shape) -> str:
    if estimator != "auto":
        return estimator
    return "velocity" if shape.task == "regression" or shape.covariates else "binned"
