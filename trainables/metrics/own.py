"""A user's own metric: a function named `module:function`. Only the driver and the commands call it, and no worker."""

import inspect
import math
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from trainables.base.errors import BadInput
from trainables.base.user_code import UserCode
from trainables.metrics.names import OWN_METRICS, Metric


@dataclass(frozen=True)
class OwnMetric:
    """`function(y, score, decision, groups, weights)` gives one number, and its attributes say how to read that."""

    code: UserCode
    function: Callable[..., Any]

    @classmethod
    def find(cls, name: str, beside: Path | None = None) -> "OwnMetric":
        """Load the one that the user names, from beside the space, from here, or as it is installed."""
        if not all(part.isidentifier() for part in name.split(":", 1)):
            raise BadInput(f"name a metric of your own as module:function, with no dot or folder, and not '{name}'")
        return cls.load(UserCode.find(name, beside))

    @classmethod
    def load(cls, code: UserCode) -> "OwnMetric":
        """Run its code. From then on, `metric` knows its name."""
        function, short = code.load(), code.name.partition(":")[2]
        maximise, reads = getattr(function, "maximise", None), getattr(function, "reads", "decisions")
        if not callable(function) or not isinstance(maximise, bool):
            raise BadInput(
                f"'{code.name}' must be a function that says its direction: {short}.maximise = True or False"
            )
        if reads not in ("scores", "decisions") or not isinstance(getattr(function, "ideal", 0), Real):
            raise BadInput(f"{short}.reads must be 'scores' or 'decisions', and {short}.ideal a number")
        OWN_METRICS[code.name] = Metric(
            short[0].upper() + short[1:].replace("_", " "),
            "group" if getattr(function, "is_gap", False) else "accuracy",
            "scores" if reads == "scores" else "decisions",
            needs="any",
            maximise=maximise,
            bounded=False,
            best=getattr(function, "ideal", None),
            meaning=(inspect.getdoc(function) or "").partition("\n")[0],
        )
        return cls(code, function)

    @property
    def name(self) -> str:
        """As `module:function`."""
        return self.code.name

    def check(self, *arguments: Any) -> None:
        """Raise `BadInput` unless it gives a number for these ordinary rows, and one that is no better than ideal."""
        try:
            value = float(self.function(*arguments))
        except Exception as error:
            raise BadInput(
                f"metric '{self.name}' gives no number for (y, score, decision, groups, weights): "
                f"{type(error).__name__}: {error}"
            ) from error
        found = OWN_METRICS[self.name]
        if not math.isfinite(value):
            raise BadInput(f"metric '{self.name}' gives {value} for made-up scores of these rows")
        if value > found.ideal if found.maximise else value < found.ideal:
            raise BadInput(
                f"metric '{self.name}' gives {value:.4g}, which is better than {found.ideal:g}. Say what the best "
                f"value is that it can have: {self.name.partition(':')[2]}.ideal = ..."
            )

    def __call__(self, *arguments: Any) -> float:
        """NaN where it is undefined, as it may be for a model that flags nobody."""
        try:
            value = float(self.function(*arguments))
        except Exception as error:
            warnings.warn(f"metric '{self.name}' has no value for some model: {error!r}", stacklevel=1)
            return math.nan
        return value if math.isfinite(value) else math.nan


def own_names(texts: str | Iterable[str | None] | None) -> list[str]:
    """The user's own metrics that these names or constraints mention."""
    text = texts if isinstance(texts, str) else " ".join(filter(None, texts or ()))
    return list(dict.fromkeys(re.findall(r"[^\s,&<>=≤≥]+:[^\s,&<>=≤≥]+", text)))
