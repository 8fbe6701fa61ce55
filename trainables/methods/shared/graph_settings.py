"""The settings that all graph methods share."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from trainables.base.errors import BadInput, unknown
from trainables.base.user_code import GEOMETRIC, is_user_class
from trainables.settings import Settings, require_classes
from trainables.shape import Shape

BACKBONES = ("gat", "gcn", "sage", "gin", "sign")
ON_BATCHES = "sign"  # the one backbone whose steps do not pass over the whole graph
MOST_NODES, MOST_EDGES = 100_000, 2_000_000  # for which the default backbone is `gat`
EVERY_NODE = 10**9  # as a batch size
BACKBONE_DEPARTURES = {
    "gat": ["the GAT has one head, and each layer adds a linear map of the node itself"],
    "gin": ["the GIN normalises each node, and not the batch"],
    "sign": ["the SIGN has one network for the means over all hops, and not one for each"],
}


def _known_backbone(name: str) -> str:
    """A class of PyTorch Geometric's is kept under its dotted name, since `module:Class` means a user's own code."""
    if name.startswith(GEOMETRIC):
        return f"{GEOMETRIC}.{name.replace(':', '.').rpartition('.')[2]}"
    if name not in BACKBONES and not is_user_class(name):
        raise unknown("backbone", name, [*BACKBONES, f"{GEOMETRIC}:GraphSAGE", "my_module:Net"])
    return name


BackboneName = Annotated[
    str,
    AfterValidator(_known_backbone),
    Field(description="gat, gcn, sage, gin, sign or module:Class. By default gat, and sign on a large graph."),
]


def require_graph(shape: Shape, counterfactual: str | None = None) -> None:
    """Refuse data without edges, without classes, or without the counterfactual that is named."""
    require_classes(shape)
    if not shape.graph:
        raise BadInput("this is a graph method, and the data has no edges. Give --edges FILE or --edges knn")
    if counterfactual and counterfactual not in shape.counterfactuals:
        raise BadInput(
            f"this data cannot give the '{counterfactual}' counterfactual, which only a simulation knows. "
            f"Choose from: {', '.join(shape.counterfactuals)}"
        )


class GraphSettings(Settings):
    """What every graph method has."""

    backbone: BackboneName = "gat"
    network_settings: dict[str, Any] = Field({}, description="Arguments of a class of PyTorch Geometric's.")
    calibrate: bool = Field(True, description="If false, scores are the model's own, as most graph papers have them.")

    on_graphs = True
    own_departures: ClassVar[tuple[str, ...]] = ()  # from the method's paper, whatever the settings

    @property
    def calibrated(self) -> bool:
        """Whether scores are calibrated on validation."""
        return self.calibrate

    def departures(self, shape: Shape) -> list[str]:
        """The method's own, and its backbone's."""
        return [*self.own_departures, *BACKBONE_DEPARTURES.get(self.backbone, [])]

    def check_backbone(self, layers: int, width: int) -> None:
        """Refuse `network_settings` that no network reads, and a class of PyTorch Geometric's that cannot run."""
        if self.backbone.startswith(GEOMETRIC):
            from trainables.encoders.geometric import try_out  # imports torch

            try_out(self.backbone, width, layers, self.network_settings)
        elif self.network_settings:
            raise BadInput(f"network_settings are for a class of {GEOMETRIC}, and the backbone is {self.backbone}")


class BackboneSettings(GraphSettings):
    """A graph network and its training. Unless the backbone is `sign`, every step passes over the whole graph."""

    layers: int = Field(2, ge=1, le=8, description="Rounds of message passing; for `sign`, of averaging.")
    steps: int = Field(80, ge=1)
    batch_size: int = Field(EVERY_NODE, ge=2)
    lr: float = Field(0.02, gt=0)
    width: int = Field(64, ge=2, le=4096, description="Size of a node's embedding.")
    dropout: float = Field(0.0, ge=0, lt=1, description="The share of hidden units that a step leaves out.")
    read_attribute: bool = Field(True, description="Give the network the attribute, as the paper's has.")

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """A large graph gets the backbone that trains on batches, which gets more and smaller steps.

        It is checked more often too, since with few labels it is at its best early.
        """
        large = shape.nodes > MOST_NODES or shape.edges > MOST_EDGES
        if values.get("backbone", ON_BATCHES if large else None) == ON_BATCHES:
            return {"backbone": ON_BATCHES, "steps": 400, "batch_size": 1024, "lr": 0.01, "checks": 40}
        return {}

    @property
    def reads_attribute(self) -> bool:
        """Whether predictions need the sensitive attribute."""
        return self.read_attribute

    def check(self, shape: Shape) -> None:
        """Refuse data that is not a graph with classes."""
        require_graph(shape)
        self.check_backbone(self.layers, self.width)


class OnBackboneSettings(GraphSettings):
    """For a method with a training of its own, on top of a backbone that trials share."""

    backbone_layers: int = Field(2, ge=1, le=8, description="The shared backbone's `layers`.")
    backbone_width: int = Field(64, ge=2, le=4096, description="Its `width`.")
    backbone_steps: int = Field(80, ge=1, description="Its `steps`.")
    backbone_batch_size: int = Field(EVERY_NODE, ge=2, description="Its `batch_size`.")
    backbone_lr: float = Field(0.02, gt=0, description="Its `lr`.")
    backbone_checks: int = Field(8, ge=1, description="Its `checks`.")

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """Those of the backbone, under their names here."""
        defaults = BackboneSettings.dependent_defaults(values, shape)
        return {key if key == "backbone" else f"backbone_{key}": value for key, value in defaults.items()}

    @classmethod
    def shortened(cls, steps: int) -> dict[str, Any]:
        """The backbone's training too."""
        return super().shortened(steps) | {"backbone_steps": steps}

    def parent(self) -> tuple[str, dict[str, Any]]:
        """The backbone, with the same settings as a `gat` trial's, so that the two share it."""
        settings = BackboneSettings(
            backbone=self.backbone,
            network_settings=self.network_settings,
            layers=self.backbone_layers,
            width=self.backbone_width,
            steps=self.backbone_steps,
            batch_size=self.backbone_batch_size,
            lr=self.backbone_lr,
            checks=self.backbone_checks,
            read_attribute=self.reads_attribute,
        )
        return "backbone", settings.model_dump()
