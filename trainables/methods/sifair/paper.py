"""The fields and losses as the paper prints them in section 3.3 and algorithm 1."""

import torch
from torch import Tensor, nn

from trainables.layers import mlp
from trainables.methods.sifair.disentangle import Layout
from trainables.methods.sifair.flow import FieldLosses, Flow, time_input
from trainables.methods.sifair.settings import SifairSettings
from trainables.methods.sifair.target import draw_coupling, random_world
from trainables.rows import Batch, Rows
from trainables.shape import Shape

TIMES = 101  # at which C(ε₀) is looked for


class PaperFields(nn.Module):
    """Three-layer MLPs that see only t and x."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.removed, size = layout.removed, layout.size
        self.structural = mlp(size - layout.removed + 1, width, width, size)
        self.sensitive = mlp(layout.removed + 1, width, width, size)
        self.score = mlp(size + 1, width, width, size)

    def parts(self, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """v^S(t, S^u, C), v^A(t, S^b, A) and s(t, x)."""
        timed = torch.cat([x, time_input(t, x)], -1)
        sensitive = torch.cat([x[..., : self.removed], timed[..., -1:]], -1)
        return self.structural(timed[..., self.removed :]), self.sensitive(sensitive), self.score(timed)

    def forward(self, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """v = v^S + v^A (equation 14), and s."""
        structural, sensitive, score = self.parts(x, t)
        return structural + sensitive, score


class PaperTransport(Flow):
    """The fields learn the whole way to the target, smoothing included."""

    fields: PaperFields

    def __init__(self, settings: SifairSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.fields = PaperFields(self.layout, settings.width)

    def losses(self, batch: Batch) -> FieldLosses:
        """Equations 11 to 13 and 15: sums over a state's coordinates, and means over the nodes.

        `score_loss: denoiser` weighs each node's term of equation 13 by γ². That is the squared error of η = −γs as
        an estimate of z, less a constant. It has the same minimum, and is not singular at the ends.
        """
        settings, schedule = self.settings, self.schedule
        x0, x1, _ = draw_coupling(batch, random_world(batch))
        t, z = self.times(batch), batch.noise.normal(*x0.shape)
        gamma = schedule.gamma2(t).sqrt()
        structural, sensitive, s = self.fields.parts(x0.lerp(x1, t) + gamma * z, t)
        v = structural + sensitive

        velocity = (v * (v / 2 - (x1 - x0))).sum(1).mean()
        terms = s * (s / 2 + z / gamma)
        score = (terms if settings.score_loss == "printed" else terms * gamma.square()).sum(1).mean()
        orthogonality = (structural * sensitive).sum(1).abs().mean()
        grid = torch.linspace(0, 1, TIMES, device=t.device)
        score_weight = (schedule.gamma_gamma_dot(grid) - settings.eps0).square().max()  # C(ε₀)

        moving, diffusing = velocity + settings.orthogonality * orthogonality, score_weight * score
        totals = {"both": moving + diffusing, "velocity": moving, "score": diffusing}
        return FieldLosses(totals[settings.losses], velocity, score)

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """Algorithm 3."""
        return self.follow(self.fields, self.start(rows, nodes), nodes, noise)
