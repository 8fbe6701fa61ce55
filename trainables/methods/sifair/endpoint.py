"""The default fields: an exact linear estimate of where a node should end, and a network for the rest.

Their context is the node's starting state x0 and its features. Write m for the linear estimate and r = x1 − m
for its error. Then x_t = x0 + t·(m − x0) + y, where y = t·r + γz is the way off the straight line to m. The
network estimates r from the context, t and y, and both fields follow from that one estimate:

    v = m − x0 + r̂,        s = −(y − t·r̂)/γ².
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.fields import FieldsAt, FieldValues
from trainables.methods.sifair.target import OBSERVED, SIMILAR, TARGET_NOISE, Coupling

RIDGE = 1e-3


class LinearEndpoint(nn.Module):
    """The least-squares estimate of the target from a node's context, under equation 9's two constraints."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.zeros(inputs + 1, size))

    def fit(self, table: Coupling, consistency: float, lipschitz: float) -> None:
        """Minimise the mean of ‖m − x1‖² + consistency·‖m − m(counterfactual)‖² + lipschitz·‖m − m(similar)‖².

        Each tensor of `table` is [nodes, slots, ·]: the observed world, the counterfactual ones, a similar node.
        """
        inputs = F.pad(table.context, (0, 1), value=1.0)
        own, targets = inputs[:, :SIMILAR].flatten(0, 1), table.x1[:, :SIMILAR].flatten(0, 1)
        changes = inputs - inputs[:, OBSERVED, None]
        system = (
            second_moment(own).double()
            + consistency * second_moment(changes[:, OBSERVED + 1 : SIMILAR].flatten(0, 1))
            + lipschitz * second_moment(changes[:, SIMILAR])
            + RIDGE * torch.eye(own.shape[1], device=own.device)
        )
        self.weight.copy_(torch.linalg.solve_ex(system, (own.T @ targets / len(own)).double()).result)

    def forward(self, context: Tensor) -> Tensor:
        """[nodes, size]."""
        return F.linear(context, self.weight[:-1].T, self.weight[-1])


class EndpointFields(nn.Module):
    """A three-layer MLP whose last hidden layer takes t and y. So the first layer runs once for all of a path."""

    def __init__(self, layout: Layout, inputs: int, width: int) -> None:
        super().__init__()
        self.size = layout.size
        self.keep = nn.Buffer(layout.kept(), persistent=False)
        self.linear = LinearEndpoint(inputs, layout.size)
        self.trunk = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width))
        self.from_path = nn.Parameter(torch.zeros(layout.size, width))
        self.from_time = nn.Parameter(torch.zeros(width))
        self.output = nn.Parameter(torch.zeros(width, layout.size))  # untrained, the flow ends at m

    def given(self, context: Tensor, spread: Tensor) -> FieldsAt:
        """The fields of the nodes that have this context. `spread` is the typical size of r."""
        start = context[..., : self.size]
        straight, hidden, output = self.linear(context) - start, self.trunk(context), self.output * self.keep

        def at(x: Tensor, t: Tensor, gamma2: Tensor) -> FieldValues:
            y = x - torch.addcmul(start, t, straight)
            # What y alone says of r if r is Gaussian, in units of its spread: nothing at t = 0, and all at t = 1.
            hint = y * (t * spread / ((t * spread).square() + gamma2 + 1e-8))
            r = F.silu(hidden + hint @ self.from_path + t * self.from_time) @ output
            score = (t * r - y) / (gamma2 + (t * TARGET_NOISE).square() + 1e-8)  # finite at both ends
            return FieldValues(straight + r, score, [r])

        return at


def second_moment(rows: Tensor) -> Tensor:
    """The mean of the rows' outer products; zeros if there are no rows."""
    return rows.T @ rows / max(len(rows), 1)
