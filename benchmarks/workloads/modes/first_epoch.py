"""What checking raw pixels on their first use costs, in the first epoch and in later ones."""

import statistics
import time
from typing import Literal

from benchmarks import inputs, storage
from benchmarks.caches import cache_path
from benchmarks.workload import Contender, Context, Measures, Target, Workload, warm
from benchmarks.workloads.classify import photos
from benchmarks.workloads.modes import ours

LATER_EPOCHS = 3


def load(context: Context, cache: Literal["ram", "disk"], verify: bool) -> Measures:
    """`rate` is the first epoch's. The shares are bytes read over the size of the cache."""
    import dlcache
    from dlcache import transforms as T

    path = cache_path(context, "raw")
    (warm if cache == "ram" else storage.make_cold)(path)
    loader = dlcache.Loader(
        dlcache.Dataset(path, cache=cache, verify=verify),
        photos.BATCH,
        shuffle=True,
        seed=0,
        transforms=[T.RandomResizedCrop(photos.CROP), T.RandomHorizontalFlip()],
        memory_format="channels_last",
        num_workers=context.threads,
        persistent_workers=False,  # No epoch does any of the next one's work.
    )
    time.sleep(1)  # Mapping the pages in the background is not part of the check.
    rates, shares = [], []
    for _ in range(1 + LATER_EPOCHS):
        before, start = storage.bytes_read(), time.perf_counter()
        samples = ours.run_epoch(loader)
        rates.append(samples / (time.perf_counter() - start))
        shares.append((storage.bytes_read() - before) / storage.size(path))
    measures = {"rate": rates[0], "later_rate": statistics.median(rates[1:])}
    if cache == "disk":
        measures |= {"read_share": shares[0], "later_read_share": statistics.median(shares[1:])}
    return measures


def name_of(cache: str, verify: bool) -> str:
    return f"dlcache {cache}" + ("" if verify else ", verify=False")


WORKLOAD = Workload(
    f"The pipeline of `classify` on {photos.SAMPLES} raw photos, from the page cache and from a "
    f"cold disk. `rate` is the first epoch's, and `later_rate` the median of {LATER_EPOCHS} more.",
    "JPEG photos",
    inputs.find_photos,
    ours.prepare,
    [
        Contender(name_of(cache, verify), load, [{"cache": cache, "verify": verify}])
        for cache in ("ram", "disk")
        for verify in (True, False)
    ],
    [
        Target(name_of(cache, True), measure, name_of(cache, False), at_least=bound)
        for cache in ("ram", "disk")
        for measure, bound in (("rate", None), ("later_rate", 0.95))
    ],
    folder="classify",
)
