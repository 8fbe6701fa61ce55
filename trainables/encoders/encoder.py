"""The encoder that any table or series method takes, chosen by the `encoder` setting."""

import math

import torch
from torch import Tensor, nn

from trainables.encoders.sequence import sequence_network
from trainables.rows import Batch
from trainables.settings import SEQUENCE_ENCODERS, EncoderSettings
from trainables.shape import Shape


class Encoder(nn.Module):
    """`encoder(batch)` is [rows, size]. With `boosted`, its last entries are the trees' score itself."""

    def __init__(self, settings: EncoderSettings, shape: Shape, layers_after_sequence: bool = True) -> None:
        """Without `layers_after_sequence`, a sequence network's output and the static columns are the encoding."""
        super().__init__()
        self.shape, self.kind, self.rate, width = shape, settings.encoder, settings.dropout, settings.width
        self.boosted = shape.outputs if self.kind == "boosted" else 0
        self.size = width + self.boosted
        self.sequence = sequence_network(settings, 2 * shape.channels) if self.kind in SEQUENCE_ENCODERS else None
        self.reads_series = bool(self.sequence or (self.kind == "mlp" and shape.hours))
        self.narrow = bool(self.boosted and settings.narrow)
        columns = shape.probes if self.narrow else shape.features
        self.inputs = 2 * shape.channels if self.reads_series else columns  # the last axis of `read`
        self.dense = layers_after_sequence or self.sequence is None
        if not self.dense:
            self.size += shape.static
            return
        first = width if self.sequence else self.inputs * (shape.hours if self.reads_series else 1)
        self.hidden = nn.Linear(first + shape.static * self.reads_series, width)
        self.trees = nn.Parameter(torch.randn(self.boosted, width) / 8) if self.boosted else None
        self.out = nn.Linear(width, width)

    def read(self, batch: Batch) -> Tensor:
        """The input proper: the series with its mask, the probes, or the columns."""
        return batch.series if self.reads_series else batch.probes if self.narrow else batch.x

    def forward(self, batch: Batch, inputs: Tensor | None = None) -> Tensor:
        """`inputs` stands in for `read(batch)`."""
        x = self.read(batch) if inputs is None else inputs
        rate = self.rate if self.training and self.dense else 0.0
        if self.reads_series:
            x = self.sequence(x) if self.sequence else x.flatten(1)
            x = torch.cat([batch.noise.dropout(x, rate), batch.x[:, : self.shape.static]], 1)
        if not self.dense:
            return x
        h = self.hidden(x)
        if self.trees is not None:
            prior = batch.prior
            h = h + prior @ self.trees
        h = self.out(batch.noise.dropout(h.relu(), rate)).relu()
        return torch.cat([h, prior], 1) if self.boosted else h

    @torch.no_grad()
    def head(self) -> nn.Linear:
        """A linear layer to the score, which starts as the trees' prediction or as the base rate."""
        head = nn.Linear(self.size, self.shape.outputs)
        head.bias.zero_()
        if self.boosted:
            head.weight.zero_()
            head.weight[:, -self.boosted :] = torch.eye(self.boosted)
        elif counts := self.shape.class_counts:
            head.bias.copy_(torch.tensor([math.log(n / counts[0]) for n in counts[-self.shape.outputs :]]))
        return head
