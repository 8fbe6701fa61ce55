"""A picked model at work."""

from pathlib import Path
from typing import cast

import numpy as np
import torch
from safetensors import SafetensorError

from platform.models.records import Records
from platform.models.saved import MODEL_TREES, SavedModel
from platform.models.trust import require_trusted
from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.trees import Trees
from trainables.jobs.job import WEIGHTS
from trainables.methods.cicfm.method import Cicfm
from trainables.metrics.panel import Scores
from trainables.rows import Rows
from trainables.scoring.predictions import average
from trainables.training.inference import load_models, raw_scores
from trainables.training.loop import scoring_batch


class Applied:
    """A model together with the records that it is to score."""

    def __init__(
        self,
        folder: Path,
        saved: SavedModel,
        records: Records,
        edges: str | Path | None,
        id: str | None,
        trust_code: bool,
    ) -> None:
        self.saved = saved
        method = saved.method_in(folder)
        if not trust_code:
            require_trusted(method, folder)
        settings = method.settings(saved.settings)
        world = records.world(saved.recipe, saved.reads_attribute)
        if settings.uses_edges:
            from trainables.data.graph.build import connect

            world = connect(world, records.edges(saved.recipe, edges, id))[0]
        try:
            if settings.uses_trees:
                trees = Trees.model_validate_json((folder / MODEL_TREES).read_bytes())
                world = trees.scored(world)
            self.rows = Rows(world, saved.shape, torch.device("cpu"))
            self.models = load_models(method, saved.settings, self.rows, (folder / WEIGHTS).read_bytes())
        except (OSError, ValueError, SafetensorError) as error:
            raise BadInput(f"the model in {folder} is damaged: {str(error)[:200]}") from None

    def scores(self) -> Scores:
        everyone = np.arange(len(self.rows))
        each = zip(self.models.items(), self.saved.calibrations, strict=True)
        score = average([calibrate(raw_scores(model, seed, self.rows, everyone)) for (seed, model), calibrate in each])
        return Scores(score, self.saved.decider(score, self.rows.world.groups))

    @torch.no_grad()
    def representations(self) -> Array:
        """The first seed's: each seed has axes of its own, so their mean would mean nothing."""
        seed, model = next(iter(self.models.items()))
        found = model.represent(scoring_batch(self.rows, torch.arange(len(self.rows)), seed))
        if found is None:
            raise BadInput(f"method '{self.saved.method}' makes no representation")
        return found.numpy()

    @torch.no_grad()
    def quantile(self, level: float) -> Array:
        if self.saved.method != "cicfm" or self.saved.shape.task != "regression":
            raise BadInput("--interval needs a cicfm model of a numeric label")
        chunks = torch.arange(len(self.rows)).split(2048)
        each = [
            calibrate(
                torch.cat(
                    [cast("Cicfm", model).quantile(scoring_batch(self.rows, c, seed), level) for c in chunks]
                ).numpy()
            )
            for (seed, model), calibrate in zip(self.models.items(), self.saved.calibrations, strict=True)
        ]
        return average(each)[:, 0]
