"""Imports take as long as a short sweep's trials, so they are made cheap in a process that is ours alone."""

import gc
import sys
from importlib import import_module
from typing import Any

RARELY = 100_000  # new objects between two garbage collections. At Python's 700 they take a quarter of an import
_ours = False


def own_this_process() -> None:
    """For a command or a worker, and never for a user's script or notebook."""
    global _ours
    _ours = True
    gc.set_threshold(RARELY)


def import_lightgbm() -> Any:
    """It takes over a second to import scikit-learn, if it can see it."""
    if not _ours or "sklearn" in sys.modules:
        return import_module("lightgbm")
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return import_module("lightgbm")
    finally:
        del sys.modules["sklearn"]
