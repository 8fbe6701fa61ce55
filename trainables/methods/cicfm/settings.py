"""CI-CFM's settings."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.methods.shared.penalty_settings import PenaltySettings
from trainables.shape import Shape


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
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        defaults = super().dependent_defaults(values, shape)
        if _resolved(values.get("estimator", "auto"), shape) == "binned":
            return defaults
        return {"steps": 400, "batch_size": min(defaults["batch_size"], 256), "lr": 0.0015}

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
