"""The recipes of torchvision's reference scripts."""

from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import COCO_SIDES, normalized

# ImageNet's mean, as shares of white.
_MEAN_FILL = (123 / 255, 117 / 255, 104 / 255)


def imagenet(size: int = 224, train: bool = True, *, dtype: Any = "float32") -> list[T.Transform]:
    """A random resized crop and a flip, or for validation the central 87.5%; then normalising."""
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
    """The recipe of torchvision's V2 weights. `size` is 176 for training and 224 for validation.

    Training labels are mixed and smoothed already, so give the loss no `label_smoothing`.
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
    """One of the policies "hflip", "multiscale", "lsj", "ssd" and "ssdlite".

    Images are scaled from 0 to 1 and padded, and `dlcache.detection.to_torchvision` gives them to a
    model, which resizes and normalises them itself.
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
    """A resize to 0.5 to 2 times `base_size`, a flip and a crop. Masks are int64.

    For validation, the short side is `base_size`. Padding has `ignore_index` in the masks.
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
