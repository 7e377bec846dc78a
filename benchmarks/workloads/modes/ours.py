"""dlcache's contenders, and the bare reads that limit it."""

import multiprocessing
import re
import subprocess
import time
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

from benchmarks import storage
from benchmarks.caches import cache_path
from benchmarks.workload import Context, Measures, made, touch
from benchmarks.workloads.classify import photos

PROCESSES = 4
PREFETCH = 4


def prepare(context: Context) -> None:
    import dlcache

    source = photos.originals(context)
    made(
        cache_path(context, "raw"), lambda p: dlcache.build(source, p, short_side=photos.SHORT_SIDE)
    )


def open_loader(context: Context, thumbnails: bool = False, **mode: Any) -> Any:
    """`thumbnails` reads all but the outermost rows, and computes next to nothing."""
    import dlcache
    from dlcache.transforms import Resize

    return dlcache.Loader(
        dlcache.Dataset(cache_path(context, "raw"), **mode),
        photos.BATCH,
        shuffle=True,
        transforms=[
            Resize((32, 32), "nearest-exact") if thumbnails else Resize((photos.CROP, photos.CROP))
        ],
        memory_format="channels_last",
        num_workers=context.threads,
        prefetch_factor=PREFETCH,
    )


def run_epoch(loader: Any) -> int:
    return sum(touch(batch["image"]) for batch in loader)


def cold(context: Context, thumbnails: bool = False) -> Measures:
    """From opening the cache to the end of the first epoch."""
    import dlcache  # noqa: F401 (imported before the clock starts)

    cache = cache_path(context, "raw")
    storage.make_cold(cache)
    before, start = storage.bytes_read(), time.perf_counter()
    samples = run_epoch(open_loader(context, thumbnails, cache="disk"))
    seconds = time.perf_counter() - start
    return {
        "rate": samples / seconds,
        "read_mb_s": (storage.bytes_read() - before) / seconds / 1e6,
        "read_over_size": (storage.bytes_read() - before) / storage.size(cache),
    }


def bare_read(
    context: Context, how: str, threads: int = 0, record: int | None = None, share: float = 1
) -> Measures:
    """In records of an average photo's size, unless given. `share` keeps a mapping cold."""
    cache = cache_path(context, "raw")
    storage.make_cold(cache)
    size = storage.size(cache)
    average = size // photos.SAMPLES
    words = [context.programs / "bare_read", how, threads or context.threads, record or average]
    words += [int(share * size), *cache.glob("shards/*.pixels")]
    rate = float(subprocess.check_output([str(word) for word in words]))
    return {"rate": rate / average, "read_mb_s": rate / 1e6}


def partial(context: Context) -> Measures:
    """The worst of the epochs after the first."""
    cache = cache_path(context, "raw")
    storage.make_cold(cache)
    budget = 0.4 * storage.size(cache)
    loader = open_loader(context, ram_budget=budget)
    reads, resident, seconds = [], [], []
    for _ in range(4):
        before, start = storage.bytes_read(), time.perf_counter()
        run_epoch(loader)
        seconds.append(time.perf_counter() - start)
        reads.append(storage.bytes_read() - before)
        resident.append(storage.resident(cache))
    return {
        "rate": photos.SAMPLES / max(seconds[1:]),
        "read_share": max(reads[1:]) / storage.size(cache),
        "resident_over_budget": max(resident) / budget,
    }


def _share(context: Context, barrier: Barrier) -> None:
    loader = open_loader(context, cache="ram")
    run_epoch(loader), run_epoch(loader)
    barrier.wait()
    barrier.wait()


def shared(context: Context) -> Measures:
    """Their whole PSS, interpreters included, less the batch buffers."""
    spawning = multiprocessing.get_context("spawn")
    barrier = spawning.Barrier(PROCESSES + 1)
    processes = [spawning.Process(target=_share, args=(context, barrier)) for _ in range(PROCESSES)]
    for process in processes:
        process.start()
    barrier.wait(600)
    rollups = "".join(Path(f"/proc/{p.pid}/smaps_rollup").read_text() for p in processes)
    barrier.wait()
    pss = 1024 * sum(map(int, re.findall(r"^Pss:\s*(\d+)", rollups, re.M)))
    buffers = PROCESSES * (PREFETCH + 2) * photos.BATCH_BYTES
    return {
        "pss_mb": pss / 1e6,
        "copies": (pss - buffers) / storage.size(cache_path(context, "raw")),
    }
