"""The recipes of Ultralytics and DeepLabCut."""

from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import normalized
from dlcache.transforms._base import sometimes


def yolo_warp(
    size: int | str,
    degrees: float,
    translate: float,
    scale: tuple[float, float],
    shear: float,
    perspective: float,
) -> list[T.Transform]:
    """The random warp, and the filter of boxes that follows it. `size` may name a field."""
    affine = T.RandomAffine(
        degrees,
        (translate, translate),
        (max(scale[0], 0.001), scale[1]),
        (-shear, shear, -shear, shear),
        "bilinear",
        fill=114,
        size=() if isinstance(size, str) else size,
        mask_fill=0,
        perspective=perspective,
        size_field=size if isinstance(size, str) else None,
    )
    keep = T.SanitizeBoundingBoxes(
        2, min_visibility=0.1, min_polygon_visibility=0.01, max_aspect_ratio=100
    )
    return [affine, keep]


def yolo(
    size: int = 640,
    train: bool = True,
    *,
    mosaic: float = 1.0,
    mixup: float = 0.0,
    degrees: float = 0.0,
    translate: float = 0.1,
    scale: float = 0.5,
    shear: float = 0.0,
    perspective: float = 0.0,
    hsv_h: float = 0.015,
    hsv_s: float = 0.7,
    hsv_v: float = 0.4,
    flipud: float = 0.0,
    fliplr: float = 0.5,
    flip_index: Sequence[int] | None = None,
) -> list[T.Transform]:
    """Returns the detection recipe of Ultralytics, whose names the arguments have.

    Training makes a mosaic, warps it at random, drops the boxes that are too small or mostly
    hidden, jitters the colours in HSV, and flips. Validation letterboxes the image. Images stay
    uint8. A cache that was built with `long_side=size` saves the first resize.

    Args:
        size: The side of the square output, in pixels.
        train: False returns the transforms for validation.
        mosaic: The probability of making a mosaic of four images. Other samples are letterboxed.
        mixup: The probability of blending a sample with another.
        degrees: The maximum rotation in either direction, in degrees.
        translate: The maximum shift, as a fraction of the image's size.
        scale: The zoom is drawn between `1 - scale` and `1 + scale`.
        shear: The maximum shear in either direction, in degrees.
        perspective: The strength of the perspective distortion, usually from 0 to 0.001.
        hsv_h: The maximum change of hue, as a fraction of the colour wheel.
        hsv_s: The maximum relative change of saturation.
        hsv_v: The maximum relative change of value (brightness).
        flipud: The probability of a vertical flip.
        fliplr: The probability of a horizontal flip.
        flip_index: For each keypoint, the index of the keypoint that it swaps with in a flip. The
            default is the cache's `metadata["flip_index"]`.
    """
    if not (0 <= mosaic <= 1 and 0 <= mixup <= 1):
        raise ValueError(
            f"mosaic and mixup must be probabilities from 0 to 1, not {mosaic} and {mixup}"
        )
    letter_box = T.LetterBox(size)
    if not train:
        return [letter_box]
    canvas: T.Transform = T.Mosaic(size) if mosaic else letter_box
    if mosaic not in (0, 1):
        canvas = T.RandomChoice([canvas, letter_box], [mosaic, 1 - mosaic])
    return [
        T.Resize(None, max_size=size, antialias=False),
        canvas,
        *yolo_warp(size, degrees, translate, (1 - scale, 1 + scale), shear, perspective),
        *sometimes(mixup, T.MixUp(32)),
        *([T.RandomHSV(hsv_h, hsv_s, hsv_v)] if hsv_h or hsv_s or hsv_v else []),
        T.RandomVerticalFlip(flipud, flip_index=flip_index),
        T.RandomHorizontalFlip(fliplr, flip_index=flip_index),
    ]


def deeplabcut(
    size: int | Sequence[int] = 448,
    train: bool = True,
    *,
    affine: float = 0.5,
    rotation: float = 30,
    scaling: Sequence[float] = (0.5, 1.25),
    max_shift: float = 0.1,
    hist_eq: bool = False,
    motion_blur: bool = True,
    gaussian_noise: float = 12.75,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """Returns DeepLabCut's recipe for bottom-up pose models.

    Training warps the frame at random, crops around a visible keypoint, and adds motion blur and
    noise. Validation pads whole frames to multiples of 32. Both normalise the images.

    Args:
        size: The height and width of the training crop, or one number for both.
        train: False returns the transforms for validation.
        affine: The probability of the random rotation and zoom.
        rotation: The maximum rotation in either direction, in degrees.
        scaling: The smallest and largest zoom.
        max_shift: The maximum random shift of the crop from that keypoint, as a fraction of the
            crop's size.
        hist_eq: Equalises the histogram of half of the samples.
        motion_blur: Applies motion blur to half of the samples.
        gaussian_noise: The maximum standard deviation of the noise that half of the samples get, on
            a scale of 0 to 255. 0 turns the noise off.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    if not train:
        return [
            T.PadIfNeeded(multiple=32, centered=False, padding_mode="reflect"),
            *normalized(dtype),
        ]
    return [
        *sometimes(affine, T.RandomAffine(rotation, scale=scaling, interpolation="bilinear")),
        T.RandomKeypointCrop(size, max_shift),
        *([T.RandomEqualize(method="opencv")] if hist_eq else []),
        *sometimes(0.5 if motion_blur else 0, T.MotionBlur(allow_shifted=True)),
        *sometimes(0.5 if gaussian_noise else 0, T.GaussianNoise(sigma=(0, gaussian_noise / 255))),
        *normalized(dtype),
    ]
