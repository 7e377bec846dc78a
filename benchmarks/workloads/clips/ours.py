"""dlcache's contender."""

from typing import Any

from benchmarks import caches
from benchmarks.workload import Context, Measures
from benchmarks.workloads.clips.videos import BATCH, CROP, LENGTH


def load(context: Context) -> Measures:
    from dlcache import transforms as T
    from dlcache import views

    def clips(data: Any) -> Any:
        return views.Clips(data, length=LENGTH, stride=1, dilation=1, group="video")

    steps = [T.RandomCrop(CROP)]
    return caches.time_cache(
        context, "raw", lambda: caches.open_loader(context, "raw", BATCH, steps, view=clips)
    )
