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
    """Returns DETR's recipe.

    Training flips, crops half of the images at random, and resizes the short side to one of
    `sizes`. Validation resizes it to the largest of `sizes`. Both normalise the images and pad each
    batch to its largest image. Boxes come as centre x, centre y, width and height, in fractions of
    the unpadded image. `dlcache.detection.to_transformers` converts a batch into a model's inputs.

    Args:
        train: False returns the transforms for validation.
        sizes: The short sides to choose from. The default is 480 to 800 in steps of 32.
        max_size: The maximum long side.
        multiple: Pads the batch's height and width further, to a multiple of this number.
        dtype: The images' dtype: float32, float16 or bfloat16.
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
    """Returns RT-DETR's recipe.

    Training distorts the colours, zooms out, takes an IoU crop, flips, and stretches the image to a
    square. Each batch is then resized to a random size. Validation only stretches. Images are
    scaled to the range 0 to 1, and are not normalised. Boxes come as centre x, centre y, width and
    height, in fractions of the image.

    Args:
        size: The side of the square to which images are stretched, in pixels.
        train: False returns the transforms for validation.
        strong: False keeps only the flip and the stretch. RT-DETR trains its last epoch that way.
        batch_sizes: The image sides from which each batch draws one. The default is 75% to 125% of
            `size` in steps of 32, with `size` itself three times as likely as each other side.
        dtype: The images' dtype: float32, float16 or bfloat16.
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
