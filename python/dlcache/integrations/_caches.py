"""The caches that integrations keep for themselves, written from a trainer's own reading."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from dlcache import _core, _values, fields
from dlcache._dataset import STRING_KINDS, Dataset
from dlcache._inputs import RowSource
from dlcache._writer import Writer
from dlcache.integrations import _storage

# The field that tells whether a sample is stale, and the metadata that tells it of the cache.
STAMP = "stamp"
_STAMP_BYTES = 16
# A kept value of more elements than this is copied a band of rows at a time.
_LARGE = 1 << 24
_SECONDS_BETWEEN_REPORTS = 10
# The size of the whole is judged from this many samples on, or from a hundredth of them.
_ENOUGH_TO_JUDGE = 32
# The samples that choose the codec stay in memory, so large ones are fewer.
_MAX_JUDGED_BYTES = 1 << 28

_Sample = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Item:
    """One sample of a cache."""

    key: str
    # Their sizes and times decide whether `load` must run again. One may be absent.
    files: Sequence[_values.PathLike]
    # Gives the costly fields, as `Writer.add` takes them. Several run at once, on threads.
    load: Callable[[], Mapping[str, Any]]
    # The cheap fields, which are compared by content.
    labels: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # Anything else that `load` depends on: what JSON holds, and arrays.
    depends: Any = None


def ensure(
    name: str,
    origin: Any,
    schema: Mapping[str, fields.Field],
    items: Sequence[Item],
    *,
    exact: bool = False,
) -> Dataset:
    """A cache whose sample i is `items[i]`, with one more field for its own use.

    There is one for each `name`, `origin` and schema. If it is stale, one process writes it again
    while the others wait, and only the items that have changed are loaded. `exact` rules out a
    lossy codec, as validation needs.
    """
    if not items:
        raise _core.Error(f"the dataset at {origin!r:.200} has no samples to cache")
    described = {field: dataclasses.asdict(kind) for field, kind in schema.items()}
    paths = {
        codec: _storage.folder()
        / f"{name}-{_digest([origin, described, codec]).hex()[:12]}.dlcache"
        for codec in _core.codecs
    }
    # Before anything is loaded, so that a file which changes meanwhile counts as stale next time.
    stamps = [_digest([item.key, item.depends, [*map(_state, item.files)]]) for item in items]
    labels = [_digest(item.labels) for item in items]
    version = _digest(np.frombuffer(b"".join(stamps + labels), np.uint8)).hex()
    codec = _storage.fixed_codec(schema, exact)
    if codec is None:
        with _storage.choosing():
            codec, items = _choose_codec(paths, schema, items)
            paths[codec].mkdir(exist_ok=True)
    path = paths[codec]
    if codec == "packed":
        schema = {field: _storage.with_raw_labels(kind) for field, kind in schema.items()}
    options: dict[str, Any] = {"codec": codec, "metadata": {STAMP: version}}
    stamped = {**schema, STAMP: fields.Array("uint8", (_STAMP_BYTES,), codec="raw")}

    data = None
    with contextlib.suppress(_core.Error):  # What writing does not repair is raised below.
        data = _open_if_current(path, version)
    # Another job with other labels may replace the cache between the writing and the opening.
    while data is None:
        with (
            _removed_if_empty(path),
            contextlib.suppress(_WrittenMeanwhileError),
            Writer(path, stamped, **options) as out,
        ):
            earlier = _open_checked(path)
            if earlier is not None and earlier.metadata.get(STAMP) == version:
                raise _WrittenMeanwhileError
            if codec == "jpeg":
                earlier = None  # Lossy pixels would lose more with each copy.
            samples = _samples(items, stamps, earlier)
            # Mending a cache, like updating one, stores only the shards that differ.
            is_new = not (path / "manifest.json").exists()
            _write(out, path, items, samples, codec, needs_room=is_new)
        data = _open_if_current(path, version)
    return data


class _WrittenMeanwhileError(Exception):
    pass


@contextlib.contextmanager
def _removed_if_empty(path: Path) -> Iterator[None]:
    """After a failure, an empty folder must not decide the next run's codec."""
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.rmdir()


def _choose_codec(
    paths: Mapping[str, Path], schema: Mapping[str, fields.Field], items: Sequence[Item]
) -> tuple[str, Sequence[Item]]:
    """Chooses raw if it fits, and otherwise packed. Also returns items that load nothing twice."""
    # A folder that exists decides, so that later runs and other ranks follow the first.
    if paths["packed"].exists():
        return "packed", items
    if paths["raw"].exists():
        earlier = _open_checked(paths["raw"])
        # A growing dataset is judged again at each power of two.
        if earlier is None or len(items).bit_length() <= len(earlier).bit_length():
            return "raw", items
    items = list(items)
    sizes = []
    for number in np.random.default_rng(0).permutation(len(items))[:_ENOUGH_TO_JUDGE]:
        sample = items[number].load()
        items[number] = dataclasses.replace(items[number], load=functools.partial(dict, sample))
        sizes.append(_storage.pixel_bytes(schema, sample))
        if sum(sizes) > _MAX_JUDGED_BYTES:
            break
    if _storage.raw_fits(statistics.fmean(sizes) * len(items)):
        return "raw", items
    if paths["raw"].exists():
        old = str(paths["raw"])
        print(f"dlcache: the dataset has outgrown {old!r}, which can be deleted", file=sys.stderr)
    return "packed", items


def _open_if_current(path: Path, version: str) -> Dataset | None:
    data = Dataset(path, ram_budget=_storage.ram_budget())
    return data if data.metadata.get(STAMP) == version else None


def _digest(value: Any) -> bytes:
    digest = hashlib.blake2b(digest_size=_STAMP_BYTES)

    def add(part: Any) -> None:
        if isinstance(part, Mapping):
            add(sorted(part.items(), key=lambda pair: str(pair[0])))
        elif isinstance(part, list | tuple):
            digest.update(b"[%d" % len(part))
            for member in part:
                add(member)
        elif isinstance(part, np.ndarray | np.generic):
            digest.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, str | bytes | int | float | None):
            digest.update(f"{part!a},".encode())
        else:
            raise TypeError(f"a {type(part).__name__} cannot be compared between runs")

    add(value)
    return digest.digest()


def _state(file: _values.PathLike) -> tuple[int, int, int] | None:
    """The change time shows an edit even if the modification time was put back."""
    try:
        state = os.stat(file)
    except FileNotFoundError:
        return None
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _open_checked(path: Path) -> Dataset | None:
    try:
        return Dataset(path, cache="disk", verify=True)
    except _core.Error:
        return None


def _kept_value(earlier: Dataset, row: int, name: str) -> Any:
    field = earlier.fields[name]
    shape = tuple(earlier._core.shape(row, name))
    if field.kind in STRING_KINDS or np.prod(shape) <= _LARGE:
        return earlier.read(row, name)
    return RowSource(shape, lambda start, stop: earlier.read(row, name, slice(start, stop)))


def _samples(
    items: Sequence[Item], stamps: Sequence[bytes], earlier: Dataset | None
) -> Iterator[_Sample]:
    """In order, with a few being made ahead."""
    rows: dict[bytes, int] = {}
    with contextlib.suppress(_core.Error):
        if earlier is not None:
            rows = {stamp.tobytes(): row for row, stamp in enumerate(earlier.column(STAMP))}

    def make(item: Item, stamp: bytes) -> _Sample:
        cheap = {**item.labels, STAMP: np.frombuffer(stamp, np.uint8)}
        if earlier is not None and stamp in rows:
            with contextlib.suppress(_core.Error):  # What is damaged is loaded again.
                names = earlier.fields.keys() - cheap.keys()
                return {name: _kept_value(earlier, rows[stamp], name) for name in names} | cheap
        return {**item.load(), **cheap}

    threads = min(len(os.sched_getaffinity(0)), 32)
    with ThreadPoolExecutor(threads) as pool:
        begun: collections.deque[Future[_Sample]] = collections.deque()
        for item, stamp in zip(items, stamps, strict=True):
            begun.append(pool.submit(make, item, stamp))
            if len(begun) > 2 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def _folder_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.glob("shards/*"))


def _check_room(path: Path, whole: float, free: int) -> None:
    if whole > 1.1 * free:
        raise _core.Error(
            f"the cache needs about {whole / 1e9:.1f} GB, and the disk of {str(path)!r} has "
            f"{free / 1e9:.1f} GB free. Set DLCACHE_DIR to a larger disk, or DLCACHE_CODEC to a "
            "smaller codec: packed or zstd, or the lossy jpeg"
        )


def _write(
    out: Writer,
    path: Path,
    items: Sequence[Item],
    samples: Iterator[_Sample],
    codec: str,
    needs_room: bool,
) -> None:
    print(f"dlcache: writing {len(items)} samples to {str(path)!r} ({codec})", file=sys.stderr)
    free, reported = shutil.disk_usage(path).free, time.monotonic()
    left_over = _folder_bytes(path)  # A writer that was killed leaves its finished shards.
    step = max(_ENOUGH_TO_JUDGE, len(items) // 100)
    for done, (item, sample) in enumerate(zip(items, samples, strict=True), 1):
        out.add(sample, key=item.key)
        if needs_room and done % step == 0:
            _check_room(path, (_folder_bytes(path) - left_over) * len(items) / done, free)
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            print(f"dlcache: {done} of {len(items)} written", file=sys.stderr)
            reported = time.monotonic()
