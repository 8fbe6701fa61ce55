"""ξ for classes and groups, from a flow of the prediction for each cell: ξ = ∫ t/(1 − t)·E‖v_P − v_Q‖² dt."""

import torch
from torch import Tensor, nn

from trainables.base.arrays import GOLDEN
from trainables.methods.cicfm.estimator import Dependence
from trainables.methods.cicfm.heads import Damping
from trainables.methods.cicfm.memory import kept_share
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.shared.cells import Cells
from trainables.rows import Batch
from trainables.shape import Shape

PAIRS, FEWEST_PAIRS, MOST_PAIRS = 1024, 32, 128  # of points with opposite noise: in a step, and for one cell
# The penalty acts between these times. Earlier ones show only the means, and later ones mostly a batch's noise.
FIRST, LAST, EARLY_SHARE = 0.4, 0.92, 0.125
# The penalty's ridge keeps thin tails from making a noisy gradient, and does not move its zero. ξ has hardly any.
PENALTY_RIDGE, XI_RIDGE = 0.004, 1e-4
STRENGTH = 3.0  # so that one range of λ suits both these flows and histograms


class CellFlows(nn.Module):
    """P is the flow of u in one (label, group) cell, and Q that in the mixture of the label's cells.

    All are trained by flow matching. They share a hidden layer, which learns by gradient. Each has an output layer
    of its own, which is the least-squares fit at every step, so no flow lags behind the generator.
    """

    def __init__(self, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.cells, width = settings, Cells(shape), settings.head_width
        order = torch.rand(shape.outputs, width).argsort()
        self.centres = nn.Parameter(torch.linspace(-2, 2, width)[order])
        used = self.cells.equal.flatten().nonzero()[:, 0]
        label = used // self.cells.size[2]
        self.pairs = min(max(PAIRS // max(len(used), 1), FEWEST_PAIRS), MOST_PAIRS)
        self.used = nn.Buffer(used, persistent=False)
        self.rivals = nn.Buffer((label[:, None] == label).float(), persistent=False)
        self.rows = nn.Buffer(torch.zeros(len(used), 1, 1), persistent=False)
        self.sums = nn.Buffer(torch.zeros(len(used), width, width + shape.outputs), persistent=False)

    def quantiles(self, u: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """[cells, points, values]: each cell's rows at the same evenly spaced ranks. Then how many rows it has."""
        cell, member = self.cells.of(batch)
        outside = self.cells.size.numel()
        cell = torch.where(member > 0, cell, outside)
        order = (cell + 0.9 * u[:, :1].detach().nan_to_num().sigmoid()).flatten().argsort()
        counts = u.new_zeros(outside + 1).scatter_add(0, cell.flatten(), member.flatten())
        first, rows = (counts.cumsum(0) - counts)[self.used, None], counts[self.used, None]
        shares = (torch.arange(2 * self.pairs, device=u.device) + 0.99 * batch.noise.uniform(1)) / (2 * self.pairs)
        places = (first.long() + (shares * rows).long()).clamp(max=len(order) - 1)
        return u[order[places] // cell.shape[1]], rows[..., None]

    def paths(self, values: int, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """[points, ·]: the noise, the time, and the span of time that the point stands for.

        Every cell gets the same, so cells with the same scores have exactly the same flow.
        """
        n = batch.noise.normal(self.pairs, values)
        points = torch.arange(2 * self.pairs, device=n.device)[:, None]
        even = (points // 2 * GOLDEN + batch.noise.uniform(1)) % 1
        slope = torch.where(even < EARLY_SHARE, FIRST / EARLY_SHARE, (LAST - FIRST) / (1 - EARLY_SHARE))
        return torch.stack([n, -n], 1).flatten(0, 1), FIRST + slope * (even - EARLY_SHARE), slope / len(points)

    def hidden(self, damping: Damping) -> Tensor:
        """Shares of the centres, which sharpen as the noise falls. A velocity is `damping.field(hidden @ layer)`."""
        distance = (damping.scaled[..., None] - self.centres).square().mean(-2)
        bumps = (-(distance * (1.5 * damping.t / (1.3 - damping.t)).square()).clamp(max=30)).exp()
        return bumps / bumps.sum(-1, keepdim=True)

    def _output_layers(self, means: Tensor, weights: Tensor, ridge: float) -> Tensor:
        """Those of P and of Q for each cell, where cells mix by `weights`. `means` are the normal equations."""
        width, shares = means.shape[1], self.rivals * weights.flatten()
        mixed = shares / shares.sum(1, keepdim=True).clamp(min=1e-9) @ means.flatten(1)
        gram, moments = torch.stack([means, mixed.view(means.shape)]).tensor_split([width], 3)
        return torch.linalg.solve_ex(gram + ridge * torch.eye(width, device=gram.device), moments).result

    def forward(self, u: Tensor, batch: Batch) -> Dependence:
        """The penalty is the cells' KL from their mixture when both are noised to a time, averaged over the times.

        At time s, that KL is ξ's integral up to s, and its gradient at a row is s²/(1 − s)·E[v_P − v_Q].
        """
        x, fresh = self.quantiles(u, batch)
        n, t, span = self.paths(u.shape[1], batch)
        damping = Damping((1 - t) * n + t * x.detach(), t)
        live = self.hidden(damping) * ((1 - t) / damping.variance)  # so that the velocity is linear in the layer
        features, target = live.detach(), x.detach() - n - damping.field(0.0)
        sums, rows = fresh / len(t) * (features.mT @ torch.cat([features, target], 2)), fresh
        if self.training:
            kept = kept_share(self.settings, self.rows, fresh)
            sums, rows = self.sums.mul_(kept).add_(sums), self.rows.mul_(kept).add_(rows)
        means, population = sums / rows.clamp(min=1e-9), self.cells.population.flatten()[self.used, None, None]
        weights = self.cells.equal.flatten()[self.used, None, None] if self.settings.equal_cells else population

        p, q = self._output_layers(means, weights * (rows > 0), PENALTY_RIDGE)
        gap, present, odds = features @ (p - q), weights * (fresh > 0), span * t / (1 - t)
        head_loss = (present * (live @ p - target).square()).sum() / len(t)
        divergence = (present * odds * ((LAST - t) / (LAST - FIRST)).clamp(max=1) * gap.square()).sum()
        pull = (present * odds * t * (t > FIRST) / (LAST - FIRST) * gap * x).sum()

        p, q = self._output_layers(means, population * (rows > 0), XI_RIDGE)
        terms = (population * (fresh > 0) * odds * (features @ (p - q)).square()).sum((1, 2))
        partitions = terms.new_zeros(self.cells.size[0]).scatter_add(0, self.used // self.cells.size[1:].numel(), terms)
        penalty = STRENGTH / u.shape[1] * (divergence + pull - pull.detach())
        return Dependence(penalty, partitions.max(), head_loss)  # ξ is largest in the finest partition
