"""The caches that integrations keep for themselves, compiled from a trainer's own reading."""

import contextlib
import dataclasses
import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dlcache import _command, _core, _values, fields
from dlcache._dataset import Dataset, core_of
from dlcache._plural import counted
from dlcache._sources import link, values, workers
from dlcache._sources.columns import Column
from dlcache._sources.records import Group, Records, digest
from dlcache.integrations import _storage

# The size of the whole is judged from this many samples, or from fewer that have this many bytes.
_ENOUGH_TO_JUDGE = 32
_MAX_JUDGED_BYTES = 1 << 28
_MAX_JOBS = 32
_ATTEMPTS = 5


@dataclasses.dataclass(frozen=True)
class Item:
    """One sample of a cache."""

    key: str
    # `load` runs again only if the content of one of these changes. One may be absent.
    files: Sequence[_values.PathLike]
    # Gives the costly fields, as `Writer.add` takes them. Several run at once, on threads.
    load: Callable[[], Mapping[str, Any]]
    # The cheap fields, which are the same ones for every item.
    labels: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # Anything else that `load` depends on: what JSON holds, and arrays.
    depends: Any = None


class _ItemRecords(Records):
    """It prints `notice` when the first item has to be loaded."""

    def __init__(
        self, schema: Mapping[str, fields.Field], items: Sequence[Item], notice: str
    ) -> None:
        columns = [
            Column(name, (name,), field, is_light=name in items[0].labels)
            for name, field in schema.items()
        ]
        groups = [
            Group(
                item.key,
                1,
                "train",
                item.files,
                digest([item.key, item.depends]),
                digest(item.labels),
            )
            for item in items
        ]
        super().__init__("a trainer's dataset", columns, groups, is_derived=True)
        self._items, self._notices = items, iter([notice])

    def sample(self, index: int) -> Any:
        for notice in self._notices:
            print(notice, file=sys.stderr)
        return {**self._items[index].load(), **self._items[index].labels}

    def read(self, index: int, only_light: bool) -> link.Message:
        sample = self._items[index].labels if only_light else self.sample(index)
        # Any exception ends the build and reaches the trainer, since its samples cannot be skipped.
        encoded = [
            values.encode_value(column, sample[column.name])
            if column.is_light or not only_light
            else (["file"], b"")
            for column in self.columns
        ]
        return {"values": [value for value, _ in encoded]}, [blob for _, blob in encoded]


def writing_notice(count: int, path: Path, codec: str) -> str:
    """Returns the line that tells the user that a cache is being written."""
    return f"dlcache: writing {counted(count, 'sample')} to {str(path)!r} ({codec} codec)"


def ensure(
    name: str,
    origin: Any,
    schema: Mapping[str, fields.Field],
    items: Sequence[Item],
    *,
    exact: bool = False,
) -> Dataset:
    """Returns a cache whose sample i is `items[i]`.

    There is one for each `name`, `origin` and schema. If it is stale, one process compiles what has
    changed while the others wait. `exact` rules out a lossy codec, as validation needs.
    """
    if not items:
        raise _core.Error(f"the dataset at {origin!r:.200} has no samples to cache")

    def serve(path: Path, codec: str) -> Records:
        return _ItemRecords(schema, items, writing_notice(len(items), path, codec))

    codec = _storage.fixed_codec(schema, exact)
    return ensure_records(name, origin, schema, len(items), lambda i: items[i].load(), serve, codec)


def ensure_records(
    name: str,
    origin: Any,
    schema: Mapping[str, fields.Field],
    count: int,
    load: Callable[[int], Mapping[str, Any]],
    serve: Callable[[Path, str], Records],
    codec: str | None,
    mode: workers.Mode = "threads",
) -> Dataset:
    """Returns a cache of the `count` records that `serve` gives for its path and codec.

    Without a `codec`, the size of a few samples from `load` decides between raw and packed.
    """
    described = {field: dataclasses.asdict(kind) for field, kind in schema.items()}
    paths = {
        codec: _storage.folder() / f"{name}-{digest([origin, described, codec])[:12]}.dlcache"
        for codec in _core.codecs
    }
    if codec is None:
        with _storage.choosing():
            codec = _choose_codec(paths, schema, count, load)
            paths[codec].mkdir(exist_ok=True)
    jobs = min(len(os.sched_getaffinity(0)), _MAX_JOBS)
    source = f"{name} {origin!r:.300}"
    flags = {"automatic": True, "overwrite": True}
    command = _command.words("build", [paths[codec]], {"codec": codec, "jobs": jobs}, flags, source)
    records = serve(paths[codec], codec)
    # Another job with other labels, or `dlcache clean`, may come between the build and the opening.
    failure = _core.Error(
        f"cannot open the cache {str(paths[codec])!r}, because other jobs keep replacing it. Set "
        "DLCACHE_DIR to a different directory for each job"
    )
    for _ in range(_ATTEMPTS):
        try:
            built = workers.run_served(command, records, mode, jobs)
        finally:
            with contextlib.suppress(OSError):
                paths[codec].rmdir()  # An empty folder must not decide the next run's codec.
        try:
            data = Dataset(paths[codec], ram_budget=_storage.ram_budget())
        except _core.Error as error:
            failure = error
            continue
        if core_of(data).identity().startswith(built["id"]):
            return data
    raise failure


def _choose_codec(
    paths: Mapping[str, Path],
    schema: Mapping[str, fields.Field],
    count: int,
    load: Callable[[int], Mapping[str, Any]],
) -> str:
    """Chooses raw if it fits, and otherwise packed."""
    # A folder that exists decides, so that later runs and other ranks follow the first.
    if paths["packed"].exists():
        return "packed"
    if paths["raw"].exists():
        # A growing dataset is judged again at each power of two.
        earlier = count
        with contextlib.suppress(_core.Error):
            earlier = len(Dataset(paths["raw"], cache="disk"))
        if count.bit_length() <= earlier.bit_length():
            return "raw"
    sizes = []
    for number in np.random.default_rng(0).permutation(count)[:_ENOUGH_TO_JUDGE]:
        sizes.append(_storage.pixel_bytes(schema, load(int(number))))
        if sum(sizes) > _MAX_JUDGED_BYTES:
            break
    if _storage.raw_fits(statistics.fmean(sizes) * count):
        return "raw"
    if paths["raw"].exists():
        old = str(paths["raw"])
        print(
            f"dlcache: the dataset has outgrown the raw codec, so a packed cache replaces {old!r}. "
            "You can delete that directory",
            file=sys.stderr,
        )
    return "packed"
