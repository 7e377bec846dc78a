"""Measures delivery to a GPU: `gpu.py DEVICE RESULT_FILE`. `make gpu-bundle` carries it to one.

It needs only torch, torchvision and dlcache's runtime, and draws its own pictures. On the CPU it is
a rehearsal at a small size, whose figures mean nothing.
"""

import contextlib
import functools
import io
import itertools
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision.transforms import v2

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

DEVICE = torch.device(sys.argv[1])
ON_GPU = DEVICE.type == "cuda"
SAMPLES, BATCH, CROP, SECONDS, ROUNDS = (8192, 256, 224, 3.0, 3) if ON_GPU else (64, 2, 32, 0.1, 1)
WORKERS = 4
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def draw_photos() -> list[bytes]:
    """JPEGs with the pixel count and the file size that are usual in ImageNet."""
    rng, photos = np.random.default_rng(0), []
    for _ in range(64):
        blotches = Image.fromarray(rng.integers(20, 235, (30, 40, 3), np.uint8)).resize((500, 375))
        grainy = np.asarray(blotches) + rng.normal(0, 14, (375, 500, 1))
        file = io.BytesIO()
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
        photos.append(file.getvalue())
    return photos


def write_cache(path: Path, photos: list[bytes], size: tuple[int, int]) -> dlcache.Dataset:
    images = [np.asarray(Image.open(io.BytesIO(photo)).resize(size)) for photo in photos]
    schema = {"image": dlcache.fields.Image(), "label": dlcache.fields.Label()}
    with dlcache.Writer(path, schema) as out:
        for i in range(SAMPLES):
            out.add({"image": images[i % len(images)], "label": i % 1000})
    return dlcache.Dataset(path, cache="ram")


def forever(loader: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def synchronize() -> None:
    if ON_GPU:
        torch.cuda.synchronize()


def images_per_second(step: Callable[[], object]) -> float:
    for _ in range(12 if ON_GPU else 1):  # Warms up, and empties what was prefetched.
        step()
    synchronize()
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        step()
        steps += 1
    synchronize()
    return steps * BATCH / (time.perf_counter() - start)


def race(steps: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The median rate of each, over interleaved rounds."""
    rounds = [
        {name: images_per_second(step) for name, step in steps.items()} for _ in range(ROUNDS)
    ]
    return {name: statistics.median(rates[name] for rates in rounds) for name in steps}


@contextlib.contextmanager
def repeating(step: Callable[[], object]) -> Iterator[None]:
    """Calls `step` over and over on another thread."""
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure_upload(data: dlcache.Dataset) -> dict[str, Any]:
    """Whole stored images, on all cores. The same loader on the host shows the CPU's limit.

    Workers and copies share the memory's bandwidth, so a bare copy is also timed beside workers.
    """
    options: dict[str, Any] = {"shuffle": True, "memory_format": "channels_last"}
    host = torch.zeros((BATCH, CROP, CROP, 3), dtype=torch.uint8, pin_memory=ON_GPU)
    target = torch.empty_like(host, device=DEVICE)
    steps: dict[str, Callable[[], object]] = {
        "bare_copy": lambda: target.copy_(host, non_blocking=True),
        "dlcache": forever(DataLoader(data, BATCH, device=DEVICE, **options)).__next__,
        "dlcache_on_host": forever(DataLoader(data, BATCH, **options)).__next__,
    }
    rates = race(steps)
    with repeating(steps["dlcache_on_host"]):
        rates["bare_copy_beside_workers"] = images_per_second(steps["bare_copy"])
    ratio = rates["dlcache"] / rates["bare_copy"]
    gigabytes = {name: rate * host[0].nbytes / 1e9 for name, rate in rates.items()}
    return {"gb_per_second": gigabytes, "ratio": ratio, "at_least": 0.9, "met": ratio >= 0.9}


def training_batches(data: dlcache.Dataset, workers: int = WORKERS) -> Iterator[dict[str, Any]]:
    steps = [T.RandomResizedCrop(CROP), T.RandomHorizontalFlip()]
    steps += [T.ToDtype(torch.bfloat16, scale=True), T.Normalize(MEAN, STD)]
    return forever(
        DataLoader(
            data,
            BATCH,
            shuffle=True,
            transforms=steps,
            memory_format="channels_last",
            num_workers=workers,
            device=DEVICE,
        )
    )


def measure_next(data: dlcache.Dataset) -> dict[str, Any]:
    """The caller is busy between batches, for long enough that each is ready."""
    batches, times = training_batches(data), []
    for _ in range(320 if ON_GPU else 30):
        start = time.perf_counter()
        next(batches)
        times.append(1e6 * (time.perf_counter() - start))
        while time.perf_counter() - start < 0.015:
            pass
    median, slow = map(float, np.percentile(times[20:], [50, 99]))
    return {"median_us": median, "p99_us": slow, "at_most": 100, "met": median <= 100}


def measure_workers(data: dlcache.Dataset) -> dict[str, Any]:
    """The loader's own rate, without a model, by its number of workers. It has no target."""
    counts = [count for count in (1, 2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
    rates = {count: images_per_second(training_batches(data, count).__next__) for count in counts}
    return {"images_per_second": rates}


class Photos(torch.utils.data.Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, photos: list[bytes]) -> None:
        self.photos = photos
        self.transform = v2.Compose(
            [v2.RandomResizedCrop(CROP), v2.RandomHorizontalFlip(), v2.PILToTensor()]
        )

    def __len__(self) -> int:
        return 16 * SAMPLES

    def __getitem__(self, i: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.open(io.BytesIO(self.photos[i % len(self.photos)]))), i % 1000


def stock_batches(photos: list[bytes]) -> Iterator[dict[str, Any]]:
    """At its best: files in memory, pinned uint8 across the bus, and normalising on the GPU."""
    mean, std = (255 * torch.tensor(x, device=DEVICE).view(3, 1, 1) for x in (MEAN, STD))
    loader = torch.utils.data.DataLoader(
        Photos(photos), BATCH, shuffle=True, num_workers=WORKERS, pin_memory=ON_GPU
    )
    for batch in forever(loader):
        images, labels = (tensor.to(DEVICE, non_blocking=True) for tensor in batch)
        images = ((images - mean) / std).to(torch.bfloat16, memory_format=torch.channels_last)
        yield {"image": images, "label": labels}


def measure_training(name: str, data: dlcache.Dataset, photos: list[bytes]) -> dict[str, Any]:
    model = torchvision.models.get_model(name).to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)

    def step(batches: Iterator[dict[str, Any]]) -> None:
        batch = next(batches)
        with torch.autocast(DEVICE.type, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(batch["image"]), batch["label"])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()

    ours = training_batches(data)
    with mock.patch.dict(os.environ, DLCACHE_UPLOAD="torch"):
        through_torch = training_batches(data)
    feeds = {
        "resident": itertools.repeat(next(ours)),
        "dlcache": ours,
        "dlcache_through_torch": through_torch,
    }
    rates = race({feed: functools.partial(step, batches) for feed, batches in feeds.items()})
    ratio = rates["dlcache"] / rates["resident"]
    result = {"images_per_second": rates, "ratio": ratio, "at_least": 0.98, "met": ratio >= 0.98}
    try:
        # Last, since its workers would go on decoding beside the others.
        rates["stock"] = images_per_second(functools.partial(step, stock_batches(photos)))
    except RuntimeError as error:
        return result | {"stock_error": str(error)}
    return result | {"over_stock": rates["dlcache"] / rates["stock"]}


def main() -> None:
    torch.backends.cudnn.benchmark = True
    results: dict[str, Any] = {"batch_size": BATCH}
    photos = draw_photos()
    with tempfile.TemporaryDirectory() as work:
        crops = write_cache(Path(work) / "crops", photos, (CROP, CROP))
        data = write_cache(Path(work) / "photos", photos, (341, 256))
        measures: dict[str, Callable[[], dict[str, Any]]] = {
            "upload": lambda: measure_upload(crops),
            "next": lambda: measure_next(data),
            "workers": lambda: measure_workers(data),
            "resnet18": lambda: measure_training("resnet18", data, photos),
            "resnet50": lambda: measure_training("resnet50", data, photos),
        }
        for name, measure in measures.items():
            results[name] = measure()
            Path(sys.argv[2]).write_text(json.dumps(results))  # In case time runs out.


if __name__ == "__main__":
    with torch.cuda.device(DEVICE if ON_GPU else -1):
        main()
