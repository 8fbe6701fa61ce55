"""Backbone, disentangle, transport, classify: all but the transport itself, which subclasses supply."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from trainables.layers import content
from trainables.method import Method
from trainables.methods.shared.backbone import Backbone
from trainables.methods.shared.graph_settings import GatSettings
from trainables.methods.sifair.classifier import Classifier
from trainables.methods.sifair.disentangle import Disentangle, Layout
from trainables.methods.sifair.settings import TransportSettings
from trainables.methods.sifair.target import TARGET_NOISE, fair_target, world_weights
from trainables.rows import Batch, Rows
from trainables.shape import Shape

CHUNK = 2048  # nodes that are transported at once
CLASSIFIER_ROWS, PENALTY_ROWS = 20_000, 2000
SMALLEST_SPREAD = 0.2


class Pipeline(Method[Any]):
    parent: Backbone

    def __init__(self, settings: TransportSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.layout = Layout.of(settings, shape)
        self.parent = Backbone(GatSettings(**settings.parent()[1]), shape)
        self.disentangle = Disentangle(self.layout, settings.backbone_width)
        self.spread = nn.Buffer(torch.ones(self.layout.size))  # of a state around its similar nodes' mean
        self.classifier = Classifier(self.layout.size, shape)
        self.until = 1.0  # where the transport stops

    def transport(self, x: Tensor, context: Tensor, noise: Tensor) -> Tensor:
        """Carry [nodes, size] to time `until`. `noise` is [steps, draws, 1, size], the same for every node."""
        raise NotImplementedError

    def _state(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """x0, and the context: x0 averaged over similar nodes, then the attribute."""
        x0 = self.disentangle(self.parent.shared_embedding(rows), rows.attribute, rows.x)
        key = (content(self.parent), content(self.disentangle), self.layout, self.settings.hops)
        return x0, rows.memo(key, lambda: torch.cat([rows.pairs.smooth(x0, self.settings.hops), rows.attribute], 1))

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        self.disentangle.fit(self.parent.shared_embedding(rows)[rows.train], rows.attribute[rows.train])
        worlds = rows.counterfactuals[self.settings.counterfactual] if self.settings.counterfactual_weight else []
        x0, context = (torch.stack(part, 1) for part in zip(*map(self._state, [rows, *worlds]), strict=True))
        near = context[..., : self.layout.size]
        self.spread.copy_((x0 - near)[rows.train, 0].square().mean(0).sqrt().clamp(min=SMALLEST_SPREAD))
        x1 = fair_target(x0, near, world_weights(rows, worlds), self.layout.removed, self.settings)
        return {"pairs": torch.cat([x0, x1, context], 2)}

    def draw_pairs(self, batch: Batch, observed: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """x0, x1 and the context of each node, in a random one of its worlds or in the observed one."""
        pairs, size = batch.extras["pairs"], self.layout.size
        world = (batch.noise.uniform(len(batch)) * pairs.shape[1]).long() % (1 if observed else pairs.shape[1])
        x0, x1, context = pairs[batch.index, world].split([size, size, size + self.layout.attribute], 1)
        return x0, x1 + TARGET_NOISE * batch.noise.normal(*x1.shape), context

    def _noise(self, batch: Batch) -> Tensor:
        noise = batch.noise.normal(self.settings.transport_steps, self.settings.draws, 1, self.layout.size)
        return torch.cat([noise, -noise], 1)

    def _transported(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        x0, context = self._state(rows)
        return torch.cat([self.transport(x0[chunk], context[chunk], noise) for chunk in nodes.split(CHUNK)])

    def represent(self, batch: Batch) -> Tensor:
        return self._transported(batch.all, batch.index, self._noise(batch))

    def score(self, batch: Batch) -> Tensor:
        return self.classifier(self.represent(batch))

    def finish(self, batch: Batch) -> None:
        self._fit_classifier(batch, self.settings.invariance)

    def _fit_classifier(self, batch: Batch, invariance: float) -> None:
        """Fit the classifier, and steer it from the directions in which the transported state still differs
        between similar nodes, or between a node and its counterfactual. A plain fit would lean on them.
        """
        settings, rows = self.settings, batch.all
        nodes = batch.index[:: math.ceil(len(batch) / CLASSIFIER_ROWS)]
        stride, penalty = (
            math.ceil(len(nodes) / PENALTY_ROWS),
            settings.ridge * torch.eye(self.layout.size, device=rows.device),
        )
        few = nodes[::stride]
        noise = self._noise(batch)  # drawn first, as it is when scoring
        similar = rows.pairs.neighbour(few, batch.noise.uniform(len(few)))
        x, others = self._transported(rows, torch.cat([nodes, similar]), noise).split([len(nodes), len(few)])
        gaps = [(settings.smoothing, (x[::stride] - others)[similar != few])]
        if invariance * settings.counterfactual_weight:
            moved = [
                x[::stride] - self._transported(world, few, noise)
                for world in rows.counterfactuals[settings.counterfactual]
            ]
            gaps.append((settings.counterfactual_weight, torch.cat(moved)))
        for weight, gap in gaps:
            penalty += invariance * weight * gap.T @ gap / max(len(gap), 1)
        self.classifier.fit(x, rows.y[nodes], penalty)

    def stages(self, batch: Batch) -> Iterator[float]:
        """With a plain classifier fitted afresh at each time, so that only the transport makes the difference."""
        for self.until in (0.0, 0.25, 0.5, 0.75, 1.0):
            self._fit_classifier(batch, 0.0)
            yield self.until
