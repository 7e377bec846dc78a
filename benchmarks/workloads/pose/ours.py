"""dlcache's contenders."""

from typing import Any

from benchmarks import caches, scaling
from benchmarks.workload import Context, Measures
from benchmarks.workloads.pose.frames import BATCH, CROP


def open_loader(context: Context, codec: str) -> Any:
    from dlcache import presets

    return caches.open_loader(context, codec, BATCH, presets.deeplabcut(CROP, hist_eq=True))


def load(context: Context, codec: str) -> Measures:
    return caches.time_cache(context, codec, lambda: open_loader(context, codec))


def scale(context: Context) -> Measures:
    return scaling.measure(context, lambda: open_loader(context, "raw"))
