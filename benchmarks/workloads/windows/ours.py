"""dlcache's contender."""

from typing import Any

from benchmarks import caches
from benchmarks.workload import Context, Measures
from benchmarks.workloads.windows.scenes import BATCH, WINDOW, WINDOWS


def load(context: Context, codec: str) -> Measures:
    from dlcache import transforms as T
    from dlcache import views

    def windows(data: Any) -> Any:
        return views.RandomWindows(data, WINDOW, count=WINDOWS)

    steps = [T.RandomRotate90(), T.ToDtype("float32", scale=True)]
    return caches.time_cache(
        context, codec, lambda: caches.open_loader(context, codec, BATCH, steps, view=windows)
    )
