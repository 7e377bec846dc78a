"""Transforms that move pixels, and labels with them.

Images are padded with `fill` and masks with `mask_fill`. `fill` may also be torchvision's dict,
which gives both. If a mask is loaded, a `fill` other than 0 needs a `mask_fill`.
"""

import dataclasses
from collections.abc import Sequence

from dlcache.transforms._base import Interpolation, Numbers, Size, Transform
from dlcache.transforms._fill import Fill


@dataclasses.dataclass(frozen=True)
class Resize(Transform):
    """Resizes to (height, width), or brings the short side to one number.

    `max_size` limits the long side; with `size=None` it sets it. `interpolation` is "nearest",
    "nearest-exact", "bilinear", "bicubic" or "lanczos", or torchvision's `InterpolationMode`.
    """

    size: Size | None
    interpolation: Interpolation = "bilinear"
    max_size: int | None = None
    antialias: bool = True


@dataclasses.dataclass(frozen=True)
class CenterCrop(Transform):
    """Crops the centre. An image smaller than the crop is padded with zeros."""

    size: Size
    _: dataclasses.KW_ONLY
    mask_fill: int = 0


@dataclasses.dataclass(frozen=True)
class RandomCrop(Transform):
    """Pads, and then crops at a uniformly drawn place.

    `padding` is for all sides; or left and right, top and bottom; or left, top, right, bottom.
    `padding_mode` is "constant", "edge", "reflect" or "symmetric".
    """

    size: Size
    padding: Size | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"
    _: dataclasses.KW_ONLY
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """Crops a random share `scale` of the area, at a random width-to-height `ratio`; resizes."""

    size: Size
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = "bilinear"
    antialias: bool = True


@dataclasses.dataclass(frozen=True)
class RandomHorizontalFlip(Transform):
    """Swaps left and right with probability `p`.

    `flip_index` gives each keypoint's mirror twin. None takes it from the cache, and () swaps none.
    """

    p: float = 0.5
    _: dataclasses.KW_ONLY
    flip_index: Sequence[int] | None = None


@dataclasses.dataclass(frozen=True)
class RandomVerticalFlip(Transform):
    """Swaps top and bottom with probability `p`. It mirrors, so it swaps keypoints too."""

    p: float = 0.5
    _: dataclasses.KW_ONLY
    flip_index: Sequence[int] | None = None


@dataclasses.dataclass(frozen=True)
class Pad(Transform):
    """Pads, with `padding` and `padding_mode` as in `RandomCrop`."""

    padding: Size
    fill: Fill = 0
    padding_mode: str = "constant"
    _: dataclasses.KW_ONLY
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class PadIfNeeded(Transform):
    """Pads each side up to `size`, and then up to a `multiple`: all round, or right and below."""

    size: Size = 1
    _: dataclasses.KW_ONLY
    multiple: int = 1
    centered: bool = True
    fill: Fill = 0
    padding_mode: str = "constant"
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class LetterBox(Transform):
    """Resizes to fit inside `size`, keeping the shape, and pads the rest, by default with grey."""

    size: Size
    _: dataclasses.KW_ONLY
    scale_up: bool = True
    centered: bool = True
    interpolation: Interpolation = "bilinear"
    antialias: bool = False
    fill: Fill = None
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class RandomAffine(Transform):
    """Shears, turns clockwise, scales and shifts. Warps interpolate as "nearest" or "bilinear".

    `size` gives the output another size about the same centre; `translate` is a share of that.
    """

    degrees: Numbers
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Numbers | None = None
    interpolation: Interpolation = "nearest"
    fill: Fill = 0
    center: Sequence[float] | None = None
    _: dataclasses.KW_ONLY
    size: Size | None = None
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class RandomRotation(Transform):
    """Turns anticlockwise. `expand` enlarges the output to hold the whole image."""

    degrees: Numbers
    interpolation: Interpolation = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0
    _: dataclasses.KW_ONLY
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class RandomRotate90(Transform):
    """Turns anticlockwise by one of these numbers of quarter turns."""

    turns: int | Sequence[int] = (0, 1, 2, 3)


@dataclasses.dataclass(frozen=True)
class RandomPerspective(Transform):
    """Moves each corner inwards by up to `distortion_scale` of the way to the centre."""

    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: Interpolation = "bilinear"
    fill: Fill = 0
    _: dataclasses.KW_ONLY
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class RandomKeypointCrop(Transform):
    """A crop that is likely to hold a visible keypoint. A smaller image is padded.

    `sampling` is "uniform"; "keypoints"; "density", which favours points with close neighbours; or
    "hybrid", which is "uniform" or "density" at even odds. The chosen point moves right and down by
    up to `max_shift` of the crop, which then lies as far along its range as the point in the image.
    `visible_only=False` also aims at hidden points and at those of every field, as DeepLabCut does.
    """

    size: Size
    max_shift: float = 0.1
    sampling: str = "hybrid"
    _: dataclasses.KW_ONLY
    fill: Fill = 0
    mask_fill: int | None = None
    visible_only: bool = True
