"""Backbone, disentangle, transport, classify: all but the transport itself, which subclasses supply."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from trainables.layers import content
from trainables.method import Method
from trainables.methods.shared.backbone import Backbone
from trainables.methods.shared.graph_settings import BackboneSettings
from trainables.methods.sifair.classifier import Classifier, fit_classifiers
from trainables.methods.sifair.disentangle import Disentangle, Layout
from trainables.methods.sifair.settings import TransportSettings
from trainables.methods.sifair.target import OBSERVED, Coupling, NodeSample, fair_target, similar_nodes, world_weights
from trainables.rows import Batch, Rows
from trainables.shape import Shape

CHUNK = 4096  # nodes that are transported at once
CLASSIFIER_NODES, PARITY_NODES, INVARIANCE_NODES = 20_000, 8192, 2000  # the most that each is fitted on
STAGES = (0.0, 0.25, 0.5, 0.75, 1.0)  # the times at which an audit looks at the transport
FairStates = Callable[[Rows, Tensor], Tensor]  # of some nodes of a world


def evenly(rows: Tensor, most: int) -> Tensor:
    """Evenly spaced rows, and no more than `most`."""
    return rows[:: math.ceil(len(rows) / most)]


class Pipeline(Method[Any]):
    """Training holds a table of sampled nodes, and prediction works through one world at a time, in chunks."""

    parent: Backbone

    def __init__(self, settings: TransportSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.layout = Layout.of(settings, shape)
        self.parent = Backbone(BackboneSettings(**settings.parent()[1]), shape)
        self.disentangle = Disentangle(self.layout, settings.backbone_width)
        self.spread = nn.Buffer(torch.ones(self.layout.size))  # of what the fields' closed form cannot predict
        self.classifier = Classifier(self.layout.size, shape)
        self.until = 1.0  # the time at which the transport stops

    def together(self, device: torch.device) -> bool:
        """The fields are small, so the seeds train as one batch."""
        return True

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """[nodes, size]: their states at time `until`. `noise` is what `path_noise` drew."""
        raise NotImplementedError

    def path_noise(self, batch: Batch) -> Tensor:
        """[steps, paths, 1, size]: antithetic pairs of paths, the same for every node and world."""
        noise = batch.noise.normal(self.settings.transport_steps, self.settings.draws, 1, self.layout.size)
        return torch.cat([noise, -noise], 1)

    def start(self, rows: Rows, nodes: Tensor) -> Tensor:
        """[nodes, size]: x0."""
        structure = rows.memo(
            ("structure", content(self.parent), content(self.disentangle)),
            lambda: self.parent.embed(rows, _every_node(rows), after=self.disentangle),
        ).index_select(0, nodes)
        parts = [structure[:, : self.layout.biased]]
        if self.layout.attribute:
            parts.append(rows.attribute.index_select(0, nodes))
        parts.append(structure[:, self.layout.biased :])
        if self.layout.features:
            parts.append(rows.x.index_select(0, nodes))
        return torch.cat(parts, 1)

    def near(self, rows: Rows, nodes: Tensor) -> Tensor:
        """[nodes, size]: x0 averaged over similar nodes."""
        key = ("near", content(self.parent), content(self.disentangle), self.layout, self.settings.hops)
        return rows.memo(key, lambda: rows.pairs.smooth(self.start(rows, _every_node(rows)), self.settings.hops))[nodes]

    def context(self, rows: Rows, nodes: Tensor) -> Tensor:
        """[nodes, any]: what the fields know of each node besides its state."""
        return rows.x.new_empty(len(nodes), 0)

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        """Fit the map T, and make the table of couplings that `draw_coupling` reads."""
        self.fit_disentangle(rows)
        sample = NodeSample.of(rows)
        own, similar = self._couplings(rows, sample.nodes), self._couplings(rows, similar_nodes(rows, sample.nodes))
        table = Coupling(*(torch.cat([a, b[:, OBSERVED, None]], 1) for a, b in zip(own, similar, strict=True)))
        self.fit_closed_form(Coupling(*(part[: sample.training] for part in table)))
        return table._asdict() | {"place": sample.place, "validation": sample.nodes[sample.training :]}

    def fit_disentangle(self, rows: Rows) -> None:
        """Fit the map T on training nodes."""
        nodes = evenly(rows.train, CLASSIFIER_NODES)
        embedding = rows.memo(("training nodes", content(self.parent)), lambda: self.parent.embed(rows, nodes))
        self.disentangle.fit(embedding, rows.attribute[nodes], self.settings.whitening)

    def fit_closed_form(self, table: Coupling) -> None:
        """Fit what the fields need before their training."""

    def _couplings(self, rows: Rows, nodes: Tensor) -> Coupling:
        """Each tensor is [nodes, worlds, ·]."""
        settings = self.settings
        weight = 1.0 if settings.smooths_exactly else settings.counterfactual_weight
        worlds = [rows, *rows.counterfactuals[settings.counterfactual]] if weight else [rows]
        x0 = torch.stack([self.start(world, nodes) for world in worlds], 1)
        smoothed = x0
        if not settings.smooths_exactly:
            smoothed = x0.lerp(torch.stack([self.near(world, nodes) for world in worlds], 1), settings.smoothing)
        x1 = fair_target(smoothed, world_weights(rows, worlds[1:]), weight, self.layout.removed)
        return Coupling(x0, x1, torch.stack([self.context(world, nodes) for world in worlds], 1))

    def _fair(self, rows: Rows, nodes: Tensor, noise: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
        """`read` of the nodes' fair states. It must be affine, so that averaging its few columns is enough."""
        smoothing = self.settings.smoothing if self.settings.smooths_exactly else 0.0
        moved = _every_node(rows) if smoothing else nodes
        values = torch.cat([read(self.transport(rows, chunk, noise)) for chunk in moved.split(CHUNK)])
        if not smoothing:
            return values
        return values[nodes].lerp(rows.pairs.smooth(values, self.settings.hops)[nodes], smoothing)

    def represent(self, batch: Batch) -> Tensor:
        """[nodes, size]: the fair states."""
        return self._fair(batch.all, batch.index, self.path_noise(batch), nn.Identity())

    def score(self, batch: Batch) -> Tensor:
        """The classifier's logits on the fair states."""
        return self._fair(batch.all, batch.index, self.path_noise(batch), self.classifier)

    def finish(self, batch: Batch) -> None:
        """Fit the classifier on the training nodes' fair states."""
        self._fit_classifier(batch, self.settings.invariance, self.settings.parity)

    def stages(self, batch: Batch) -> Iterator[float]:
        """Stop the transport at each time in turn.

        The classifier is plain, and any exact smoothing is the same at every time, so only the transport matters.
        """
        for time in STAGES:
            self.until = time
            self._fit_classifier(batch, invariance=0.0, parity=0.0)
            yield time

    def _fit_classifier(self, batch: Batch, invariance: float, parity: float) -> None:
        fair = partial(self._fair, noise=self.path_noise(batch), read=nn.Identity())
        fit_on_fair_states([self], [batch], [fair], invariance, parity)

    def classifier_rows(self, batch: Batch, fair: FairStates, invariance: float) -> tuple[Tensor, Tensor, Tensor]:
        """The nodes that the classifier is fitted on, their fair states, and the penalty on its weights."""
        settings, rows = self.settings, batch.all
        nodes = evenly(batch.index, CLASSIFIER_NODES)
        penalty = settings.ridge * torch.eye(self.layout.size, device=rows.device)
        if not invariance:
            return nodes, fair(rows, nodes), penalty
        few = evenly(nodes, INVARIANCE_NODES)
        similar = similar_nodes(rows, few)
        x, x_similar = fair(rows, torch.cat([nodes, similar])).split([len(nodes), len(few)])
        x_few = evenly(x, INVARIANCE_NODES)
        penalty += invariance * settings.smoothing * second_moment((x_few - x_similar)[similar != few])
        if settings.counterfactual_weight:
            changes = torch.cat([x_few - fair(world, few) for world in rows.counterfactuals[settings.counterfactual]])
            penalty += invariance * settings.counterfactual_weight * second_moment(changes)
        return nodes, x, penalty


def fit_on_fair_states(
    models: Sequence[Pipeline], batches: Sequence[Batch], fairs: Sequence[FairStates], invariance: float, parity: float
) -> None:
    """Fit the classifiers of one or more seeds.

    `invariance` steers each from the directions in which the fair state still differs between similar nodes, or
    between a node and its counterfactuals. `parity` evens out the groups' scores.
    """
    rows, classifiers = batches[0].all, [model.classifier for model in models]
    seeds = zip(models, batches, fairs, strict=True)
    each = [model.classifier_rows(batch, fair, invariance) for model, batch, fair in seeds]
    fit_classifiers(classifiers, [classifiers[0].problem(x, rows.y[nodes], penalty) for nodes, x, penalty in each])
    if not parity:
        return
    from trainables.methods.sifair.parity import refit_for_parity  # SciPy's optimisers are slow to import

    for classifier, (nodes, x, penalty) in zip(classifiers, each, strict=True):
        x, nodes = evenly(x, PARITY_NODES), evenly(nodes, PARITY_NODES)
        refit_for_parity(classifier, x, rows.y[nodes], rows.attribute[nodes], penalty, parity)


def second_moment(rows: Tensor) -> Tensor:
    """The mean of the rows' outer products; zeros if there are no rows."""
    return rows.T @ rows / max(len(rows), 1)


def _every_node(rows: Rows) -> Tensor:
    return torch.arange(len(rows), device=rows.device)
