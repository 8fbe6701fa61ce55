"""Generators of a numeric label's whole distribution."""

import math

import torch
from torch import Tensor, nn

from trainables.encoders.encoder import Encoder
from trainables.layers import mlp
from trainables.methods.cicfm.generators.base import LinearHead, TaskLoss
from trainables.methods.cicfm.generators.label_scale import LabelScale
from trainables.methods.cicfm.ode import even_times, solve
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.rows import Batch, Rows
from trainables.shape import Shape

INTERVAL_END = 1.645  # of the standard normal's central 90%
SPREAD_REACH = 4.0  # the logarithm of the spread stays within this of 0


class GaussianHead(LinearHead):
    """No flow: on the scale that `label_scale` names, the label is normal, with a centre and a spread linear in h.

    A standard normal source s becomes centre + spread·residual(s), and here residual(s) = s. That map keeps order,
    so it carries each quantile of the source to the same quantile of the label. The mean has a head of its own,
    since a few extreme labels decide the mean and hardly move the quantiles.
    """

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(encoder, settings, shape)
        self.scale = LabelScale(settings.label_scale, shape)
        self.centre, self.spread = encoder.head(), mlp(encoder.size, 1, silent=True)
        self.source_ends = nn.Buffer(torch.tensor([-INTERVAL_END, INTERVAL_END]))

    def prepare(self, rows: Rows) -> None:
        """Fit the label's scale to this seed's training rows."""
        self.scale.fit(rows.tensor(rows.data.y, torch.float64)[rows.train])

    def fit(self, h: Tensor, batch: Batch, task_loss: TaskLoss) -> tuple[Tensor, Tensor]:
        """The penalty gets the prediction and, unless `penalise_interval` is off, both ends of the 90% interval."""
        mean, (residual, log_spread) = super().mean(h), self._observed_residual(h, batch)
        loss = task_loss(mean, batch.y) + (residual.square() / 2 + log_spread).mean()
        loss = loss + self._flow_loss(residual.detach(), h, batch)
        penalised = mean if self.settings.prediction == "mean" else self.predict(batch.noise.normal(len(h), 1), h)
        if self.settings.penalise_interval:
            penalised = torch.cat([penalised, self._normal(self.source_ends.expand(len(h), -1), h)], 1)
        return loss, penalised

    def finish(self, h: Tensor, batch: Batch) -> None:
        """Shift and widen the source until 5% of these rows' labels lie below their interval, and 5% above."""
        sources = self._carry(self._observed_residual(h, batch)[0], h, backwards=True).flatten().sort().values
        outside = max(math.floor(0.05 * (len(sources) + 1)), 1)
        self.source_ends.copy_(torch.stack([sources[outside - 1], sources[-outside]]))

    def mean(self, h: Tensor) -> Tensor:
        """The mean head's value. On `ranks` it is kept within the training labels' range."""
        knots = self.scale.standardised_knots()
        return super().mean(h).clamp(knots[0], knots[-1]) if self.scale.kind == "ranks" else super().mean(h)

    def sample(self, source: Tensor, h: Tensor, steps: int, solver: str) -> Tensor:
        """A standardised draw. It takes the settings' own steps, for which the intervals were calibrated."""
        return ((self.carried(source, h) - self.shape.label_mean) / self.shape.label_scale).float()

    def carried(self, source: Tensor, h: Tensor) -> Tensor:
        """The label at each source, once the source is shifted and widened as `finish` found."""
        low, high = self.source_ends
        return self.scale.to_label(self._normal((low + high) / 2 + source * (high - low) / (2 * INTERVAL_END), h))

    def _log_spread(self, h: Tensor) -> Tensor:
        return SPREAD_REACH * self.spread(h).tanh()

    def _observed_residual(self, h: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        normal, log_spread = self.scale.to_normal(batch.y, batch.noise.uniform(len(h))), self._log_spread(h)
        return (normal[:, None] - self.centre(h)) * (-log_spread).exp(), log_spread

    def _normal(self, source: Tensor, h: Tensor) -> Tensor:
        """From sources [rows, any] to the label on its normal scale."""
        return self.centre(h) + self._log_spread(h).exp() * self._carry(source, h)

    def _carry(self, start: Tensor, h: Tensor, backwards: bool = False) -> Tensor:
        """From sources to residuals, or back."""
        return start

    def _flow_loss(self, residual: Tensor, h: Tensor, batch: Batch) -> Tensor | float:
        return 0.0


class DistributionFlow(GaussianHead):
    """A conditional flow gives the residual its shape: skewed, heavy-tailed or with several modes.

    The path is x = cos(a)·source + sin(a)·residual, with the angle a rising to π/2. A normal residual needs no
    motion on it, so the flow starts as the Gaussian head, and few steps are enough.
    """

    def __init__(self, encoder: Encoder, settings: CicfmSettings, shape: Shape) -> None:
        super().__init__(encoder, settings, shape)
        width = settings.width
        self.flow = nn.ModuleDict(
            {
                "h": nn.Linear(encoder.size, width),
                "state": nn.Linear(2, width),
                "rest": mlp(width, width, 1, silent=True),
            }
        )

    def _velocity(self, x: Tensor, t: Tensor, from_h: Tensor) -> Tensor:
        """dx/da for x and t of [rows, any]."""
        hidden = self.flow["state"](torch.stack([2 * x, 4 * t - 2], -1)) + from_h[:, None]
        return self.flow["rest"](nn.functional.silu(hidden))[..., 0]

    def _flow_loss(self, residual: Tensor, h: Tensor, batch: Batch) -> Tensor:
        source, t = batch.noise.normal(len(h), 2), batch.noise.uniform(len(h), 2)
        source, t = torch.cat([source, -source], 1), torch.cat([t, t], 1)  # opposite draws cancel much noise
        cos, sin = (math.pi / 2 * t).cos(), (math.pi / 2 * t).sin()
        velocity = self._velocity(cos * source + sin * residual, t, self.flow["h"](h))
        return (velocity - (cos * residual - sin * source)).square().mean()

    def _carry(self, start: Tensor, h: Tensor, backwards: bool = False) -> Tensor:
        from_h, times = self.flow["h"](h), even_times(self.settings.ode_steps)

        def motion(t: float, x: Tensor) -> Tensor:
            return math.pi / 2 * self._velocity(x, torch.full_like(x, t), from_h)

        return solve(motion, start, times[::-1] if backwards else times, self.settings.solver)
