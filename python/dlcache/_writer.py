"""Writing a cache from arrays."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, _values
from dlcache._dataset import STRING_KINDS
from dlcache.fields import Field


def _string_bytes(name: str, field: Field, value: Any) -> NDArray[Any]:
    if not isinstance(value, str if field.kind == "text" else bytes | bytearray | memoryview):
        raise TypeError(f"field {name!r} holds {field.kind}, not a {type(value).__name__}")
    data = _values.encode_text(value) if isinstance(value, str) else bytes(value)
    return np.frombuffer(data, np.uint8)


def _cast(name: str, field: Field, array: NDArray[Any]) -> NDArray[Any]:
    """Floats may lose precision. Nothing else about a value may change."""
    dtype = np.dtype(field.dtype)
    if array.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        raise TypeError(f"field {name!r} holds {dtype}, not {array.dtype}")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype, order="C", copy=False)
    if array.dtype != dtype:
        changed = np.isinf(cast) & ~np.isinf(array) if dtype.kind in "fc" else cast != array
        if np.any(changed):
            raise ValueError(
                f"field {name!r} holds {dtype}, which {array[changed][0]} does not fit"
            )
    return cast


def _to_array(name: str, field: Field, value: Any, batch_axes: int = 0) -> NDArray[Any]:
    if field.kind in STRING_KINDS:
        return _string_bytes(name, field, value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"field {name!r} needs one rectangular array: {error}") from None
    if field.kind == "image" and field.shape[2] == 1 and array.ndim == batch_axes + 2:
        array = array[..., None]
    elif array.shape == (0,) and field.shape[:1] == (None,) and not batch_axes:
        array = array.reshape([length or 0 for length in field.shape])  # [] means no rows.
    return _cast(name, field, array)


def _encode_key(key: Any) -> bytes:
    if not isinstance(key, str | None):
        raise TypeError(f"a key must be a string or None, not {key!r:.80}")
    return _values.encode_text(key or "")


def _split_names(split: str | Iterable[str]) -> list[str]:
    return _values.as_strings([split] if isinstance(split, str) else split, "split")


class Writer:
    """Writes a cache, which appears whole when the `with` block ends, or not at all if it raises.

    Args:
        path: A new or empty folder, or a cache to replace. Waits for any other writer of it.
        schema: The fields by name, from `dlcache.fields`.
        codec: For the images, masks, arrays and bytes that name none of their own. "jpeg" is
            lossy and for images alone, so with it the others take "zstd".
        quality: From 1 to 100, for the "jpeg" images that name none of their own. None is 90.
        classes: The names of the labels 0, 1, ... When given, a label outside them is refused.
        metadata: Anything that JSON can hold, kept for `Dataset.metadata`.
        prune: Removes the shards of earlier versions. On a network filesystem that kills any
            process still reading them.
    """

    _open = False

    def __init__(
        self,
        path: _values.PathLike,
        schema: Mapping[str, Field],
        *,
        codec: Literal["raw", "zstd", "jpeg"] = "raw",
        quality: int | None = None,
        classes: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        prune: bool = False,
    ) -> None:
        if not isinstance(schema, Mapping) or not all(
            isinstance(f, Field) for f in schema.values()
        ):
            raise TypeError('schema must map names to fields, as in {"label": fields.Label()}')
        if isinstance(classes, Mapping | set | frozenset):
            raise TypeError("classes must be a list of names, in the order of their labels")
        self._schema = dict(schema)
        options = {
            "fields": [{"name": name, **dataclasses.asdict(f)} for name, f in schema.items()],
            "codec": codec,
            "quality": quality,
            "classes": _values.as_strings(() if classes is None else classes, "classes"),
            "prune": prune,
        }
        self._core = _core.Writer(
            _values.encode_path(path),
            _values.to_json(options, "Writer"),
            _values.to_json({} if metadata is None else metadata, "metadata"),
        )
        self._open = True

    def add(
        self,
        sample: Mapping[str, Any],
        key: str | None = None,
        split: str | Iterable[str] = "train",
    ) -> None:
        """Appends a sample to one split or several. A refused one leaves the writer usable."""
        self._core.add(self._arrays(sample), _encode_key(key), _split_names(split))

    def add_batch(
        self,
        columns: Mapping[str, Any],
        keys: Sequence[str | None] | None = None,
        split: str | Iterable[str] = "train",
    ) -> None:
        """Appends one sample for each row of the columns.

        A column is an array with the samples along its first axis. For text, bytes and values of
        differing shapes it is a list; the rows are then added one at a time, so those before a
        refused one stay.
        """
        lengths = {name: len(column) for name, column in columns.items()}
        counts = {*lengths.values(), *([] if keys is None else [len(keys)])}
        if len(counts) > 1:
            raise ValueError(f"the columns and keys differ in length: {lengths}")
        splits = _split_names(split)
        encoded = [] if keys is None else [_encode_key(key) for key in keys]
        if counts == {0}:
            return
        if all(self._is_stacked(name, column) for name, column in columns.items()):
            self._core.add_batch(self._arrays(columns, batch_axes=1), encoded, splits)
            return
        for row, values in enumerate(zip(*columns.values(), strict=True)):
            sample = dict(zip(columns, values, strict=True))
            self._core.add(self._arrays(sample), encoded[row] if encoded else b"", splits)

    def close(self) -> None:
        """Publishes the cache."""
        self._finish(publish=True)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._finish(publish=kind is None)

    def __del__(self) -> None:
        if self._open:
            warnings.warn("a dlcache.Writer was never closed, so it wrote nothing", stacklevel=1)

    def _finish(self, publish: bool) -> None:
        self._open = False
        self._core.close(publish)

    def _field(self, name: str) -> Field:
        if name not in self._schema:
            raise ValueError(f"there is no field {name!r}; the fields are {list(self._schema)}")
        return self._schema[name]

    def _is_stacked(self, name: str, column: Any) -> bool:
        field = self._field(name)
        if field.kind in STRING_KINDS or str(getattr(column, "dtype", "")) == "object":
            return False
        return None not in field.shape or hasattr(column, "shape")

    def _arrays(
        self, values: Mapping[str, Any], batch_axes: int = 0
    ) -> list[tuple[str, NDArray[Any]]]:
        return [
            (name, _to_array(name, self._field(name), value, batch_axes))
            for name, value in values.items()
        ]
