"""A picked model, loaded once, at work on new records."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from platform.models.inputs import ModelInputs
from platform.models.output import identity_columns, prediction_frame
from platform.models.records import Records
from platform.models.saved import MODEL_TREES, SavedModel
from platform.models.trust import require_trusted
from platform.store.fitted import parse_trees
from platform.store.migration import migrated_weights
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.dataset import World
from trainables.data.graph.edge_objects import EdgesGiven
from trainables.jobs.job import WEIGHTS
from trainables.metrics.distribution import LEVELS
from trainables.metrics.panel import Scores
from trainables.scoring.decision import Decision
from trainables.training.backend import weights_from_bytes
from trainables.training.backends import Backends
from trainables.trees.shared import Trees


@dataclass(frozen=True)
class ScoredRecords:
    """Some records, what the model read of them, and its scores."""

    records: Records
    inputs: ModelInputs
    world: World
    scores: Scores
    risk: Array | None  # of a model whose score is adjusted


class LoadedModel:
    """A model that `platform.predict.load` has read from its folder. It reads no file after that."""

    def __init__(self, folder: Path, trust_code: bool = False) -> None:
        self.saved = saved = SavedModel.open(folder)
        method = saved.method_in(folder)
        if not trust_code:
            require_trusted(method, folder)
        self._needs = method.settings(saved.settings).needs
        self._trees: Trees | None = None
        try:
            if self._needs.trees:
                self._trees = parse_trees(saved.read(folder, MODEL_TREES))
                _ = self._trees.estimators  # now, while the code at hand is this model's
            weights = migrated_weights(saved.method, weights_from_bytes(saved.read(folder, WEIGHTS)))
            backends = Backends(saved.shape)
            self._members = [
                backends.fitted_model(
                    method,
                    saved.settings,
                    {seed: weights[seed] for seed in member.seeds},
                    member.calibration,
                    Decision(adjustment=member.adjustment, decider=saved.decider),
                )
                for member in saved.members
            ]
        except (OSError, ValueError, SafetensorError) as error:
            raise BadInput(f"the model in {folder} is damaged: {str(error)[:200]}") from None

    def predict(
        self,
        data: str | Path | pd.DataFrame,
        *,
        edges: EdgesGiven = None,
        vectors: Any = None,
        id: str | None = None,
        interval: float | None = None,
        accept: Iterable[str] = (),
    ) -> pd.DataFrame:
        """Score records. A note on odd values comes as a `UserWarning`.

        Args:
            data: A frame or a file, with the columns of training in any order.
            edges: For a graph model, the edges among these records: a file, a tensor, a frame, a sparse matrix, or
                `"none"`. A PyTorch Geometric `Data` object as `data` brings its own.
            vectors: The array or `.npy` file of embeddings, if training had one; or a mapping of names to several.
            id: The column to copy into the result, if it is not the id column of training.
            interval: For a numeric label, add `low` and `high`, which hold this share of the labels, such as 0.9.
            accept: Columns to score although they are plainly not what they were in training.

        Returns:
            A frame of `row`, `score` and `decision`, with `id` if there is an id column. A post-processed model adds
            the calibrated `risk`.

        Raises:
            BadInput: If a column is missing, or has changed its type, units or codes.

        Example:
            >>> model = platform.predict.load("model")  # doctest: +SKIP
            >>> model.predict(patients.head(1))["decision"]  # doctest: +SKIP
        """
        scored = self.apply(data, edges, id, accept, vectors)
        for note in scored.inputs.notes:
            warnings.warn(str(note), stacklevel=2)
        return self.predictions(scored, interval)

    def apply(
        self,
        data: str | Path | pd.DataFrame,
        edges: EdgesGiven,
        id_column: str | None,
        accept: Iterable[str],
        vectors: Any = None,
    ) -> ScoredRecords:
        """Check the records against training, and score them."""
        saved = self.saved
        records = Records.open(data, id_column, saved.set_options).with_vectors(vectors).for_recipe(saved.recipe)
        with_scores = bool(self._trees) or self._needs.given_scores
        inputs = ModelInputs(records, saved.recipe, saved.reads_attribute, accept, with_scores)
        world = inputs.world(saved.shape.score_scale)
        if self._needs.edges:
            from trainables.data.graph.build import connect  # SciPy's sparse matrices are slow to import

            world = connect(world, records.edges(saved.recipe, edges), saved.recipe.neighbour_search)[0]
        if self._trees:
            world = self._trees.scored(world)
        found = [member.predict(world, np.arange(len(world.x))) for member in self._members]
        score, risk = _mean([own.score for own in found]), _mean([own.risk for own in found])
        return ScoredRecords(records, inputs, world, Scores(score, saved.decider(score, world.groups)), risk)

    def predictions(self, scored: ScoredRecords, interval: float | None) -> pd.DataFrame:
        """The frame that `predict` returns."""
        frame = prediction_frame(scored.records, self.saved.recipe.label.classes, scored.scores, scored.risk)
        if interval is None:
            return frame
        if not 0 < interval < 1:
            raise BadInput("--interval is a share, such as 0.9")
        ends = self.quantiles(scored.world, np.array([1 - interval, 1 + interval]) / 2)
        if ends is None:
            raise BadInput("--interval needs a numeric label, and a model that was stored with its quantiles")
        return frame.assign(low=ends[:, 0], high=ends[:, 1])

    def representations(self, scored: ScoredRecords) -> pd.DataFrame:
        """The method's fair representation of each record, in the columns `r0`, `r1` and so on."""
        found = self._members[0].predictor.representations(scored.world, np.arange(len(scored.world.x)))
        if found is None:
            raise BadInput(f"method '{self.saved.method}' makes no representation")
        columns = {f"r{place}": column for place, column in enumerate(found.T)}
        return pd.DataFrame(identity_columns(scored.records) | columns)

    def with_quantiles(self, scored: ScoredRecords) -> ScoredRecords:
        """The same, with the quantiles by which a numeric label's predicted distribution is evaluated."""
        return replace(scored, scores=replace(scored.scores, quantiles=self.quantiles(scored.world, LEVELS)))

    def quantiles(self, world: World, levels: Array) -> Array | None:
        """[records, levels] of a numeric label. None if the model has none."""
        return _mean([member.quantiles(world, np.arange(len(world.x)), levels) for member in self._members])


def _mean(members: list[Any]) -> Any:
    """The mean of the members' arrays, at their own precision; None if they have none."""
    if len(members) == 1 or members[0] is None:
        return members[0]
    return np.mean(members, 0, dtype=np.float64).astype(members[0].dtype)
