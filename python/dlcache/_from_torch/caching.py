"""Writes the pixels of a dataset to an automatic cache, in forked processes."""

import dataclasses
import enum
import multiprocessing
import os
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import fields
from dlcache._dataset import Dataset
from dlcache._from_torch.forms import Form
from dlcache._from_torch.inference import RandomDatasetError
from dlcache._from_torch.stored_size import StoredSize
from dlcache._sources import link, values
from dlcache._sources.columns import Column
from dlcache._sources.records import Group, Records, digest
from dlcache.integrations import _automatic, _storage

# A subset with less than this share of its dataset gets a cache of its own.
_SMALL_SHARE = 0.05


class Status(enum.IntFlag):
    """What a cache says of each sample. One without CACHED must be read from its dataset."""

    CACHED = 1
    SHRUNK = 2
    # The cache keeps none of these three, which Pillow attaches to an image.
    HAS_ORIENTATION = 4
    HAS_PROFILE = 8
    HAS_TRANSPARENCY = 16


@dataclasses.dataclass(frozen=True)
class Contents:
    """What a cache is to hold."""

    # These tell the dataset from others, and name the cache.
    name: str
    origin: Any
    size: int
    forms: Mapping[str, Form]
    # It gives the values of a row: those of `forms` in these forms, and the `others`.
    load: Callable[[int], dict[str, Any]]
    others: Mapping[str, fields.Field]
    # If a row depends on nothing but one file, this gives that file.
    file_of: Callable[[int], str] | None = None
    # This gives a digest of anything that such a row depends on after all.
    version_of: Callable[[int], str] = lambda row: ""
    # Without files, the rows are read again by each run unless this digest of them is set.
    version: str = ""

    def schema(self) -> dict[str, fields.Field]:
        image = self.forms["image"]
        schema: dict[str, fields.Field] = {"image": fields.Image(image.dtype, image.channels)}
        if mask := self.forms.get("mask"):
            schema["mask"] = fields.Mask("int32" if mask.dtype == "int64" else mask.dtype)
        schema |= {"status": fields.Array("uint8"), "metadata": fields.Array("int64")}
        return {**schema, **self.others}


@dataclasses.dataclass(frozen=True)
class Cache:
    data: Dataset
    size: StoredSize
    # These are the dataset's rows that it holds, in order, and their statuses.
    rows: NDArray[np.int64]
    statuses: NDArray[np.uint8]

    def positions(self, rows: Any) -> Any:
        return np.searchsorted(self.rows, rows)

    def serves(self, rows: NDArray[np.int64], size: StoredSize) -> bool:
        is_whole = not (self.statuses & Status.SHRUNK).any()
        return (is_whole or self.size.covers(size)) and bool(np.isin(rows, self.rows).all())


def _metadata_of(image: Any) -> dict[Status, Any]:
    if not values.is_picture(image):
        return {}
    orientation = image.getexif().get(0x0112, 1)
    found = {
        Status.HAS_ORIENTATION: None if orientation == 1 else orientation,
        Status.HAS_PROFILE: image.info.get("icc_profile") or None,
        Status.HAS_TRANSPARENCY: image.info.get("transparency"),
    }
    return {flag: value for flag, value in found.items() if value is not None}


def _stored_values(contents: Contents, size: StoredSize, row: int) -> dict[str, Any]:
    try:
        loaded = contents.load(row)
        metadata = _metadata_of(loaded["image"])
        whole = {name: form.to_array(loaded[name]) for name, form in contents.forms.items()}
    except Exception as error:
        if link.is_system_fault(error) or isinstance(error, RandomDatasetError):
            raise
        # A subset or a sampler may leave this sample out. If not, its error is raised again.
        return {name: _filler(field) for name, field in contents.schema().items()}
    rasters = size.shrink(whole)
    status = Status.CACHED | sum(metadata)
    if rasters["image"].shape != whole["image"].shape:
        status |= Status.SHRUNK
    checksum = zlib.crc32(repr(list(metadata.values())).encode())
    return {**loaded, **rasters, "status": int(status), "metadata": checksum}


def _filler(field: fields.Field) -> Any:
    if field.kind == "bytes":
        return b""
    unknown = 0 if field.per_instance else 1
    return np.zeros([length or unknown for length in field.shape], field.dtype)


class _Rows(Records):
    """It prints `notice` when the first row has to be read, in whichever process that is."""

    def __init__(
        self, contents: Contents, rows: Sequence[int], size: StoredSize, notice: str
    ) -> None:
        columns = [Column(name, (name,), field) for name, field in contents.schema().items()]
        groups = [Group("", len(rows), version=contents.version)]
        if contents.file_of is not None:
            version = digest([contents.origin, size.identity()])
            groups = [
                Group(file, 1, "train", [file], version + contents.version_of(row))
                for row, file in zip(rows, map(contents.file_of, rows), strict=True)
            ]
        super().__init__("a torch dataset", columns, groups, is_derived=bool(contents.file_of))
        self._contents, self._rows, self._size, self._notice = contents, rows, size, notice
        self._first = multiprocessing.get_context("fork").Semaphore()

    def read(self, index: int, only_light: bool) -> link.Message:
        if self._first.acquire(block=False):
            os.write(2, os.fsencode(self._notice + "\n"))  # The compiler shows its progress there.
        stored = _stored_values(self._contents, self._size, self._rows[index])
        encoded = [values.encode_value(column, stored[column.name]) for column in self.columns]
        return {"values": [value for value, _ in encoded]}, [blob for _, blob in encoded]


def ensure(
    contents: Contents, wanted: NDArray[np.int64], size: StoredSize, codec: str | None
) -> Cache:
    """Returns an up-to-date cache that has at least the `wanted` rows, which are sorted."""
    is_small = len(wanted) < _SMALL_SHARE * contents.size
    held = wanted if is_small else np.arange(contents.size)
    rows, schema = held.tolist(), contents.schema()

    def serve(path: Path, codec: str) -> Records:
        return _Rows(contents, rows, size, _automatic.writing_notice(len(rows), path, codec))

    data = _automatic.ensure_records(
        "torch-" + re.sub("[^a-z0-9]", "", contents.name.lower())[:40],
        [contents.origin, size.identity(), digest(held) if is_small else None],
        schema,
        len(rows),
        lambda index: _stored_values(contents, size, rows[index]),
        serve,
        codec or _storage.fixed_codec(schema, exact=size.step is not None),
        "processes",
    )
    return Cache(data, size, held, data.column("status"))
