"""dlcache's contenders."""

import functools
import re
import time
from pathlib import Path

from benchmarks import caches
from benchmarks.workload import Context, Measures, made, warm
from benchmarks.workloads.rows import table


def many_rows(context: Context) -> Path:
    return context.work / "many.dlcache"


def write(shapes: table.Shapes, rows: int, path: Path) -> None:
    import dlcache

    arrays = {name: dlcache.fields.Array("float32", shape) for name, shape in shapes.items()}
    with dlcache.Writer(path, {**arrays, "label": dlcache.fields.Label()}) as out:
        for columns in table.blocks(shapes, rows):
            out.add_batch(columns)


def prepare(context: Context) -> None:
    made(caches.cache_path(context, "raw"), functools.partial(write, table.SHAPES, table.ROWS))
    made(many_rows(context), functools.partial(write, table.SMALL_SHAPES, table.MANY_ROWS))


def load(context: Context) -> Measures:
    return caches.time_cache(
        context, "raw", lambda: caches.open_loader(context, "raw", table.BATCH, []), "signal"
    )


def rss_mb() -> float:
    """With the pages of the cache that are mapped, though other processes share them."""
    (found,) = re.findall(r"VmRSS:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found) * 1024 / 1e6


def open_many(context: Context) -> Measures:
    import dlcache

    warm(many_rows(context))
    before = rss_mb()
    start = time.perf_counter()
    data = dlcache.Dataset(many_rows(context))
    data[len(data) // 2]
    return {"open_ms": 1000 * (time.perf_counter() - start), "rss_growth_mb": rss_mb() - before}
