"""The backbone that SI-Fair builds on, by itself and with smoothed logits."""

from typing import Any, ClassVar

from torch import Tensor

from trainables.method import Method
from trainables.methods.graph_baselines.settings import SharedGatSettings, SmoothedGatSettings
from trainables.methods.shared.backbone import Backbone
from trainables.methods.shared.graph_settings import BackboneSettings
from trainables.rows import Batch, Rows
from trainables.shape import Shape


class SharedGat(Method[Any]):
    """The unconstrained graph model: the shared backbone as it is, which by default is a GAT."""

    Settings: ClassVar[type[BackboneSettings]] = SharedGatSettings
    parent: Backbone

    def __init__(self, settings: BackboneSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.parent = Backbone(settings, shape)

    def logits(self, rows: Rows) -> Tensor:
        """[all nodes, outputs]."""
        return self.parent.head(self.parent.shared_embedding(rows))

    def score(self, batch: Batch) -> Tensor:
        """The logits of the batch's nodes."""
        return self.logits(batch.all)[batch.index]

    def represent(self, batch: Batch) -> Tensor:
        """The backbone's embeddings of the batch's nodes."""
        return self.parent.shared_embedding(batch.all)[batch.index]


class SmoothedGat(SharedGat):
    """The control for SI-Fair's SND: the same smoothing over similar pairs, applied to the backbone's logits."""

    Settings = SmoothedGatSettings

    def logits(self, rows: Rows) -> Tensor:
        """[all nodes, outputs], each moved towards its mean over similar nodes."""
        logits = super().logits(rows)
        return logits.lerp(rows.pairs.smooth(logits, self.settings.hops), self.settings.smoothing)
