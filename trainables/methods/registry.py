"""The table of methods, and the door through which users' own come in."""

import hashlib
import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from trainables.base.errors import BadInput, unknown, validated
from trainables.methods.baselines import settings as baselines
from trainables.methods.cicfm.settings import CicfmSettings
from trainables.methods.graph_baselines import settings as graph_baselines
from trainables.methods.shared.graph_settings import GatSettings
from trainables.methods.sifair.settings import SifairSettings
from trainables.settings import Settings
from trainables.shape import Shape

if TYPE_CHECKING:
    from trainables.method import Method

METHODS: dict[str, tuple[str, type[Settings]]] = {
    "cicfm": ("cicfm.method:Cicfm", CicfmSettings),
    "plain": ("baselines.plain:Plain", baselines.PlainSettings),
    "thresholds": ("baselines.plain:Thresholds", baselines.ThresholdsSettings),
    "mmd": ("baselines.mmd:Mmd", baselines.MmdSettings),
    "ffvae": ("baselines.ffvae:Ffvae", baselines.FfvaeSettings),
    "farconvae": ("baselines.farconvae:Farconvae", baselines.FarconvaeSettings),
    "fairehr_clp": ("baselines.fairehr_clp:FairehrClp", baselines.FairehrSettings),
    "flmd": ("baselines.flmd:Flmd", baselines.FlmdSettings),
    "sifair": ("sifair.method:Sifair", SifairSettings),
    "backbone": ("shared.backbone:Backbone", GatSettings),
    "gat": ("graph_baselines.gat:SharedGat", graph_baselines.SharedGatSettings),
    "gat_smoothed": ("graph_baselines.gat:SmoothedGat", graph_baselines.SmoothedGatSettings),
    "mlp": ("graph_baselines.mlp:NodeMlp", graph_baselines.MlpSettings),
    "fairgnn": ("graph_baselines.fairgnn:Fairgnn", graph_baselines.FairgnnSettings),
    "nifty": ("graph_baselines.nifty:Nifty", graph_baselines.NiftySettings),
    "causalgnn": ("graph_baselines.causalgnn:Causalgnn", graph_baselines.CausalgnnSettings),
    "bridge": ("graph_baselines.bridge:Bridge", graph_baselines.BridgeSettings),
}


@dataclass(frozen=True)
class MethodRef:
    """A method by name. A user's own carries its source file's text, so that any worker can load it."""

    name: str
    source: str | None = None

    @classmethod
    def find(cls, name: str, beside: Path | None = None) -> "MethodRef":
        """Resolve a built-in name, or `module:Class` beside the space, here, or installed."""
        if name in METHODS:
            return cls(name)
        if ":" not in name:
            raise unknown("method", name, METHODS)
        file = name.rpartition(":")[0].removesuffix(".py") + ".py"
        folders = [beside or Path(), Path(), *map(Path, sys.path)]
        found = next((folder / file for folder in folders if (folder / file).is_file()), None)
        return cls(name, found.read_text("utf-8-sig") if found else None)

    @property
    def module(self) -> str | None:
        """Where a built-in method lives."""
        return f"trainables.methods.{METHODS[self.name][0].partition(':')[0]}" if self.name in METHODS else None

    def load(self) -> "type[Method[Any]]":
        if self.module:
            return getattr(importlib.import_module(self.module), METHODS[self.name][0].partition(":")[2])
        from trainables.method import Method

        module, _, attribute = self.name.rpartition(":")
        try:
            loaded = importlib.import_module(module) if self.source is None else _run(module, self.source)
            method = getattr(loaded, attribute)
        except Exception as error:
            raise BadInput(f"cannot load method '{self.name}': {type(error).__name__}: {error}") from error
        if not (isinstance(method, type) and issubclass(method, Method)):
            raise BadInput(f"'{self.name}' is not a subclass of trainables.method.Method")
        return method

    @property
    def settings_class(self) -> type[Settings]:
        return METHODS[self.name][1] if self.name in METHODS else self.load().Settings

    def settings(self, values: Mapping[str, Any], shape: Shape | None = None) -> Settings:
        """With the data's shape, defaults that depend on it are filled in too."""
        defaults = self.settings_class.dependent_defaults(values, shape) if shape else {}
        return validated(self.settings_class, {**defaults, **values})


def _run(name: str, source: str) -> ModuleType:
    key = f"_fairsweep_method_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if key not in sys.modules:
        sys.modules[key] = ModuleType(key)
        try:
            exec(compile(source, name, "exec"), vars(sys.modules[key]))
        except BaseException:
            del sys.modules[key]
            raise
    return sys.modules[key]
