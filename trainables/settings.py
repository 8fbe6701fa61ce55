"""The typed settings that every method has. No torch here, so that a space is checked at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from trainables.base.errors import BadInput, unknown
from trainables.base.user_code import is_user_class
from trainables.scoring.rule import Bound, Rule
from trainables.shape import Shape

SEQUENCE_ENCODERS = ("unet", "transformer", "lstm", "rnn", "cnn")
ENCODERS = ("mlp", "summary", "boosted", *SEQUENCE_ENCODERS)
FROZEN = "the encoder was trained once without the penalty, which acts on a small network that reads its score"
GPU_STEP_SECONDS = 0.01  # of one core's arithmetic in a step. Below it, launching kernels costs what a GPU saves
GPU_PRODUCTS = 1 << 26  # multiplications in one hidden layer on one batch, from which a wide network gains too


@dataclass(frozen=True)
class Needs:
    """What a method must be given beside the features."""

    trees: bool = False  # the shared trees' score
    group_trees: bool = False  # and the shared trees that infer the groups
    given_scores: bool = False  # the `--scores` column itself, and not through the shared trees
    graph: bool = False  # to be trained and measured on
    edges: bool = False  # to predict


class MethodSettings(BaseModel):
    """What the settings of every method can say about it. An `ArrayMethod`'s own settings subclass this.

    Each field is a key that a space can fix or search.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    # What it reads

    on_graphs: ClassVar[bool] = False  # is trained and measured on a graph
    takes_weights: ClassVar[bool] = False  # an array method that does not gets rows drawn in proportion to them

    @property
    def reads_attribute(self) -> bool:
        """Whether predictions need the sensitive attribute. If not, scoring does not get to see it."""
        return False

    @property
    def uses_trees(self) -> bool:
        """Whether it reads the shared trees' score."""
        return False

    @property
    def needs(self) -> Needs:
        """All that it must be given, for any method that it starts from too."""
        return Needs(trees=self.uses_trees, graph=self.on_graphs, edges=self.on_graphs)

    def check(self, shape: Shape) -> None:
        """Raise `BadInput` if these settings cannot run on such data."""

    # How it is scored and decided

    refits: ClassVar[bool] = False  # what is tested and shipped is fitted again on all the rows that do not test
    shows_own_scores: ClassVar[bool] = False  # its trial is the `--scores` column as it stands, not calibrated

    @property
    def warmup_share(self) -> float:
        """The share of training before which no weights may be kept (the penalty is not yet in force)."""
        return 0.0

    @property
    def calibrated(self) -> bool:
        """Whether its scores are calibrated on validation. If not, they are the model's own probabilities."""
        return True

    @property
    def bound(self) -> Bound | None:
        """If set, the threshold must keep the groups' validation rates this close."""
        return None

    @property
    def is_randomised(self) -> bool:
        """Whether its decisions are randomised, so that two records with the same risk and groups may differ."""
        return bool(self.bound and self.bound.by_lot)

    # How it is searched

    unconstrained: ClassVar[bool] = False  # ignores fairness, so it sets the reference for the others
    fairer_when_higher: ClassVar[tuple[str, ...]] = ()  # the settings that buy fairness as they rise
    fairer_when_lower: ClassVar[tuple[str, ...]] = ()  # and those that buy it as they fall
    settings_for_gap: ClassVar[dict[str, tuple[str, ...]]] = {}  # which of those lower each gap, if they differ

    @classmethod
    def space_defaults(cls, rule: Rule, objectives: Sequence[str]) -> dict[str, Any]:
        """Defaults that follow the space's threshold rule or its objectives."""
        return {}

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """Defaults that depend on the other settings, or on the data."""
        return {}

    # What it costs

    def estimated_seconds(self, shape: Shape) -> float:
        """A rough guess at one seed's time on one core, which tells a small sweep from a large one.

        It is 0 for a method that never needs Ray, however many trials it has.
        """
        return 1e-6 * shape.train_rows * shape.features

    def faster_on_gpu(self, shape: Shape) -> bool:
        """Whether a trial with these settings gets a GPU, when one works and the user has not chosen."""
        return False

    @property
    def seeds_in_threads(self) -> bool:
        """Whether several seeds may fit and score at once in one process, and gain by it."""
        return False

    @classmethod
    def shortened(cls, steps: int) -> dict[str, Any]:
        """The settings that cut all its training, a parent's too, to this many steps. The contract uses them."""
        return {}

    # Where it comes from

    def parent(self) -> tuple[str, dict[str, Any]] | None:
        """A method, with its settings, that is trained once per seed and shared among trials."""
        return None

    def shared_encoder(self) -> "EncoderSettings | None":
        """The settings under which `plain` trains its encoder once for all trials, if the encoder is shared."""
        return None

    def as_trained(self, shape: Shape) -> Self:
        """These settings, with the schedule on which a trial itself trains."""
        return self

    def part(self, base: type["MethodSettings"]) -> dict[str, Any]:
        """The values of the settings that `base` declares."""
        return self.model_dump(include=set(base.model_fields))

    def departures(self, shape: Shape) -> list[str]:
        """How the method with these settings differs from its paper, in plain phrases."""
        return []


class Settings(MethodSettings):
    """How long and how fast a network trains. A `Method`'s own settings subclass this or `EncoderSettings`."""

    steps: int = Field(100, ge=1, description="Optimiser steps.")
    epochs: int | None = Field(None, ge=1, description="Passes over the training rows; replaces `steps`.")
    batch_size: int = Field(512, ge=2, description="Rows in a step.")
    lr: float = Field(0.01, gt=0, description="AdamW's peak rate.")
    lr_schedule: Literal["cosine", "constant"] = Field("cosine", description="Along a cosine, it falls to a tenth.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's.")
    checks: int = Field(8, ge=1, description="How often the validation loss is measured.")
    patience: int | None = Field(None, ge=1, description="Stop after this many checks without a gain.")

    @classmethod
    def shortened(cls, steps: int) -> dict[str, Any]:
        """This many steps, with one check at the end."""
        return {"steps": steps, "epochs": None, "checks": 1}

    def read_only_after_training(self) -> set[str]:
        """The settings that only `finish` and `score` read. Trials that differ in no others share one training.

        `finish` then runs again on the earlier trial's model, so it must replace all that it fitted before.
        """
        return set()

    def rate(self, done: float) -> float:
        """The learning rate when this share of the steps is done."""
        return self.lr if self.lr_schedule == "constant" else self.lr * (0.55 + 0.45 * math.cos(math.pi * done))

    def total_steps(self, train_rows: int) -> int:
        """Optimiser steps, from `steps` or `epochs`."""
        if self.epochs is None:
            return self.steps
        return self.epochs * math.ceil(train_rows / self.batch_size)

    def estimated_seconds(self, shape: Shape) -> float:
        """Of one seed on one core. A step of a small network takes milliseconds."""
        return self.total_steps(shape.train_rows) * (0.002 + self._rows_in_a_step(shape) * self.seconds_for_a_row)

    def faster_on_gpu(self, shape: Shape) -> bool:
        """True if a step is mostly arithmetic, as for sequence encoders and all but small graphs."""
        return self._rows_in_a_step(shape) * self.seconds_for_a_row >= GPU_STEP_SECONDS

    def _rows_in_a_step(self, shape: Shape) -> int:
        return shape.train_rows if self.on_graphs else min(self.batch_size, shape.train_rows)

    @property
    def seconds_for_a_row(self) -> float:
        """Roughly what one row adds to a step."""
        return 5e-6 if self.on_graphs else 5e-7


def _known_encoder(name: str) -> str:
    if name not in ENCODERS and not is_user_class(name):
        raise unknown("encoder", name, [*ENCODERS, "my_module:Net"])
    return name


EncoderName = Annotated[str, AfterValidator(_known_encoder), Field(description=f"{', '.join(ENCODERS)} or module:Net.")]


class EncoderSettings(Settings):
    """For methods on tables and series."""

    encoder: EncoderName = "boosted"
    end_to_end: bool = Field(False, description="Each trial trains its own encoder, under its penalty.")
    narrow: bool = Field(True, description="Beside a shared score, a few linear probes are read, not every column.")
    group_trees: bool = Field(True, description="On large data, `boosted` also reads trees that infer the groups.")
    width: int = Field(32, ge=2, le=4096, description="Size of the hidden layers and of the encoding.")
    channels: int = Field(16, ge=1, le=512, description="Channels in the first level of `unet`.")
    dropout: float = Field(0.0, ge=0, lt=1, description="The share of hidden units that a step leaves out.")

    step_multiplier: ClassVar[int] = 1  # more for methods that must learn a latent space first

    @classmethod
    def dependent_defaults(cls, values: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        """Defaults for `steps`, `batch_size` and `lr`. Adjusting the trees' score takes few, large steps."""
        encoder = values.get("encoder", "boosted")
        if encoder == "boosted" and values.get("narrow", True):
            return {"steps": 60 * cls.step_multiplier, "batch_size": 2048 // cls.step_multiplier, "lr": 0.02}
        stopping = {"checks": 12, "patience": 3} if cls.shares_encoder(values) else {}
        return {"steps": 400, "batch_size": 128 if encoder in SEQUENCE_ENCODERS else 256, "lr": 0.003} | stopping

    @classmethod
    def shares_encoder(cls, values: Mapping[str, Any]) -> bool:
        """Whether these settings name a network that is trained once, and that the trials share."""
        encoder, end_to_end = (values.get(key, cls.model_fields[key].default) for key in ("encoder", "end_to_end"))
        return encoder != "boosted" and not end_to_end

    def shared_encoder(self) -> "EncoderSettings | None":
        """The encoder, and the schedule: `steps`, `lr` and the like always say how the encoder learns."""
        if not self.shares_encoder(vars(self)):
            return None
        own = self.model_dump(include={*Settings.model_fields, "encoder", "width", "channels", "dropout"})
        return EncoderSettings(**own, end_to_end=True)

    def as_trained(self, shape: Shape) -> Self:
        """On a shared encoder's score, a trial trains as it would on the trees', but for no more than `steps`."""
        if not self.shares_encoder(vars(self)):
            return self
        schedule = {name: field.default for name, field in Settings.model_fields.items()}
        on_trees = self.dependent_defaults(vars(self) | {"encoder": "boosted"}, shape)
        schedule |= {name: value for name, value in on_trees.items() if name in schedule}
        if self.epochs is None:
            schedule["steps"] = min(schedule["steps"], self.steps)
        return self.model_copy(update=schedule)

    @property
    def learning_encoder(self) -> str | None:
        """The encoder, unless it is the trees or a shared network, which learn nothing in a trial."""
        return self.encoder if self.end_to_end and not self.uses_trees else None

    @property
    def uses_trees(self) -> bool:
        """The `boosted` encoder reads them."""
        return self.encoder == "boosted"

    @property
    def uses_group_trees(self) -> bool:
        """The `boosted` encoder does, unless `group_trees` is false."""
        return self.uses_trees and self.group_trees

    @property
    def needs(self) -> Needs:
        """With the trees for the groups, if it reads them."""
        return replace(super().needs, group_trees=self.uses_group_trees)

    @property
    def seconds_for_a_row(self) -> float:
        """A series costs far more than a row of a table."""
        return 2e-4 if self.learning_encoder in SEQUENCE_ENCODERS else 5e-7

    def faster_on_gpu(self, shape: Shape) -> bool:
        """Also true of a wide network."""
        return super().faster_on_gpu(shape) or self._rows_in_a_step(shape) * self.width**2 >= GPU_PRODUCTS

    def check(self, shape: Shape) -> None:
        """A sequence encoder needs series."""
        if self.encoder in SEQUENCE_ENCODERS and not shape.hours:
            raise BadInput(
                f"encoder '{self.encoder}' reads series, and this data is a table. "
                "Use 'mlp' or 'boosted', or give --id and --time"
            )


def require_classes(shape: Shape) -> None:
    """Raise `BadInput` if the label is numeric."""
    if shape.task == "regression":
        raise BadInput("this method needs a label with classes, and this label is numeric")


def require_two_classes(shape: Shape) -> None:
    """Raise `BadInput` unless the label has two classes."""
    if shape.task != "binary":
        raise BadInput(f"this method needs a label with two classes, and this label is {shape.task}. See --positive")
