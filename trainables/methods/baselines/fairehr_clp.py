"""FairEHR-CLP."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.encoders.encoder import Encoder
from trainables.layers import bce, frozen, mlp, other_groups
from trainables.method import Loss, Method
from trainables.methods.baselines.settings import FairehrSettings
from trainables.rows import Batch
from trainables.shape import Shape

LATENT = 8
CONTRASTED = 128  # rows of a batch that serve as each other's negatives


class FairehrClp(Method[FairehrSettings]):
    """Wang et al., "FairEHR-CLP: towards fairness-aware clinical predictions with contrastive learning in
    multimodal electronic health records", 2024.

    Each row gets a twin with redrawn demographics and a GAN-made record. A learned gate weighs the fused
    record and demographics; the loss is class-weighted cross-entropy and a contrastive term between twins.

    Our reading: there are no clinical notes. The GAN trains alongside; it varies each time step of the real
    record, and is held near it by a squared error, so that the twin is the same patient.
    """

    Settings = FairehrSettings

    def __init__(self, settings: FairehrSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.encoder = Encoder(settings, shape)
        width, size, inputs = settings.width, self.encoder.size, self.encoder.inputs
        self.generator, self.discriminator = mlp(inputs + LATENT, width, inputs), mlp(inputs, width, 1)
        self.demographics = mlp(sum(shape.groups), width, width)
        self.fusion, self.gate = mlp(size + width, width, size, silent=True), nn.Linear(size + width, size)
        self.head = self.encoder.head()
        counts = torch.tensor(shape.class_counts or [1.0])
        self.class_weights = nn.Buffer(counts.sum() / (len(counts) * counts), persistent=False)

    def _fuse(self, h: Tensor, attribute: Tensor) -> Tensor:
        both = torch.cat([h, self.demographics(attribute)], 1)
        return (h + self.fusion(both)) * 2 * self.gate(both).sigmoid()

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations."""
        return True

    def loss(self, batch: Batch) -> Loss:
        """The label loss and the contrast between twins, which choose the weights kept, plus the GAN's losses."""
        noise, settings, real = batch.noise, self.settings, self.represent(batch)
        weight = self.class_weights[batch.y] if self.shape.classes else None
        label = self.task_loss(self.head(real), batch.y, weight)

        few = batch.at(batch.index[:CONTRASTED])
        x = self.encoder.read(few)
        made = x + self.generator(torch.cat([x, noise.normal(*x.shape[:-1], LATENT)], -1))
        gan = bce(frozen(self.discriminator, made), 1).mean() + (made - x).square().mean()
        gan = gan + bce(self.discriminator(x), 1).mean() + bce(self.discriminator(made.detach()), 0).mean()
        redrawn = other_groups(few.groups, self.shape.groups, noise.uniform(*few.groups.shape))
        twin = self._fuse(self.encoder(few, made.detach()), redrawn)
        similarity = F.normalize(real[:CONTRASTED], dim=1) @ F.normalize(twin, dim=1).T / settings.temperature
        contrast = -similarity.log_softmax(1).diagonal().mean()
        own = (1 - settings.alpha) * label + settings.alpha * contrast
        return {"loss": own + gan, "monitor": own}

    def score(self, batch: Batch) -> Tensor:
        """The head's output on the fused encoding."""
        return self.head(self.represent(batch))

    def represent(self, batch: Batch) -> Tensor:
        """The record's encoding, fused with its demographics."""
        return self._fuse(self.encoder(batch), batch.attribute)
