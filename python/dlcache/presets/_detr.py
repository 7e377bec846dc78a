"""The recipes of detection transformers. Their boxes are normalised centres and sizes."""

from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import COCO_SIDES, normalized, require_flag


def detr(
    train: bool = True,
    *,
    sizes: Sequence[int] = COCO_SIDES,
    max_size: int = 1333,
    multiple: int = 1,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """DETR's recipe, padded to each batch's largest image and then to a `multiple`.

    The short side is one of `sizes`, or for validation the largest of them.
    """
    require_flag("train", train)
    last = [
        *normalized(dtype),
        T.PadBatch(multiple),
        T.ConvertBoundingBoxFormat("cxcywh", normalize=True),
    ]
    if not train:
        return [T.Resize(max(sizes), max_size=max_size), *last]
    crop = [T.RandomShortestSize((400, 500, 600)), T.RandomSizeCrop(384, 600)]
    return [
        T.RandomHorizontalFlip(),
        T.RandomApply(crop),
        T.RandomShortestSize(sizes, max_size),
        *last,
    ]


def rtdetr(
    size: int = 640,
    train: bool = True,
    *,
    strong: bool = True,
    batch_sizes: Sequence[int] | None = None,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """RT-DETR's recipe. Images are scaled from 0 to 1, and are not normalised.

    Each batch is resized to one of `batch_sizes`. By default they are 75% to 125% of `size` in
    steps of 32, with `size` itself three times as likely. RT-DETR trains its last epoch with
    `strong` off, which leaves only the flip.
    """
    stretch = T.Resize((size, size))
    last = [T.ToDtype(dtype, scale=True), T.ConvertBoundingBoxFormat("cxcywh", normalize=True)]
    if not train:
        return [stretch, *last]
    plain = [
        T.SanitizeBoundingBoxes(),
        T.RandomHorizontalFlip(),
        stretch,
        T.SanitizeBoundingBoxes(),
    ]
    if not strong:
        return [*plain, *last]
    if batch_sizes is None:
        reach = size // 128 * 32
        batch_sizes = [*range(size - reach, size + reach + 1, 32), size, size]
    return [
        T.RandomPhotometricDistort(),
        T.RandomZoomOut(),
        T.RandomApply([T.RandomIoUCrop()], 0.8),
        *plain,
        T.ResizeBatch(batch_sizes, "nearest"),
        *last,
    ]
