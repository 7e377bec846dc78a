"""YOLOv5's `create_dataloader`, reading from a cache. Its checkout must be on the import path."""

import importlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from dlcache import fields
from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._stand_in import StandIn
from dlcache.transforms._base import sometimes

__all__ = ["create_dataloader"]


def create_dataloader(
    path: Any,
    imgsz: int,
    batch_size: int,
    stride: int,
    single_cls: bool = False,
    hyp: dict[str, Any] | None = None,
    augment: bool = False,
    cache: Any = False,
    pad: float = 0.0,
    rect: bool = False,
    rank: int = -1,
    workers: int = 8,
    image_weights: bool = False,
    quad: bool = False,
    prefix: str = "",
    shuffle: bool = False,
    seed: int = 0,
) -> tuple[Any, Any]:
    """As YOLOv5's own, whose dataset it returns. dlcache takes the place of `cache`."""
    stock, dataset = importlib.import_module("utils.dataloaders").create_dataloader(
        path, imgsz, batch_size, stride, single_cls=single_cls, hyp=hyp, augment=augment, pad=pad,
        rect=rect, rank=rank, workers=0, image_weights=image_weights, quad=quad, prefix=prefix,
        shuffle=shuffle, seed=seed,
    )  # fmt: skip
    if augment or quad or rank != -1 or image_weights:
        return _Training(stock, workers, quad), dataset
    return _Validation(stock), dataset


class _Indices:
    """The sampler's draws from `dataset.indices`, which image weights replace for each epoch."""

    def __init__(self, stock: Any) -> None:
        self._stock = stock

    def __iter__(self) -> Iterator[int]:
        indices = self._stock.dataset.indices
        return (indices[position] for position in self._stock.sampler)


class _Loader(StandIn):
    def _checksum(self) -> int:
        return _yolo.checksum(self._stock.dataset.im_files, self._stock.dataset.labels)


class _Training(_Loader):
    def __init__(self, stock: Any, workers: int, quad: bool) -> None:
        self._workers, self._quad = workers, quad
        self._rare: list[Any] = []
        self._with_workers: Any = None
        super().__init__(stock)

    def _cache(self) -> Dataset:
        dataset = self._stock.dataset

        def instances(number: int) -> _yolo.Instances:
            rows = dataset.labels[number]
            return _yolo.Instances(rows[:, 0], rows[:, 1:], dataset.segments[number])

        self._with_workers = None
        settings = [dataset.img_size, dataset.augment]
        return _yolo.training_cache("yolov5", dataset, dataset.path, settings, instances)

    def _order(self) -> Iterable[int]:
        return _Indices(self._stock)

    def _fallback(self) -> Any:
        """YOLOv5 starts its workers as it makes a loader, so that must follow the caching."""
        stock = self._stock
        kept = ("sampler", "drop_last", "pin_memory", "collate_fn", "worker_init_fn", "generator")
        if self._with_workers is None:
            self._with_workers = type(stock)(
                stock.dataset,
                stock.batch_size,
                num_workers=min(self._workers, len(os.sched_getaffinity(0))),
                **{name: getattr(stock, name) for name in kept},
            )
        return self._with_workers

    def _steps(self) -> list[T.Transform]:
        dataset = self._stock.dataset
        hyp, size = dataset.hyp or {}, dataset.img_size
        polygons = any(map(len, dataset.segments))
        lacking = {
            "--quad": self._quad,
            "a weighted or distributed loader without augmentation": not dataset.augment,
            "training with --rect": dataset.rect,
            "perspective": hyp.get("perspective"),
            "copy_paste": hyp.get("copy_paste") and polygons,
            "mosaic below 1 with polygons": polygons and hyp.get("mosaic", 1) < 1,
            "mixup with mosaic below 1": hyp.get("mixup") and 0 < hyp["mosaic"] < 1,
            "hsv_h above 0.08": hyp.get("hsv_h", 0) > 0.08,
            "a changed mosaic_border": dataset.mosaic_border != [-size // 2] * 2,
        }
        if names := [name for name, used in lacking.items() if used]:
            raise NotNativeError(names[0])
        self._rare = _yolo.rare_steps(dataset.albumentations.transform)
        mosaic = hyp["mosaic"] if dataset.mosaic else 0
        gains = hyp["hsv_h"], hyp["hsv_s"], hyp["hsv_v"]
        return [
            *sometimes(mosaic, T.Mosaic(size)),
            *_yolo.warp(size, hyp["degrees"], hyp["translate"], hyp["scale"], hyp["shear"]),
            *sometimes(mosaic * hyp["mixup"], T.MixUp(32)),
            *sometimes(any(gains), T.RandomHSV(*gains, scale_hue=True)),
            T.RandomVerticalFlip(hyp["flipud"]),
            T.RandomHorizontalFlip(hyp["fliplr"]),
        ]

    def _convert(self, batch: dict[str, Any]) -> Any:
        _yolo.apply_rare_steps(self._rare, batch["image"])
        columns = _yolo.image_numbers(batch), batch["classes"].numpy(), _yolo.relative_boxes(batch)
        paths = _yolo.image_files(batch, self._stock.dataset)
        targets = torch.from_numpy(np.column_stack(columns).astype(np.float32))
        return batch["image"], targets, paths, (None,) * len(paths)


class _Validation(_Loader):
    """Nothing in it is random, so the cache holds the samples just as YOLOv5 makes them."""

    def _cache(self) -> Dataset:
        dataset = self._stock.dataset
        letterbox = importlib.import_module("utils.dataloaders").letterbox
        code = _yolo.source_of(dataset.load_image, dataset.__getitem__, letterbox)
        schema = {
            "image": fields.Image(),
            "targets": fields.Array("float32", (None, 6), per_instance=True),
            # The file's size, the ratios of the resize, and the padding.
            "shapes": fields.Array("float64", (3, 2)),
        }

        def load(number: int) -> dict[str, Any]:
            image, targets, _, (size, (ratios, padding)) = dataset[number]
            pixels = image.permute(1, 2, 0).numpy()
            return {"image": pixels, "targets": targets.numpy(), "shapes": (size, ratios, padding)}

        def depends(number: int) -> Any:
            shape = dataset.batch_shapes[dataset.batch[number]] if dataset.rect else None
            return dataset.labels[number], shape, code

        place, size, files = dataset.path, dataset.img_size, dataset.im_files
        return _yolo.cache_for("yolov5-val", place, size, schema, files, load, depends, exact=True)

    def _steps(self) -> list[T.Transform]:
        return []

    def _convert(self, batch: dict[str, Any]) -> Any:
        batch["targets"][:, 0] = torch.from_numpy(_yolo.image_numbers(batch))
        paths = _yolo.image_files(batch, self._stock.dataset)
        shapes = tuple(
            ((int(height), int(width)), (tuple(ratios), tuple(padding)))
            for (height, width), ratios, padding in batch["shapes"].tolist()
        )
        return batch["image"], batch["targets"], paths, shapes
