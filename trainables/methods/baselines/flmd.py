"""FLMD."""

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import mlp, other_groups
from trainables.method import Loss, Method
from trainables.methods.baselines.gaussian import Gaussian, Latent
from trainables.methods.baselines.settings import FlmdSettings
from trainables.rows import Batch
from trainables.shape import Shape

VISITS = 6  # a series is read as this many spans


class Confounder(nn.Module):
    """A variational recurrent model of the record. A table is a record of one visit."""

    def __init__(self, inputs: int, size: int, width: int) -> None:
        super().__init__()
        self.memory = nn.Linear(width + inputs + size, 2 * width)
        self.prior, self.posterior = Latent(width, size), Latent(width + inputs, size)
        self.decoder = mlp(width + size, width, inputs)

    def forward(self, visits: Tensor, batch: Batch, sample: bool) -> tuple[Tensor, Tensor]:
        """The mean latent over visits, and the negative evidence bound for each input."""
        state = visits.new_zeros(len(visits), self.prior.in_features)
        latents, losses = [], []
        for x in visits.unbind(1):
            q: Gaussian = self.posterior(torch.cat([state, x], 1))
            z = q.sample(batch.noise) if sample else q.mean
            error = 0.5 * (self.decoder(torch.cat([state, z], 1)) - x).square().sum(1)
            losses.append((error + q.kl(self.prior(state))).mean() / x.shape[1])
            latents.append(z)
            gate, update = self.memory(torch.cat([state, x, z], 1)).chunk(2, 1)
            state = state + gate.sigmoid() * (update.tanh() - state)
        return torch.stack(latents).mean(0), torch.stack(losses).mean()


class Flmd(Method[FlmdSettings]):
    """Liu, Li and Yu, "A counterfactual fair model for longitudinal electronic health records via
    deconfounder", ICDM 2023.

    Stage 1 infers a latent confounder. Stage 2 attends over the features, the demographics and that latent.

    Our reading: the counterfactual term is not public, so we penalise the change of the prediction under
    swapped demographics.
    """

    Settings = FlmdSettings

    def __init__(self, settings: FlmdSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.encoder = Encoder(settings, shape)
        size, latent = self.encoder.size, max(settings.width // 4, 1)
        self.confounder = Confounder(2 * shape.channels or shape.features, latent, settings.width)
        self.demographics, self.latent = nn.Linear(sum(shape.groups), size), nn.Linear(latent, size)
        self.query, self.key, self.value = (nn.Linear(size, size) for _ in range(3))
        self.head = self.encoder.head()

    def _visits(self, batch: Batch) -> Tensor:
        if not self.shape.hours:
            return batch.x[:, None]
        return torch.stack([span.mean(1) for span in batch.series.chunk(VISITS, 1)], 1)

    def _predict(self, h: Tensor, z: Tensor, attribute: Tensor) -> Tensor:
        tokens = torch.stack([h, self.demographics(attribute), self.latent(z)], 1)
        attention = ((self.key(tokens) * self.query(h)[:, None]).sum(2) / h.shape[1] ** 0.5).softmax(1)
        return self.head(h + (attention[..., None] * self.value(tokens)).sum(1))

    def loss(self, batch: Batch) -> Loss:
        """The confounder's evidence bound in stage 1; then the label loss + λ·the change under swapped groups."""
        if batch.progress <= self.settings.stage_one:
            return self.confounder(self._visits(batch), batch, True)[1]
        with torch.no_grad():
            z = self.confounder(self._visits(batch), batch, False)[0]
        h = self.encoder(batch)
        swapped = other_groups(batch.groups, self.shape.groups, batch.noise.uniform(*batch.groups.shape))
        score = self._predict(h, z, batch.attribute)
        change = (self.expected(score) - self.expected(self._predict(h, z, swapped))).abs().mean()
        return self.task_loss(score, batch.y) + self.settings.lam * change

    def score(self, batch: Batch) -> Tensor:
        """The prediction under the row's own groups."""
        z = self.confounder(self._visits(batch), batch, False)[0]
        return self._predict(self.encoder(batch), z, batch.attribute)
