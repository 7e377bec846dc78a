"""Makes and times dlcache's caches. Imports wait, since the peers' environment lacks dlcache."""

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.workload import Context, Measures, made, time_loader

Codec = Literal["raw", "packed", "zstd"]

CODECS: tuple[Codec, ...] = ("raw", "packed", "zstd")
# Far beyond any processor's cache.
LEAST_RAW_BYTES = 2_000_000_000


def cache_path(context: Context, codec: str) -> Path:
    return context.work / f"{codec}.dlcache"


def repeat_samples(context: Context, source: Path, **options: Any) -> list[tuple[str, Any]]:
    """Compiles `source`, and fills a cache of each codec with its samples, over and over.

    Returns the key and the fields of the original of each sample, for the peers to get the same.
    """
    import dlcache

    small = made(
        context.work / "originals.dlcache",
        lambda path: dlcache.build(source, path, quiet=True, **options),
    )
    data = dlcache.Dataset(small)
    originals = [(data.key(i) or "", data[i]) for i in range(len(data))]
    repeats = math.ceil(LEAST_RAW_BYTES / sum(sample["image"].nbytes for _, sample in originals))
    # Shards are named by their content, so two with the same run of images would be one file.
    order = np.random.default_rng(0).permutation(repeats * len(originals)) % len(originals)
    samples = [originals[i] for i in order]

    def write(codec: Codec, path: Path) -> None:
        image = data.fields["image"]
        schema = data.fields | {"image": dlcache.fields.Image(image.dtype, image.shape[2] or 3)}
        with dlcache.Writer(
            path, schema, codec=codec, classes=data.classes, metadata=data.metadata
        ) as out:
            for number, (key, sample) in enumerate(samples):
                out.add(sample, key=f"{number}/{key}")

    for codec in CODECS:
        made(cache_path(context, codec), functools.partial(write, codec))
    return samples


def open_loader(
    context: Context,
    codec: str,
    batch_size: int,
    transforms: Sequence[Any],
    view: Callable[[Any], Any] = lambda data: data,
    **options: Any,
) -> Any:
    import dlcache
    from dlcache.torch import DataLoader

    return DataLoader(
        view(dlcache.Dataset(cache_path(context, codec))),
        batch_size,
        shuffle=True,
        transforms=transforms,
        num_workers=context.threads,
        **options,
    )


def time_cache(
    context: Context, codec: str, opener: Callable[[], Any], field: str = "image"
) -> Measures:
    import dlcache.torch  # noqa: F401 (imported before the clock starts, as for every contender)

    cache = cache_path(context, codec)
    measures = time_loader(context, cache, opener, lambda batch: batch[field])
    return {**measures, "cache_mb": sum(p.stat().st_size for p in cache.glob("shards/*")) / 1e6}
