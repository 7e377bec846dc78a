"""dlcache's contenders, and the bare loops that limit it. Imports wait, as in `peers`."""

import contextlib
import dataclasses
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import caches, scaling
from benchmarks.caches import cache_path
from benchmarks.workload import Context, Measures, touch, warm
from benchmarks.workloads.classify import photos

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def prepare(context: Context) -> None:
    import dlcache

    source = photos.originals(context)
    for codec in caches.CODECS:
        dlcache.build(
            source,
            cache_path(context, codec),
            short_side=photos.SHORT_SIDE,
            codec=codec,
            prune=True,
        )


def open_loader(
    context: Context,
    codec: str = "raw",
    antialias: bool = True,
    dtype: str | None = None,
    memory_format: str = "channels_last",
    batch: int = photos.BATCH,
) -> Any:
    from dlcache import transforms as T

    steps = [T.RandomResizedCrop(photos.CROP, antialias=antialias), T.RandomHorizontalFlip()]
    if dtype:
        steps += [T.ToDtype(dtype, scale=True), T.Normalize(MEAN, STD)]
    return caches.open_loader(context, codec, batch, steps, memory_format=memory_format)


def load(context: Context, **settings: Any) -> Measures:
    codec = settings.get("codec", "raw")
    return caches.time_cache(context, codec, lambda: open_loader(context, **settings))


def scale(context: Context, batch: int = photos.BATCH) -> Measures:
    return scaling.measure(context, lambda: open_loader(context, batch=batch))


def private_mb() -> float:
    """Anonymous memory and page tables: what the process does not share through the page cache."""
    found = re.findall(r"(?:RssAnon|VmPTE):\s*(\d+) kB", Path("/proc/self/status").read_text())
    return sum(map(int, found)) * 1024 / 1e6


def memory(context: Context) -> Measures:
    import dlcache.torch  # noqa: F401

    before = private_mb()
    loader = open_loader(context)
    used = []
    for _ in range(100):
        for batch in loader:
            touch(batch["image"])
        used.append(private_mb() - before)
    # Those prefetched, the one in hand, and the one that it replaces.
    buffers = (loader.config()["prefetch_factor"] + 2) * photos.BATCH_BYTES / 1e6
    return {
        "buffers_mb": buffers,
        "beyond_buffers_mb": max(used) - buffers,
        "growth_mb": max(used[-10:]) - max(used[:10]),
    }


@contextlib.contextmanager
def timed_build(context: Context, codec: str) -> Iterator[tuple[Context, Measures]]:
    """Times the whole command, from its start until the cache is synced and published.

    The context that it gives has the new cache in its folder.
    """
    source = photos.originals(context)
    warm(source)
    with tempfile.TemporaryDirectory(dir=context.work) as folder:
        built = dataclasses.replace(context, work=Path(folder))
        command = [sys.executable, "-m", "dlcache", "build", str(source)]
        command += [str(cache_path(built, codec)), f"--short-side={photos.SHORT_SIDE}"]
        command += [f"--codec={codec}", f"--jobs={context.threads}"]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise RuntimeError("the build failed")
        yield built, {"build_s": seconds, "peak_mb": usage.ru_maxrss * 1024 / 1e6}


def build(context: Context, codec: str) -> Measures:
    with timed_build(context, codec) as (_, measures):
        return {"rate": photos.SAMPLES / measures["build_s"], "peak_mb": measures["peak_mb"]}


def build_and_load(context: Context, codec: str) -> Measures:
    """The rate of a first epoch that has to compile its cache, and to check every photo."""
    with timed_build(context, codec) as (built, measures):
        import dlcache.torch  # noqa: F401 (imported off the clock, as for every contender)

        start = time.perf_counter()
        samples = sum(touch(batch["image"]) for batch in open_loader(built, codec))
        epoch = time.perf_counter() - start
    seconds = measures["build_s"]
    return {"rate": samples / (seconds + epoch), "build_s": seconds, "epoch_s": epoch}


def decode(context: Context, codec: str) -> Measures:
    cache = cache_path(context, codec)
    warm(cache)
    command = [str(context.programs / "decode_rate"), str(cache), str(context.seconds)]
    return {"gb_per_s": float(subprocess.check_output(command)) / 1e9}


def run_limit(context: Context, program: str, *arguments: object) -> Measures:
    command = [context.programs / program, context.threads, *arguments]
    return {"rate": float(subprocess.check_output([str(word) for word in command]))}


def bare_decode(context: Context) -> Measures:
    warm(photos.originals(context))
    return run_limit(context, "bare_decode", photos.SHORT_SIDE, photos.originals(context))


def bare_copy(context: Context) -> Measures:
    warm(cache_path(context, "raw"))
    shards = cache_path(context, "raw").glob("shards/*.pixels")
    record = photos.BATCH_BYTES // photos.BATCH
    return run_limit(context, "bare_copy", context.seconds, record, photos.BATCH, *shards)
