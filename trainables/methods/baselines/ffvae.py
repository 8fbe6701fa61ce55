"""FFVAE."""

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import bce, frozen, mlp
from trainables.method import Loss, Method
from trainables.methods.baselines.gaussian import Latent
from trainables.methods.baselines.settings import FfvaeSettings
from trainables.rows import Batch
from trainables.shape import Shape

ADVERSARY_SPEED = 5


class Ffvae(Method[FfvaeSettings]):
    """Creager et al., "Flexibly fair representation learning by disentanglement", ICML 2019.

    A Gaussian latent `z`, and a logit `b` for each group. The loss is reconstruction + KL + α·BCE(b, a)
    + γ·total correlation of (z, b), which a discriminator estimates against shuffled pairs.

    Our reading: the classifier reads `z` alone, the limit of noising `b` out. It trains with the encoder and
    not after it, which keeps the label's signal in `z`. A series is reconstructed through its summaries.
    The discriminator learns faster than the encoder, and a negative estimate of the total correlation counts as
    zero. Otherwise the encoder exploits the discriminator's lag, and the gap widens.
    """

    Settings = FfvaeSettings

    def __init__(self, settings: FfvaeSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        width, size, groups = settings.width, max(settings.width // 2, 1), sum(shape.groups)
        self.encoder = Encoder(settings, shape)
        self.z, self.b = Latent(self.encoder.size, size), nn.Linear(self.encoder.size, groups)
        self.decoder = mlp(size + groups, width, shape.features)
        self.discriminator = mlp(size + groups, width, 1)
        self.classifier = mlp(size, width, shape.outputs)
        self.learning_rate_factors = {"discriminator": ADVERSARY_SPEED}

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations."""
        return True

    def loss(self, batch: Batch) -> Loss:
        """Both players' losses in one sum. The label loss and the total correlation choose the weights kept."""
        h, settings = self.encoder(batch), self.settings
        q, b = self.z(h), self.b(h)
        z = q.sample(batch.noise)
        joint = torch.cat([z, b.sigmoid()], 1)
        elbo = 0.5 * (self.decoder(joint) - batch.x).square().sum(1).mean() + q.kl().mean()
        predictiveness = bce(b, batch.attribute).mean()
        total_correlation = frozen(self.discriminator, joint).mean().relu()
        shuffled = torch.cat([z, b.sigmoid()[batch.noise.uniform(len(b)).argsort()]], 1)
        adversary = (
            bce(self.discriminator(joint.detach()), 1).mean() + bce(self.discriminator(shuffled.detach()), 0).mean()
        )
        label = self.task_loss(self.classifier(z), batch.y)
        own = settings.label_weight * label + settings.gamma * total_correlation
        return {"loss": own + elbo + settings.alpha * predictiveness + adversary, "monitor": own}

    def score(self, batch: Batch) -> Tensor:
        """The classifier's output on the mean of `z`."""
        return self.classifier(self.represent(batch))

    def represent(self, batch: Batch) -> Tensor:
        """The mean of `z`."""
        return self.z(self.encoder(batch)).mean
