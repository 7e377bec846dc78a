"""The libraries' own pipelines. Each imports its package itself, so that one may be missing."""

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures, time_loader
from benchmarks.workloads.classify import photos
from benchmarks.workloads.classify.ours import MEAN, STD
from benchmarks.workloads.recipes import labelled, ours


def time_stock(
    context: Context,
    recipe: str,
    folder: Path,
    dataset: Any,
    extra_workers: int,
    collate: Any = None,
) -> Measures:
    import torch

    torch.set_num_threads(1)

    def open_loader() -> Any:
        return torch.utils.data.DataLoader(
            dataset,
            ours.BATCHES[recipe],
            shuffle=True,
            num_workers=context.threads + extra_workers,
            persistent_workers=True,
            collate_fn=collate,
        )

    return time_loader(context, folder, open_loader, lambda batch: ours.first_view(batch[0]))


def timm(context: Context, mixes_bytes: bool, extra_workers: int, small: bool = False) -> Measures:
    """With `mixes_bytes`, the workers do what train.py and its prefetcher do between them."""
    import torch
    from timm.data import FastCollateMixup, Mixup, create_transform
    from timm.data.random_erasing import RandomErasing
    from torchvision.datasets import ImageFolder

    mix = (FastCollateMixup if mixes_bytes else Mixup)(**ours.MIXING)
    erase = RandomErasing(ours.TIMM["re_prob"], mode=ours.TIMM["re_mode"], device="cpu")
    mean, std = (255 * torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))

    def collate(samples: list[Any]) -> Any:
        if not mixes_bytes:
            return mix(*torch.utils.data.default_collate(samples))
        images, targets = mix(samples)
        return erase(images.float().sub_(mean).div_(std)), targets

    folder = photos.resized(context) if small else photos.originals(context)
    steps = create_transform(224, True, use_prefetcher=mixes_bytes, **ours.TIMM)
    return time_stock(context, "timm", folder, ImageFolder(folder, steps), extra_workers, collate)


def lightly(context: Context, recipe: str, extra_workers: int, small: bool = False) -> Measures:
    from lightly.transforms import DINOTransform, SimCLRTransform
    from torchvision.datasets import ImageFolder

    folder = photos.resized(context) if small else photos.originals(context)
    steps = SimCLRTransform(224) if recipe == "simclr" else DINOTransform(n_local_views=8)
    return time_stock(context, recipe, folder, ImageFolder(folder, steps), extra_workers)


class Photos:
    """Gives `load(file)` for a folder's JPEGs, so many times over that no epoch ends."""

    def __init__(self, folder: Path, load: Callable[[Path], Any]) -> None:
        self._files, self._load = sorted(folder.glob("*.jpg")), load

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> Any:
        return self._load(self._files[index % len(self._files)])


def detr(context: Context, decoder: str, extra_workers: int, small: bool = False) -> Measures:
    import torch
    from torchvision import tv_tensors
    from torchvision.datasets.folder import pil_loader
    from torchvision.io import decode_image
    from torchvision.transforms import v2

    def crop(image: Any, target: Any) -> Any:
        size = [
            random.randint(min(384, side), min(600, side)) for side in v2.functional.get_size(image)
        ]
        return v2.RandomCrop(size)(image, target)

    steps = v2.Compose([
        v2.RandomHorizontalFlip(),
        v2.RandomApply([v2.RandomShortestSize([400, 500, 600]), crop, v2.SanitizeBoundingBoxes()]),
        v2.RandomShortestSize(list(range(480, 801, 32)), 1333),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, STD, inplace=True),
        v2.ConvertBoundingBoxFormat("CXCYWH"),
    ])  # fmt: skip
    folder = labelled.folder_of(context, small)
    labels = {file.stem: dict(np.load(file)) for file in folder.glob("*.npz")}

    def load(file: Path) -> Any:
        image = pil_loader(file) if decoder == "pillow" else decode_image(file, mode="RGB")
        own, size = labels[file.stem], v2.functional.get_size(image)
        boxes = tv_tensors.BoundingBoxes(own["boxes"], format="XYXY", canvas_size=size)
        image, target = steps(image, {"boxes": boxes, "labels": torch.tensor(own["categories"])})
        target["boxes"] = target["boxes"] / torch.tensor(image.shape[:0:-1] * 2)
        return image, target

    def pad(samples: list[Any]) -> Any:
        size = [max(image.shape[axis] for image, _ in samples) for axis in (1, 2)]
        images = torch.zeros(len(samples), 3, *size)
        mask = torch.zeros(len(samples), *size, dtype=torch.bool)
        for i, (image, _) in enumerate(samples):
            images[i, :, : image.shape[1], : image.shape[2]] = image
            mask[i, : image.shape[1], : image.shape[2]] = True
        return images, mask, [target for _, target in samples]

    return time_stock(context, "detr", folder, Photos(folder, load), extra_workers, pad)


def segment(context: Context, extra_workers: int, small: bool = False) -> Measures:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as A
    import cv2

    cv2.setNumThreads(0)
    steps = A.Compose([
        A.RandomResizedCrop((ours.SEGMENT_SIZE,) * 2, (0.5, 1)),
        A.HorizontalFlip(),
        A.ElasticTransform(*ours.ELASTIC),
        A.GridDistortion(),
        A.CLAHE(),
        A.RandomBrightnessContrast(),
        A.RandomGamma(),
        A.Normalize(MEAN, STD),
        A.ToTensorV2(),
    ])  # fmt: skip

    def load(file: Path) -> Any:
        image = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
        sample = steps(
            image=image, mask=cv2.imread(str(file.with_suffix(".png")), cv2.IMREAD_UNCHANGED)
        )
        return sample["image"], sample["mask"].long()

    folder = labelled.folder_of(context, small)
    return time_stock(context, "segment", folder, Photos(folder, load), extra_workers)
