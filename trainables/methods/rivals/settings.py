"""The settings of the methods that call another library."""

from importlib.util import find_spec

from pydantic import Field

from trainables.base.errors import BadInput
from trainables.methods.postprocess.settings import AdjusterSettings, BoundedSettings
from trainables.shape import Shape

OXONFAIR_GOALS = ("accuracy", "balanced_accuracy", "f1")


def _require(library: str, shape: Shape) -> None:
    if find_spec(library) is None:
        raise BadInput(f"this method calls {library}, which is not installed. Run: pip install {library}")
    if len(shape.groups) > 1:
        raise BadInput(f"{library} takes one sensitive attribute. Join them, as in --sensitive 'sex*race'")


class OxonfairSettings(AdjusterSettings):
    """The settings of `oxonfair`."""

    can_bound = tuple(name for name in AdjusterSettings.can_bound if name != "eo_ratio")

    def check(self, shape: Shape) -> None:
        """It needs the library, one attribute, and a rule that OxonFair has as an objective."""
        super().check(shape)
        _require("oxonfair", shape)
        if self.rule.goal not in OXONFAIR_GOALS:
            raise BadInput(f"oxonfair takes the threshold rules {', '.join(OXONFAIR_GOALS)}")


class ExponentiatedGradientSettings(BoundedSettings):
    """The settings of `exponentiated_gradient`."""

    difference_bound: float = Field(0.02, ge=0, le=1, description="Between each group's rate and the overall one.")
    max_iter: int = Field(50, ge=1, description="The most rounds that fairlearn takes.")

    fairer_when_lower = ("difference_bound",)

    @property
    def is_randomised(self) -> bool:
        """It draws one of several classifiers for each record."""
        return True

    @property
    def calibrated(self) -> bool:
        """Its score is its decision."""
        return False

    def check(self, shape: Shape) -> None:
        """It needs the library, one attribute, and a rule that is a sum of costs."""
        super().check(shape)
        _require("fairlearn", shape)
        if self.rule.held or not self.rule.has_fixed_costs:
            raise BadInput("fairlearn takes the threshold rules accuracy, balanced_accuracy, cost_ratio or a number")

    def estimated_seconds(self, shape: Shape) -> float:
        """It fits trees some tens of times."""
        return 1 + 1e-5 * shape.train_rows * shape.features
