"""The few calls to LightGBM that we need, through its C interface.

`import lightgbm` also imports scikit-learn and much of SciPy, which takes longer than a small sweep's trees. The
package is left as it is, so a user's `LGBMClassifier` works in the same process. Every call releases the GIL.
"""

import ctypes
import runpy
import sys
import weakref
from collections.abc import Mapping, Sequence
from ctypes import byref, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import Failure
from trainables.base.process import threads_for
from trainables.base.weights import around_one

FLOAT32, FLOAT64, ROW_MAJOR, RAW_SCORE, SPLIT_IMPORTANCE = 0, 1, 1, 1, 0  # from LightGBM's c_api.h
# One thread each, since several sets of trees grow side by side.
REPEATABLE: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}


@cache
def load_library() -> ctypes.CDLL:
    """LightGBM's shared library. Call this before any `import lightgbm` too, for what it does on macOS.

    There torch and LightGBM each bring an OpenMP runtime, and a process crashes when both start threads. So LightGBM
    is held to one thread for each call, whoever makes it.
    """
    package = find_spec("lightgbm")
    assert package and package.origin, "LightGBM is not installed"
    try:
        library = runpy.run_path(str(Path(package.origin).with_name("libpath.py")))["_LIB"]  # without the package
    except OSError as error:
        if "libomp" not in str(error) and "libgomp" not in str(error):
            raise
        remedy = "brew install libomp" if sys.platform == "darwin" else "apt-get install libgomp1, or its like"
        raise Failure(f"LightGBM needs the system's OpenMP library, which is missing. Run: {remedy}") from error
    if sys.platform == "darwin":
        library.LGBM_SetMaxThreads(1)
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if getattr(load_library(), f"LGBM_{name}")(*arguments):
        raise ValueError(f"LightGBM: {load_library().LGBM_GetLastError().decode(errors='replace')}")


def _pointer(array: Array) -> Any:
    return array.ctypes.data_as(c_void_p)  # this keeps the array alive


def _matrix(x: Array) -> tuple[Any, int, int, int, int]:
    """The five arguments by which the interface takes a table."""
    single = x.dtype == np.float32
    x = np.ascontiguousarray(x, np.float32 if single else np.float64)
    return _pointer(x), FLOAT32 if single else FLOAT64, x.shape[0], x.shape[1], ROW_MAJOR


class BinnedRows:
    """Labelled rows whose features LightGBM has cut into bins."""

    def __init__(self, handle: c_void_p, settings: bytes) -> None:
        self.handle, self.settings = handle, settings
        weakref.finalize(self, _call, "DatasetFree", handle)

    @classmethod
    def of(
        cls,
        x: Array,
        y: Array,
        settings: Mapping[str, Any],
        weights: Array | None = None,
        bins: "BinnedRows | None" = None,
    ) -> "BinnedRows":
        """Bin these rows, in the `bins` of other rows if they are given. Trees on them will use these `settings`."""
        handle, text = c_void_p(), " ".join(f"{key}={value}" for key, value in settings.items()).encode()
        _call("DatasetCreateFromMat", *_matrix(x), text, bins.handle if bins else None, byref(handle))
        rows = cls(handle, text)
        for field, values in ((b"label", y), (b"weight", around_one(weights))):
            if values is not None:
                _call("DatasetSetField", handle, field, _pointer(values.astype(np.float32)), len(y), FLOAT32)
        return rows

    def take(self, rows: Array) -> "BinnedRows":
        """Some of the rows, by rising position."""
        handle = c_void_p()
        _call("DatasetGetSubset", self.handle, _pointer(rows.astype(np.int32)), len(rows), self.settings, byref(handle))
        return BinnedRows(handle, self.settings)


def grow(
    train: BinnedRows, most_rounds: int, stopping: Sequence[BinnedRows] = (), patience: int = 0
) -> tuple[str, list[int]]:
    """Grow trees until the loss has not fallen on any of the `stopping` rows for `patience` rounds.

    Returns:
        The trees as text, and the best number of rounds by each of those alone.
    """
    booster, loss, count = c_void_p(), np.zeros(1), c_int()
    _call("BoosterCreate", train.handle, train.settings, byref(booster))
    try:
        for rows in stopping:
            _call("BoosterAddValidData", booster, rows.handle)
        lowest, best = [np.inf] * len(stopping), [1] * len(stopping)
        for rounds in range(1, most_rounds + 1):
            _call("BoosterUpdateOneIter", booster, byref(count))
            for place in range(len(stopping)):
                _call("BoosterGetEval", booster, place + 1, byref(count), _pointer(loss))
                if loss[0] < lowest[place] and rounds - best[place] <= patience:
                    lowest[place], best[place] = loss[0], rounds
            if stopping and rounds - max(best) >= patience:
                break
        return _text(booster, max(best, default=most_rounds)), best
    finally:
        _call("BoosterFree", booster)


def _text(booster: c_void_p, rounds: int, room: int = 1 << 21) -> str:
    buffer, length = ctypes.create_string_buffer(room), c_int64()
    _call("BoosterSaveModelToString", booster, 0, rounds, SPLIT_IMPORTANCE, c_int64(room), byref(length), buffer)
    return buffer.value.decode() if length.value <= room else _text(booster, rounds, length.value)


class Booster:
    """Trees read from their text.

    Attributes:
        rounds: How many rounds they have.
        outputs: How many trees a round has: one for each class, if there are several.
    """

    def __init__(self, text: str) -> None:
        self._handle, rounds, outputs = c_void_p(), c_int(), c_int()
        _call("BoosterLoadModelFromString", text.encode(), byref(rounds), byref(self._handle))
        weakref.finalize(self, _call, "BoosterFree", self._handle)
        _call("BoosterNumModelPerIteration", self._handle, byref(outputs))
        self._text, self.rounds, self.outputs = text, rounds.value, outputs.value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._text,)

    def raw_scores(self, x: Array, first_round: int = 0, rounds: int = -1) -> Array:
        """[rows, outputs]: the sum of these rounds, or of all."""
        scores, settings = np.empty((len(x), self.outputs)), f"num_threads={threads_for(len(x))} verbose=-1".encode()
        what = (RAW_SCORE, first_round, rounds, settings)
        _call("BoosterPredictForMat", self._handle, *_matrix(x), *what, byref(c_int64()), _pointer(scores))
        return scores
