"""Networks from [rows, hours, channels] to [rows, width]."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.encoders.unet import Unet
from trainables.layers import SEEDS_ARE_BATCHED
from trainables.settings import EncoderSettings

MOST_HOURS = 48  # no grid is longer


class PooledStates(nn.Module):
    """The mean and the last of the hidden states, which `states` gives as [rows, hours, width]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool = nn.Linear(2 * width, width)

    def states(self, series: Tensor) -> Tensor:
        """[rows, steps, width], from [rows, hours, channels]."""
        raise NotImplementedError

    def forward(self, series: Tensor) -> Tensor:
        """[rows, width]."""
        states = self.states(series)
        return self.pool(torch.cat([states.mean(1), states[:, -1]], 1))


class Recurrent(PooledStates):
    """An LSTM or a plain RNN. `vmap` cannot batch torch's own, so seeds that train together spell it out."""

    def __init__(self, cell: nn.RNNBase) -> None:
        super().__init__(cell.hidden_size)
        self.cell = cell

    def states(self, series: Tensor) -> Tensor:
        """The hidden state after each hour."""
        return self._spelled_out(series) if SEEDS_ARE_BATCHED.get() else self.cell(series)[0]

    def _spelled_out(self, series: Tensor) -> Tensor:
        cell: Any = self.cell
        width, recurrent = cell.hidden_size, cell.weight_hh_l0.T
        hidden = memory = series.new_zeros(len(series), width)
        states = []
        for inputs in F.linear(series, cell.weight_ih_l0, cell.bias_ih_l0 + cell.bias_hh_l0).unbind(1):
            gates = inputs + hidden @ recurrent
            if isinstance(cell, nn.LSTM):
                admit, keep, _, show = gates.sigmoid().chunk(4, 1)
                memory = torch.addcmul(keep * memory, admit, gates[:, 2 * width : 3 * width].tanh())
                hidden = show * memory.tanh()
            else:
                hidden = gates.tanh()
            states.append(hidden)
        return torch.stack(states, 1)


class Cnn(PooledStates):
    """Two convolutions, each of which halves the hours."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(width)
        first, second = nn.Conv1d(channels, width, 3, 2, padding=1), nn.Conv1d(width, width, 3, 2, padding=1)
        self.layers = nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    def states(self, series: Tensor) -> Tensor:
        """One state for every four hours."""
        return self.layers(series.transpose(1, 2)).transpose(1, 2)


class Transformer(PooledStates):
    """One encoder layer, with learned positions."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(width)
        self.embed = nn.Linear(channels, width)
        self.position = nn.Parameter(0.02 * torch.randn(MOST_HOURS, width))
        heads = 2 if width % 2 == 0 else 1
        layers = [nn.TransformerEncoderLayer(width, heads, 2 * width, 0, batch_first=True, norm_first=True)]
        self.layers = nn.Sequential(*layers, nn.LayerNorm(width))

    def states(self, series: Tensor) -> Tensor:
        """One state for each hour."""
        return self.layers(self.embed(series) + self.position[: series.shape[1]])


def sequence_network(settings: EncoderSettings, channels: int) -> nn.Module:
    """The network that the `encoder` setting names, for series with this many channels."""
    if settings.encoder == "unet":
        return Unet(channels, settings.channels, settings.width)
    if settings.encoder in ("lstm", "rnn"):
        return Recurrent(
            (nn.LSTM if settings.encoder == "lstm" else nn.RNN)(channels, settings.width, batch_first=True)
        )
    return (Cnn if settings.encoder == "cnn" else Transformer)(channels, settings.width)
