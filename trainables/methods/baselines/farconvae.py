"""FarconVAE."""

import torch
from torch import Tensor

from trainables.encoders.encoder import Encoder
from trainables.layers import bce, mlp, other_groups
from trainables.method import Loss, Method
from trainables.methods.baselines.gaussian import Gaussian, Latent
from trainables.methods.baselines.settings import FarconvaeSettings
from trainables.rows import Batch
from trainables.shape import Shape


class Farconvae(Method[FarconvaeSettings]):
    """Oh et al., "Learning fair representation via distributional contrastive disentanglement", KDD 2022.

    A row and its attribute-swapped twin each give two Gaussians, `z_x` and `z_s`. The loss is reconstruction
    + the label loss on `z_x` + β·KL + α·contrast + γ·reconstruction with the two `z_x` swapped.

    Our reading: the original's encoder also reads the label, and a guess of it outside training. Ours never
    does, though with `boosted` it has the trees' guess throughout. A series is reconstructed through its
    summaries.
    """

    Settings = FarconvaeSettings

    def __init__(self, settings: FarconvaeSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        width, size, groups = settings.width, max(settings.width // 2, 1), sum(shape.groups)
        self.encoder = Encoder(settings, shape)
        self.z_x, self.z_s = (Latent(self.encoder.size + groups, size) for _ in range(2))
        self.decoder = mlp(2 * size, width, shape.features + groups)
        self.classifier = mlp(size, width, shape.outputs)

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations."""
        return True

    def loss(self, batch: Batch) -> Loss:
        """The sum of all its terms. The label loss and the contrast choose the weights kept."""
        h, noise, settings = self.encoder(batch), batch.noise, self.settings
        twin = other_groups(batch.groups, self.shape.groups, noise.uniform(*batch.groups.shape))
        s = torch.stack([batch.attribute, twin])  # the first axis is [row, twin] from here on
        inputs = torch.cat([h.expand(2, -1, -1), s], -1)
        q_x, q_s = self.z_x(inputs), self.z_s(inputs)
        z_x, z_s = q_x.sample(noise), q_s.sample(noise)

        def reconstruction(z: Tensor) -> Tensor:
            x, groups = self.decoder(torch.cat([z, z_s], -1)).split([self.shape.features, s.shape[-1]], -1)
            return (x - batch.x).square().mean() + bce(groups, s).mean()

        def swapped(q: Gaussian) -> Gaussian:
            return Gaussian(q.mean.flip(0), q.log_variance.flip(0))

        apart = (-q_s.symmetric_kl(swapped(q_s))).exp() + (-q_x.symmetric_kl(q_s)).exp()
        contrast = (q_x.symmetric_kl(swapped(q_x)) + apart).mean()
        own = self.task_loss(self.classifier(z_x[0]), batch.y) + settings.alpha * contrast
        rest = reconstruction(z_x) + settings.gamma * reconstruction(z_x.flip(0))
        return {"loss": own + rest + settings.beta * (q_x.kl() + q_s.kl()).mean(), "monitor": own}

    def score(self, batch: Batch) -> Tensor:
        """The classifier's output on the mean of `z_x`."""
        return self.classifier(self.represent(batch))

    def represent(self, batch: Batch) -> Tensor:
        """The mean of `z_x`."""
        return self.z_x(torch.cat([self.encoder(batch), batch.attribute], 1)).mean
