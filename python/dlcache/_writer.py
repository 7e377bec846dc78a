"""Writing a cache from arrays."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from dlcache import _core, _inputs, _values
from dlcache._plural import counted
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
    """Writes a cache from arrays.

    Use it in a `with` block. The whole cache appears at once when the block ends. If the block
    raises an exception, nothing is published and any earlier cache stays as it was. Samples keep
    the order in which you add them.

    Args:
        path: A new or empty folder, or a cache to replace. If another process is writing that
            cache, the writer waits for it.
        schema: The fields of a sample, as a dict from names to objects of `dlcache.fields`. The
            `fields` of a `Dataset` work too, and keep their codecs. Batches use the names "index",
            "matrix", "instance" and `<field>_offsets`, so fields cannot have them.
        codec: The codec for images, masks, dense fields, arrays and bytes that do not set their
            own. "raw" is uncompressed, "packed" and "zstd" are lossless, and "jpeg" is lossy.
            "packed" applies to images, masks and dense fields of 8 or 16 bits, and the other fields
            then use "zstd". "jpeg" applies to images, which must be uint8 with 1 or 3 channels.
            Dense fields of 8 or 16 bits then use "packed", and the other fields use "zstd".
        quality: The JPEG quality, from 1 to 100, for images that do not set their own. The default
            is 90.
        classes: The class names, in the order of their labels. If you pass them, a label that is
            out of range is rejected.
        metadata: A JSON-serialisable dict, nested at most 64 deep. `Dataset.metadata` returns it.
        prune: Deletes the shards of earlier versions of the cache. On a network filesystem, that
            kills any process that is still reading them.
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
        """Appends one sample.

        Each value is cast to its field's dtype. Floats may lose precision, but a value that would
        change in any other way is rejected. The writer stays usable after it rejects a sample.

        A value need not fit in memory. If a large value has a `shape` and can be sliced along its
        first axis, it is read a band of rows at a time. That holds for a `numpy.memmap`, an HDF5 or
        Zarr array, and a `RowSource`.

        Args:
            sample: A value for each field of the schema, by name.
            key: A name for the sample, which `Dataset.key` returns. Keys need not be unique.
            split: The name of the sample's split, or a list of names to put it in several.

        Raises:
            TypeError: A value has the wrong type for its field.
            ValueError: A field is missing or unknown, or a value does not fit its field.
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
        """Appends many samples at once, which is faster than calling `add` for each.

        If one sample is rejected, none is added. The exception is a call with a list of images, of
        masks, or of values whose later axes differ in length. Those samples are added one at a
        time, which is slower, and the ones before the rejected sample stay.

        Args:
            columns: The values of each field, by name. A column is an array with the samples along
                its first axis, or a list with one value for each sample. If the first axis of a
                field `f` varies in length, you may instead concatenate its values along that axis
                and add the column `f_offsets`. That holds the start of each sample, followed by the
                total length. One column `instance_offsets` serves all per-instance fields.
            keys: A key for each sample.
            split: The name of the samples' split, or a list of names to put them in several.

        Raises:
            TypeError: A value has the wrong type for its field.
            ValueError: The columns differ in length, or a value does not fit its field.
        """
        given = dict(columns)
        offsets = self._take_offsets(given)
        lengths = {
            name: len(offsets[name]) - 1 if name in offsets else _inputs.count_rows(name, column)
            for name, column in given.items()
        }
        counts = {*lengths.values(), *([] if keys is None else [len(keys)])}
        if len(counts) > 1:
            of_keys = "" if keys is None else f", with {counted(len(keys), 'key')}"
            raise ValueError(
                "the columns and the keys must have one entry for each sample, but their lengths "
                f"differ: {lengths}{of_keys}"
            )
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
        """Publishes the cache, as the end of a `with` block does.

        If no sample was added, it raises an error rather than replace a cache that has samples.
        """
        self._finish(publish=True)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._finish(publish=kind is None)

    def __del__(self) -> None:
        if self._open:
            warnings.warn(
                "a dlcache.Writer was never closed, so its cache was not written. Use it in a "
                "`with` block, or call close()",
                stacklevel=1,
            )

    def _finish(self, publish: bool) -> None:
        self._open = False
        self._core.close(publish)

    def _field(self, name: str) -> Field:
        if name not in self._schema:
            raise ValueError(
                f"the schema has no field {name!r}. Its fields are {list(self._schema)}"
            )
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
