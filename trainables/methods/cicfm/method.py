"""CI-CFM: flow matching to the label, plus λ·ξ on the prediction that is deployed."""

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import standardise
from trainables.method import Loss, Method
from trainables.methods.cicfm.binned import Binned
from trainables.methods.cicfm.generator import Generator
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.cicfm.velocity import Velocity
from trainables.rows import Batch
from trainables.shape import Shape

FLOW_ROWS = 128  # of a batch train the flow at t > 0, unless a sample is what is deployed
LATEST = 0.98  # the flow is trained up to this time


class Cicfm(Method[CicfmSettings]):
    Settings = CicfmSettings

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.encoder = Encoder(settings, shape)
        self.generator = Generator(self.encoder, shape, settings.width)
        self.estimator = _estimator(settings, shape)
        self.learning_rate_factors = {"estimator": settings.head_lr / settings.lr}
        # Learned heads would pick the checkpoint that fooled them best, so histograms judge where they can.
        self.judge = Binned(settings, shape) if shape.classes and not isinstance(self.estimator, Binned) else None

    def together(self, device: torch.device) -> bool:
        return self.settings.estimator != "likelihood" and super().together(device)  # torchdiffeq has no vmap

    def loss(self, batch: Batch) -> Loss:
        h, y, noise = self.encoder(batch), batch.y, batch.noise
        few = max(FLOW_ROWS, len(y) // 8) if self.settings.prediction == "mean" else len(y)
        y1 = self.generator.target(y[:few])
        y0, t = noise.normal(*y1.shape), LATEST * noise.uniform(len(y1), 1)
        mean = self.generator.mean(h)
        # Flow matching at t = 0, where the mean prediction is read, and at a random time. For a number,
        # the weight turns the endpoint's error into the velocity's.
        endpoint = self.generator.endpoint((1 - t) * y0 + t * y1, h[:few], t, mean[:few])
        weight = None if self.shape.classes else (1 - t[:, 0]) ** -2
        fit = (self.task_loss(mean, y) + self.task_loss(endpoint, y[:few], weight)) / 2

        deployed = mean if self.settings.prediction == "mean" else self._sample(y0, h)
        estimate = (self.judge if self.judge and not self.training else self.estimator)(standardise(deployed), batch)
        lam = self.settings.weight(batch.progress)
        penalised = fit + lam * estimate.penalty
        logs = {"monitor": penalised, "xi": estimate.xi, "lam": torch.full_like(fit, lam)}
        return {"loss": penalised + estimate.head_loss} | logs

    def score(self, batch: Batch) -> Tensor:
        h = self.encoder(batch)
        if self.settings.prediction == "mean":
            return self.generator.mean(h)
        return self._sample(batch.noise.row_normal(batch.index, self.shape.outputs), h)

    def quantile(self, batch: Batch, level: float) -> Tensor:
        """Of a numeric label. A flow in one dimension keeps order, so it carries quantile to quantile."""
        h = self.encoder(batch)
        y0 = torch.special.ndtri(torch.full_like(h[:, :1], level))
        return self.generator.sample(y0, h, 32, "heun")

    def _sample(self, y0: Tensor, h: Tensor) -> Tensor:
        return self.generator.sample(y0, h, self.settings.ode_steps, self.settings.solver)


def _estimator(settings: CicfmSettings, shape: Shape) -> nn.Module:
    if settings.estimator == "likelihood":
        from trainables.methods.cicfm.likelihood import Likelihood  # torchdiffeq is slow to import

        return Likelihood(settings, shape)
    return (Binned if settings.estimator_for(shape) == "binned" else Velocity)(settings, shape)
