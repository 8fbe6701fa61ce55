"""From a trial's trained predictors to its fitted models and their held-out scores. Only validation rows fit them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trainables.base.arrays import Array, quantiles
from trainables.base.process import side_by_side
from trainables.base.weights import at
from trainables.data.dataset import Dataset, World
from trainables.metrics.distribution import LEVELS
from trainables.metrics.graph import change, snd_terms
from trainables.metrics.names import COUNTERFACTUAL_METRICS
from trainables.metrics.panel import Panel, Scores
from trainables.metrics.tally import Tally
from trainables.scoring.calibration import Calibration
from trainables.scoring.decision import Decision, Policy
from trainables.scoring.evidence import Evidence
from trainables.scoring.model import FittedModel, Predictor
from trainables.scoring.predictions import predictions_bytes
from trainables.scoring.results import HELD_OUT, HeldOut, Results
from trainables.scoring.splits import Split, Splits, decided, fit_decisions, measure, once_each, rounds
from trainables.trees.groups import GroupTrees

Output = tuple[Scores, Evidence | None]  # of one model on some rows


class HeldOutOutputs(Predictor):
    """A predictor's outputs on the rows that it will be asked for, in every world, computed once."""

    def __init__(self, predictor: Predictor, data: Dataset, rows: Array) -> None:
        self._rows = rows = np.union1d(rows, _partners(data, rows))
        worlds = [data.world, *(world for kind in data.counterfactuals.values() for world in kind)]
        self._scores = {id(world): predictor.scores(world, rows) for world in worlds}
        self._quantiles = None if data.shape.classes else predictor.quantiles(data.world, rows, LEVELS)

    @property
    def finite(self) -> bool:
        """False if the model diverged."""
        return all(np.isfinite(found).all() for found in [*self._scores.values(), self._quantiles] if found is not None)

    def scores(self, world: World, rows: Array) -> Array:
        """See `Predictor.scores`."""
        return self._scores[id(world)][np.searchsorted(self._rows, rows)]

    def quantiles(self, world: World, rows: Array, levels: Array) -> Array | None:
        """Those of the observed world, at `LEVELS`."""
        return None if self._quantiles is None else self._quantiles[np.searchsorted(self._rows, rows)]


def _partners(data: Dataset, rows: Array) -> Array:
    """Both ends of each withheld pair that touches these records."""
    return rows[:0] if data.withheld is None else data.withheld[:, np.isin(data.withheld, rows).any(0)].ravel()


@dataclass(frozen=True)
class SeedModels:
    """A trial's models by seed, before any decision is fitted.

    Attributes:
        validating: Those that score their own part of the validation rows.
        testing: Those that score the test rows. They are the same, unless each round has a refit on all its rows.
    """

    validating: dict[int, FittedModel]
    testing: dict[int, FittedModel]
    splits: Splits = field(default_factory=dict)  # their undecided scores, kept for every trial that starts from them

    @property
    def tests_members(self) -> bool:
        """Whether there is no refit."""
        return all(model is self.validating[seed] for seed, model in self.testing.items())


@dataclass(frozen=True)
class Scored:
    """What is stored of a trial beside its weights. The lists have an entry for each seed."""

    results: Results
    predictions: bytes
    decisions: list[Decision] = field(default_factory=list)


class Scorer:
    """Fits and measures trials' models on one data set, and keeps what they can share."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._panels: dict[bytes, Panel] = {}

    def panel(self, rows: Array) -> Panel:
        """The labels and groups of these records."""
        data, key = self.data, rows.tobytes()
        if key not in self._panels:
            names, classes, tally = list(data.attributes), data.shape.classes, Tally(at(data.weights, rows))
            self._panels[key] = Panel(
                data.y[rows], data.world.groups[rows], names, classes, data.covariates[rows], data.min_group, tally
            )
        return self._panels[key]

    def calibrated(
        self, members: Mapping[int, Predictor], refits: Mapping[int, Predictor], fit: bool = True
    ) -> SeedModels:
        """Each member is calibrated on its own validation rows. A refit and its members share one calibration.

        Args:
            members: Each seed's predictor.
            refits: Under the first seed of each round, a predictor that learned from all that round's rows.
            fit: If false, the raw scores are taken to be logits as they are.
        """
        validating: dict[int, FittedModel] = {}
        testing: dict[int, FittedModel] = {}
        for seeds in rounds(members, self.data.shape.parts):
            refit = refits.get(seeds[0])
            for together in [seeds] if refit else [[seed] for seed in seeds]:
                val = {seed: self.data.index("val", seed) for seed in together[: self.data.shape.parts]}
                raw = np.concatenate([members[seed].scores(self.data.world, rows) for seed, rows in val.items()])
                rows, shape = np.concatenate(list(val.values())), self.data.shape
                calibration = Calibration(slope=1, bias=[0] * shape.classes)
                if fit:
                    calibration = Calibration.fit(raw, self.data.y[rows], shape, at(self.data.weights, rows))
                validating |= {seed: FittedModel(members[seed], calibration) for seed in together}
                testing |= dict.fromkeys(
                    together, FittedModel(refit, calibration) if refit else validating[together[0]]
                )
        return SeedModels(validating, testing)

    def with_group_trees(self, models: SeedModels) -> SeedModels:
        """The same models, each with trees that infer the groups and that learned from the rows that it did."""
        data, shape = self.data, self.data.shape
        parts = {seed: shape.part_of(seed) for seed in models.validating}

        def grow(part: int | None) -> GroupTrees:
            rows = np.concatenate([data.index("train", part), data.spare])
            return GroupTrees.fit(data.world.x, data.y, data.world.groups, shape.groups, rows, data.weights)

        wanted = list(dict.fromkeys([*([] if models.tests_members else [None]), *parts.values()]))
        trees = dict(zip(wanted, side_by_side(grow, wanted), strict=True))
        validating = {seed: replace(model, group_trees=trees[parts[seed]]) for seed, model in models.validating.items()}
        if models.tests_members:
            return SeedModels(validating, validating)
        return SeedModels(
            validating, once_each(lambda seed: replace(models.testing[seed], group_trees=trees[None]), models.testing)
        )

    def split(self, models: SeedModels, name: HeldOut) -> Split:
        """The models' scores on the validation or the test rows."""
        if name not in models.splits:
            models.splits[name] = self._validation(models.validating) if name == "val" else self._test(models.testing)
        return models.splits[name]

    def score(self, models: SeedModels, policy: Policy) -> Scored:
        """Fit the decisions on validation, apply them to both splits, and measure."""
        decisions = fit_decisions(self.split(models, "val"), policy, models.tests_members)
        if policy.solve and self.data.shape.graph:  # the adjustment also changes what similar nodes are given
            models = SeedModels(_deciding(models.validating, decisions), _deciding(models.testing, decisions))
        splits = {name: decided(self.split(models, name), decisions) for name in HELD_OUT}
        return Scored(measure(splits), predictions_bytes(splits, self.data.attributes), decisions)

    def constant(self, seeds: int) -> Scored:
        """The predictor that knows only the training labels: their shares and majority, or their mean."""
        data, shape = self.data, self.data.shape
        counts, train = np.array(shape.class_counts), data.index("train")
        levels = None if shape.classes else quantiles(data.y[train], LEVELS, at(data.weights, train))
        value = (counts / counts.sum()).astype(np.float32)[-shape.outputs :] if shape.classes else [shape.label_mean]

        def on(rows: Array, part: Array | None = None) -> Split:
            score = np.tile(value, (len(data.y), 1))
            decision = np.full(len(rows), counts.argmax() if shape.classes else shape.label_mean)
            of_rows = None if levels is None else np.tile(levels, (len(rows), 1))
            scores = Scores(score[rows], decision, self._changes(lambda _, some: score[some], rows), of_rows)
            return self._split(rows, dict.fromkeys(range(seeds), scores), {}, part)

        splits: Splits = {"val": on(*self._validation_rows(range(seeds))), "test": on(data.index("test"))}
        return Scored(measure(splits), predictions_bytes(splits, data.attributes))

    def _validation_rows(self, seeds: Sequence[int]) -> tuple[Array, Array | None]:
        """The records that these seeds hold out between them, and under cross-fitting the part of each."""
        rows = np.flatnonzero(np.isin(self.data.part, [self.data.shape.part_of(seed) for seed in seeds]))
        return rows, self.data.part[rows].astype(np.int64) if self.data.shape.cross_fitted else None

    def _validation(self, models: Mapping[int, FittedModel]) -> Split:
        found: dict[int, Output] = {}
        parts = self.data.shape.parts
        for seeds in rounds(models, parts):
            own_rows = [self.data.index("val", seed) for seed in seeds[:parts]]
            pairs = [(models[seed], rows) for seed, rows in zip(seeds, own_rows, strict=False)]
            pieces = side_by_side(lambda pair: self._output(*pair), pairs)
            found |= dict.fromkeys(seeds, _joined(pieces, np.argsort(np.concatenate(own_rows))))
        rows, part = self._validation_rows(list(models))
        return self._split(rows, *_unzipped(found), part)

    def _test(self, models: Mapping[int, FittedModel]) -> Split:
        rows = self.data.index("test")
        return self._split(rows, *_unzipped(once_each(lambda seed: self._output(models[seed], rows), models)))

    def _split(
        self, rows: Array, seeds: dict[int, Scores], evidence: dict[int, Evidence], part: Array | None = None
    ) -> Split:
        return Split(self.panel(rows), self.data.rows[rows], self.data.person[rows], seeds, evidence, part)

    def _output(self, model: FittedModel, rows: Array) -> Output:
        score, decision, evidence = model.predict(self.data.world, rows)
        changes = self._changes(lambda world, some: model.predict(world, some).score, rows)
        return Scores(score, decision, changes, model.quantiles(self.data.world, rows, LEVELS)), evidence

    def _changes(self, score: Callable[[World, Array], Array], rows: Array) -> dict[str, Array]:
        """On a graph, each record's terms of SND and CPD. `score` gives some records' scores in a world."""
        data = self.data
        if data.withheld is None:
            return {}
        needed = np.union1d(rows, _partners(data, rows))
        observed = np.zeros((len(data.y), data.shape.outputs))
        observed[needed] = score(data.world, needed)
        found = {
            COUNTERFACTUAL_METRICS[kind]: np.mean([change(observed[rows], score(world, rows)) for world in worlds], 0)
            for kind, worlds in data.counterfactuals.items()
        }
        return snd_terms(observed, data.withheld, rows) | found


def _deciding(models: Mapping[int, FittedModel], decisions: Sequence[Decision]) -> dict[int, FittedModel]:
    by_seed = dict(zip(models, decisions, strict=True))
    return once_each(lambda seed: replace(models[seed], decision=by_seed[seed]), models)


def _unzipped(outputs: Mapping[int, Output]) -> tuple[dict[int, Scores], dict[int, Evidence]]:
    scores = {seed: own for seed, (own, _) in outputs.items()}
    return scores, {seed: evidence for seed, (_, evidence) in outputs.items() if evidence is not None}


def _joined(pieces: Sequence[Output], order: Array) -> Output:
    """The outputs on several sets of rows as one, in this order."""
    scores, evidence = Scores.joined([own for own, _ in pieces], order), [own for _, own in pieces if own is not None]
    if not evidence:
        return scores, None
    logit, inferred = (
        np.concatenate([own.logit for own in evidence]),
        np.concatenate([own.inferred for own in evidence]),
    )
    return scores, Evidence(logit, inferred, evidence[0].sizes).take(order)
