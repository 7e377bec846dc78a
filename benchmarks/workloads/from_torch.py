"""The one-line switch: `from_torch` on the plainest ImageFolder script, at its own stored size."""

import functools
import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, ImageOps

from benchmarks import inputs
from benchmarks.workload import Contender, Context, Measures, Target, Workload, made, time_loader
from benchmarks.workloads.classify.ours import MEAN, STD
from benchmarks.workloads.classify.photos import BATCH, CLASSES, CROP

# Either set fills at least 2 GB of raw pixels, if the photos are as large as COCO's.
SAMPLES = {"found": 2560, "large": 1024}
LARGE_SIZE = (2016, 1512)
# This is the short side at which from_torch stores the large photos.
LARGE_STORED_SIDE = 792


def write_photos(context: Context, photos: str, folder: Path) -> None:
    found = inputs.files_below(context.data, inputs.JPEG)
    for number in range(SAMPLES[photos]):
        target = folder / str(number % CLASSES) / f"{number:05}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        source = found[number % len(found)]
        if photos == "found":
            shutil.copyfile(source, target)
        else:
            enlarged = ImageOps.fit(Image.open(source).convert("RGB"), LARGE_SIZE)
            enlarged.save(target, quality=90)


def original_loader(context: Context, photos: str, workers: int) -> Any:
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    steps = [transforms.RandomResizedCrop(CROP), transforms.RandomHorizontalFlip()]
    steps += [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    dataset = datasets.ImageFolder(context.work / photos, transforms.Compose(steps))
    return DataLoader(dataset, BATCH, shuffle=True, num_workers=workers, persistent_workers=True)


def converted_loader(context: Context, photos: str) -> Any:
    from dlcache.torch import from_torch

    os.environ["DLCACHE_DIR"] = str(context.work / f"{photos}-automatic")
    return from_torch(original_loader(context, photos, context.threads))


def prepare(context: Context) -> None:
    import dlcache

    for photos in SAMPLES:
        folder = made(context.work / photos, functools.partial(write_photos, context, photos))
        side = LARGE_STORED_SIDE if photos == "large" else None
        dlcache.build(folder, context.work / f"{photos}.dlcache", short_side=side, codec="raw")
        converted_loader(context, photos).close()


def original(context: Context, photos: str, extra_workers: int) -> Measures:
    import torchvision  # noqa: F401 (imported before the clock starts, as for every contender)

    opener = functools.partial(original_loader, context, photos, context.threads + extra_workers)
    return time_loader(context, context.work / photos, opener, lambda batch: batch[0])


def converted(context: Context, photos: str) -> Measures:
    import torchvision  # noqa: F401

    import dlcache.torch  # noqa: F401

    cache = context.work / f"{photos}-automatic"
    opener = functools.partial(converted_loader, context, photos)
    measures = time_loader(context, cache, opener, lambda batch: batch[0])
    return {**measures, "cache_mb": sum(p.stat().st_size for p in cache.glob("*/shards/*")) / 1e6}


def first_run(context: Context, photos: str) -> Measures:
    """Times the call that builds the cache."""
    from dlcache.torch import from_torch

    loader = original_loader(context, photos, context.threads)
    with TemporaryDirectory(dir=context.work) as folder:
        os.environ["DLCACHE_DIR"] = folder
        start = time.perf_counter()
        with from_torch(loader):
            return {"rate": SAMPLES[photos] / (time.perf_counter() - start)}


def by_hand(context: Context, photos: str) -> Measures:
    import dlcache
    from dlcache import transforms as T
    from dlcache.torch import DataLoader

    cache = context.work / f"{photos}.dlcache"
    steps = [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip()]
    steps += [T.ToDtype("float32", scale=True), T.Normalize(MEAN, STD)]

    def opener() -> Any:
        return DataLoader(dlcache.Dataset(cache), BATCH, shuffle=True, transforms=steps)

    return time_loader(context, cache, opener, lambda batch: batch["image"])


def contenders(photos: str) -> list[Contender]:
    settings: dict[str, Any] = {"photos": photos}
    tried: list[dict[str, Any]] = [settings | {"extra_workers": count} for count in (0, 1)]
    return [
        Contender(f"from_torch, {photos} photos", converted, [settings]),
        Contender(f"dlcache by hand, {photos} photos", by_hand, [settings]),
        Contender(f"torch DataLoader, {photos} photos", original, tried),
        Contender(f"building the cache, {photos} photos", first_run, [settings], once=True),
    ]


def targets(photos: str) -> list[Target]:
    ours, hand, stock, _ = (contender.name for contender in contenders(photos))
    return [Target(ours, baseline=stock, at_least=35), Target(ours, baseline=hand, at_least=0.9)]


WORKLOAD = Workload(
    f"An ImageFolder of {SAMPLES['found']} photos as they were found, and one of "
    f"{SAMPLES['large']} enlarged to {LARGE_SIZE[0]} x {LARGE_SIZE[1]}; RandomResizedCrop({CROP}), "
    f"a flip, ToTensor and Normalize; batch {BATCH}; shuffled; warm.",
    "JPEG photos",
    inputs.find_photos,
    prepare,
    [*contenders("found"), *contenders("large")],
    [*targets("found"), *targets("large")],
)
