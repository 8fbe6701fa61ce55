"""SI-Fair: carry each node's state along a stochastic interpolant to its fair target, and classify it there."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from trainables.methods.sifair.endpoint import EndpointTransport, LinearTransport
from trainables.methods.sifair.neighbourhood import NeighbourhoodTransport
from trainables.methods.sifair.paper import PaperTransport
from trainables.methods.sifair.pipeline import Pipeline
from trainables.methods.sifair.settings import SifairPaperSettings, SifairSettings
from trainables.rows import Rows
from trainables.shape import Shape


class NoTransport(Pipeline):
    """The classifier on x0 itself."""

    def prepare(self, rows: Rows) -> dict[str, Tensor]:
        """Only the map T is fitted."""
        self.fit_disentangle(rows)
        return {}

    def transport(self, rows: Rows, nodes: Tensor, noise: Tensor) -> Tensor:
        """Every node stays where it is."""
        return self.start(rows, nodes)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Formats 1 and 2 also stored fields, which nothing read."""
        own = {name: value for name, value in state_dict.items() if not name.startswith(("fields.", "adjustment"))}
        return super().load_state_dict(own, strict, assign)


FORMS: dict[str, type[Pipeline]] = {
    "endpoint": EndpointTransport,
    "paper": PaperTransport,
    "neighbourhood": NeighbourhoodTransport,
    "target": LinearTransport,
    "none": NoTransport,
}


class Sifair:
    """Building it gives the form that the settings name."""

    Settings = SifairSettings

    def __new__(cls, settings: SifairSettings, shape: Shape) -> Any:
        """One of `FORMS`."""
        return FORMS[settings.form](settings, shape)


class SifairPaper(Sifair):
    """The same forms, with the paper's settings as the defaults."""

    Settings = SifairPaperSettings
