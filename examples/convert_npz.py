"""Converts an NPZ file into a cache, using little memory however large the file is.

python examples/convert_npz.py train.npz train.dlcache --label labels_int

Each array becomes a field, with one sample for each index of its first axis. Strings become text,
and a pair NAME_values and NAME_offsets becomes the ragged field NAME. `numpy.load` would decompress
each array whole, so this script streams them all together, a batch of rows at a time.
"""

import argparse
import math
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dlcache
from dlcache import fields

BATCH_BYTES = 16 << 20


class Member:
    """One array of the archive, read from its first row to its last."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.name = name
        self._stream = archive.open(f"{name}.npy")
        npy = np.lib.format
        old = npy.read_magic(self._stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        self.shape, by_column, self.dtype = read_header(self._stream)
        if self.dtype.hasobject or by_column or not self.shape:
            raise ValueError(
                f"{name!r} is pickled, in Fortran order or a scalar, so it cannot be read row by "
                "row. Save it again as a plain array, or exclude it with --skip"
            )
        self.row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])

    def take(self, rows: int) -> NDArray[Any]:
        data = self._stream.read(max(rows, 0) * self.row_bytes)
        if len(data) != rows * self.row_bytes:
            raise ValueError(
                f"{self.name!r} does not have the number of rows that its header or offsets declare"
            )
        return np.frombuffer(data, self.dtype).reshape(rows, *self.shape[1:])


class Ragged:
    """Rows of differing lengths: their values end to end, and where each starts."""

    def __init__(self, values: Member, offsets: Member) -> None:
        self.values, self._offsets = values, offsets
        self.shape = (offsets.shape[0] - 1, None, *values.shape[1:])
        self.dtype = values.dtype
        self.row_bytes = values.row_bytes * values.shape[0] // max(offsets.shape[0] - 1, 1)
        self.taken = 0
        if offsets.take(1)[0] != 0:
            raise ValueError(f"{offsets.name!r} does not start at 0")

    def take(self, rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
        offsets = np.append(0, self._offsets.take(rows).astype(np.int64) - self.taken)
        self.taken += int(offsets[-1])
        return self.values.take(int(offsets[-1])), offsets


def open_columns(archive: zipfile.ZipFile, skipped: Sequence[str]) -> dict[str, Member | Ragged]:
    names = [name.removesuffix(".npy") for name in archive.namelist()]
    members = {name: Member(archive, name) for name in names if name not in skipped}
    columns: dict[str, Member | Ragged] = {}
    for name in [name.removesuffix("_values") for name in members if name.endswith("_values")]:
        if f"{name}_offsets" in members:
            columns[name] = Ragged(members.pop(f"{name}_values"), members.pop(f"{name}_offsets"))
    return {**members, **columns}


def field_of(column: Member | Ragged) -> fields.Field:
    if column.dtype.kind in "US":
        return fields.Text() if column.dtype.kind == "U" else fields.Bytes()
    return fields.Array(column.dtype, column.shape[1:])


def convert(
    npz: Path,
    cache: Path,
    *,
    label: str | None = None,
    skip: Sequence[str] = (),
    split: str = "train",
    **options: Any,
) -> int:
    """Returns the number of rows. `options` are those of `dlcache.Writer`."""
    with zipfile.ZipFile(npz) as archive:
        columns = open_columns(archive, skip)
        lengths = {name: column.shape[0] for name, column in columns.items()}
        if len(set(lengths.values())) != 1:
            raise ValueError(f"the arrays differ in length: {lengths}. Exclude some with --skip")
        count = next(iter(lengths.values())) or 0
        schema = {name: field_of(column) for name, column in columns.items()}
        if label:
            schema[label] = fields.Label()
        step = max(BATCH_BYTES // (64 + sum(column.row_bytes for column in columns.values())), 1)
        with dlcache.Writer(cache, schema, **options) as out:
            for start in range(0, count, step):
                rows = min(step, count - start)
                batch = {}
                for name, column in columns.items():
                    if isinstance(column, Ragged):
                        batch[name], batch[f"{name}_offsets"] = column.take(rows)
                    else:
                        batch[name] = column.take(rows)
                out.add_batch(batch, split=split)
            for name, column in columns.items():
                if isinstance(column, Ragged) and column.taken != column.values.shape[0]:
                    raise ValueError(f"the offsets of {name!r} do not reach the end of its values")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description="Converts an NPZ file into a cache.")
    parser.add_argument("npz", type=Path, help="the file to read, with one row for each sample")
    parser.add_argument("cache", type=Path, help="the cache to write")
    parser.add_argument(
        "--label", metavar="ARRAY", help="the array of class numbers, in which -1 means no label"
    )
    parser.add_argument("--skip", metavar="ARRAY", nargs="+", default=[], help="arrays to exclude")
    parser.add_argument("--split", default="train", help="the split that the samples belong to")
    parser.add_argument(
        "--codec", choices=["raw", "zstd"], default="raw", help="how to store the arrays"
    )
    options = parser.parse_args()
    try:
        count = convert(**vars(options))
        print(f"wrote {count} {'row' if count == 1 else 'rows'} to {options.cache}")
    except (OSError, TypeError, ValueError, zipfile.BadZipFile, zlib.error, dlcache.Error) as error:
        sys.exit(f"{options.npz}: {error}")


if __name__ == "__main__":
    main()
