"""CI-CFM: flow matching to the label, plus λ·ξ on the prediction that is deployed."""

import math
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import indicators, standardise
from trainables.method import Loss, Method
from trainables.methods.cicfm.binned import Binned
from trainables.methods.cicfm.cell_flows import CellFlows
from trainables.methods.cicfm.generators.base import Generator, LinearHead
from trainables.methods.cicfm.generators.distribution import DistributionFlow, GaussianHead
from trainables.methods.cicfm.generators.endpoint import EndpointFlow
from trainables.methods.cicfm.generators.velocity import VelocityFlow
from trainables.methods.cicfm.likelihood import Likelihood
from trainables.methods.cicfm.settings import BY_CELL, CicfmHistogramSettings, CicfmPaperSettings, CicfmSettings
from trainables.methods.cicfm.velocity import Velocity
from trainables.methods.shared.penalised_score import penalised_score
from trainables.rows import Batch, Rows
from trainables.shape import Shape

CALIBRATION_ROWS = 8192
KEY_MODULUS = 2**31 - 1  # a prime
GENERATORS: dict[str, type[Generator]] = {
    "endpoint": EndpointFlow,
    "distribution": DistributionFlow,
    "velocity": VelocityFlow,
    "gaussian": GaussianHead,
    "none": LinearHead,
}
ESTIMATORS: dict[str, type[nn.Module]] = {
    "cell_flows": CellFlows,
    "binned": Binned,
    "velocity": Velocity,
    "likelihood": Likelihood,
}


class Cicfm(Method[CicfmSettings]):
    """An encoder, a generator of the prediction, and an estimator of ξ = I(prediction; attribute | label)."""

    Settings: ClassVar[type[CicfmSettings]] = CicfmSettings

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        # The paper's generator has hidden layers of its own, and reads a sequence network's output directly.
        self.encoder = Encoder(settings, shape, layers_after_sequence=settings.generator != "velocity")
        self.generator = GENERATORS[settings.generator](self.encoder, settings, shape)
        self.estimator = ESTIMATORS[settings.estimator_for(shape)](settings, shape)
        faster = (settings.head_lr or settings.lr) / settings.lr
        self.learning_rate_factors = {"estimator": faster, "generator.flow": faster}
        # Heads that lag would pick the checkpoint that fooled them best, so histograms judge where they can.
        self.judge = (
            Binned(settings, shape) if shape.classes and settings.estimator_for(shape) not in BY_CELL.values() else None
        )

    def together(self, device: torch.device) -> bool:
        """Seeds train as one batched model, except under the adaptive solver."""
        return not self.settings.adaptive and super().together(device)  # torchdiffeq has no vmap

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        """A generator of distributions learns the label's scale from the training rows."""
        self.generator.prepare(rows)
        return {}

    def finish(self, batch: Batch) -> None:
        """A generator of distributions calibrates its intervals on the validation rows."""
        if self.settings.fits_distribution:
            val = batch.all.val
            held_out = batch.at(val[:: math.ceil(len(val) / CALIBRATION_ROWS)])
            self.generator.finish(self.encoder(held_out), held_out)

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations, unless a solver chooses its own steps or solves a linear system."""
        return not self.settings.adaptive and not isinstance(self.estimator, CellFlows)

    def loss(self, batch: Batch) -> Loss:
        """The generator's loss + λ·ξ + the heads' own loss. It logs ξ and λ."""
        fit, prediction = self.generator.fit(self.encoder(batch), batch, self.task_loss)
        if self.settings.keep == "auroc" and not self.training:
            return {"loss": fit, "monitor": -_auroc(prediction, batch.y, self.shape)}
        if self.judge and not self.training:
            estimate = self.judge(standardise(prediction), batch)
        elif self.settings.standardise:
            estimate = self.estimator(penalised_score(prediction, self.settings, self.shape), batch)
        else:
            estimate = self.estimator(prediction, batch)
        lam = self.settings.weight(batch.progress)
        penalised = fit + lam * estimate.penalty
        logs = {"monitor": penalised, "xi": estimate.xi, "lam": torch.zeros_like(fit) + lam}
        return {"loss": penalised + estimate.head_loss} | logs

    def score(self, batch: Batch) -> Tensor:
        """The mean prediction, or one draw."""
        h = self.encoder(batch)
        if self.settings.prediction == "mean":
            return self.generator.mean(h)
        keys = _record_keys(batch.x) if self.settings.draw_by == "record" else batch.index
        return self.generator.predict(batch.noise.row_normal(keys, self.shape.outputs), h)

    def quantiles(self, batch: Batch, levels: Sequence[float]) -> Tensor | None:
        """A flow in one dimension keeps order, so it carries quantile to quantile. Sorting undoes a step's error."""
        if self.shape.task != "regression" or self.settings.generator == "none":
            return None
        h = self.encoder(batch)
        source = torch.special.ndtri(h.new_tensor(levels)).expand(len(h), -1)
        return self.generator.carried(source, h).sort(1).values


class CicfmHistogram(Cicfm):
    """The same code, with no density flow."""

    Settings = CicfmHistogramSettings


class CicfmPaper(Cicfm):
    """CI-CFM as printed: the same code, with the paper's settings as its defaults."""

    Settings = CicfmPaperSettings


def _record_keys(x: Tensor) -> Tensor:
    """[rows]: a hash of each record's values, so that its draw is the same in any file and at any place."""
    bits = (x + 0.0).view(torch.int32).long()  # adding zero turns −0 into 0
    weights = (torch.arange(1, x.shape[1] + 1, device=x.device) * 2_654_435_761) % KEY_MODULUS
    return (bits * weights % KEY_MODULUS).sum(1) % KEY_MODULUS


def _auroc(score: Tensor, y: Tensor, shape: Shape) -> Tensor:
    """Of each class against the rest, averaged, from the ranks of the scores."""
    positive = indicators(y, shape.classes)[:, -shape.outputs :]
    positives, negatives = positive.sum(0), (1 - positive).sum(0)
    rank_sum = (score.argsort(0).argsort(0) * positive).sum(0)
    return ((rank_sum - positives * (positives - 1) / 2) / (positives * negatives).clamp(min=1)).mean()
