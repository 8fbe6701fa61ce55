"""The table of methods, and the door through which users' own come in."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trainables.base.digest import digest
from trainables.base.errors import BadInput, unknown, validated, within
from trainables.base.user_code import (
    NETWORK_SETTINGS,
    UserCode,
    is_user_class,
    network_names,
    provide_networks,
    user_class,
    user_network,
)
from trainables.methods.baselines import settings as baselines
from trainables.methods.baselines.array_settings import ScoresSettings, TreesSettings
from trainables.methods.cicfm.settings import CicfmHistogramSettings, CicfmPaperSettings, CicfmSettings
from trainables.methods.graph_baselines import settings as graph_baselines
from trainables.methods.postprocess.settings import AdjusterSettings, PostprocessSettings
from trainables.methods.rivals.settings import ExponentiatedGradientSettings, OxonfairSettings
from trainables.methods.shared.graph_settings import BackboneSettings
from trainables.methods.sifair.settings import SifairPaperSettings, SifairSettings
from trainables.settings import MethodSettings, Settings
from trainables.shape import Shape

METHODS: dict[str, tuple[str, type[MethodSettings]]] = {
    "cicfm": ("cicfm.method:Cicfm", CicfmSettings),
    "cicfm_histogram": ("cicfm.method:CicfmHistogram", CicfmHistogramSettings),
    "cicfm_paper": ("cicfm.method:CicfmPaper", CicfmPaperSettings),
    "plain": ("baselines.plain:Plain", baselines.PlainSettings),
    "thresholds": ("baselines.plain:Thresholds", baselines.ThresholdsSettings),
    "trees": ("baselines.trees:TreesMethod", TreesSettings),
    "scores": ("baselines.trees:ScoresMethod", ScoresSettings),
    "postprocess": ("postprocess.method:Postprocess", PostprocessSettings),
    "oxonfair": ("rivals.oxonfair:Oxonfair", OxonfairSettings),
    "exponentiated_gradient": (
        "rivals.exponentiated_gradient:ExponentiatedGradientMethod",
        ExponentiatedGradientSettings,
    ),
    "mmd": ("baselines.mmd:Mmd", baselines.MmdSettings),
    "hsic": ("baselines.hsic:Hsic", baselines.HsicSettings),
    "adversarial": ("baselines.adversarial:Adversarial", baselines.AdversarialSettings),
    "reweighing": ("baselines.reweighing:Reweighing", baselines.ReweighingSettings),
    "ffvae": ("baselines.ffvae:Ffvae", baselines.FfvaeSettings),
    "farconvae": ("baselines.farconvae:Farconvae", baselines.FarconvaeSettings),
    "fairehr_clp": ("baselines.fairehr_clp:FairehrClp", baselines.FairehrSettings),
    "flmd": ("baselines.flmd:Flmd", baselines.FlmdSettings),
    "sifair": ("sifair.method:Sifair", SifairSettings),
    "sifair_paper": ("sifair.method:SifairPaper", SifairPaperSettings),
    "backbone": ("shared.backbone:Backbone", BackboneSettings),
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
    networks: tuple[UserCode, ...] = ()  # the user's own backbones and encoders that its settings may name

    @classmethod
    def find(cls, name: str, beside: Path | None = None) -> "MethodRef":
        """Resolve a built-in name, or `module:Class` beside the space, here, or installed."""
        if name in METHODS:
            return cls(name)
        if ":" not in name:
            raise unknown("method", name, METHODS)
        return cls(name, UserCode.find(name, beside).source)

    def with_networks(self, settings: Sequence[Mapping[str, Any]], beside: Path | None = None) -> "MethodRef":
        """This method, carrying each network that any of these settings name. One that cannot load is `BadInput`."""
        networks = {network.name: network for network in self.networks}
        for name in (name for values in settings for name in network_names(values)):
            if name not in networks:
                networks[name] = UserCode.find(name, beside)
                provide_networks([networks[name]])
                user_class(name)
        for values in settings:
            for key in NETWORK_SETTINGS:
                if is_user_class(values.get(key)):
                    user_network(values[key])
        return replace(self, networks=tuple(networks.values()))

    def relative(self, name: str) -> "MethodRef":
        """Another method, such as this one's parent, with the same code of the user's at hand."""
        if name in METHODS:
            return MethodRef(name, networks=self.networks)
        carried = [code for code in self.networks if code.name == name]
        if not carried:
            raise unknown("method", name, METHODS)
        return MethodRef(name, carried[0].source, self.networks)

    @property
    def user_code(self) -> list[UserCode]:
        """All the code that is the user's and not ours: the method itself, and its networks."""
        own = [] if self.name in METHODS else [UserCode(self.name, self.source)]
        return [*own, *self.networks]

    @property
    def module(self) -> str | None:
        """Where a built-in method lives."""
        return f"trainables.methods.{METHODS[self.name][0].partition(':')[0]}" if self.name in METHODS else None

    def code_digest(self, settings: Mapping[str, Any]) -> str:
        """A short name for the user's code that these settings run; empty if they run none."""
        used = {self.name, *network_names(settings)}
        sources = [code.source for code in self.user_code if code.name in used]
        return digest(sources) if sources else ""

    def load(self) -> Any:
        """The method's class: a subclass of `Method` or of `ArrayMethod`."""
        provide_networks(self.networks)
        if self.module:
            return getattr(importlib.import_module(self.module), METHODS[self.name][0].partition(":")[2])
        from trainables.array_method import ArrayMethod

        method = UserCode(self.name, self.source).load()
        if isinstance(method, type) and issubclass(method, ArrayMethod):
            return method
        from trainables.method import Method  # imports torch

        if not (isinstance(method, type) and issubclass(method, Method)):
            raise BadInput(
                f"'{self.name}' is not a subclass of trainables.method.Method or trainables.array_method.ArrayMethod"
            )
        return method

    @property
    def is_network(self) -> bool:
        """Whether it is a torch module. For a built-in method, this is known without importing it."""
        if self.name in METHODS:
            return issubclass(self.settings_class, Settings)
        from trainables.array_method import ArrayMethod

        return not issubclass(self.load(), ArrayMethod)

    @property
    def settings_class(self) -> type[MethodSettings]:
        """The class that checks its settings."""
        return METHODS[self.name][1] if self.name in METHODS else self.load().Settings

    def settings(self, values: Mapping[str, Any], shape: Shape | None = None) -> MethodSettings:
        """With the data's shape, defaults that depend on it are filled in too."""
        defaults = self.settings_class.dependent_defaults(values, shape) if shape else {}
        provide_networks(self.networks)
        settings = validated(self.settings_class, {**defaults, **values})
        if isinstance(settings, AdjusterSettings):
            with within("base"):
                return settings.with_base(self.relative(settings.base).settings(settings.base_settings, shape))
        return settings
