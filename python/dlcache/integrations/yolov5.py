"""A replacement for YOLOv5's `create_dataloader` that reads from a cache.

The YOLOv5 checkout must be on the import path, as it is when you run `train.py` or `val.py`.
"""

import importlib
import inspect
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from dlcache import fields
from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._stand_in import Order, StandIn
from dlcache.integrations._versions import require_known
from dlcache.transforms._base import sometimes

__all__ = ["create_dataloader"]

# The keys of `hyp` that the native steps account for.
_KNOWN_HYP = (
    "copy_paste", "degrees", "fliplr", "flipud", "hsv_h", "hsv_s", "hsv_v", "mixup", "mosaic",
    "perspective", "scale", "shear", "translate",
)  # fmt: skip
# The functions that the native steps replace, with their parameters.
_KNOWN_FUNCTIONS = {
    "augment_hsv": ("im", "hgain", "sgain", "vgain"),
    "copy_paste": ("im", "labels", "segments", "p"),
    "letterbox": ("im", "new_shape", "color", "auto", "scaleFill", "scaleup", "stride"),
    "mixup": ("im", "labels", "im2", "labels2"),
    "random_perspective": (
        "im", "targets", "segments", "degrees", "translate", "scale", "shear", "perspective",
        "border",
    ),
}  # fmt: skip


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
    """Returns a loader that yields YOLOv5's batches from a cache, and YOLOv5's own dataset.

    The arguments are those of `utils.dataloaders.create_dataloader`, and only the two below behave
    differently. If YOLOv5 runs on a GPU, the images and targets are delivered to that GPU.

    Args:
        cache: Ignored, because dlcache's cache replaces YOLOv5's.
        workers: The number of worker processes, if a setting is not supported natively and YOLOv5's
            own transforms have to run. The native loader uses its process's share of the CPU cores.

    Returns:
        The pair `(loader, dataset)`. `loader.stats()` returns the statistics of a dlcache loader,
        or None while YOLOv5's own transforms run.

    Raises:
        ImportError: The checkout is older than commit 10e93d2 of 19 December 2022.
    """
    make = _checkout().create_dataloader
    # A checkout has no version number. That commit gave this function its `seed`.
    if "seed" not in inspect.signature(make).parameters:
        raise ImportError(
            "dlcache needs YOLOv5 at commit 10e93d2 (19 December 2022, after release 7.0) or "
            f"later, but the checkout that contains {inspect.getfile(make)!r} is older. Update the "
            "checkout"
        )
    stock, dataset = make(
        path, imgsz, batch_size, stride, single_cls=single_cls, hyp=hyp, augment=augment, pad=pad,
        rect=rect, rank=rank, workers=0, image_weights=image_weights, quad=quad, prefix=prefix,
        shuffle=shuffle, seed=seed,
    )  # fmt: skip
    if augment or quad or rank != -1 or image_weights:
        return _Training(stock, workers, quad), dataset
    return _Validation(stock, _device()), dataset


def _checkout() -> Any:
    return importlib.import_module("utils.dataloaders")


def _device() -> torch.device:
    """The device that YOLOv5 has chosen. It makes each rank's GPU the current one."""
    # This is how it chooses the CPU, which torch does not notice if CUDA has already started.
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "-1" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def _check_parameters(dataset: Any) -> None:
    """Raises NotNativeError if the checkout's augmentation has a parameter that is not known."""
    for name, parameters in _KNOWN_FUNCTIONS.items():
        if not hasattr(_checkout(), name):
            raise NotNativeError(f"a YOLOv5 checkout without the function {name}")
        require_known(getattr(_checkout(), name), parameters)
    source = inspect.getsource(dataset.__getitem__) + inspect.getsource(dataset.load_mosaic)
    for key in re.findall(r"""\bhyp(?:\[|\.get\()\s*["'](\w+)""", source):
        if key not in _KNOWN_HYP:
            raise NotNativeError(f"the hyperparameter `{key}`")


class _Indices(Order):
    """The sampler's draws from `dataset.indices`, which image weights replace for each epoch."""

    def __iter__(self) -> Iterator[int]:
        indices = self._stock.dataset.indices
        return (indices[position] for position in self._stock.sampler)


class _Loader(StandIn):
    def _checksum(self) -> int:
        return _yolo.checksum(self._stock.dataset.im_files, self._stock.dataset.labels)


class _Training(_Loader):
    _unused = ("sizes",)

    def __init__(self, stock: Any, workers: int, quad: bool) -> None:
        self._workers, self._quad = workers, quad
        self._rare: list[Any] = []
        super().__init__(stock, _device())

    def _cache(self) -> Dataset:
        dataset = self._stock.dataset

        def instances(number: int) -> _yolo.Instances:
            rows = dataset.labels[number]
            return _yolo.Instances(rows[:, 0], rows[:, 1:], dataset.segments[number])

        settings = [dataset.img_size, dataset.augment]
        return _yolo.training_cache("yolov5", dataset, dataset.path, settings, instances)

    def _order(self) -> Iterable[int]:
        return _Indices(self._stock)

    def _fallback_options(self) -> dict[str, Any]:
        """The stock loader has no workers, since it would have started them before the caching."""
        workers = min(self._workers, len(os.sched_getaffinity(0)))
        # Image weights change the dataset for each epoch, which only new workers see.
        persistent = workers > 0 and not self._stock.dataset.image_weights
        own = {"num_workers": workers, "persistent_workers": persistent}
        return super()._fallback_options() | own

    def _steps(self) -> list[T.Transform]:
        dataset = self._stock.dataset
        _check_parameters(dataset)
        hyp, size = dataset.hyp or {}, dataset.img_size
        polygons = any(map(len, dataset.segments))
        lacking = {
            "--quad": self._quad,
            "a weighted or distributed loader without augmentation": not dataset.augment,
            "training with --rect": dataset.rect,
            "`copy_paste` with polygons": hyp.get("copy_paste") and polygons,
            "`mosaic` below 1 with polygons": polygons and hyp.get("mosaic", 1) < 1,
            "`mixup` with `mosaic` between 0 and 1": hyp.get("mixup") and 0 < hyp["mosaic"] < 1,
            "`hsv_h` above 0.08": hyp.get("hsv_h", 0) > 0.08,
            "a changed `mosaic_border`": dataset.mosaic_border != [-size // 2] * 2,
        }
        if names := [name for name, used in lacking.items() if used]:
            raise NotNativeError(names[0])
        self._rare = _yolo.rare_steps(dataset.albumentations.transform)
        mosaic = hyp["mosaic"] if dataset.mosaic else 0
        gains = hyp["hsv_h"], hyp["hsv_s"], hyp["hsv_v"]
        warp = [hyp[key] for key in ("degrees", "translate", "scale", "shear", "perspective")]
        return [
            *sometimes(mosaic, T.Mosaic(size)),
            *_yolo.warp(size, *warp),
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
        code = _yolo.source_of(dataset.load_image, dataset.__getitem__, _checkout().letterbox)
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
