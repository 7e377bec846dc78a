"""Steps that run in Python: one between native ones, and a pipeline that has no native step."""

import multiprocessing
import time
from typing import Any

from PIL import Image, ImageFilter

from benchmarks import caches, inputs
from benchmarks.workload import (
    Contender,
    Context,
    Measures,
    Target,
    Workload,
    time_stock_loader,
)
from benchmarks.workloads.classify import photos
from benchmarks.workloads.classify.ours import MEAN, STD

# The step alone cycles through this many crops.
CROPS = 256
STEPS = ("AugMix", "JPEG", "SMOOTH")


def prepare(context: Context) -> None:
    import dlcache

    cache = caches.cache_path(context, "raw")
    dlcache.build(photos.originals(context), cache, short_side=photos.SHORT_SIDE, codec="raw")


def python_step(name: str) -> Any:
    """Each takes and gives a Pillow image."""
    from torchvision.transforms import v2

    if name == "AugMix":
        return v2.AugMix()
    if name == "JPEG":
        return v2.JPEG((50, 95))
    return v2.Lambda(lambda image: image.filter(ImageFilter.SMOOTH))


def between_native(context: Context, step: str) -> Measures:
    from torchvision import transforms

    steps = [transforms.RandomResizedCrop(photos.CROP), transforms.RandomHorizontalFlip()]
    steps += [python_step(step), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]

    def opener() -> Any:
        loader = caches.open_loader(context, "raw", photos.BATCH, steps)
        places = [place for _, place in loader.steps()]
        if places != ["native", "native", "python", "native", "native"]:
            raise RuntimeError(f"the steps run otherwise than this workload means: {places}")
        return loader

    return caches.time_cache(context, "raw", opener)


def _repeat_step(context: Context, step: str, start: Any, rates: Any) -> None:
    import torch
    from torchvision import transforms

    import dlcache

    torch.set_num_threads(1)
    data = dlcache.Dataset(caches.cache_path(context, "raw"))
    crop, function = transforms.RandomResizedCrop(photos.CROP), python_step(step)
    crops = [crop(Image.fromarray(data.read(i, "image"))) for i in range(CROPS)]
    start.wait()
    for seconds in (context.seconds / 2, context.seconds):  # The first round warms up.
        count, begun = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - begun) < seconds:
            function(crops[count % CROPS])
            count += 1
    rates.put(count / elapsed)


def step_alone(context: Context, step: str) -> Measures:
    """Runs nothing but the step, in a process for each core, on crops that are in memory."""
    import torchvision  # noqa: F401 (the processes share it)

    fork = multiprocessing.get_context("fork")
    start, rates = fork.Barrier(context.threads), fork.SimpleQueue()
    arguments = context, step, start, rates
    processes = [fork.Process(target=_repeat_step, args=arguments) for _ in range(context.threads)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        if process.exitcode:
            raise RuntimeError(f"a process that ran {step} failed")
    return {"rate": sum(rates.get() for _ in processes)}


def untranslatable() -> Any:
    """Returns the usual pipeline as one function, of which no step can run natively."""
    from torchvision import transforms

    steps = [transforms.RandomResizedCrop(photos.CROP), transforms.RandomHorizontalFlip()]
    composed = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    return transforms.Lambda(lambda image: composed(image))


class CachedPhotos:
    """The cache as a dataset for torch's loader."""

    def __init__(self, context: Context) -> None:
        import dlcache

        self._data = dlcache.Dataset(caches.cache_path(context, "raw"))
        self._transform = untranslatable()

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = Image.fromarray(self._data.read(index, "image"))
        return self._transform(image), int(self._data.read(index, "label"))


def all_python(context: Context) -> Measures:
    steps = [untranslatable()]
    return caches.time_cache(
        context, "raw", lambda: caches.open_loader(context, "raw", photos.BATCH, steps)
    )


def inside_torch(context: Context, extra_workers: int) -> Measures:
    cache, workers = caches.cache_path(context, "raw"), context.threads + extra_workers
    options = {"batch_size": photos.BATCH, "shuffle": True}
    return time_stock_loader(context, cache, CachedPhotos(context), workers, **options)


_PHOTOS = f"{photos.SAMPLES} photos at short side {photos.SHORT_SIDE}; batch {photos.BATCH}; warm."

ONE_STEP = Workload(
    f"RandomResizedCrop({photos.CROP}) and a flip, then one of torchvision's AugMix and JPEG or "
    f"Pillow's SMOOTH filter in Python, then ToTensor and Normalize. {_PHOTOS}",
    "JPEG photos",
    inputs.find_photos,
    prepare,
    [
        Contender(name, run, [{"step": step}])
        for step in STEPS
        for name, run in ((f"dlcache with {step}", between_native), (f"{step} alone", step_alone))
    ],
    [Target(f"dlcache with {step}", baseline=f"{step} alone", at_least=0.9) for step in STEPS],
    folder="classify",
)

ALL_PYTHON = Workload(
    f"RandomResizedCrop({photos.CROP}), a flip, ToTensor and Normalize, all in Python. {_PHOTOS}",
    "JPEG photos",
    inputs.find_photos,
    prepare,
    [
        Contender("dlcache, all Python", all_python),
        Contender(
            "the cache in torch's loader", inside_torch, [{"extra_workers": n} for n in (0, 1)]
        ),
    ],
    [Target("dlcache, all Python", baseline="the cache in torch's loader", at_least=1)],
    folder="classify",
)
