"""The peers' writers, which store the same photos as raw pixels of the same size."""

import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures, warm
from benchmarks.workloads.classify import photos


def load(decoder: str, path: Path) -> tuple[Any, int]:
    if decoder == "pillow":
        return np.array(photos.load_small(path)), int(path.parent.name)
    import cv2

    cv2.setNumThreads(1)
    image: Any = cv2.imread(str(path))
    height, width = (side * photos.SHORT_SIDE // min(image.shape[:2]) for side in image.shape[:2])
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2RGB), int(path.parent.name)


def time_writer(context: Context, write: Callable[[list[Path], str], object]) -> Measures:
    warm(photos.originals(context))
    paths = photos.files(photos.originals(context))
    with TemporaryDirectory(dir=context.work) as folder:
        start = time.perf_counter()
        write(paths, folder)
        return {"rate": len(paths) / (time.perf_counter() - start)}


def litdata(context: Context, decoder: str) -> Measures:
    os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
    from litdata import optimize

    def write(paths: list[Path], folder: str) -> None:
        # Forking spares each worker the import of torch.
        optimize(
            functools.partial(load, decoder),
            paths,
            folder,
            chunk_bytes="64MB",
            num_workers=context.threads,
            start_method="fork",
        )

    return time_writer(context, write)


def ffcv(context: Context, decoder: str) -> Measures:
    from ffcv import fields
    from ffcv.writer import DatasetWriter

    def write(paths: list[Path], folder: str) -> None:
        class Photos:
            def __len__(self) -> int:
                return len(paths)

            def __getitem__(self, index: int) -> tuple[Any, int]:
                return load(decoder, paths[index])

        schema = {"image": fields.RGBImageField("raw"), "label": fields.IntField()}
        DatasetWriter(
            f"{folder}/all.beton", schema, num_workers=context.threads
        ).from_indexed_dataset(Photos())

    return time_writer(context, write)
