"""Photos with boxes and masks: a YOLO set's training images, repeated to fill 2 GB.

A photo's mask is painted from its boxes, so that any such set will do.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks import caches
from benchmarks.inputs import YoloSet
from benchmarks.workload import Context, made

SIZE = 640


def read_labels(file: Path, size: tuple[int, int]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the boxes as corners in an image of this width and height, and their classes."""
    numbers = file.read_text().split() if file.exists() else []
    rows = np.array(numbers, "float32").reshape(-1, 5)
    corners = np.c_[rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2].clip(0, 1)
    return corners * np.array(size * 2, "float32"), rows[:, 0].astype("int64")


def folder_of(context: Context, small: bool) -> Path:
    """It has 0.jpg, its mask 0.png and its labels 0.npz, and so on."""
    return context.work / ("small" if small else "originals")


def _write_files(context: Context, small: bool, folder: Path) -> None:
    folder.mkdir()
    for number, (file, labels) in enumerate(YoloSet.read(context.data).labels.items()):
        image = Image.open(file).convert("RGB")
        if small:
            image.thumbnail((SIZE, SIZE), Image.Resampling.BOX)
            image.save(folder / f"{number}.jpg", quality=90)
        else:
            (folder / f"{number}.jpg").write_bytes(file.read_bytes())
        boxes, classes = read_labels(labels, image.size)
        mask = np.zeros(image.size[::-1], "uint8")
        for (left, top, right, bottom), label in zip(boxes.astype(int), classes, strict=True):
            mask[top:bottom, left:right] = label % 254 + 1
        Image.fromarray(mask).save(folder / f"{number}.png")
        np.savez(folder / f"{number}.npz", boxes=boxes, categories=classes)


def _write_cache(context: Context, codec: caches.Codec, path: Path) -> None:
    import dlcache
    from dlcache import fields

    samples = [
        {
            "image": np.asarray(Image.open(file)),
            "mask": np.asarray(Image.open(file.with_suffix(".png"))),
            **np.load(file.with_suffix(".npz")),
        }
        for file in sorted(folder_of(context, True).glob("*.jpg"))
    ]
    repeats = math.ceil(caches.LEAST_RAW_BYTES / sum(sample["image"].nbytes for sample in samples))
    schema = {
        "image": fields.Image(),
        "mask": fields.Mask(),
        "boxes": fields.Boxes(),
        "categories": fields.Label(per_instance=True),
    }
    with dlcache.Writer(path, schema, codec=codec) as out:
        for number in np.random.default_rng(0).permutation(repeats * len(samples)):
            out.add(samples[number % len(samples)])


def prepare(context: Context) -> None:
    for small in (False, True):
        made(folder_of(context, small), functools.partial(_write_files, context, small))
    for codec in caches.CODECS[:2]:
        made(caches.cache_path(context, codec), functools.partial(_write_cache, context, codec))
