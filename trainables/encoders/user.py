"""A user's own torch module as the encoder."""

from torch import Tensor, nn

from trainables.base.errors import BadInput
from trainables.base.user_code import built_user_network


class UserEncoder(nn.Module):
    """The module is built as `Net(inputs, width)`, and must give [rows, width].

    It reads a table as [rows, inputs], and series as [rows, hours, inputs].
    """

    def __init__(self, name: str, inputs: int, width: int) -> None:
        super().__init__()
        self.name, self.width = name, width
        self.network = built_user_network(name, inputs, width)

    def forward(self, x: Tensor) -> Tensor:
        """The module's output, once its shape is checked."""
        encoding = self.network(x)
        if encoding.shape != (len(x), self.width):
            raise BadInput(
                f"encoder '{self.name}' was given {list(x.shape)} and must return [rows, width], which is "
                f"{[len(x), self.width]}, and not {list(encoding.shape)}"
            )
        return encoding
