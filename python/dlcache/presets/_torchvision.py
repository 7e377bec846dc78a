"""The recipes of torchvision's reference scripts."""

from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import COCO_SIDES, normalized

# ImageNet's mean, as shares of white.
_MEAN_FILL = (123 / 255, 117 / 255, 104 / 255)


def imagenet(size: int = 224, train: bool = True, *, dtype: Any = "float32") -> list[T.Transform]:
    """Returns the standard ImageNet recipe.

    Training takes a random resized crop and a random horizontal flip. Validation resizes the short
    side to `size / 0.875` and crops the centre. Both normalise with ImageNet's mean and standard
    deviation.

    Args:
        size: The side of the square output, in pixels.
        train: False returns the transforms for validation.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    if train:
        return [T.RandomResizedCrop(size), T.RandomHorizontalFlip(), *normalized(dtype)]
    return [T.Resize(round(size / 0.875)), T.CenterCrop(size), *normalized(dtype)]


def classification(
    size: int | None = None,
    train: bool = True,
    *,
    resize_size: int = 232,
    num_classes: int | None = None,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """Returns the recipe with which torchvision trained its V2 classification weights.

    Training takes a random resized crop and a flip, applies `TrivialAugmentWide`, normalises,
    erases at random, and applies MixUp or CutMix. Each label becomes a float32 probability for each
    class. The labels are already smoothed by 0.1, so do not set `label_smoothing` in the loss.

    Validation resizes, crops the centre and normalises.

    Args:
        size: The side of the square output. The default is 176 for training and 224 for validation.
        train: False returns the transforms for validation.
        resize_size: The short side before the centre crop, in validation.
        num_classes: The length of a mixed label. The default is the cache's number of classes.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    if not train:
        return [
            T.Resize(resize_size),
            T.CenterCrop(224 if size is None else size),
            *normalized(dtype),
        ]
    return [
        T.RandomResizedCrop(176 if size is None else size),
        T.RandomHorizontalFlip(),
        T.TrivialAugmentWide(interpolation="bilinear"),
        *normalized(dtype),
        T.RandomErasing(0.1),
        T.MixBatch(0.2, 1.0, label_smoothing=0.1, num_classes=num_classes),
    ]


def detection(
    policy: str = "hflip", train: bool = True, *, dtype: Any = "float32"
) -> list[T.Transform]:
    """Returns a recipe of torchvision's detection reference scripts.

    Images are scaled to the range 0 to 1, and padded to the largest in their batch. They are not
    normalised, because torchvision's detectors resize and normalise their inputs themselves.
    `dlcache.detection.to_torchvision` converts a batch into those inputs.

    Args:
        policy: The augmentation, which always ends with a random horizontal flip. "hflip" is the
            flip alone. "multiscale" resizes the short side to between 480 and 800. "lsj" is
            large-scale jitter with a crop of 1024. "ssd" distorts the colours, zooms out and takes
            an IoU crop. "ssdlite" only takes the IoU crop.
        train: False returns the transforms for validation, which only scale the values and pad.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    policies: dict[str, list[T.Transform]] = {
        "hflip": [],
        "multiscale": [T.RandomShortestSize(COCO_SIDES, 1333)],
        "lsj": [T.ScaleJitter(1024), T.FixedSizeCrop(1024, _MEAN_FILL, mask_fill=0)],
        "ssd": [
            T.RandomPhotometricDistort(),
            T.RandomZoomOut(_MEAN_FILL, mask_fill=0),
            T.RandomIoUCrop(),
        ],
        "ssdlite": [T.RandomIoUCrop()],
    }
    if policy not in policies:
        raise ValueError(f"policy must be one of {', '.join(policies)}, not {policy!r:.80}")
    steps = [*policies[policy], T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes()]
    return [T.ToDtype(dtype, scale=True), *(steps if train else []), T.PadBatch(pixel_mask=False)]


def segmentation(
    size: int = 480,
    train: bool = True,
    *,
    base_size: int = 520,
    ignore_index: int = 255,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """Returns the recipe of torchvision's semantic segmentation reference scripts.

    Training resizes the short side to between half and twice `base_size`, flips, and takes a random
    crop. Validation resizes the short side to `base_size`, and pads each batch to its largest
    image. Both normalise the images and convert the masks to int64.

    Args:
        size: The side of the square training crop, in pixels.
        train: False returns the transforms for validation.
        base_size: The short side for validation, which also sets the range for training.
        ignore_index: The value with which masks are padded. Pass the same value to the loss.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    last = normalized(dtype, mask_dtype="int64")
    if not train:
        return [T.Resize(base_size), *last, T.PadBatch(pixel_mask=False, mask_fill=ignore_index)]
    return [
        T.RandomResize(base_size // 2, 2 * base_size + 1),
        T.RandomHorizontalFlip(),
        T.PadIfNeeded(size, centered=False, mask_fill=ignore_index),
        T.RandomCrop(size),
        *last,
    ]
