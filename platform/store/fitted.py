"""The files in `fitted/`, which trials share. A sweep can rebuild each of them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import safetensors

from platform.store.migration import migrated_recipe, migrated_trees
from trainables.base.errors import BadInput
from trainables.data.recipe import Recipe
from trainables.trees.shared import Trees

RECIPE, TREES = "recipe.json", "trees.json"
_UNREADABLE = (ValueError, KeyError, TypeError, safetensors.SafetensorError)

Content = TypeVar("Content")


def read_recipe(path: Path) -> Recipe:
    """A fold's preprocessing, of any format."""
    return Recipe(**migrated_recipe(json.loads(path.read_bytes())))


def parse_trees(content: bytes) -> Trees:
    """A fold's or a model's shared trees, of any format."""
    return Trees(**migrated_trees(json.loads(content)))


def read_whole(path: Path, read: Callable[[Path], Content]) -> Content:
    """What `read` makes of a fitted file. Raises `BadInput` if that is missing or cannot be read."""
    try:
        return read(path)
    except (FileNotFoundError, *_UNREADABLE):
        raise BadInput(f"{path} is missing or damaged. Run the sweep's command again, which rebuilds it") from None


def is_damaged(path: Path) -> bool:
    """Whether a fitted file or a checkpoint is there, and cannot be read."""
    if not path.exists():
        return False
    try:
        if path.suffix == ".safetensors":
            safetensors.deserialize(path.read_bytes())
        elif path.name.endswith(RECIPE):
            read_recipe(path)
        elif path.name.endswith(TREES):
            parse_trees(path.read_bytes())
    except _UNREADABLE:
        return True
    return False
