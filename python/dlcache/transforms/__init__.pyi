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

    `scale` divides integers by their type's largest value. `mask_dtype` casts masks to int64.
    `dtype` may also be torchvision's dict, which gives both.
    """

    dtype: Any
    scale: bool = False
    _: KW_ONLY
    mask_dtype: Any | None = None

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
    """Shears, turns clockwise, scales and shifts. It interpolates as nearest, bilinear or bicubic.

    `size` gives the output another size about the same centre; `translate` is a share of that.
    `size_field` names a loaded Target that holds each sample's own height and width instead.

    `perspective` is YOLO's, such as 0.0005. Before the rest, each point's offset (x, y) from the
    centre is divided by 1 + a x + b y, where a and b are drawn from -`perspective` to
    `perspective`. The change of a box's area by that division counts towards its visibility.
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
    perspective: float = 0.0
    size_field: str | None = None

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
    """Blurs. `kernel_size` is odd, or a width and a height; `sigma` is a value or a range.

    With `kernel_size=None`, the filter is that of Pillow's GaussianBlur, whose radius is `sigma`.
    """

    kernel_size: int | Sequence[int] | None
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
    """Paints a rectangle with `value`, or with standard normal noise for "random". Labels stay.

    `count` is the number of rectangles, or a range; they share the area. With `per_pixel=False`,
    noise is drawn once for each channel of a rectangle.
    """

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0.0
    inplace: InitVar[bool] = False
    _: KW_ONLY
    count: int | Sequence[int] = 1
    per_pixel: bool = True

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

@dataclass(frozen=True)
class MultiView(Transform):
    """Makes a view of each sample with each list of steps, from one read and one decode.

    Each array that transforms change becomes a list, with an entry for each view. The steps before
    this one have the same draws in all views. Its own, and those after it, have separate draws in
    each.
    """

    transforms: Sequence[Sequence[Transform] | Transform]

@dataclass(frozen=True)
class MixBatch(Transform):
    """timm's Mixup, which mixes sample i of a batch of B with sample B - 1 - i, and reads no other.

    Args:
        mixup_alpha: Blends with a share from Beta(alpha, alpha). 0 switches that off.
        cutmix_alpha: Pastes a rectangle with such a share of the area. 0 switches that off.
        cutmix_minmax: Pastes a rectangle whose sides are shares from this range instead.
        prob: The probability of mixing at all.
        switch_prob: The probability of pasting, if blending is on too.
        mode: Draws once for each "batch", each "pair" or each "elem".
        label_smoothing: The share of each label that is spread over all classes, mixed or not.
        num_classes: None takes the cache's.
    """

    mixup_alpha: float = 1.0
    cutmix_alpha: float = 0.0
    cutmix_minmax: Sequence[float] | None = None
    prob: float = 1.0
    switch_prob: float = 0.5
    mode: str | enum.Enum = "batch"
    _: KW_ONLY
    label_smoothing: float = 0.1
    num_classes: int | None = None

@dataclass(frozen=True)
class ResizeBatch(Transform):
    """Resizes all samples of a batch to one of `sizes`, which is drawn once for the batch.

    Each size is a square's side, or a height and a width.
    """

    sizes: Sequence[int | Sequence[int]]
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class PadBatch(Transform):
    """Pads at the right and below, to the batch's largest sides and then to a `multiple`.

    It adds "image_size", each sample's height and width before that, and "pixel_mask", a boolean
    plane for each sample that is false in the padding. No geometry can follow it.
    """

    multiple: int = 1
    fill: Fill = 0.0
    _: KW_ONLY
    pixel_mask: bool = True
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomShortestSize(Transform):
    """Brings the short side to one of `min_size`, within `max_size` for the long side."""

    min_size: int | Sequence[int]
    max_size: int | None = None
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class RandomResize(Transform):
    """Brings the short side to a number from `min_size` to `max_size` - 1."""

    min_size: int
    max_size: int
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class ScaleJitter(Transform):
    """Scales by the factor that fits the image into `target_size`, times a draw from `scale_range`.

    As in torchvision, `target_size` is a width and then a height.
    """

    target_size: int | Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class ResizeKeepRatio(Transform):
    """timm's resize, which covers `size` if `longest` is 0 and fits inside it if `longest` is 1.

    The scale and the aspect ratio then change at random, with the given probabilities and ranges.
    With `method="albumentations"` it is that library's SmallestMaxSize or LongestMaxSize, which do
    not antialias.
    """

    size: int | Sequence[int]
    longest: float = 0.0
    interpolation: str | enum.Enum = "bilinear"
    random_scale_prob: float = 0.0
    random_scale_range: Sequence[float] = (0.85, 1.05)
    random_scale_area: bool = False
    random_aspect_prob: float = 0.0
    random_aspect_range: Sequence[float] = (0.9, 1.11)
    _: KW_ONLY
    method: str | enum.Enum = "timm"

@dataclass(frozen=True)
class TrimBorder(Transform):
    """Removes `border_size` pixels from each side."""

    border_size: int

@dataclass(frozen=True)
class RandomSizeCrop(Transform):
    """DETR's crop, whose sides are each from `min_size` to `max_size`, and at most the image's."""

    min_size: int
    max_size: int

@dataclass(frozen=True)
class FixedSizeCrop(Transform):
    """Crops what is larger than `size`, and pads what is smaller at the right and below.

    One random number places the crop along both axes, as in torchvision's detection reference.
    """

    size: int | Sequence[int]
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomIoUCrop(Transform):
    """SSD's crop. It drops the instances whose boxes do not have their centres inside it.

    One of `sampler_options` is drawn as the least overlap of the crop with its best box, where 1
    means no crop. After `trials` crops have failed, another is drawn.
    """

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: float | Sequence[float] = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
    trials: int = 40

@dataclass(frozen=True)
class RandomZoomOut(Transform):
    """Puts the image at a random place on a canvas whose sides are `side_range` times its own."""

    fill: Fill = 0.0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class ElasticTransform(Transform):
    """Displaces each pixel by noise that is smoothed over `sigma` pixels, times `alpha`.

    Each is one number, or one for x and one for y. `alpha` has the meaning that it has in the
    library that `method` names: "torchvision" or "albumentations".
    """

    alpha: float | Sequence[float] = 50.0
    sigma: float | Sequence[float] = 5.0
    interpolation: str | enum.Enum = "bilinear"
    fill: Fill = 0.0
    _: KW_ONLY
    method: str | enum.Enum = "torchvision"
    mask_fill: int | None = None

@dataclass(frozen=True)
class GridDistortion(Transform):
    """Stretches each of `num_steps` bands of rows and of columns by its own factor.

    A band shows 1 + a draw from `distort_limit` times its own width of the image. `normalized`
    scales the bands so that together they show the whole image.
    """

    num_steps: int = 5
    distort_limit: float | Sequence[float] = 0.3
    interpolation: str | enum.Enum = "bilinear"
    normalized: bool = True
    _: KW_ONLY
    p: float = 0.5
    fill: Fill = 0.0
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomPhotometricDistort(Transform):
    """SSD's colour steps. Each runs with probability `p`, and so does a shuffle of the channels."""

    brightness: float | Sequence[float] = (0.875, 1.125)
    contrast: float | Sequence[float] = (0.5, 1.5)
    saturation: float | Sequence[float] = (0.5, 1.5)
    hue: float | Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

@dataclass(frozen=True)
class RandomBrightnessContrast(Transform):
    """Computes value x (1 + contrast) + brightness x white, with probability `p`.

    Each limit is a range, or one number that reaches either way from 0.
    """

    brightness_limit: float | Sequence[float] = 0.2
    contrast_limit: float | Sequence[float] = 0.2
    _: KW_ONLY
    p: float = 0.5

@dataclass(frozen=True)
class RandomGamma(Transform):
    """Raises each value, as a share of white, to a power from `gamma_limit`, in percent."""

    gamma_limit: Sequence[float] = (80.0, 120.0)
    p: float = 0.5

@dataclass(frozen=True)
class RandomInvert(Transform):
    """Subtracts each value from white, with probability `p`."""

    p: float = 0.5

@dataclass(frozen=True)
class RandomSolarize(Transform):
    """Inverts the values from `threshold` up. After `ToDtype(scale=True)`, white is 1."""

    threshold: float
    p: float = 0.5

@dataclass(frozen=True)
class RandomPosterize(Transform):
    """Keeps the highest `bits` bits of each value, with probability `p`."""

    bits: int
    p: float = 0.5

@dataclass(frozen=True)
class RandomAutocontrast(Transform):
    """Stretches each channel to the whole range, with probability `p`."""

    p: float = 0.5

@dataclass(frozen=True)
class CLAHE(Transform):
    """Equalises the lightness in a grid of tiles, with probability `p`.

    The contrast limit is drawn from `clip_limit`, where one number means from 1 to that number.
    """

    clip_limit: float | Sequence[float] = 4.0
    tile_grid_size: Sequence[int] = (8, 8)
    p: float = 0.5

@dataclass(frozen=True)
class RandomAdjustSharpness(Transform):
    """Blurs for a factor below 1 and sharpens for one above, with probability `p`."""

    sharpness_factor: float
    p: float = 0.5

@dataclass(frozen=True)
class Sharpen(Transform):
    """Blends in `alpha` of a 3x3 edge filter whose weights sum to `lightness`."""

    alpha: Sequence[float] = (0.2, 0.5)
    lightness: Sequence[float] = (0.5, 1.0)
    _: KW_ONLY
    p: float = 0.5

@dataclass(frozen=True)
class Blur(Transform):
    """Averages over a square, whose side is an odd number from `blur_limit`."""

    blur_limit: int | Sequence[int] = (3, 7)
    p: float = 0.5

@dataclass(frozen=True)
class TrivialAugmentWide(Transform):
    """Applies one of RandAugment's steps, at a random magnitude from a wider range."""

    num_magnitude_bins: int = 31
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class AutoAugment(Transform):
    """Applies a pair of steps from the policy for "imagenet", "cifar10" or "svhn"."""

    policy: str | enum.Enum = "imagenet"
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class TimmRandAugment(Transform):
    """timm's RandAugment. It draws `num_layers` operations, and runs each with probability `prob`.

    Args:
        magnitude: An operation has its full strength at 10.
        num_layers: The number of operations that are drawn.
        prob: The probability that a drawn operation runs.
        magnitude_std: Each operation's magnitude is normal with this deviation. Above 100, it is
            uniform from 0 to `magnitude`.
        magnitude_max: A drawn magnitude is clipped to this.
        increasing: Takes timm's list in which every operation grows with its magnitude.
        ops: timm's names of the operations to draw from, such as "ShearX", in place of its list.
        weights: A weight for each of `ops`, which are then drawn without replacement.
        interpolation: "random" is bilinear or bicubic, at even odds for each warp.
        fill: The value of what a warp uncovers.
        mask_fill: That value for masks.
    """

    magnitude: float = 10.0
    num_layers: int = 2
    _: KW_ONLY
    prob: float = 0.5
    magnitude_std: float = 0.0
    magnitude_max: float = 10.0
    increasing: bool = False
    ops: Sequence[str | enum.Enum] | None = None
    weights: float | Sequence[float] | None = None
    interpolation: str | enum.Enum = "random"
    fill: Fill = 128.0
    mask_fill: int | None = None

@dataclass(frozen=True)
class TimmAutoAugment(Transform):
    """timm's AutoAugment, with the policy "original", "originalr", "v0", "v0r" or "3a".

    `magnitude_std` and `interpolation` are as in `TimmRandAugment`.
    """

    policy: str | enum.Enum = "v0"
    _: KW_ONLY
    magnitude_std: float = 0.0
    interpolation: str | enum.Enum = "random"
    fill: Fill = 128.0
    mask_fill: int | None = None

@dataclass(frozen=True)
class ConvertBoundingBoxFormat(Transform):
    """Gives a batch's boxes as "xyxy", "xywh" or "cxcywh". It runs last, wherever it is listed.

    `normalize` divides by the width and height of each box's image, without what `PadBatch` adds.
    """

    format: str | enum.Enum
    _: KW_ONLY
    normalize: bool = False

@dataclass(frozen=True)
class InstanceCutMix(Transform):
    """Pastes a rectangle of another sample where it hides no box, as Ultralytics' CutMix does.

    It takes the first of `attempts` rectangles that meets no box. An instance comes along if
    `min_visibility` of its box is in the rectangle, and if none does, nothing is pasted.
    `min_polygon_visibility` replaces that limit when the sample that is pasted into has a polygon.
    With `fit_boxes`, a cut box shrinks to what is left of its polygon.
    """

    alpha: float = 1.0
    _: KW_ONLY
    attempts: int = 3
    min_visibility: float = 0.1
    min_polygon_visibility: float | None = None
    fit_boxes: bool = True

@dataclass(frozen=True)
class CopyPaste(Transform):
    """Pastes instances by their polygons, from the sample's mirror image or another sample.

    A candidate's box covers less than `max_overlap` of each of the sample's boxes. As in
    Ultralytics, the `share` of them that overlap least are pasted, the labels beneath them do not
    change, and a sample without instances gets none. Pixels within `margin` of a polygon are pasted
    too.
    """

    share: float = 0.5
    _: KW_ONLY
    mirror: bool = True
    max_overlap: float = 0.3
    margin: float = 0.0
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class ComposeMixes(Transform):
    """Runs mixing transforms in order, so that none mixes the other samples of a later one.

    Those samples go through the steps before this list, but not through its earlier members.
    """

    transforms: Sequence[Transform]

@dataclass(frozen=True)
class SelectInstance(Transform):
    """Keeps only instance number `instances[i]` of sample i.

    With a subset that repeats each image, this gives a sample for each instance. Instances are
    counted after the earlier steps, where crops and warps drop some unless there is a
    `PadInstances(keep_lost=True)`.
    """

    instances: int | Sequence[int]

@dataclass(frozen=True)
class RandomBoxJitter(Transform):
    """Scales and shifts each box within the image, and moves no pixel. It suits a later CropToBox.

    The width and the height each get a factor from `scale_factor`, and the centre moves by up to
    `shift_factor` of them. As in DeepLabCut, each draw is from the part of the standard normal
    distribution that lies in its range.
    """

    shift_factor: float = 0.1
    shift_prob: float = 0.25
    scale_factor: Sequence[float] = (0.75, 1.25)
    scale_prob: float = 1.0

@dataclass(frozen=True)
class CropToBox(Transform):
    """Crops around the first instance's box and resizes to `size`, for a top-down pose model.

    As in DeepLabCut, the box loses the fractions of its corner and size, and the crop reaches
    `margin` pixels beyond it. With `context` the crop grows to the aspect ratio of `size`, and
    otherwise it is padded towards that. Resizing is bilinear, without antialiasing. Without a box,
    all is `fill`. `window_field` names a loaded Target that is given the crop's left, top, right
    and bottom.
    """

    size: int | Sequence[int]
    margin: int = 0
    _: KW_ONLY
    context: bool = True
    fill: Fill = 0.0
    mask_fill: int | None = None
    window_field: str | None = None
