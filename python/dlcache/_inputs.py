"""What a Writer is given, as the arrays that the native library takes."""

import dataclasses
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _values
from dlcache._dataset import CHANNEL_KINDS, RASTER_KINDS, STRING_KINDS
from dlcache.fields import Field

_LARGEST_HELD_BYTES = 16 << 20


@dataclasses.dataclass(frozen=True)
class RowSource:
    """A value for `Writer.add` that a function reads in pieces, so that it need not fit in memory.

    Args:
        shape: The shape of the whole value, such as `(height, width, channels)`.
        read: A function `read(start, stop)` that returns an array of the rows from `start` up to
            but not including `stop`. The writer asks for each row once, in order. If the function
            raises an exception, the sample is not added and the writer stays usable.
    """

    shape: Sequence[int]
    read: Callable[[int, int], Any]


def _string_bytes(name: str, field: Field, value: Any) -> NDArray[Any]:
    if not isinstance(value, str if field.kind == "text" else bytes | bytearray | memoryview):
        raise TypeError(
            f"field {name!r} holds {field.kind}, so it cannot store a value of type "
            f"{type(value).__name__}"
        )
    data = _values.encode_text(value) if isinstance(value, str) else bytes(value)
    return np.frombuffer(data, np.uint8)


def _cast(name: str, field: Field, array: NDArray[Any]) -> NDArray[Any]:
    """Floats may lose precision. Nothing else about a value may change."""
    dtype = np.dtype(field.dtype)
    if array.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        raise TypeError(f"field {name!r} holds {dtype}, so it cannot store {array.dtype} values")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype, order="C", copy=False)
    if array.dtype != dtype:
        changed = np.isinf(cast) & ~np.isinf(array) if dtype.kind in "fc" else cast != array
        if np.any(changed):
            raise ValueError(
                f"field {name!r} holds {dtype}, which cannot represent the value "
                f"{array[changed][0]}"
            )
    return cast


def to_array(name: str, field: Field, value: Any, batch_axes: int = 0) -> NDArray[Any]:
    if field.kind in STRING_KINDS:
        return _string_bytes(name, field, value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"the value of field {name!r} must be a rectangular array: {error}"
        ) from None
    if field.kind in CHANNEL_KINDS and field.shape[2] == 1 and array.ndim == batch_axes + 2:
        array = array[..., None]
    elif array.shape == (0,) and field.shape[:1] == (None,) and not batch_axes:
        array = array.reshape([length or 0 for length in field.shape])  # [] means no rows.
    return _cast(name, field, array)


def is_streamed(field: Field, value: Any) -> bool:
    if isinstance(value, RowSource):
        return True
    shape = getattr(value, "shape", ())
    if field.kind in STRING_KINDS or len(shape) == 0 or not hasattr(value, "__getitem__"):
        return False
    size: int = math.prod(shape) * np.dtype(field.dtype).itemsize
    return size > _LARGEST_HELD_BYTES or not hasattr(value, "__array__")


def to_source(
    name: str, field: Field, value: Any
) -> tuple[tuple[int, ...], Callable[[int, int], NDArray[Any]]]:
    """The value's shape, and a function that gives its rows in the field's dtype."""
    shape = tuple(map(operator.index, value.shape))
    if field.kind in CHANNEL_KINDS and field.shape[2] == 1 and len(shape) == 2:
        shape = (*shape, 1)

    def read(start: int, stop: int) -> NDArray[Any]:
        given = value.read(start, stop) if isinstance(value, RowSource) else value[start:stop]
        rows = to_array(name, field, given)
        if rows.shape != (wanted := (stop - start, *shape[1:])):
            raise ValueError(
                f"field {name!r}: rows {start} to {stop} have the shape {rows.shape}, but must "
                f"have the shape {wanted}"
            )
        return rows

    return shape, read


def count_rows(name: str, column: Any) -> int:
    if isinstance(column, str) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) == 0:
        raise TypeError(
            f"the column {name!r} must have one value for each sample, not {column!r:.80}"
        )
    return len(column)


def to_offsets(label: str, given: Any, length: int) -> NDArray[Any]:
    offsets = np.asarray(given)
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or len(offsets) == 0:
        raise TypeError(
            f"{label!r} must be a one-dimensional array of integers, not {offsets.dtype} of shape "
            f"{offsets.shape}"
        )
    if offsets[0] != 0 or offsets[-1] != length or np.any(offsets[1:] < offsets[:-1]):
        raise ValueError(
            f"{label!r} must start at 0, never decrease, and end at {length}, which is the length "
            "of the concatenated values"
        )
    return np.ascontiguousarray(offsets, np.int64)


def cut(joined: Any, offsets: NDArray[Any]) -> list[Any]:
    return [joined[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def _join_strings(name: str, field: Field, column: Any) -> tuple[NDArray[Any], list[Any]]:
    rows = column.tolist() if isinstance(column, np.ndarray) else list(column)
    kinds = set(map(type, rows))
    if field.kind == "text" and kinds == {str}:
        rows = list(map(_values.encode_text, rows))
    elif field.kind == "text" or kinds != {bytes}:
        rows = [_string_bytes(name, field, row) for row in rows]
    return np.frombuffer(b"".join(rows), np.uint8), rows


def _join_arrays(name: str, field: Field, column: Any) -> tuple[NDArray[Any] | None, list[Any]]:
    rows = list(column)
    # Joining arrays of several dtypes could change their values before those are checked.
    if {type(row) for row in rows} != {np.ndarray} or len({row.dtype for row in rows}) > 1:
        rows = [to_array(name, field, row) for row in rows]
    try:
        joined = np.concatenate(rows)
    except ValueError:
        return None, rows
    return to_array(name, field, joined), rows


def pack(
    name: str, field: Field, column: Any, offsets: NDArray[Any] | None
) -> list[tuple[str, NDArray[Any]]] | None:
    """A column as one array, perhaps with offsets. None if its rows must be added one by one."""
    joined: NDArray[Any] | None
    if offsets is not None:
        if field.kind in STRING_KINDS:
            raise ValueError(
                f"field {name!r} holds {field.kind}, which cannot have offsets. Pass a list with "
                "one value for each sample"
            )
        return [(name, to_array(name, field, column)), (f"{name}_offsets", offsets)]
    objects = str(getattr(column, "dtype", "")) == "object"
    if field.kind in STRING_KINDS:
        joined, rows = _join_strings(name, field, column)
    elif not objects and (None not in field.shape or hasattr(column, "shape")):
        return [(name, to_array(name, field, column, batch_axes=1))]
    elif field.shape[:1] == (None,) and field.kind not in RASTER_KINDS:
        joined, rows = _join_arrays(name, field, column)
    else:
        return None
    if joined is None:
        return None
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    return [(name, joined), (f"{name}_offsets", offsets)]
