"""What a method is: its settings, a loss for one batch and a score for some rows, written for one seed."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables import settings as base
from trainables.rows import Batch, Rows
from trainables.shape import Shape

S = TypeVar("S", bound=base.Settings)
Loss = Tensor | dict[str, Tensor]


class Method(nn.Module, Generic[S]):
    """Subclass this for a network: build it in `__init__`, and write `loss` and `score`.

    Seeds, devices, the optimiser, checkpoints, thresholds, metrics and storage are done outside it.

    Args:
        settings: An instance of the class's `Settings`.
        shape: The sizes and counts of the data.

    Example:
        `examples/my_method.py` penalises the gap between the groups' mean scores in twenty lines.
    """

    Settings: ClassVar[type[base.Settings]] = base.EncoderSettings
    parent: nn.Module  # if the settings name a parent, it is built here and its shared weights are loaded

    def __init__(self, settings: S, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        self.learning_rate_factors: dict[str, float] = {}  # submodules that learn at a multiple of `lr`

    def loss(self, batch: Batch) -> Loss:
        """A number to minimise; or a dict with it under `loss`, and other numbers to log.

        The weights kept are those with the lowest validation `monitor`, or `loss` if there is none.
        Draw randomness from `batch.noise`. Change buffers in place, and only while `self.training`.
        """
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        """[rows, shape.outputs]: logits, or the standardised value of a numeric label.

        The batch has no labels, and has the groups only if the settings' `reads_attribute` is true.
        """
        raise NotImplementedError

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        """Before training: tensors with one entry for each record, which `loss` reads as `batch[name]`."""
        return {}

    def finish(self, batch: Batch) -> None:
        """After training, with all the training rows."""

    def quantiles(self, batch: Batch, levels: Sequence[float]) -> Tensor | None:
        """[rows, levels]: a numeric label's quantiles in its own units, if the method predicts its distribution.

        Without them, its quantiles are its score plus those of its validation errors.
        """
        return None

    def represent(self, batch: Batch) -> Tensor | None:
        """[rows, any]: a fair representation, if the method makes one."""
        return None

    def stages(self, batch: Batch) -> Iterator[float]:
        """For a method that works in time: be the model that stops at each time in turn, and yield it."""
        yield from ()

    def together(self, device: torch.device) -> bool:
        """Whether seeds should train as one batched model. If that proves impossible, they do not."""
        settings = self.settings
        if not isinstance(settings, base.EncoderSettings):
            return not settings.on_graphs
        if device.type == "cpu":
            return settings.learning_encoder not in base.SEQUENCE_ENCODERS and settings.width <= 64
        return settings.learning_encoder != "transformer"

    @property
    def replayable(self) -> bool:
        """Whether a GPU may record one step and replay it. `batch.progress` is then a tensor on the card.

        The loss must run the same operations at every step, and neither read a result nor keep state in Python.
        """
        return False

    def task_loss(self, score: Tensor, y: Tensor, weight: Tensor | None = None) -> Tensor:
        """Cross-entropy or squared error, averaged over rows."""
        if self.shape.task == "multiclass":
            losses = -score.log_softmax(-1).gather(-1, y[..., None])[..., 0]
        elif self.shape.task == "binary":
            losses = F.softplus(score[..., 0] * (1 - 2 * y))
        else:
            losses = (score[..., 0] - y) ** 2
        return (losses if weight is None else losses * weight).mean()

    def expected(self, score: Tensor) -> Tensor:
        """Probabilities from logits; a numeric prediction as it is."""
        if self.shape.task == "regression":
            return score
        return score.sigmoid() if self.shape.task == "binary" else score.softmax(-1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """What `loss` returns, always as a dict."""
        found = self.loss(batch)
        return found if isinstance(found, dict) else {"loss": found}
