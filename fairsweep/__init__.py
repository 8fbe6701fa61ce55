"""The Python interface under the project's own name: `fairsweep.sweep` is `platform.sweep`, and so on.

It also works in a process that began before the install, where the start-up hook has not run.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import _fairsweep_platform

__all__ = ["data", "estimator", "evaluate", "pick", "predict", "report", "runs", "sweep"]


class _Aliases:
    """Has `import fairsweep.sweep` give the very module `platform.sweep`, so that each class is defined once."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, module = name.partition(".")
        return ModuleSpec(name, self) if package == __name__ and module in __all__ else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__name__.replace(__name__, "platform"))


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module 'fairsweep' has no attribute '{name}'")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return __all__


_fairsweep_platform.attach()
sys.meta_path.append(_Aliases())
