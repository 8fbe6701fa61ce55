"""The settings that all graph methods share."""

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.settings import Settings, require_classes
from trainables.shape import Shape


def require_graph(shape: Shape, counterfactual: str | None = None) -> None:
    require_classes(shape)
    if not shape.graph:
        raise BadInput("this is a graph method, and the data has no edges. Give --edges FILE or --edges knn")
    if counterfactual and counterfactual not in shape.counterfactuals:
        raise BadInput(
            f"this data cannot give the '{counterfactual}' counterfactual, which only a simulation knows. "
            f"Choose from: {', '.join(shape.counterfactuals)}"
        )


class GatSettings(Settings):
    """A two-layer GAT. Every step sees the whole graph, so `batch_size` covers all training nodes."""

    steps: int = Field(80, ge=1)
    batch_size: int = Field(10**9, ge=2)
    lr: float = Field(0.02, gt=0)
    width: int = Field(64, ge=2, le=4096)
    dropout: float = Field(0.0, ge=0, lt=1)
    read_attribute: bool = Field(True, description="Give the network the attribute, as the paper's has.")

    on_graphs = True

    @property
    def reads_attribute(self) -> bool:
        return self.read_attribute

    def check(self, shape: Shape) -> None:
        require_graph(shape)
