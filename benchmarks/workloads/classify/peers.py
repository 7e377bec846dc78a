"""The other loaders. Each imports its package itself, so that one may be missing."""

import itertools
import math
import random
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures, made, time_loader
from benchmarks.workloads.classify import photos
from benchmarks.workloads.classify.photos import BATCH, CROP


def stock(context: Context, decoder: str, extra_workers: int, small: bool = False) -> Measures:
    import torch
    from torchvision.datasets import ImageFolder
    from torchvision.datasets.folder import pil_loader
    from torchvision.io import decode_image
    from torchvision.transforms import v2

    folder = photos.resized(context) if small else photos.originals(context)
    steps = [v2.RandomResizedCrop(CROP), v2.RandomHorizontalFlip()]
    steps += [v2.PILToTensor()] if decoder == "pillow" else []
    read = pil_loader if decoder == "pillow" else lambda path: decode_image(path, mode="RGB")
    steps.append(lambda image: image.permute(1, 2, 0))
    torch.set_num_threads(1)

    def open_loader() -> Any:
        return torch.utils.data.DataLoader(
            ImageFolder(folder, v2.Compose(steps), loader=read),
            BATCH,
            shuffle=True,
            num_workers=context.threads + extra_workers,
            persistent_workers=True,
        )

    return time_loader(context, folder, open_loader, lambda batch: batch[0])


def ffcv_file(context: Context, mode: str, **options: Any) -> Path:
    from ffcv import fields
    from ffcv.writer import DatasetWriter

    paths = photos.files(photos.originals(context))

    class Photos:
        def __len__(self) -> int:
            return len(paths)

        def __getitem__(self, i: int) -> Any:
            return np.asarray(photos.load_small(paths[i])), int(paths[i].parent.name)

    def write(path: Path) -> None:
        schema = {"image": fields.RGBImageField(mode, **options), "label": fields.IntField()}
        DatasetWriter(str(path), schema, num_workers=context.threads).from_indexed_dataset(Photos())

    return made(context.work / f"{mode}.beton", write)


def time_ffcv(context: Context, beton: Path, flip: bool, batches_ahead: int) -> Measures:
    from ffcv import transforms
    from ffcv.fields import decoders
    from ffcv.loader import Loader, OrderOption

    image = [decoders.RandomResizedCropRGBImageDecoder((CROP, CROP))]
    image += [transforms.RandomHorizontalFlip()] if flip else []

    def open_loader() -> Any:
        return Loader(
            str(beton),
            BATCH,
            num_workers=context.threads,
            order=OrderOption.RANDOM,
            os_cache=True,
            batches_ahead=batches_ahead,
            pipelines={"image": image, "label": [decoders.IntDecoder()]},
        )

    return time_loader(context, beton, open_loader, lambda batch: batch[0])


def ffcv(context: Context, flip: bool, batches_ahead: int) -> Measures:
    return time_ffcv(context, ffcv_file(context, "raw"), flip, batches_ahead)


def dali(context: Context, queue: int) -> Measures:
    from nvidia.dali import Pipeline, fn

    folder = photos.resized(context)

    def open_loader() -> Iterator[Any]:
        pipeline = Pipeline(BATCH, context.threads, device_id=None, prefetch_queue_depth=queue)
        with pipeline:
            jpegs, labels = fn.readers.file(file_root=str(folder), shuffle_after_epoch=True)
            images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
            images = fn.resize(images, size=[CROP, CROP], antialias=False)
            pipeline.set_outputs(fn.flip(images, horizontal=fn.random.coin_flip()), labels)
        pipeline.build()
        while True:
            yield pipeline.run()

    return time_loader(context, folder, open_loader, lambda batch: batch[0].as_tensor())


def turboloader(context: Context, prefetch: int) -> Measures:
    """Its fastest path: square raw records, and half-precision output, the smallest that it has."""
    import turboloader

    def pack(path: Path) -> None:
        with tarfile.open(path, "w") as archive:
            for file in photos.files(photos.resized(context)):
                archive.add(file, file.name)

    def write(path: Path) -> None:
        archive = made(context.work / "small-photos.tar", pack)
        turboloader.preprocess_to_tbl(str(archive), str(path), image_size=photos.SHORT_SIDE)

    table = made(context.work / "raw.tbl", write)

    def open_loader() -> Any:
        return turboloader.TblRawImageLoader(
            str(table),
            BATCH,
            image_size=CROP,
            train_aug=True,
            hflip_prob=0.5,
            dtype="float16",
            channels_last=True,
            prefetch_batches=prefetch,
        )

    return time_loader(context, table, open_loader, lambda batch: batch[0])


def slipstream(context: Context, image_format: str, batches_ahead: int) -> Measures:
    """Its CPU decoder, which crops and resizes but does not flip. YUV 4:2:0 halves the chroma."""
    import slipstream

    cache = context.work / "slipstream"
    data = slipstream.SlipstreamImageFolder(photos.resized(context), cache_dir=cache)

    def open_loader() -> Any:
        crop = slipstream.DecodeRandomResizedCrop(CROP, num_threads=context.threads)
        return slipstream.SlipstreamLoader(
            data,
            BATCH,
            batches_ahead=batches_ahead,
            pipelines={"image": [crop]},
            image_format=image_format,
            verbose=False,
        )

    return time_loader(context, cache, open_loader, lambda batch: batch["image"])


def spdl(context: Context, extra_workers: int) -> Measures:
    """FFmpeg decodes, crops, resizes and flips each photo, on the pipeline's threads."""
    import spdl.io
    from spdl.pipeline import PipelineBuilder

    folder = photos.resized(context)
    threads = context.threads + extra_workers

    def load(path: Path) -> Any:
        packets = spdl.io.demux_image(str(path))
        area = packets.width * packets.height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(-1, 1) * math.log(4 / 3))
        width = min(round(math.sqrt(area * ratio)), packets.width)
        height = min(round(math.sqrt(area / ratio)), packets.height)
        left = random.randint(0, packets.width - width)
        top = random.randint(0, packets.height - height)
        steps = [f"crop={width}:{height}:{left}:{top}", f"scale={CROP}:{CROP}:flags=bilinear"]
        steps += ["hflip"] if random.random() < 0.5 else []
        return spdl.io.decode_packets(packets, filter_desc=",".join([*steps, "format=rgb24"]))

    def open_loader() -> Iterator[Any]:
        paths = photos.files(folder)
        epochs = (path for _ in itertools.count() for path in random.sample(paths, len(paths)))
        pipeline = (
            PipelineBuilder()
            .add_source(epochs)
            .pipe(load, concurrency=threads)
            .aggregate(BATCH)
            .pipe(spdl.io.convert_frames)
            .add_sink(3)
            .build(num_threads=threads)
        )
        with pipeline.auto_stop():
            yield from pipeline

    return time_loader(context, folder, open_loader, spdl.io.to_numpy)
