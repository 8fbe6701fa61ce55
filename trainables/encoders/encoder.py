"""The encoder that any table or series method takes, chosen by the `encoder` setting."""

import math
from collections import OrderedDict

import torch
from torch import Tensor, nn

from trainables.base.user_code import is_user_class
from trainables.encoders.sequence import sequence_network
from trainables.encoders.shared import SharedEncoder
from trainables.encoders.user import UserEncoder
from trainables.rows import Batch
from trainables.settings import SEQUENCE_ENCODERS, EncoderSettings
from trainables.shape import Shape


class Encoder(nn.Module):
    """Turns a batch into an encoding [rows, size], in the way that the `encoder` setting names.

    Unless the settings say `end_to_end`, that network is shared and frozen, and two dense layers learn from its score,
    as they do from the trees' with `boosted`. The encoding's last entries are then that score itself.

    Args:
        settings: The method's settings.
        shape: The sizes of the data.
        layers_after_sequence: If false, the output of a sequence network, or of a user's own, is the encoding,
            beside any static columns. Otherwise two dense layers follow it.

    Example:
        In a method's constructor, `self.encoder = Encoder(settings, shape)` and `self.head = self.encoder.head()`.
        Its score is then `self.head(self.encoder(batch))`.
    """

    def __init__(self, settings: EncoderSettings, shape: Shape, layers_after_sequence: bool = True) -> None:
        super().__init__()
        self.shape, self.kind, self.rate, width = shape, settings.encoder, settings.dropout, settings.width
        shared = settings.shared_encoder()
        self.shared_encoder = SharedEncoder(lambda: _scorer(shared, shape), shape) if shared else None
        self.boosted = shape.outputs if shared or self.kind == "boosted" else 0  # the size of the score it starts from
        self.narrow = bool(self.boosted and settings.narrow)
        self.group_probes = shape.group_probes if settings.uses_group_trees else 0
        self.reads_series = bool(shape.hours) and not self.boosted and self.kind != "summary"
        columns = (shape.probes if self.narrow else shape.features) + self.group_probes
        self.inputs = 2 * shape.channels if self.reads_series else columns  # the last axis of `read`
        self.sequence = None if shared else self._network(settings)
        if self.reads_series:
            first = (width if self.sequence else self.inputs * shape.hours) + shape.static
        else:
            first = width if self.sequence else self.inputs
        self.dense = layers_after_sequence or self.sequence is None
        self.size = width + self.boosted if self.dense else first
        if self.dense:
            self.hidden = nn.Linear(first, width)
            self.trees = nn.Parameter(torch.randn(self.boosted, width) / 8) if self.boosted else None
            self.out = nn.Linear(width, width)

    def _network(self, settings: EncoderSettings) -> nn.Module | None:
        if is_user_class(self.kind):
            return UserEncoder(self.kind, self.inputs, settings.width, self.shape)
        return sequence_network(settings, self.inputs) if self.kind in SEQUENCE_ENCODERS else None

    def read(self, batch: Batch) -> Tensor:
        """The input proper: the series with its mask, the probes, or the columns."""
        if self.reads_series:
            return batch.series
        if self.shared_encoder and self.narrow:
            return self.shared_encoder(batch)
        columns = batch.probes if self.narrow else batch.x
        return torch.cat([columns, batch.group_probes], 1) if self.group_probes else columns

    def forward(self, batch: Batch, inputs: Tensor | None = None) -> Tensor:
        """`inputs` stands in for `read(batch)`."""
        x = self.read(batch) if inputs is None else inputs
        x = self.sequence(x) if self.sequence else x.flatten(1)
        rate = self.rate if self.training and self.dense else 0.0
        if self.reads_series:
            x = torch.cat([batch.noise.dropout(x, rate), batch.x[:, : self.shape.static]], 1)
        if not self.dense:
            return x
        h = self.hidden(x)
        if self.trees is not None:
            prior = self.shared_encoder(batch)[:, -self.boosted :] if self.shared_encoder else batch.prior
            h = h + prior @ self.trees
        h = self.out(batch.noise.dropout(h.relu(), rate)).relu()
        return torch.cat([h, prior], 1) if self.boosted else h

    @torch.no_grad()
    def head(self) -> nn.Linear:
        """A linear layer to the score, which starts as the shared model's prediction or as the base rate."""
        head = nn.Linear(self.size, self.shape.outputs)
        head.bias.zero_()
        if self.boosted:
            head.weight.zero_()
            head.weight[:, -self.boosted :] = torch.eye(self.boosted)
        elif counts := self.shape.class_counts:
            head.bias.copy_(torch.tensor([math.log(n / counts[0]) for n in counts[-self.shape.outputs :]]))
        return head


def _scorer(settings: EncoderSettings, shape: Shape) -> nn.Module:
    """The network of `plain`, whose weights it loads."""
    encoder = Encoder(settings, shape)
    return nn.Sequential(OrderedDict(encoder=encoder, head=encoder.head()))
