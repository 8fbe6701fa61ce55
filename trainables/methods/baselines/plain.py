"""The unconstrained model, and per-group thresholds on it."""

from typing import ClassVar

from torch import Tensor

from trainables.encoders.encoder import Encoder
from trainables.method import Loss, Method
from trainables.methods.baselines.settings import PlainSettings, ThresholdsSettings
from trainables.rows import Batch
from trainables.settings import EncoderSettings
from trainables.shape import Shape


class Plain(Method[EncoderSettings]):
    """The encoder and a linear head. With a shared encoder it is that encoder's own score, and learns nothing more."""

    Settings: ClassVar[type[EncoderSettings]] = PlainSettings

    def __init__(self, settings: EncoderSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.encoder = Encoder(settings, shape)
        self.head = self.encoder.head()
        if settings.unconstrained and settings.shared_encoder():  # or it would learn from the probes of the groups
            self.requires_grad_(False)

    @property
    def replayable(self) -> bool:
        """Every step runs the same operations."""
        return True

    def loss(self, batch: Batch) -> Loss:
        """Cross-entropy or squared error."""
        return self.task_loss(self.score(batch), batch.y)

    def score(self, batch: Batch) -> Tensor:
        """The head's output on the encoding."""
        return self.head(self.encoder(batch))


class Thresholds(Method[ThresholdsSettings]):
    """Cruz and Hardt, "Unprocessing seven years of algorithmic fairness", ICLR 2024.

    The scores are those of `plain` with the same settings, trained once. Only the decisions differ: see
    `trainables.scoring.group_thresholds`.
    """

    Settings = ThresholdsSettings
    parent: Plain

    def __init__(self, settings: ThresholdsSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.parent = Plain(settings, shape)

    def score(self, batch: Batch) -> Tensor:
        """The parent's score, unchanged."""
        return self.parent.score(batch)
