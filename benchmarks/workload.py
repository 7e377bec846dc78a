"""What a workload declares, and how its contenders measure a loader.

This module is imported in the peers' environment too, so it does not import dlcache.
"""

import dataclasses
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

# By name. A contender that is timed has "rate", in samples per second.
Measures = dict[str, float]


@dataclasses.dataclass(frozen=True)
class Context:
    # What the workload's `find` gave.
    data: Path
    # The workload's own folder for what it prepares.
    work: Path
    # Where the programs in limits/ were built.
    programs: Path
    threads: int
    seconds: float


@dataclasses.dataclass(frozen=True)
class Contender:
    """`run(context, **settings)` is called in a fresh process, and is a module-level function."""

    name: str
    run: Callable[..., Measures]
    # Each is tried, and the fastest is the one that is measured.
    settings: Sequence[dict[str, Any]] = ({},)
    # It runs in the peers' environment, and is left out if it cannot.
    peer: bool = False
    # What it measures does not vary between rounds.
    once: bool = False
    # It runs in this trainer's environment, which has dlcache too, and is left out without that.
    environment: str | None = None


@dataclasses.dataclass(frozen=True)
class Target:
    """A contender's measure, over that of `baseline` if there is one, against a bound."""

    contender: str
    measure: str = "rate"
    baseline: str | None = None
    at_least: float | None = None
    at_most: float | None = None


@dataclasses.dataclass(frozen=True)
class Workload:
    description: str
    # Its input, in words, and the function that looks for that below the data folder.
    needs: str
    find: Callable[[Path], Path | None]
    prepare: Callable[[Context], None]
    contenders: Sequence[Contender]
    targets: Sequence[Target]
    # The name of another workload, whose prepared files it shares.
    folder: str | None = None


class TimeIsUpError(Exception):
    """Ends a trainer's own loop from within."""


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write `path`, unless an earlier run finished doing so."""
    if not path.exists():
        partial = path.with_name("partial-" + path.name)
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(path)
    return path


def touch(images: Any) -> int:
    """Reads a byte of every page of a batch, as an array or a tensor. Returns its length."""
    array = np.asarray(images)
    array.ravel(order="K").view(np.uint8)[::4096].max()
    return len(array)


def warm(data: Path) -> None:
    """Reads a file or a folder into the page cache, from which it may have been dropped."""
    for path in filter(Path.is_file, [data, *data.rglob("*")]):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def time_loader(
    context: Context,
    data: Path,
    open_loader: Callable[[], Iterable[Any]],
    images: Callable[[Any], Any],
) -> Measures:
    """Times epochs of a loader that reads `data`. `images` picks the pixels out of a batch."""

    def batches() -> Iterator[int]:
        loader = open_loader()
        while True:
            for batch in loader:
                yield touch(images(batch))

    def rate(seconds: float) -> float:
        samples, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            samples += next(stream)
        return samples / elapsed

    warm(data)
    stream = batches()
    opened = time.perf_counter()
    next(stream)
    first_batch = time.perf_counter() - opened
    rate(context.seconds / 2)  # Warms up, and empties what was prefetched.
    return {"rate": rate(context.seconds), "first_batch_ms": 1000 * first_batch}


def time_stock_loader(
    context: Context, data: Path, dataset: Any, workers: int, **options: Any
) -> Measures:
    """Times torch's DataLoader over a dataset of tuples whose first item is the largest."""
    from torch.utils.data import DataLoader

    def open_loader() -> Any:
        return DataLoader(dataset, num_workers=workers, persistent_workers=workers > 0, **options)

    return time_loader(context, data, open_loader, lambda batch: batch[0])
