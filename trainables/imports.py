"""Imports take as long as a short sweep's trials, so they are made cheap."""

import gc
import sys
from importlib import import_module

RARELY = 100_000  # new objects between two garbage collections. At Python's 700 they take a quarter of an import


def collect_rarely() -> None:
    """For a process that is ours alone."""
    gc.set_threshold(RARELY)


def lightgbm_alone() -> None:
    """For a process that is ours alone: LightGBM takes a second to import scikit-learn if it can see it."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
