"""Vectors, such as a model's embeddings: a column of lists of numbers, or an array beside the table."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.base.arrays import Array
from trainables.base.errors import BadInput
from trainables.data.reading.cells import BadCell
from trainables.data.reading.limits import within_limit

NUMERIC_KINDS = "biuf"  # of NumPy's types


def holds_vectors(raw: pa.Array) -> bool:
    """Whether the cells are lists of numbers."""
    if not isinstance(raw.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return False
    entry = raw.type.value_type
    return pa.types.is_floating(entry) or pa.types.is_integer(entry) or pa.types.is_null(entry)


def as_matrix(raw: pa.Array) -> Array:
    """[rows, length] in 32 bits. A missing vector, which is null, empty or all NaN, is a row of NaN."""
    lengths = np.asarray(pc.list_value_length(raw).fill_null(0))
    present = lengths > 0
    length = int(np.bincount(lengths[present], minlength=1).argmax())
    if (ragged := present & (lengths != length)).any():
        cause = f"has {lengths[ragged][0]:,} numbers, and others have {length:,}. Give all one length, or drop it"
        raise BadCell(int(ragged.argmax()), cause)
    within_limit("numbers in a vector", length)
    within_limit("cells", len(raw) * length)
    numbers = pc.list_flatten(raw).cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    matrix = numbers.reshape(present.sum(), length)
    if not present.all():
        matrix, found = np.full((len(raw), length), np.nan, np.float32), matrix
        matrix[present] = found
    if (broken := ~np.isfinite(matrix).all(1) & ~np.isnan(matrix).all(1)).any():
        raise BadCell(int(broken.argmax()), "has an infinity or a NaN among its numbers. Mend it, or leave it empty")
    return matrix


def checksums(matrix: Array) -> Array:
    """A number for each row that only equal vectors share, or NaN if it is missing."""
    digests = b"".join(hashlib.sha256(row + 0).digest()[:8] for row in matrix)  # adding 0 turns −0 into 0
    return np.where(np.isnan(matrix[:, :1]).all(1), np.nan, np.frombuffer(digests, "<u8") >> 12)


def as_column(matrix: Array) -> pa.Array:
    """The rows of an array as a column of vectors."""
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in NUMERIC_KINDS:
        raise BadInput(f"give numbers of the shape [rows, length], not {matrix.dtype} of {list(matrix.shape)}")
    within_limit("cells", matrix.size)
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(matrix, np.float32).ravel(), matrix.shape[1])


def frame_vectors(column: pd.Series) -> pa.Array | None:
    """A frame's column of arrays, tensors or lists as vectors; None if its first cell is no such thing."""
    present = column.notna().to_numpy()
    first = column.iloc[present.argmax()]
    try:
        if not np.ndim(first) or np.asarray(first).dtype.kind not in NUMERIC_KINDS:
            return None
        cells = [np.asarray(cell, np.float32).ravel() for cell in column.where(present, np.nan)]
    except (TypeError, ValueError):  # lists of other things are text
        return None
    return pa.array(cells, pa.large_list(pa.float32()), mask=~present)


def read_array(path: Path) -> Array:
    """The array in a `.npy` file. It is mapped as plain numbers, so nothing in the file is ever unpickled."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None
    except ValueError:
        raise BadInput("is no whole .npy file of numbers. Write it with numpy.save(FILE, numpy.stack(rows))") from None
