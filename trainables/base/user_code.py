"""A user's own classes, named `module:Class`. The text of their file travels with them, so any worker can load them."""

import hashlib
import importlib
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from trainables.base.digest import digest
from trainables.base.errors import BadInput
from trainables.base.user_files import forget_edited, imported_files, users_file

NETWORK_SETTINGS = ("backbone", "encoder")  # the settings whose value may be a user's network
CLASS_SETTINGS = (*NETWORK_SETTINGS, "estimator", "base")  # and all whose value may be a class of the user's

GEOMETRIC = "torch_geometric.nn"
IMPORTS = "\n# The files that this imports have the digest "

_networks: dict[str, "UserCode"] = {}  # those of the method that this process loaded last, by name


@dataclass(frozen=True)
class UserCode:
    """A class by name, with its file's text. Without the text, the module must be installed wherever it is loaded."""

    name: str
    source: str | None = None

    @classmethod
    def find(cls, name: str, beside: Path | None = None) -> "UserCode":
        """Look for the module's file in `beside`, in the working folder, and then on the import path.

        Only a single file travels. If it imports other files of the user's, or is in a package of theirs, the text
        ends with a digest of those. So whatever goes by the text also notices when one of them is edited.
        """
        module, _, attribute = name.rpartition(":")
        module, folders = module.removesuffix(".py"), [beside or Path(), Path(), *map(Path, sys.path)]
        if file := next((path for folder in folders if (path := folder / f"{module}.py").is_file()), None):
            source, others = file.read_text("utf-8-sig"), imported_files(file, file.stem, folders)
            others.pop(file.stem, None)
        elif file := users_file(module, folders):
            source, others = f"from {module} import {attribute}\n", imported_files(file, module, folders)
        else:
            return cls(name)
        if not others:
            return cls(name, source)
        forget_edited(others)
        texts = {other: path.read_text("utf-8", "replace") for other, path in others.items()}
        return cls(name, f"{source}{IMPORTS}{digest(texts)}\n")

    @property
    def imports(self) -> str:
        """The digest of the user's other files that it ran when it was found; empty if there are none."""
        return (self.source or "").partition(IMPORTS)[2]

    @property
    def network_file(self) -> str:
        """The name under which a model's folder keeps this network's text."""
        return "network_" + re.sub(r"\W", "_", self.name) + ".py"

    def load(self) -> Any:
        """Run the module, and return what the name points to."""
        module, _, attribute = self.name.rpartition(":")
        try:
            loaded = importlib.import_module(module) if self.source is None else _run(module, self.source)
            return getattr(loaded, attribute)
        except Exception as error:
            raise BadInput(f"cannot load '{self.name}': {type(error).__name__}: {error}") from error


def is_user_class(name: object) -> bool:
    """Whether a setting's value has the form `module:Class`. PyTorch Geometric's classes are no user's."""
    return isinstance(name, str) and ":" in name and not name.startswith(GEOMETRIC)


def network_names(settings: Mapping[str, Any]) -> list[str]:
    """The user's networks, estimators and base methods that these settings name, and those of their base."""
    own = [settings[key] for key in CLASS_SETTINGS if is_user_class(settings.get(key))]
    base = settings.get("base_settings")
    return own + network_names(base) if isinstance(base, Mapping) else own


def provide_networks(networks: Iterable[UserCode]) -> None:
    """Let `user_network` find these by name."""
    _networks.update({network.name: network for network in networks})


def user_class(name: str) -> Any:
    """What a setting names, from the code that came with its method."""
    if name not in _networks:
        raise BadInput(f"the code of '{name}' did not come with its method")
    return _networks[name].load()


def user_network(name: str) -> Any:
    """The `torch.nn.Module` subclass that a setting names."""
    from torch import nn

    network = user_class(name)
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise BadInput(f"'{name}' is not a subclass of torch.nn.Module")
    return network


def built_user_network(name: str, inputs: int, width: int) -> Any:
    """A new instance of the network that a setting names."""
    try:
        return user_network(name)(inputs, width)
    except TypeError as error:
        raise BadInput(f"'{name}' is built with two numbers, as Net(inputs, width): {error}") from error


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
