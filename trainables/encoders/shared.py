"""A shared encoder, as one seed of a trial reads it: a few frozen networks, whose scores stand where the trees' do.

Like the trees, no member has seen the seed's validation labels. Each has also left out one fold of the training
rows, and is the one that scores them. Any other row gets the mean of the members.
"""

import hashlib
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from trainables.layers import content
from trainables.rows import Batch, Rows
from trainables.shape import SHARED_ENCODER, Shape
from trainables.tensors.noise import Noise
from trainables.trees.folds import row_folds, unseen_folds

CHUNK = 1024


class EncoderMember(nn.Module):
    """A network for the label, and linear probes of the groups that have seen the same rows."""

    def __init__(self, network: nn.Module, shape: Shape) -> None:
        super().__init__()
        self.network = network.requires_grad_(False)
        self.probes = nn.Buffer(torch.zeros(shape.features + 1, shape.probes - shape.outputs))

    def forward(self, rows: Rows, known: Tensor | None = None) -> Tensor:
        """[records, shape.probes]: the probes, and then the score. They are kept for later trials on this worker.

        `known` are the scores from the job that trained the network, which may have had a GPU.
        """

        def outputs() -> Tensor:
            scores = score_every_record(self.network.eval(), rows) if known is None else known.to(rows.device)
            return torch.cat([rows.x @ self.probes[:-1] + self.probes[-1], scores], 1)

        return rows.memo(hashlib.sha256(content(self)).digest(), outputs)


class SharedEncoder(nn.ModuleList):
    """One member for each fold of a seed's training rows, in the order of `unseen_folds`."""

    def __init__(self, network: Callable[[], nn.Module], shape: Shape) -> None:
        super().__init__(EncoderMember(network(), shape) for _ in unseen_folds(shape, 0))

    def take(self, trained: Mapping[str, Tensor], rows: Rows) -> None:
        """Load what `EncoderTraining` left for this seed."""
        self.load_state_dict({name: trained[f"{SHARED_ENCODER}.{name}"] for name in self.state_dict()})
        for place, member in enumerate(self):
            member(rows, trained[f"{SHARED_ENCODER}.{place}.scores"])

    def forward(self, batch: Batch) -> Tensor:
        """[rows, shape.probes]: the probes, and then the score."""
        return batch[SHARED_ENCODER] if SHARED_ENCODER in batch.extras else self.outputs(batch.all, batch.index)

    def outputs(self, rows: Rows, index: Tensor) -> Tensor:
        """Those of these records. During training, a training row's are out of fold."""
        each = torch.stack([member(rows)[index] for member in self], 2)
        if not rows.has_labels:
            return each.mean(2)
        own = rows.tensor(row_folds(rows.data)[:, None] == list(unseen_folds(rows.shape, rows.part)))[index]
        return torch.where(own.sum(1, keepdim=True) > 0, (each * own[:, None]).sum(2), each.mean(2))


def shared_encoders(model: nn.Module) -> list[SharedEncoder]:
    """Those among the model's submodules."""
    return [module for module in model.modules() if isinstance(module, SharedEncoder)]


@torch.no_grad()
def score_every_record(score: Callable[[Batch], Tensor], rows: Rows) -> Tensor:
    """[records, outputs]."""
    chunks, noise = torch.arange(len(rows), device=rows.device).split(CHUNK), Noise([0], 0, rows.device)
    return torch.cat([score(Batch(rows, chunk, noise)) for chunk in chunks])
