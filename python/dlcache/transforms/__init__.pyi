# Written by `make stubs` from lib/transforms. Do not edit it.
import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any

from dlcache.transforms._base import Transform as Transform
from dlcache.transforms._fill import Fill

@dataclass(frozen=True)
class Resize(Transform):
    """Resizes to (height, width), or brings the short side to one number.

    `max_size` limits the long side; with `size=None` it sets it. `interpolation` is "nearest",
    "nearest-exact", "bilinear", "bicubic" or "lanczos", or torchvision's `InterpolationMode`.
    """

    size: int | Sequence[int] | None
    interpolation: str | enum.Enum = "bilinear"
    max_size: int | None = None
    antialias: bool = True

@dataclass(frozen=True)
class CenterCrop(Transform):
    """Crops the centre. An image smaller than the crop is padded with zeros."""

    size: int | Sequence[int]
    _: KW_ONLY
    mask_fill: int = 0

@dataclass(frozen=True)
class RandomCrop(Transform):
    """Pads, and then crops at a uniformly drawn place.

    `padding` is for all sides; or left and right, top and bottom; or left, top, right, bottom.
    `padding_mode` is "constant", "edge", "reflect" or "symmetric".
    """

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill: Fill = 0.0
    padding_mode: str | enum.Enum = "constant"
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """Crops a random share `scale` of the area, at a random width-to-height `ratio`; resizes."""

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (0.75, 1.3333333333333333)
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class RandomHorizontalFlip(Transform):
    """Swaps left and right with probability `p`.

    `flip_index` gives each keypoint's mirror twin. None takes it from the cache, and () swaps none.
    """

    p: float = 0.5
    _: KW_ONLY
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class RandomVerticalFlip(Transform):
    """Swaps top and bottom with probability `p`. It mirrors, so it swaps keypoints too."""

    p: float = 0.5
    _: KW_ONLY
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class ToDtype(Transform):
    """Casts images to float32, float16 or bfloat16, given as a name or a NumPy or torch dtype.

    `scale` divides integers by their type's largest value.
    """

    dtype: Any
    scale: bool = False

@dataclass(frozen=True)
class Normalize(Transform):
    """(value - mean) / std for each channel, after `ToDtype`. `inplace` makes no difference."""

    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: InitVar[bool] = False

@dataclass(frozen=True)
class Pad(Transform):
    """Pads, with `padding` and `padding_mode` as in `RandomCrop`."""

    padding: int | Sequence[int]
    fill: Fill = 0.0
    padding_mode: str | enum.Enum = "constant"
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class PadIfNeeded(Transform):
    """Pads each side up to `size`, and then up to a `multiple`: all round, or right and below."""

    size: int | Sequence[int] = 1
    _: KW_ONLY
    multiple: int = 1
    centered: bool = True
    fill: Fill = 0.0
    padding_mode: str | enum.Enum = "constant"
    mask_fill: int | None = None

@dataclass(frozen=True)
class LetterBox(Transform):
    """Resizes to fit inside `size`, keeping the shape, and pads the rest, by default with grey."""

    size: int | Sequence[int]
    _: KW_ONLY
    scale_up: bool = True
    centered: bool = True
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = False
    fill: Fill = None
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomAffine(Transform):
    """Shears, turns clockwise, scales and shifts. Warps interpolate as "nearest" or "bilinear".

    `size` gives the output another size about the same centre; `translate` is a share of that.
    """

    degrees: float | Sequence[float]
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: float | Sequence[float] | None = None
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    center: Sequence[float] | None = None
    _: KW_ONLY
    size: int | Sequence[int] | None = None
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomRotation(Transform):
    """Turns anticlockwise. `expand` enlarges the output to hold the whole image."""

    degrees: float | Sequence[float]
    interpolation: str | enum.Enum = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomRotate90(Transform):
    """Turns anticlockwise by one of these numbers of quarter turns."""

    turns: int | Sequence[int] = (0, 1, 2, 3)

@dataclass(frozen=True)
class RandomPerspective(Transform):
    """Moves each corner inwards by up to `distortion_scale` of the way to the centre."""

    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: str | enum.Enum = "bilinear"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class Mosaic(Transform):
    """Four samples meet at a random point in the middle half of a canvas of twice `size`."""

    size: int | Sequence[int]
    _: KW_ONLY
    fill: Fill = None
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomKeypointCrop(Transform):
    """A crop that is likely to hold a visible keypoint. A smaller image is padded.

    `sampling` is "uniform"; "keypoints"; "density", which favours points with close neighbours; or
    "hybrid", which is "uniform" or "density" at even odds. The chosen point moves right and down by
    up to `max_shift` of the crop, which then lies as far along its range as the point in the image.
    `visible_only=False` also aims at hidden points and at those of every field, as DeepLabCut does.
    """

    size: int | Sequence[int]
    max_shift: float = 0.1
    sampling: str | enum.Enum = "hybrid"
    _: KW_ONLY
    fill: Fill = 0.0
    mask_fill: int | None = None
    visible_only: bool = True

@dataclass(frozen=True)
class SanitizeBoundingBoxes(Transform):
    """Drops the instances whose boxes fall short of these, from every field.

    Visibility is the share of a box's area that is left since it was loaded or put into a mosaic.
    `min_polygon_visibility` replaces `min_visibility` for an instance that has a polygon.
    """

    min_size: float = 1.0
    min_area: float = 1.0
    _: KW_ONLY
    min_visibility: float = 0.0
    min_polygon_visibility: float | None = None
    max_aspect_ratio: float | None = None

@dataclass(frozen=True)
class PadInstances(Transform):
    """Stacks per-instance fields as batch x `count` x ..., and adds "instance_counts".

    Padding is 0, or -1 for labels. A sample with too many instances is an error, unless `truncate`.
    With `keep_lost`, an instance whose box leaves the image keeps its row, with an empty box.
    """

    count: int
    _: KW_ONLY
    truncate: bool = False
    keep_lost: bool = False

@dataclass(frozen=True)
class RenderPolygons(Transform):
    """Adds "instance_masks": a uint8 plane for each instance, in cells of `stride` pixels a side.

    `merged` adds "instance_map" instead: one int32 plane of instance numbers from 1, with the
    smaller instances on top. A cell counts if its centre is inside the polygon, or at most `margin`
    pixels above, below or beside it.
    """

    stride: int = 1
    _: KW_ONLY
    merged: bool = False
    margin: float = 0.0

@dataclass(frozen=True)
class RandomHSV(Transform):
    """Adds to the hue, where 1 is a full circle, and multiplies saturation and value.

    One number is a reach either way, about 0 for the hue and 1 for the others. Two are a range.
    `scale_hue` multiplies the hue, counted from red, by 1 + `hue`, which is then within ±0.08.
    """

    hue: float | Sequence[float] = 0.015
    saturation: float | Sequence[float] = 0.7
    value: float | Sequence[float] = 0.4
    _: KW_ONLY
    scale_hue: bool = False

@dataclass(frozen=True)
class ColorJitter(Transform):
    """Changes each of these, in a random order. Numbers are as in `RandomHSV`."""

    brightness: float | Sequence[float] | None = None
    contrast: float | Sequence[float] | None = None
    saturation: float | Sequence[float] | None = None
    hue: float | Sequence[float] | None = None

@dataclass(frozen=True)
class RandomEqualize(Transform):
    """Equalises each channel's histogram, as "pillow" and torchvision do or as "opencv" does."""

    p: float = 0.5
    _: KW_ONLY
    method: str | enum.Enum = "pillow"

@dataclass(frozen=True)
class Grayscale(Transform):
    """Makes the image grey, in one channel or three."""

    num_output_channels: int = 1

@dataclass(frozen=True)
class RandomGrayscale(Transform):
    """Makes the image grey with probability `p`, keeping its channels."""

    p: float = 0.1

@dataclass(frozen=True)
class GaussianBlur(Transform):
    """Blurs. `kernel_size` is odd, or a width and a height; `sigma` is a value or a range."""

    kernel_size: int | Sequence[int]
    sigma: float | Sequence[float] = (0.1, 2.0)

@dataclass(frozen=True)
class MotionBlur(Transform):
    """Averages along a random line in a square, whose side is an odd number or a range of them.

    `allow_shifted` lets the line miss the centre, which moves the image under its labels.
    """

    kernel_size: int | Sequence[int] = (3, 7)
    _: KW_ONLY
    allow_shifted: bool = False

@dataclass(frozen=True)
class GaussianNoise(Transform):
    """Adds noise, in shares of full scale. For a range of `sigma`, the variance is uniform."""

    mean: float = 0.0
    sigma: float | Sequence[float] = 0.1

@dataclass(frozen=True)
class RandomErasing(Transform):
    """Paints a rectangle with `value`, or with standard normal noise for "random". Labels stay."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0.0
    inplace: InitVar[bool] = False

@dataclass(frozen=True)
class MixUp(Transform):
    """Blends in another sample of the same size, with a share from Beta(alpha, alpha)."""

    alpha: float = 1.0
    num_classes: int | None = None

@dataclass(frozen=True)
class CutMix(Transform):
    """Pastes in a rectangle of another sample of the same size."""

    alpha: float = 1.0
    num_classes: int | None = None

@dataclass(frozen=True)
class RandAugment(Transform):
    """Applies `num_ops` of torchvision's fourteen steps of geometry and colour, each drawn anew."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class Compose(Transform):
    """Runs the transforms in order, as one."""

    transforms: Sequence[Transform]

@dataclass(frozen=True)
class RandomApply(Transform):
    """Runs all the transforms with probability `p`, and otherwise none."""

    transforms: Sequence[Transform]
    p: float = 0.5

@dataclass(frozen=True)
class RandomChoice(Transform):
    """Runs one of the transforms. `p` has a weight for each."""

    transforms: Sequence[Transform]
    p: float | Sequence[float] | None = None

@dataclass(frozen=True)
class RenderKeypoints(Transform):
    """Adds DeepLabCut's training targets: float32 planes, in cells of `stride` pixels a side.

    They are "heatmaps", "heatmap_weights", "vectors" and "vector_weights", or those that the style
    has, each with `prefix` before its name.

    Args:
        style: "gaussian" or "plateau" heatmaps; "dekr", for that model's heatmaps and offsets; or
            "limbs", for part-affinity fields.
        stride: Pixels along the side of a cell.
        radius: In pixels: how far a point's targets reach, or half a limb's width.
        size: The planes' height and width. None gives as many cells as cover the image.
        keypoints: The field to render.
        prefix: Keeps the names of several such transforms apart.
        background: The weight of a heatmap that has a hidden point, or for "dekr" that of the
            cells far from any point. None leaves it 1.
        vector_scale: Adds location refinement: the step from a cell to its point, in pixels times
            this.
        identities: A field with a label for each instance. There is then a heatmap for each
            identity, not for each point. `PadInstances` must come first, and gives their number.
        limbs: Pairs of points.
    """

    style: str | enum.Enum = "gaussian"
    stride: float = 4.0
    radius: float = 17.0
    _: KW_ONLY
    size: int | Sequence[int] | None = None
    keypoints: str = "keypoints"
    prefix: str = ""
    background: float | None = None
    vector_scale: float | None = None
    identities: str | None = None
    limbs: Sequence[Sequence[int]] | None = None
