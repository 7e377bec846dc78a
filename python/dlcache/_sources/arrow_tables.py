"""Parquet files, `save_to_disk` folders and `datasets.Dataset` objects as sources of records."""

import bisect
import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dlcache import _core
from dlcache._plural import counted
from dlcache._sources import arrow_files, link
from dlcache._sources.arrow_columns import ColumnChooser
from dlcache._sources.cursor import Cursor, Cursors, EndError
from dlcache._sources.records import Group, Records, digest

# Few rows are converted at a time, since each may hold a large image.
_BATCH_ROWS = 16
_READ_BUFFER_BYTES = 1 << 20


class Table:
    """A table that can be read forwards from certain rows. Its file is open only during a read."""

    key: str
    split: str
    files: Sequence[Path] = ()
    schema: Any
    rows: int
    # The numbers of the rows at which reading can start.
    starts: Sequence[int]

    def batches(self, start: int, column: str | None = None) -> Iterator[Any]:
        raise NotImplementedError

    def features(self) -> dict[str, Any]:
        described = json.loads((self.schema.metadata or {}).get(b"huggingface", "{}"))
        return dict(described.get("info", {}).get("features") or {})

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        import pyarrow as pa

        try:
            yield
        except (pa.ArrowException, OSError) as error:
            name = str(self.files[0]) if self.files else self.key
            raise _core.Error(
                f"cannot read {name!r}, which may be damaged or truncated: {error}"
            ) from None

    def read_from(self, start: int) -> Iterator[dict[str, Any]]:
        with self.reading():
            for batch in self.batches(start):
                for first in range(0, batch.num_rows, _BATCH_ROWS):
                    yield from batch.slice(first, _BATCH_ROWS).to_pylist()

    def start_for(self, row: int) -> int:
        return self.starts[bisect.bisect_right(self.starts, row) - 1]


class _ParquetFile(Table):
    def __init__(self, path: Path) -> None:
        self.files = [path]
        with self.reading(), self._open() as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.starts = [0, *itertools.accumulate(group.num_rows for group in groups)]
            self.schema, self.rows = file.schema_arrow, self.starts[-1]
            self._footer = file.metadata.metadata or {}

    def _open(self) -> Any:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # With a buffer, a row group of any size is read a piece at a time.
        source = pa.OSFile(os.fsencode(self.files[0]))
        return pq.ParquetFile(
            source,
            buffer_size=_READ_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def features(self) -> dict[str, Any]:
        self.schema = self.schema.with_metadata(self._footer | (self.schema.metadata or {}))
        return super().features()

    def batches(self, start: int, column: str | None = None) -> Iterator[Any]:
        groups = range(bisect.bisect_left(self.starts, start), len(self.starts) - 1)
        size, names = (_BATCH_ROWS, None) if column is None else (65536, [column])
        with self._open() as file:
            for group in groups:
                yield from file.iter_batches(size, [group], names, use_threads=False)


class _ArrowFile(Table):
    """Arrow's stream format has no index, so the file is mapped, and skipped through."""

    def __init__(self, path: Path) -> None:
        self.files = [path]
        with self.reading():
            self.schema = self._open().schema
            self.starts = [0, *itertools.accumulate(batch.num_rows for batch in self._open())]
            self.rows = self.starts[-1]
            with path.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                if file.read() != b"\xff\xff\xff\xff\0\0\0\0":
                    raise OSError("its end-of-stream marker is missing")

    def _open(self) -> Any:
        import pyarrow as pa

        return pa.ipc.open_stream(pa.memory_map(os.fsencode(self.files[0])))

    def batches(self, start: int, column: str | None = None) -> Iterator[Any]:
        for batch in itertools.islice(self._open(), bisect.bisect_left(self.starts, start), None):
            if column is None:
                batch.validate(full=True)  # Reading a damaged one could crash.
            yield batch


class _DatasetTable(Table):
    """The rows of a `datasets.Dataset`, in its own order, and with its images still encoded."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset.with_format("arrow")
        self.schema, self.rows = dataset.features.arrow_schema, len(dataset)
        self.starts = range(0, max(self.rows, 1), _BATCH_ROWS)

    def batches(self, start: int, column: str | None = None) -> Iterator[Any]:
        dataset = self._dataset if column is None else self._dataset.select_columns([column])
        size = _BATCH_ROWS if column is None else 65536
        for first in range(start, self.rows, size):
            yield from dataset[first : first + size].to_batches()


def _check_alike(tables: Sequence[Table]) -> None:
    def columns_of(table: Table) -> dict[str, Any]:
        features = table.features()
        return {
            field.name: (field.type, _class_names(features.get(field.name)))
            for field in table.schema
        }

    first = columns_of(tables[0])
    for table in tables[1:]:
        other = columns_of(table)
        if differing := sorted(
            name for name in first | other if first.get(name) != other.get(name)
        ):
            raise _core.Error(
                f"{tables[0].key[:-1]!r} and {table.key[:-1]!r} have different types or class "
                f"names for the columns {differing}"
            )


def _class_names(feature: Any) -> list[Any]:
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        return [feature["names"]]
    members = (
        feature.values()
        if isinstance(feature, dict)
        else feature
        if isinstance(feature, list)
        else ()
    )
    return [names for member in members for names in _class_names(member)]


class TableRecords(Records):
    def __init__(
        self,
        description: str,
        tables: Sequence[Table],
        options: Mapping[str, Any],
        folder: str = "",
        features: Mapping[str, Any] | None = None,
    ) -> None:
        self._tables = tables = [table for table in tables if table.rows]
        if not tables:
            raise _core.Error(f"there are no rows in {description}")
        _check_alike(tables)
        rows = list(itertools.islice(tables[0].read_from(0), _BATCH_ROWS))
        known = {**(features or {}), **tables[0].features()}
        chooser = ColumnChooser(tables[0].schema, known, rows, options, folder, self._read_column)
        columns = chooser.choose()
        version = digest([chooser.classes, [column.place for column in columns]])
        # A dataset object has no files to watch, so a change is detected from its first rows.
        groups = [
            Group(
                t.key,
                t.rows,
                t.split,
                t.files,
                version if t.files else "",
                digest(repr(rows)) if not t.files else "",
            )
            for t in tables
        ]
        super().__init__(
            description,
            columns,
            groups,
            chooser.classes,
            "sequential",
            has_original_size=True,
            name_lists=chooser.name_lists,
        )
        self._starts = [0, *itertools.accumulate(table.rows for table in tables)]
        self._cursors = Cursors(
            lambda i: Cursor(tables[i].start_for, tables[i].read_from, options["jobs"]), 2
        )

    def _read_column(self, name: str) -> Iterator[Any]:
        for table in self._tables:
            with table.reading():
                yield from (batch.column(name) for batch in table.batches(0, name))

    def sample(self, index: int) -> Any:
        number = bisect.bisect_right(self._starts, index) - 1
        try:
            return self._cursors.get(number, index - self._starts[number])
        except EndError:
            raise _core.Error(
                f"{self._tables[number].key[:-1]!r} has fewer rows than it declares"
            ) from None


def open_files(
    folder: Path, files: Sequence[Path], is_whole: bool, options: Mapping[str, Any]
) -> Records:
    link.require("pyarrow", "reading Parquet", "parquet")
    tables = []
    found = arrow_files.find_splits(folder, files, is_whole)
    for path, split in found:
        table = (_ArrowFile if path.suffix.lower() == ".arrow" else _ParquetFile)(path)
        table.key, table.split = f"{path.relative_to(folder)}/", split
        tables.append(table)
    features = arrow_files.features_in_card(
        arrow_files.read_card(folder) or arrow_files.read_card(folder.parent)
    )
    kind = "Arrow" if isinstance(tables[0], _ArrowFile) else "Parquet"
    records = TableRecords(
        counted(len(tables), f"{kind} file"), tables, options, str(folder), features
    )
    if others := sorted(set(files) - {path for path, _ in found}):
        records.notices.append(
            f"skipped {counted(len(others), 'file')} that the dataset does not list, such as "
            f"{others[0].name!a}"
        )
    return records


class DatasetHandler:
    """Serves a `datasets.Dataset` for each split, once the compiler has sent its options."""

    _records: Records

    def __init__(self, splits: Mapping[str, Any]) -> None:
        self._tables = list(map(_DatasetTable, splits.values()))
        for table, split in zip(self._tables, splits, strict=True):
            table.key, table.split = f"{split}/", split

    def __call__(self, request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        if request["ask"] == "describe":
            self._records = TableRecords("a Hugging Face dataset", self._tables, request["options"])
        return self._records(request, blobs)
