"""A user's own torch module as the encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.base.errors import BadInput
from trainables.base.user_code import built_user_network
from trainables.shape import Shape


class InFileOrder(nn.Module):
    """Puts the last axis of a table or of series in the order of the user's file. `size` is its new length.

    Whatever follows the features among the `inputs`, such as a node's attribute, stays at the end.
    """

    def __init__(self, shape: Shape | None, inputs: int, series: bool = False) -> None:
        super().__init__()
        places = None
        if shape and (order := shape.input_order):
            masks = [shape.channels + place for place in order.channels]
            places = order.channels + masks if series else [*order.places, *range(shape.features, inputs)]
        self.size = len(places) if places else inputs
        self.places = nn.Buffer(torch.tensor(places), persistent=False) if places else None

    def forward(self, x: Tensor) -> Tensor:
        """[..., inputs] to [..., size]."""
        return x if self.places is None else F.pad(x, (0, 1))[..., self.places]


class UserEncoder(nn.Module):
    """The module is built as `Net(inputs, width)`, and must give [rows, width].

    It reads a table as [rows, inputs], and series as [rows, hours, inputs].
    """

    def __init__(self, name: str, inputs: int, width: int, shape: Shape) -> None:
        super().__init__()
        self.name, self.width = name, width
        self.arrange = InFileOrder(shape, inputs, series=bool(shape.hours))
        self.network = built_user_network(name, self.arrange.size, width)

    def forward(self, x: Tensor) -> Tensor:
        """The module's output, once its shape is checked."""
        x = self.arrange(x)
        encoding = self.network(x)
        if encoding.shape != (len(x), self.width):
            raise BadInput(
                f"encoder '{self.name}' was given {list(x.shape)} and must return [rows, width], which is "
                f"{[len(x), self.width]}, and not {list(encoding.shape)}"
            )
        return encoding
