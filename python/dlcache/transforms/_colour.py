"""Transforms that change the values of images."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from dlcache.transforms._base import Interpolation, Numbers, Size, Transform
from dlcache.transforms._fill import Fill


@dataclasses.dataclass(frozen=True)
class ToDtype(Transform):
    """Casts images to float32, float16 or bfloat16, given as a name or a NumPy or torch dtype.

    `scale` divides integers by their type's largest value.
    """

    dtype: Any
    scale: bool = False


@dataclasses.dataclass(frozen=True)
class Normalize(Transform):
    """(value - mean) / std for each channel, after `ToDtype`. `inplace` makes no difference."""

    mean: Numbers
    std: Numbers
    inplace: dataclasses.InitVar[bool] = False

    def __post_init__(self, inplace: bool) -> None:
        super().__post_init__()


@dataclasses.dataclass(frozen=True)
class RandomHSV(Transform):
    """Adds to the hue, where 1 is a full circle, and multiplies saturation and value.

    One number is a reach either way, about 0 for the hue and 1 for the others. Two are a range.
    `scale_hue` multiplies the hue, counted from red, by 1 + `hue`, which is then within ±0.08.
    """

    hue: Numbers = 0.015
    saturation: Numbers = 0.7
    value: Numbers = 0.4
    _: dataclasses.KW_ONLY
    scale_hue: bool = False


@dataclasses.dataclass(frozen=True)
class RandAugment(Transform):
    """Applies `num_ops` of torchvision's fourteen steps of geometry and colour, each drawn anew."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Interpolation = "nearest"
    fill: Fill = 0
    _: dataclasses.KW_ONLY
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class ColorJitter(Transform):
    """Changes each of these, in a random order. Numbers are as in `RandomHSV`."""

    brightness: Numbers | None = None
    contrast: Numbers | None = None
    saturation: Numbers | None = None
    hue: Numbers | None = None


@dataclasses.dataclass(frozen=True)
class RandomEqualize(Transform):
    """Equalises each channel's histogram, as "pillow" and torchvision do or as "opencv" does."""

    p: float = 0.5
    _: dataclasses.KW_ONLY
    method: str = "pillow"


@dataclasses.dataclass(frozen=True)
class Grayscale(Transform):
    """Makes the image grey, in one channel or three."""

    num_output_channels: int = 1


@dataclasses.dataclass(frozen=True)
class RandomGrayscale(Transform):
    """Makes the image grey with probability `p`, keeping its channels."""

    p: float = 0.1


@dataclasses.dataclass(frozen=True)
class GaussianBlur(Transform):
    """Blurs. `kernel_size` is odd, or a width and a height; `sigma` is a value or a range."""

    kernel_size: Size
    sigma: Numbers = (0.1, 2.0)


@dataclasses.dataclass(frozen=True)
class MotionBlur(Transform):
    """Averages along a random line in a square, whose side is an odd number or a range of them.

    `allow_shifted` lets the line miss the centre, which moves the picture under its labels.
    """

    kernel_size: Size = (3, 7)
    _: dataclasses.KW_ONLY
    allow_shifted: bool = False


@dataclasses.dataclass(frozen=True)
class GaussianNoise(Transform):
    """Adds noise, in shares of full scale. For a range of `sigma`, the variance is uniform."""

    mean: float = 0.0
    sigma: Numbers = 0.1


@dataclasses.dataclass(frozen=True)
class RandomErasing(Transform):
    """Paints a rectangle with `value`, or with standard normal noise for "random". Labels stay."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: Numbers | str = 0
    inplace: dataclasses.InitVar[bool] = False

    def __post_init__(self, inplace: bool) -> None:
        super().__post_init__()
