"""Writing a cache from arrays."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from dlcache import _core, _inputs, _values
from dlcache.fields import Field


def _encode_key(key: Any) -> bytes:
    if not isinstance(key, str | None):
        raise TypeError(f"a key must be a string or None, not {key!r:.80}")
    return _values.encode_text(key or "")


def _split_names(split: str | Iterable[str]) -> list[str]:
    return _values.as_strings([split] if isinstance(split, str) else split, "split")


def checked_schema(schema: Mapping[str, Field]) -> dict[str, Field]:
    if not isinstance(schema, Mapping) or not all(isinstance(f, Field) for f in schema.values()):
        raise TypeError('schema must map names to fields, as in {"label": fields.Label()}')
    return dict(schema)


class Writer:
    """Writes a cache, which appears whole when the `with` block ends, or not at all if it raises.

    Args:
        path: A new or empty folder, or a cache to replace. Waits for any other writer of it.
        schema: The fields by name, from `dlcache.fields`. Those of a `Dataset` bring their codecs.
        codec: For the images, masks, dense fields, arrays and bytes that name none of their own.
            "jpeg" is lossy and for images alone, and "packed" is for the first three at 8 or 16
            bits. With either, the others take "zstd", but a dense field takes "packed" if it can.
        quality: From 1 to 100, for the "jpeg" images that name none of their own. None is 90.
        classes: The names of the labels 0, 1, ... When given, a label outside them is refused.
        metadata: A dict that JSON can hold, kept for `Dataset.metadata`.
        prune: Removes the shards of earlier versions. On a network filesystem that kills any
            process still reading them.
    """

    _open = False

    def __init__(
        self,
        path: _values.PathLike,
        schema: Mapping[str, Field],
        *,
        codec: _values.Codec = "raw",
        quality: int | None = None,
        classes: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        prune: bool = False,
    ) -> None:
        self._schema = checked_schema(schema)
        options = {
            "fields": [{"name": name, **dataclasses.asdict(f)} for name, f in schema.items()],
            "codec": codec,
            "quality": quality,
            "classes": _values.class_names(classes),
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
        *,
        key: str | None = None,
        split: str | Iterable[str] = "train",
    ) -> None:
        """Appends a sample to one split or several. A refused one leaves the writer usable.

        A large value with a `shape` and slices of rows, such as a `numpy.memmap`, an HDF5 or Zarr
        array or a `RowSource`, is read a band at a time, and need not fit in memory.
        """
        arrays, sources = [], []
        for name, value in sample.items():
            field = self._field(name)
            if _inputs.is_streamed(field, value):
                sources.append((name, field.dtype, *_inputs.to_source(name, field, value)))
            else:
                arrays.append((name, _inputs.to_array(name, field, value)))
        self._core.add(arrays, sources, _encode_key(key), _split_names(split))

    def add_batch(
        self,
        columns: Mapping[str, Any],
        *,
        keys: Sequence[str | None] | None = None,
        split: str | Iterable[str] = "train",
    ) -> None:
        """Appends one sample for each row of the columns.

        A column is an array with the samples along its first axis, or a list of their values. A
        field `f` whose first axis is ragged may instead have the values joined along that axis,
        beside `f_offsets`: where each sample starts, and then the total length. `instance_offsets`
        serves all per-instance fields.

        If a row is refused, none is added. But lists of images, of masks and of values that differ
        along a later axis are added one at a time, so the rows before a refused one stay.
        """
        given = dict(columns)
        offsets = self._take_offsets(given)
        lengths = {
            name: len(offsets[name]) - 1 if name in offsets else _inputs.count_rows(name, column)
            for name, column in given.items()
        }
        counts = {*lengths.values(), *([] if keys is None else [len(keys)])}
        if len(counts) > 1:
            raise ValueError(f"the columns and keys differ in length: {lengths}")
        splits = _split_names(split)
        encoded = [] if keys is None else [_encode_key(key) for key in keys]
        if counts == {0}:
            return
        arrays: list[tuple[str, NDArray[Any]]] = []
        for name, column in given.items():
            packed = _inputs.pack(name, self._field(name), column, offsets.get(name))
            if packed is None:
                for joined, bounds in offsets.items():
                    given[joined] = _inputs.cut(given[joined], bounds)
                for row, values in enumerate(zip(*given.values(), strict=True)):
                    key = _values.decode_text(encoded[row]) if encoded else None
                    self.add(dict(zip(given, values, strict=True)), key=key, split=splits)
                return
            arrays += packed
        self._core.add_batch(arrays, encoded, splits)

    def close(self) -> None:
        """Publishes the cache. With no samples, it raises rather than replace one that has some."""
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

    def _take_offsets(self, columns: dict[str, Any]) -> dict[str, NDArray[Any]]:
        """Moves the offsets out of `columns`, and gives them by the field that they cut."""
        offsets, used = {}, set()
        for name, field in self._schema.items():
            labels = [f"{name}_offsets", *(["instance_offsets"] if field.per_instance else [])]
            label = next((label for label in labels if label in columns), None)
            if label and name in columns and field.shape[:1] == (None,):
                length = _inputs.count_rows(name, columns[name])
                offsets[name] = _inputs.to_offsets(label, columns[label], length)
                used.add(label)
        for label in used:
            del columns[label]
        return offsets
