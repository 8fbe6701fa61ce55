"""A numeric label on a scale where it is about standard normal, and back."""

import torch
from torch import Tensor, nn

from trainables.shape import Shape

KNOTS, REACH = 1024, 4.0


class LabelScale(nn.Module):
    """A rising table of label values, at even steps of the normal scale from −REACH to REACH.

    With `ranks` they are training labels. Nothing outside their range can then come back, and a value that many
    rows share, such as zero, takes up a stretch of the scale and comes back exactly.
    """

    def __init__(self, kind: str, shape: Shape) -> None:
        super().__init__()
        self.kind, self.shape = kind, shape
        self.grid = nn.Buffer(torch.linspace(-REACH, REACH, KNOTS, dtype=torch.float64), persistent=False)
        self.knots = nn.Buffer(shape.label_mean + shape.label_scale * self.grid)

    def fit(self, labels: Tensor) -> None:
        """`labels` are the training rows', in their own units."""
        if self.kind == "ranks":
            self.knots.copy_(labels.sort().values[(torch.special.ndtr(self.grid) * len(labels)).long()])
        elif self.kind == "log":
            shift = torch.where(labels.min() > 0, 0, 1 - labels.min())
            logs = (labels + shift).log()
            self.knots.copy_((logs.mean() + logs.std() * self.grid).exp() - shift)

    def standardised_knots(self) -> Tensor:
        """The table in the units of `batch.y`."""
        return ((self.knots - self.shape.label_mean) / self.shape.label_scale).float()

    def to_normal(self, y: Tensor, uniform: Tensor) -> Tensor:
        """Of standardised labels. `uniform` places each within the stretch that its value takes up."""
        knots, shares = self.standardised_knots(), torch.special.ndtr(self.grid).float()
        below = shares[(torch.searchsorted(knots, y) - 1).clamp(min=0)]
        above = shares[torch.searchsorted(knots, y, right=True).clamp(max=KNOTS - 1)]
        return torch.special.ndtri(torch.lerp(below, above, uniform))

    def to_label(self, normal: Tensor) -> Tensor:
        """In the label's own units, with 64 bits."""
        place = ((normal.double().nan_to_num() + REACH) * ((KNOTS - 1) / (2 * REACH))).clamp(0, KNOTS - 1)
        below = place.detach().long().clamp(max=KNOTS - 2)
        return torch.lerp(self.knots[below], self.knots[below + 1], place - below)
