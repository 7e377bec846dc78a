# Written by `make stubs` from lib/transforms. Do not edit it.
import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any

from dlcache.transforms._base import Transform as Transform
from dlcache.transforms._fill import Fill

@dataclass(frozen=True)
class Resize(Transform):
    """Resizes the sample to a fixed size, or to a fixed short side.

    It matches torchvision's `Resize`.

    Args:
        size: A `(height, width)` pair in pixels, or one number for the length of the short side,
            which keeps the aspect ratio. Each is from 1 to 65535. With None, the long side is set
            to `max_size`.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        max_size: The maximum length of the long side in pixels, or None for no limit. The short
            side shrinks below `size` if necessary. It must be larger than `size`, and cannot be
            combined with a `(height, width)` pair.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    size: int | Sequence[int] | None
    interpolation: str | enum.Enum = "bilinear"
    max_size: int | None = None
    antialias: bool = True

@dataclass(frozen=True)
class CenterCrop(Transform):
    """Crops the centre of the sample.

    An image that is smaller than the crop is padded with zeros. It matches torchvision's
    `CenterCrop`.

    Args:
        size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
            1 to 65535.
        mask_fill: The value that masks are padded with.
    """

    size: int | Sequence[int]
    _: KW_ONLY
    mask_fill: int = 0

@dataclass(frozen=True)
class RandomCrop(Transform):
    """Crops the sample at a random position, after padding it if requested.

    Every position is equally likely. It matches torchvision's `RandomCrop`.

    Args:
        size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
            1 to 65535.
        padding: The padding in pixels, from 0 to 65535. It is one number for all sides, a
            `(left and right, top and bottom)` pair, or `(left, top, right, bottom)`. None adds no
            padding.
        pad_if_needed: If True, an image that is still smaller than the crop is padded further. If
            False, such an image raises an error.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
            `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
            mirrors it including that pixel.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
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
    """Crops a region of random area and aspect ratio, and resizes it to a fixed size.

    If ten random regions fail to fit in the image, it takes the largest central region whose aspect
    ratio is within `ratio`. It matches torchvision's `RandomResizedCrop`.

    Args:
        size: The `(height, width)` of the output in pixels, or one number for a square. Each is
            from 1 to 65535.
        scale: The `(min, max)` range of the region's area, as a fraction of the image's area. The
            minimum can be 0, but the maximum must be positive.
        ratio: The `(min, max)` range of the region's width divided by its height. Both must be
            positive.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`. `"random"` chooses bilinear or bicubic with equal
            probability, as in timm.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (0.75, 1.3333333333333333)
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class RandomHorizontalFlip(Transform):
    """Flips the sample from left to right, with probability `p`.

    It matches torchvision's `RandomHorizontalFlip`. It also swaps each keypoint with its mirror
    image, such as the left eye with the right eye.

    Args:
        p: The probability of applying the transform, from 0 to 1.
        flip_index: For each keypoint, the index of its mirror image. For a nose, a left eye and a
            right eye, it is `(0, 2, 1)`. An empty tuple swaps no keypoints. None uses the cache's
            `metadata["flip_index"]`, and raises an error if keypoints are loaded and the cache has
            no such entry.
    """

    p: float = 0.5
    _: KW_ONLY
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class RandomVerticalFlip(Transform):
    """Flips the sample upside down, with probability `p`.

    It matches torchvision's `RandomVerticalFlip`. A vertical flip is a mirror image too, so it also
    swaps left and right keypoints.

    Args:
        p: The probability of applying the transform, from 0 to 1.
        flip_index: For each keypoint, the index of its mirror image. For a nose, a left eye and a
            right eye, it is `(0, 2, 1)`. An empty tuple swaps no keypoints. None uses the cache's
            `metadata["flip_index"]`, and raises an error if keypoints are loaded and the cache has
            no such entry.
    """

    p: float = 0.5
    _: KW_ONLY
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class ToDtype(Transform):
    """Converts images to a floating-point dtype, and can convert masks to int64.

    It matches torchvision's `ToDtype` for these dtypes. Dense fields are not converted. It cannot
    be inside `RandomApply` or `RandomChoice`.

    Args:
        dtype: float32, float16 or bfloat16, as a name, a NumPy dtype or a torch dtype. bfloat16
            needs `dlcache.torch.DataLoader`, because NumPy does not have it. uint8 is accepted only
            for images that are already uint8. You can also pass torchvision's dict, such as
            `{tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}`, which sets
            `mask_dtype` too.
        scale: If True, integer images are divided by the maximum of their dtype, such as 255 for
            uint8.
        mask_dtype: int64, which `cross_entropy` expects, or None to keep the dtype of masks.
    """

    dtype: Any
    scale: bool = False
    _: KW_ONLY
    mask_dtype: Any | None = None

@dataclass(frozen=True)
class Normalize(Transform):
    """Normalises each channel of an image as `(value - mean) / std`.

    The images must already be floating point, so put `ToDtype` before it. It matches torchvision's
    `Normalize`. It cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        mean: One number, or one for each channel.
        std: One number, or one for each channel. None of them can be 0.
        inplace: Accepted for compatibility with torchvision. It has no effect.
    """

    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: InitVar[bool] = False

@dataclass(frozen=True)
class Pad(Transform):
    """Pads the sides of the sample.

    It matches torchvision's `Pad`.

    Args:
        padding: The padding in pixels, from 0 to 65535. It is one number for all sides, a
            `(left and right, top and bottom)` pair, or `(left, top, right, bottom)`.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
            `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
            mirrors it including that pixel.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    padding: int | Sequence[int]
    fill: Fill = 0.0
    padding_mode: str | enum.Enum = "constant"
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class PadIfNeeded(Transform):
    """Pads the sample up to a minimum size, and then up to a multiple of a number.

    It never crops. It corresponds to Albumentations' `PadIfNeeded`.

    Args:
        size: The minimum `(height, width)` in pixels, or one number for both. Each is from 1 to
            65535.
        multiple: The height and the width are rounded up to a multiple of this number of pixels,
            from 1 to 65535.
        centered: If True, the padding is divided between opposite sides. If False, it is added at
            the right and the bottom.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        padding_mode: `"constant"` pads with `fill`, and `"edge"` repeats the last pixel.
            `"reflect"` mirrors the image without repeating the last pixel, and `"symmetric"`
            mirrors it including that pixel.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    size: int | Sequence[int] = 1
    _: KW_ONLY
    multiple: int = 1
    centered: bool = True
    fill: Fill = 0.0
    padding_mode: str | enum.Enum = "constant"
    mask_fill: int | None = None

@dataclass(frozen=True)
class LetterBox(Transform):
    """Resizes the sample to fit inside a size, keeping the aspect ratio, and pads the rest.

    This is the letterbox resize that YOLO models use.

    Args:
        size: The `(height, width)` of the output in pixels, or one number for a square. Each is
            from 1 to 65535.
        scale_up: If False, an image that already fits is padded but not enlarged.
        centered: If True, the image is centred. If False, it is placed at the top left.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. None is a grey of 114 out of 255, scaled to the image's dtype.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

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
    """Shears, rotates, scales and translates the sample by random amounts.

    It matches torchvision's `RandomAffine`. The parameters `size`, `perspective` and `size_field`
    are additions, which YOLO's and DeepLabCut's augmentations need.

    Args:
        degrees: The `(min, max)` range of the angle in degrees, within -3600 to 3600. One number
            `d` means `(-d, d)`. A positive angle rotates clockwise.
        translate: The maximum `(x, y)` translation in either direction, as fractions of the
            output's width and height, each from 0 to 1. None does not translate.
        scale: The `(min, max)` range of the scale factor, within 0.001 to 1000. None does not
            scale.
        shear: The range of the shear in degrees, within -89 to 89. One number `s` means `(-s, s)`
            along x. Two numbers are a range along x, and four are a range along x followed by a
            range along y. None does not shear.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        center: The `(x, y)` centre of the transformation in pixels, or None for the centre of the
            image.
        size: The `(height, width)` of the output in pixels, or one number for a square. Each is
            from 1 to 65535. The output is centred on the input. None keeps the input's size.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
        perspective: The strength of YOLO's perspective distortion, from 0 to 1. A typical value is
            0.0005. Before the other changes, each point's offset `(x, y)` from the centre is
            divided by `1 + a * x + b * y`, where `a` and `b` are drawn from
            `(-perspective, perspective)`. The resulting change in a box's area counts towards its
            visibility in `SanitizeBoundingBoxes`.
        size_field: The name of a loaded `Target` field that holds the output's height and width for
            each sample, or None. It cannot be combined with `size`.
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
    """Rotates the sample by a random angle.

    It matches torchvision's `RandomRotation`, except that a multiple of 90 degrees with
    `expand=True` produces exactly the size of the rotated image.

    Args:
        degrees: The `(min, max)` range of the angle in degrees, within -3600 to 3600. One number
            `d` means `(-d, d)`. A positive angle rotates anticlockwise.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        expand: If True, the output is enlarged to contain the whole rotated image. If False, it has
            the size of the input.
        center: The `(x, y)` centre of rotation in pixels, or None for the centre of the image. It
            cannot be combined with `expand`.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    degrees: float | Sequence[float]
    interpolation: str | enum.Enum = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomRotate90(Transform):
    """Rotates the sample anticlockwise by a random multiple of 90 degrees.

    No pixel is interpolated or lost. An odd number of quarter turns swaps the height and the width.
    With the default `turns`, it matches Albumentations' `RandomRotate90(p=1)`.

    Args:
        turns: The numbers of quarter turns to choose from, with equal probability.
    """

    turns: int | Sequence[int] = (0, 1, 2, 3)

@dataclass(frozen=True)
class RandomPerspective(Transform):
    """Applies a random perspective distortion, with probability `p`.

    Each corner of the image moves inwards by a random amount. It matches torchvision's
    `RandomPerspective`.

    Args:
        distortion_scale: The maximum distance that a corner moves, as a fraction of half the
            image's width and height, from 0 to 1.
        p: The probability of applying the transform, from 0 to 1.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: str | enum.Enum = "bilinear"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class Mosaic(Transform):
    """Tiles the sample and three other random samples on one canvas, as in YOLO.

    The canvas is twice as high and wide as `size`. The four images meet at a random point in its
    middle half, and are cropped at its edges. They are not resized. The instances of all four are
    kept. Labels and targets are mixed in proportion to the visible area of each image.

    Other samples are drawn from the whole dataset, and go through the transforms that come before
    this one.

    Args:
        size: Half of the canvas's `(height, width)` in pixels, or one number for a square. Each is
            from 1 to 65535.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. None is a grey of 114 out of 255, scaled to the image's dtype.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    size: int | Sequence[int]
    _: KW_ONLY
    fill: Fill = None
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomKeypointCrop(Transform):
    """Crops a region that is likely to contain a keypoint.

    The transform chooses a keypoint, and positions the crop in proportion to it. For example, a
    point one third of the way across the image puts the crop one third of the way from its leftmost
    position to its rightmost. A sample without a suitable keypoint is cropped at random, and an
    image that is smaller than the crop is padded. The loader must load a keypoints field.

    It follows DeepLabCut's `KeypointAwareCrop`.

    Args:
        size: The `(height, width)` of the crop in pixels, or one number for a square. Each is from
            1 to 65535.
        max_shift: The maximum random shift of the chosen point, to the right and down, as a
            fraction of the crop's size, from 0 to 0.4.
        sampling: How the point is chosen. `"uniform"` ignores the keypoints, `"keypoints"` chooses
            any keypoint with equal probability, and `"density"` favours keypoints with close
            neighbours. `"hybrid"` uses `"uniform"` or `"density"` with equal probability.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
        visible_only: If True, only the visible points of the first keypoints field can be chosen.
            If False, hidden points and the points of all keypoints fields can be too, as in
            DeepLabCut.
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
    """Drops the instances whose boxes are too small, too thin or mostly cropped away.

    A dropped instance is removed from every per-instance field. It matches torchvision's
    `SanitizeBoundingBoxes`, and adds the last three parameters.

    Args:
        min_size: The minimum width and height of a box, in pixels, from 0 to 1e9.
        min_area: The minimum area of a box, in square pixels, from 0 to 1e18.
        min_visibility: The minimum fraction of a box's area that must have survived cropping, from
            0 to 1. It is measured from when the sample was loaded, or from the last `Mosaic`.
        min_polygon_visibility: The fraction to use instead of `min_visibility` for an instance that
            has a polygon, from 0 to 1. None always uses `min_visibility`.
        max_aspect_ratio: The maximum of a box's long side divided by its short side, from 1 to 1e9,
            or None for no limit.
    """

    min_size: float = 1.0
    min_area: float = 1.0
    _: KW_ONLY
    min_visibility: float = 0.0
    min_polygon_visibility: float | None = None
    max_aspect_ratio: float | None = None

@dataclass(frozen=True)
class PadInstances(Transform):
    """Pads the per-instance fields to a fixed number of instances, so that they can be stacked.

    Each such field gets the shape `(batch, count, ...)`. Labels are padded with -1, and other
    fields with 0. The batch also gets `"instance_counts"`, the number of real instances in each
    sample. It takes effect after all other transforms, wherever it is in the list, and cannot be
    inside `RandomApply` or `RandomChoice`.

    Args:
        count: The number of rows for each sample, from 1 to 1000000.
        truncate: If True, a sample with more than `count` instances keeps the first `count`. If
            False, it raises an error.
        keep_lost: If True, an instance whose box is cropped out of the image keeps its row, with an
            empty box. `SanitizeBoundingBoxes` and `RandomIoUCrop` still drop instances.
    """

    count: int
    _: KW_ONLY
    truncate: bool = False
    keep_lost: bool = False

@dataclass(frozen=True)
class RenderPolygons(Transform):
    """Renders the polygons of each instance as a mask.

    The batch gets `"instance_masks"`, which has one uint8 plane for each instance. A cell of the
    mask is set if its centre is inside the polygon. The loader must load a polygons field. It takes
    effect after all other transforms, wherever it is in the list, and cannot be inside
    `RandomApply` or `RandomChoice`.

    Args:
        stride: The side of one cell in pixels, from 1 to 65535. With 4, the masks are a quarter as
            high and wide as the image.
        merged: If True, the batch gets `"instance_map"` instead, which has one int32 plane for each
            sample. Instances are numbered from 1, and the background is 0. Where instances overlap,
            the smaller one is on top.
        margin: A cell is also set if the polygon is up to this distance above, below or beside its
            centre. It is in pixels, from 0 to `stride`.
    """

    stride: int = 1
    _: KW_ONLY
    merged: bool = False
    margin: float = 0.0

@dataclass(frozen=True)
class RandomHSV(Transform):
    """Shifts the hue, and scales the saturation and the value, by random amounts.

    This is the HSV augmentation that YOLO models use. It needs images that are stored as uint8 with
    1 or 3 channels, and must come before `Normalize`.

    Args:
        hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within -1
            to 1. One number `h` means `(-h, h)`.
        saturation: The `(min, max)` range of the saturation factor, within 0 to 16. One number `s`
            means `(max(0, 1 - s), 1 + s)`.
        value: The range of the factor for the value (brightness), in the same form as `saturation`.
        scale_hue: If True, the hue angle, measured from red, is multiplied by 1 plus the number
            drawn from `hue`, instead of being shifted. `hue` must then be within -0.08 to 0.08.
    """

    hue: float | Sequence[float] = 0.015
    saturation: float | Sequence[float] = 0.7
    value: float | Sequence[float] = 0.4
    _: KW_ONLY
    scale_hue: bool = False

@dataclass(frozen=True)
class ColorJitter(Transform):
    """Changes the brightness, contrast, saturation and hue by random amounts, in a random order.

    It matches torchvision's `ColorJitter`. Changing the saturation or the hue needs uint8 images
    with 1 or 3 channels. It must come before `Normalize`.

    Args:
        brightness: The `(min, max)` range of the brightness factor, within 0 to 16. One number `b`
            means `(max(0, 1 - b), 1 + b)`. None leaves the brightness unchanged.
        contrast: The range of the contrast factor, in the same form as `brightness`.
        saturation: The range of the saturation factor, in the same form as `brightness`.
        hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within
            -0.5 to 0.5. One number `h` means `(-h, h)`. None leaves the hue unchanged.
    """

    brightness: float | Sequence[float] | None = None
    contrast: float | Sequence[float] | None = None
    saturation: float | Sequence[float] | None = None
    hue: float | Sequence[float] | None = None

@dataclass(frozen=True)
class RandomEqualize(Transform):
    """Equalises the histogram of each channel, with probability `p`.

    It needs images that are stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

    Args:
        p: The probability of applying the transform, from 0 to 1.
        method: `"pillow"` matches Pillow and torchvision's `RandomEqualize`. `"opencv"` matches
            OpenCV's `equalizeHist`.
    """

    p: float = 0.5
    _: KW_ONLY
    method: str | enum.Enum = "pillow"

@dataclass(frozen=True)
class Grayscale(Transform):
    """Converts images to greyscale.

    It matches torchvision's `Grayscale`. It needs images that are stored as uint8 with 1 or 3
    channels, and must come before `Normalize`. It can be inside `RandomApply` or `RandomChoice`
    only if it keeps the number of channels.

    Args:
        num_output_channels: 1, or 3 for three equal channels.
    """

    num_output_channels: int = 1

@dataclass(frozen=True)
class RandomGrayscale(Transform):
    """Converts images to greyscale with probability `p`, keeping the number of channels.

    It matches torchvision's `RandomGrayscale`. It needs images that are stored as uint8 with 1 or 3
    channels, and must come before `Normalize`.

    Args:
        p: The probability of applying the transform, from 0 to 1.
    """

    p: float = 0.1

@dataclass(frozen=True)
class GaussianBlur(Transform):
    """Blurs images with a Gaussian filter of random width.

    It matches torchvision's `GaussianBlur`, or Pillow's if `kernel_size` is None.

    Args:
        kernel_size: The `(width, height)` of the kernel in pixels, or one number for a square. Each
            is an odd number from 1 to 255. None selects Pillow's filter, which approximates the
            Gaussian with three box filters, and whose `radius` is `sigma`.
        sigma: The standard deviation in pixels, as one number or a `(min, max)` range to draw from.
            It is from 1e-6 to 1e6, or at most 40 for Pillow's filter.
    """

    kernel_size: int | Sequence[int] | None
    sigma: float | Sequence[float] = (0.1, 2.0)

@dataclass(frozen=True)
class MotionBlur(Transform):
    """Blurs images along a line of random direction and length.

    The line is one pixel wide and lies inside a square kernel. It corresponds to Albumentations'
    `MotionBlur`, but is always applied, so use `RandomApply` in place of `p`.

    Args:
        kernel_size: The side of the kernel in pixels, as one number or a `(min, max)` range to draw
            from. Each is an odd number from 3 to 255.
        allow_shifted: If True, the line need not be centred in the kernel. The image then shifts
            slightly, but its masks, boxes and keypoints do not.
    """

    kernel_size: int | Sequence[int] = (3, 7)
    _: KW_ONLY
    allow_shifted: bool = False

@dataclass(frozen=True)
class GaussianNoise(Transform):
    """Adds Gaussian noise to images.

    `mean` and `sigma` are fractions of the dtype's maximum, so `sigma=0.1` is 25.5 levels of a
    uint8 image. For float images they are in the image's own units. It must come before
    `Normalize`.

    It matches torchvision's `GaussianNoise`, but has no `clip` parameter. Images that are stored as
    integers are always clipped, and float images never are.

    Args:
        mean: The mean of the noise. For integer images it is from -1 to 1.
        sigma: The standard deviation of the noise, as one number or a `(min, max)` range. For
            integer images it is from 0 to 1. With a range, the variance is drawn uniformly.
    """

    mean: float = 0.0
    sigma: float | Sequence[float] = 0.1

@dataclass(frozen=True)
class RandomErasing(Transform):
    """Overwrites a random rectangle of an image with a value or noise, with probability `p`.

    Masks, boxes and keypoints do not change. It matches torchvision's `RandomErasing`. The
    parameters `count` and `per_pixel` add the options of timm's version.

    Noise is rounded and clipped to the stored dtype, unless this transform comes after `ToDtype`
    and no later transform changes or moves pixels.

    Args:
        p: The probability of applying the transform, from 0 to 1.
        scale: The `(min, max)` range of the erased area, as a fraction of the image's area, within
            0 to 1.
        ratio: The `(min, max)` range of the rectangle's height divided by its width, within 1e-6 to
            1e6.
        value: One number, one number for each channel, or `"random"` for standard normal noise. It
            is in the units that the images have at this point in the list.
        inplace: Accepted for compatibility with torchvision. It has no effect.
        count: The number of rectangles, or a `(min, max)` range to draw it from, within 1 to 64.
            The erased area is divided among them.
        per_pixel: If True, noise is drawn for every pixel. If False, each rectangle gets one random
            colour.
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
    """Blends the sample with another random sample of the same size.

    A class label becomes a float32 vector with a weight for each class, and the instances of both
    samples are kept. Masks and dense fields cannot be blended, so they must not be loaded.

    Other samples are drawn from the whole dataset, and go through the transforms that come before
    this one. Unlike torchvision's `MixUp`, it draws a weight for each sample, and not one for the
    whole batch. `MixBatch` mixes within the batch, and is faster.

    Args:
        alpha: The other sample's weight is drawn from `Beta(alpha, alpha)`. It is from 0.001 to
            1e6.
        num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
            classes in the cache.
    """

    alpha: float = 1.0
    num_classes: int | None = None

@dataclass(frozen=True)
class CutMix(Transform):
    """Pastes a rectangle from another random sample of the same size.

    A class label becomes a float32 vector with a weight for each class, in proportion to the pasted
    area. Masks and dense fields are pasted with the pixels. The rectangle cuts a hole in the
    polygons beneath it, which is filled by the even-odd rule.

    Other samples are drawn from the whole dataset, and go through the transforms that come before
    this one. Unlike torchvision's `CutMix`, it draws a rectangle for each sample, and not one for
    the whole batch. `MixBatch` mixes within the batch, and is faster.

    Args:
        alpha: The rectangle's fraction of the image's area is drawn from `Beta(alpha, alpha)`,
            before the rectangle is clipped to the image. It is from 0.001 to 1e6.
        num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
            classes in the cache.
    """

    alpha: float = 1.0
    num_classes: int | None = None

@dataclass(frozen=True)
class RandAugment(Transform):
    """Applies several operations, chosen at random from 14 geometric and colour operations.

    It matches torchvision's `RandAugment`. Masks, boxes, keypoints and polygons follow the
    geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
    come before `Normalize`.

    Args:
        num_ops: The number of operations, from 0 to 64. Each is chosen independently.
        magnitude: The strength of all operations, from 0 to `num_magnitude_bins - 1`.
        num_magnitude_bins: The number of levels that the full strength is divided into, from 2 to
            1000000.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
            `"random"` chooses bilinear or bicubic with equal probability, as in timm.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class Compose(Transform):
    """Applies a list of transforms in order.

    It matches torchvision's `Compose`. A loader also accepts a plain list, so you need `Compose`
    only to group transforms, for example as one option of `RandomChoice`.

    Args:
        transforms: The transforms to apply.
    """

    transforms: Sequence[Transform]

@dataclass(frozen=True)
class RandomApply(Transform):
    """Applies a list of transforms with probability `p`, and otherwise skips them all.

    It matches torchvision's `RandomApply`.

    Args:
        transforms: The transforms to apply, in order.
        p: The probability of applying them, from 0 to 1.
    """

    transforms: Sequence[Transform]
    p: float = 0.5

@dataclass(frozen=True)
class RandomChoice(Transform):
    """Applies one transform, chosen at random from a list.

    It matches torchvision's `RandomChoice`.

    Args:
        transforms: The transforms to choose from. There must be at least one.
        p: A weight for each transform, or None for equal probabilities. The weights need not add up
            to 1. None of them can be negative, and at least one must be positive.
    """

    transforms: Sequence[Transform]
    p: float | Sequence[float] | None = None

@dataclass(frozen=True)
class RenderKeypoints(Transform):
    """Renders keypoints as heatmaps and vector fields, the training targets of pose models.

    The batch gets those of `"heatmaps"`, `"heatmap_weights"`, `"vectors"` and `"vector_weights"`
    that the style produces. Each is float32, with the shape `(batch, planes, height, width)`. They
    match DeepLabCut's targets. The section "Targets for pose models" of the manual defines their
    values.

    It takes effect after all other transforms, wherever it is in the list, and cannot be inside
    `RandomApply` or `RandomChoice`.

    Args:
        style: `"gaussian"` or `"plateau"` for heatmaps of that shape, `"dekr"` for the heatmaps and
            offsets of the DEKR model, or `"limbs"` for part affinity fields. `"dekr"` needs
            per-instance keypoints and boxes.
        stride: The side of one cell of a plane in pixels, from 1 to 65535.
        radius: The distance that a keypoint's targets extend from it, in pixels, from 0.001 to
            65535. For `"limbs"`, it is half the width of a limb.
        size: The `(height, width)` of the planes in cells, or one number for a square. None uses
            just enough cells to cover the image. Set it if your model's output has a different
            size.
        keypoints: The name of the keypoints field to render.
        prefix: Text to put before the name of each added array. If the list has several
            `RenderKeypoints`, each needs its own prefix.
        background: The weight of the heatmap of a hidden keypoint, from 0 to 1e9. For `"dekr"`, it
            is the weight of the cells that are far from every keypoint. None leaves these weights
            at 1. It cannot be used with `"limbs"`.
        vector_scale: Adds location refinement to `"gaussian"` or `"plateau"`. The vectors are the
            offsets from cells to keypoints in pixels, multiplied by this number, which is from 0 to
            1e9. None adds no vectors.
        identities: The name of a per-instance label field, or None. With it, `"gaussian"` and
            `"plateau"` render one heatmap for each identity, which shows all of its keypoints.
            `PadInstances` must come earlier in the list, and its `count` is the number of
            identities.
        limbs: The pairs of keypoint indices to connect, such as `[(0, 1), (1, 2)]`. The style
            `"limbs"` requires it, and the other styles do not accept it.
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
    """Produces several augmented views of each sample, which is read and decoded only once.

    Each array of the batch that transforms change becomes a list, with one entry for each view. The
    transforms before `MultiView` use the same random values in all views. Those inside it and after
    it draw their own values for each view.

    A list can have only one `MultiView`. It cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        transforms: A list of transforms, or a single transform, for each view. There can be from 1
            to 64 views.
    """

    transforms: Sequence[Sequence[Transform] | Transform]

@dataclass(frozen=True)
class MixBatch(Transform):
    """Applies mixup or CutMix within a batch, as timm's `Mixup` does.

    In a batch of `B` samples, sample `i` is mixed with sample `B - 1 - i`. The middle sample of an
    odd batch is not mixed. No other samples are read. A class label becomes a float32 vector with a
    weight for each class. If both mixup and CutMix are off, it only smooths the labels.

    The samples must have the same size. Masks and dense fields cannot be blended, so they need
    `mixup_alpha=0`. It cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        mixup_alpha: The blending weight is drawn from `Beta(mixup_alpha, mixup_alpha)`. It is from
            0.001 to 1e6, or 0 to turn mixup off.
        cutmix_alpha: The pasted fraction of the area is drawn from
            `Beta(cutmix_alpha, cutmix_alpha)`. It is from 0.001 to 1e6, or 0 to turn CutMix off.
        cutmix_minmax: The `(min, max)` range of each side of the pasted rectangle, as a fraction of
            the image's side, within 0 to 1. Setting it turns CutMix on, and overrides
            `cutmix_alpha`.
        prob: The probability of mixing at all, from 0 to 1.
        switch_prob: The probability of CutMix instead of mixup when both are on, from 0 to 1.
        mode: `"batch"` draws the random values once for the batch, `"pair"` once for each pair of
            samples, and `"elem"` once for each sample.
        label_smoothing: The fraction of each label that is spread evenly over all classes, from 0
            to 1. It also applies to samples that are not mixed.
        num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
            classes in the cache.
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
    """Resizes all samples of a batch to one size, chosen at random for each batch.

    Use it for multi-scale training. It cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        sizes: The sizes to choose from, with equal probability. Each is a `(height, width)` pair in
            pixels, or one number for a square. A side is from 1 to 65535.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    sizes: Sequence[int | Sequence[int]]
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class PadBatch(Transform):
    """Pads all samples of a batch to the largest height and width in that batch.

    The padding is added at the right and the bottom, so coordinates do not change. The batch also
    gets `"image_size"`, the height and width of each sample before padding.

    No geometric transform can come after it. It cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        multiple: The padded height and width are rounded up to a multiple of this number of pixels,
            from 1 to 65535.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        pixel_mask: If True, the batch also gets `"pixel_mask"`, a boolean plane for each sample
            that is False in the padding.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    multiple: int = 1
    fill: Fill = 0.0
    _: KW_ONLY
    pixel_mask: bool = True
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomShortestSize(Transform):
    """Resizes the sample so that its short side has a length chosen at random from a list.

    The aspect ratio is kept. It matches torchvision's `RandomShortestSize`.

    Args:
        min_size: The lengths to choose from, in pixels, each from 1 to 65535.
        max_size: The maximum length of the long side in pixels, up to 65535, or None for no limit.
            The short side shrinks below the chosen length if necessary.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    min_size: int | Sequence[int]
    max_size: int | None = None
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class RandomResize(Transform):
    """Resizes the sample so that its short side has a length drawn from a range.

    The aspect ratio is kept. It matches torchvision's `RandomResize`.

    Args:
        min_size: The minimum length of the short side in pixels, from 1 to 65535.
        max_size: The upper end of the range in pixels, from `min_size` to 65535. As in torchvision
            it is exclusive, so the longest result is `max_size - 1`, unless the two are equal.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    min_size: int
    max_size: int
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class ScaleJitter(Transform):
    """Resizes the sample by a random factor, as in large-scale jitter.

    The factor is the one that would fit the image inside `target_size`, multiplied by a number
    drawn from `scale_range`. The aspect ratio is kept. It matches torchvision's `ScaleJitter`.

    Args:
        target_size: A `(width, height)` pair in pixels, or one number for a square. The width comes
            first, because that is how torchvision reads it. Each is from 1 to 65535.
        scale_range: The `(min, max)` range of the random multiplier, within 0.001 to 1000.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`.
        antialias: If True, shrinking an image averages over all of its pixels, which avoids
            aliasing. `"lanczos"` requires it.
    """

    target_size: int | Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: str | enum.Enum = "bilinear"
    antialias: bool = True

@dataclass(frozen=True)
class ResizeKeepRatio(Transform):
    """Resizes the sample to cover a size or to fit inside it, keeping the aspect ratio.

    It can also vary the scale and the aspect ratio at random. It matches timm's `ResizeKeepRatio`.

    Args:
        size: The `(height, width)` to cover or fit inside, in pixels, or one number for a square.
            Each is from 1 to 65535.
        longest: With 0, the image covers `size`. With 1, it fits inside `size`. A value in between
            interpolates between the two.
        interpolation: `"nearest"`, `"nearest-exact"`, `"bilinear"`, `"bicubic"` or `"lanczos"`, or
            the same `InterpolationMode`. `"random"` chooses bilinear or bicubic with equal
            probability, as in timm.
        random_scale_prob: The probability of changing the scale at random, from 0 to 1.
        random_scale_range: The `(min, max)` range of the factor that multiplies both sides, within
            0.001 to 1000.
        random_scale_area: If True, both sides are instead divided by the square root of that
            factor, as in `RandomResizedCrop`.
        random_aspect_prob: The probability of changing the aspect ratio at random, from 0 to 1.
        random_aspect_range: The `(min, max)` range of the factor that multiplies the ratio of width
            to height, within 0.001 to 1000.
        method: `"timm"`, or `"albumentations"` to match that library's `SmallestMaxSize` (with
            `longest=0`) and `LongestMaxSize` (with `longest=1`). Those do not antialias, and can
            round a side that falls halfway between two lengths the other way.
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
    """Removes a border of equal width from all four sides of the sample.

    It matches timm's `TrimBorder`.

    Args:
        border_size: The width of the border in pixels, from 0 to 65535. At least one pixel of the
            image must remain.
    """

    border_size: int

@dataclass(frozen=True)
class RandomSizeCrop(Transform):
    """Crops a region of random height and width at a random position.

    The height and the width are drawn independently, and are never larger than the image's. It
    matches the `RandomSizeCrop` of DETR's training code.

    Args:
        min_size: The minimum length of a side in pixels, from 1 to 65535.
        max_size: The maximum length of a side in pixels, from `min_size` to 65535.
    """

    min_size: int
    max_size: int

@dataclass(frozen=True)
class FixedSizeCrop(Transform):
    """Crops or pads the sample to a fixed size.

    A side that is too long is cropped, and a side that is too short is padded at the right or the
    bottom. One random number positions the crop along both axes. It matches `FixedSizeCrop` in
    torchvision's detection reference.

    Args:
        size: The `(height, width)` of the output in pixels, or one number for a square. Each is
            from 1 to 65535.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    size: int | Sequence[int]
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class RandomIoUCrop(Transform):
    """Crops a random region that overlaps at least one box well enough, as in SSD.

    An instance is dropped unless the centre of its box is inside the crop. A sample without boxes
    is not cropped. The loader must load a boxes field.

    It matches torchvision's `RandomIoUCrop`, except that torchvision keeps the dropped instances
    and empties their boxes.

    Args:
        min_scale: The minimum length of each side of the crop, as a fraction of the image's side,
            from 0 to `max_scale`.
        max_scale: The maximum of that fraction, up to 1.
        min_aspect_ratio: The minimum of the crop's width divided by its height, from 0 to
            `max_aspect_ratio`.
        max_aspect_ratio: The maximum of that ratio, up to 1e6.
        sampler_options: The thresholds to choose from at random. The crop's intersection over union
            (IoU) with at least one box must reach the chosen threshold. A threshold of 1 or more
            leaves the sample uncropped.
        trials: The number of crops to try before another threshold is chosen, from 1 to 1000. After
            100 thresholds, the sample is left uncropped.
    """

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: float | Sequence[float] = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
    trials: int = 40

@dataclass(frozen=True)
class RandomZoomOut(Transform):
    """Places the sample at a random position on a larger canvas, with probability `p`.

    It matches torchvision's `RandomZoomOut`.

    Args:
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        side_range: The `(min, max)` range of the canvas's sides, as a multiple of the image's
            sides, within 1 to 1000.
        p: The probability of applying the transform, from 0 to 1.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    fill: Fill = 0.0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class ElasticTransform(Transform):
    """Displaces each pixel by a smooth random field.

    The outlines of boxes and polygons bend with the image, and polygons gain vertices. No matrix
    can describe this transform, so it cannot be used in a loader with `matrix=True`.

    It matches torchvision's `ElasticTransform`, with two differences. The noise is drawn on a
    coarser grid, with the same covariance. The displacement is as strong at the edges as elsewhere,
    whereas in torchvision and Albumentations it is stronger there.

    Args:
        alpha: The factor that multiplies the displacements, from 0 to 100000. It is one number or
            an `(x, y)` pair.
        sigma: The standard deviation of the Gaussian that smooths the displacements, in pixels,
            from 0 to 100000. It is one number or an `(x, y)` pair.
        interpolation: `"nearest"` or `"bilinear"`, or the same `InterpolationMode`.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        method: `"torchvision"` or `"albumentations"`. The two libraries scale their noise
            differently, and this selects whose meaning `alpha` has. The transform is always applied
            with either, so use `RandomApply` in place of Albumentations' `p`.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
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
    """Stretches strips of rows and columns by random factors, with probability `p`.

    The outlines of boxes and polygons bend with the image, and polygons gain vertices. No matrix
    can describe this transform, so it cannot be used in a loader with `matrix=True`.

    It matches Albumentations' `GridDistortion` to within a pixel, because it does not repeat a
    pixel where two strips meet. Keypoints are moved exactly, and not looked up in a mask as they
    are there.

    Args:
        num_steps: The number of strips along each axis, from 1 to 256.
        distort_limit: The `(min, max)` range of the distortion, within -0.99 to 1. One number `d`
            means `(-d, d)`. A strip with a distortion of 0.2 shows a part of the input that is 1.2
            times as wide as the strip.
        interpolation: `"nearest"` or `"bilinear"`, or the same `InterpolationMode`.
        normalized: If True, the strips are scaled so that together they show exactly the whole
            image.
        p: The probability of applying the transform, from 0 to 1.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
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
    """Applies SSD's random changes of brightness, contrast, saturation, hue and channel order.

    It matches torchvision's `RandomPhotometricDistort`. It needs images that are stored as uint8
    with 1 or 3 channels, and must come before `Normalize`.

    Args:
        brightness: The `(min, max)` range of the brightness factor, within 0 to 16. One number `b`
            means `(max(0, 1 - b), 1 + b)`.
        contrast: The range of the contrast factor, in the same form as `brightness`.
        saturation: The range of the saturation factor, in the same form as `brightness`.
        hue: The `(min, max)` range of the hue shift, as a fraction of the colour circle, within
            -0.5 to 0.5. One number `h` means `(-h, h)`.
        p: The probability of each of the five changes, from 0 to 1. Each is decided independently.
    """

    brightness: float | Sequence[float] = (0.875, 1.125)
    contrast: float | Sequence[float] = (0.5, 1.5)
    saturation: float | Sequence[float] = (0.5, 1.5)
    hue: float | Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

@dataclass(frozen=True)
class RandomBrightnessContrast(Transform):
    """Changes the brightness and the contrast by random amounts, with probability `p`.

    Each value becomes `value * (1 + contrast) + brightness * white`, where `white` is the maximum
    of an integer dtype, or 1 for float images. It matches Albumentations'
    `RandomBrightnessContrast`. It must come before `Normalize`.

    Args:
        brightness_limit: The `(min, max)` range of `brightness`, within -1 to 1. One number `b`
            means `(-b, b)`.
        contrast_limit: The range of `contrast`, in the same form.
        p: The probability of applying the transform, from 0 to 1.
    """

    brightness_limit: float | Sequence[float] = 0.2
    contrast_limit: float | Sequence[float] = 0.2
    _: KW_ONLY
    p: float = 0.5

@dataclass(frozen=True)
class RandomGamma(Transform):
    """Applies a random gamma correction, with probability `p`.

    Each value is taken as a fraction of white and raised to the power gamma. It matches
    Albumentations' `RandomGamma`. It must come before `Normalize`.

    Args:
        gamma_limit: The `(min, max)` range of gamma in percent, within 1 to 10000. For example,
            `(80, 120)` draws a gamma from 0.8 to 1.2.
        p: The probability of applying the transform, from 0 to 1.
    """

    gamma_limit: Sequence[float] = (80.0, 120.0)
    p: float = 0.5

@dataclass(frozen=True)
class RandomInvert(Transform):
    """Inverts the colours of an image, with probability `p`.

    Each value is subtracted from the maximum of an integer dtype, or from 1 for float images. It
    matches torchvision's `RandomInvert`. It must come before `Normalize`.

    Args:
        p: The probability of applying the transform, from 0 to 1.
    """

    p: float = 0.5

@dataclass(frozen=True)
class RandomSolarize(Transform):
    """Inverts the values at or above a threshold, with probability `p`.

    It matches torchvision's `RandomSolarize`. It needs images that are stored as uint8, with any
    number of channels, and must come before `Normalize`.

    Args:
        threshold: The lowest value that is inverted, from 0 to 256. After `ToDtype(scale=True)` it
            is from 0 to 1, like the images.
        p: The probability of applying the transform, from 0 to 1.
    """

    threshold: float
    p: float = 0.5

@dataclass(frozen=True)
class RandomPosterize(Transform):
    """Reduces the number of bits in each channel, with probability `p`.

    It matches torchvision's `RandomPosterize`. It needs images that are stored as uint8, with any
    number of channels, and must come before `Normalize`.

    Args:
        bits: The number of high bits to keep, from 0 to 8.
        p: The probability of applying the transform, from 0 to 1.
    """

    bits: int
    p: float = 0.5

@dataclass(frozen=True)
class RandomAutocontrast(Transform):
    """Stretches each channel to the full range from 0 to 255, with probability `p`.

    It matches torchvision's `RandomAutocontrast`. It needs images that are stored as uint8, with
    any number of channels, and must come before `Normalize`.

    Args:
        p: The probability of applying the transform, from 0 to 1.
    """

    p: float = 0.5

@dataclass(frozen=True)
class CLAHE(Transform):
    """Applies contrast-limited adaptive histogram equalisation, with probability `p`.

    It equalises the lightness in each tile of a grid, and matches Albumentations' `CLAHE`. It needs
    images that are stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

    Args:
        clip_limit: The `(min, max)` range of the contrast limit, within 0.001 to 1e6. One number
            `c` means `(1, c)`.
        tile_grid_size: The number of tiles across and the number of tiles down, each from 1 to 256.
        p: The probability of applying the transform, from 0 to 1.
    """

    clip_limit: float | Sequence[float] = 4.0
    tile_grid_size: Sequence[int] = (8, 8)
    p: float = 0.5

@dataclass(frozen=True)
class RandomAdjustSharpness(Transform):
    """Sharpens or blurs images by a fixed factor, with probability `p`.

    It matches torchvision's `RandomAdjustSharpness`. It must come before `Normalize`.

    Args:
        sharpness_factor: A number from 0 to 16. A factor of 0 blurs the image, 1 leaves it
            unchanged, and 2 sharpens it.
        p: The probability of applying the transform, from 0 to 1.
    """

    sharpness_factor: float
    p: float = 0.5

@dataclass(frozen=True)
class Sharpen(Transform):
    """Blends images with a sharpened copy, with probability `p`.

    The copy is made with a 3 x 3 edge filter. It matches Albumentations' `Sharpen`. It must come
    before `Normalize`.

    Args:
        alpha: The `(min, max)` range of the sharpened copy's weight, within 0 to 1.
        lightness: The `(min, max)` range of the sum of the filter's weights, within 0 to 16. With
            1, the copy is as bright as the image.
        p: The probability of applying the transform, from 0 to 1.
    """

    alpha: Sequence[float] = (0.2, 0.5)
    lightness: Sequence[float] = (0.5, 1.0)
    _: KW_ONLY
    p: float = 0.5

@dataclass(frozen=True)
class Blur(Transform):
    """Blurs images with a box filter of random size, with probability `p`.

    It matches Albumentations' `Blur`.

    Args:
        blur_limit: The `(min, max)` range of the filter's side in pixels. Both are odd numbers from
            3 to 255, and only odd sides are drawn. One number `n` means `(3, n)`.
        p: The probability of applying the transform, from 0 to 1.
    """

    blur_limit: int | Sequence[int] = (3, 7)
    p: float = 0.5

@dataclass(frozen=True)
class TrivialAugmentWide(Transform):
    """Applies one of RandAugment's operations at a random strength, from a wider range.

    It matches torchvision's `TrivialAugmentWide`. Masks, boxes, keypoints and polygons follow the
    geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
    come before `Normalize`.

    Args:
        num_magnitude_bins: The number of levels of strength to choose from, from 2 to 1000000.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
            `"random"` chooses bilinear or bicubic with equal probability, as in timm.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    num_magnitude_bins: int = 31
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class AutoAugment(Transform):
    """Applies a pair of operations, chosen at random from the 25 pairs of a learned policy.

    It matches torchvision's `AutoAugment`. Masks, boxes, keypoints and polygons follow the
    geometric operations. It needs images that are stored as uint8 with 1 or 3 channels, and must
    come before `Normalize`.

    Args:
        policy: The dataset that the policy was learned on, which is `"imagenet"`, `"cifar10"` or
            `"svhn"`. torchvision's `AutoAugmentPolicy` is accepted too.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
            `"random"` chooses bilinear or bicubic with equal probability, as in timm.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
    """

    policy: str | enum.Enum = "imagenet"
    interpolation: str | enum.Enum = "nearest"
    fill: Fill = 0.0
    _: KW_ONLY
    mask_fill: int | None = None

@dataclass(frozen=True)
class TimmRandAugment(Transform):
    """Applies timm's version of RandAugment.

    It chooses `num_layers` operations at random, and applies each with probability `prob`. Masks,
    boxes, keypoints and polygons follow the geometric operations. It needs images that are stored
    as uint8 with 1 or 3 channels, and must come before `Normalize`.

    Args:
        magnitude: The strength of the operations, from 0 to 100. Their nominal full strength is 10.
        num_layers: The number of operations to choose, from 0 to 64.
        prob: The probability that a chosen operation is applied, from 0 to 1.
        magnitude_std: The standard deviation of the normal noise that is added to each operation's
            magnitude, from 0 to 1e9. Above 100, the magnitude is instead drawn uniformly from 0 to
            `magnitude`.
        magnitude_max: Each operation's magnitude is clipped to the range from 0 to this number,
            which is at most 100.
        increasing: Selects one of timm's two lists of 15 operations. If True, it uses the list in
            which every operation gets stronger with the magnitude (timm's `inc1`).
        ops: The operations to choose from in place of those lists, by timm's names, such as
            `["ShearX", "Rotate", "ColorIncreasing"]`.
        weights: A positive weight for each of `ops`, or None for equal probabilities. With weights,
            operations are chosen without replacement, so `ops` needs at least `num_layers` entries.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
            `"random"` chooses bilinear or bicubic with equal probability, as in timm.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. If a mask is loaded, you
            must set it unless `fill` is 0.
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
    """Applies one of timm's fixed AutoAugment policies.

    Masks, boxes, keypoints and polygons follow the geometric operations. It needs images that are
    stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

    Args:
        policy: `"original"`, `"originalr"`, `"v0"`, `"v0r"`, or `"3a"` for the 3-Augment of DeiT
            III.
        magnitude_std: The standard deviation of the normal noise that is added to each operation's
            magnitude, from 0 to 1e9. Above 100, the magnitude is instead drawn uniformly from 0 to
            the policy's magnitude.
        interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
            `"random"` chooses bilinear or bicubic with equal probability, as in timm.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. If a mask is loaded, you
            must set it unless `fill` is 0.
    """

    policy: str | enum.Enum = "v0"
    _: KW_ONLY
    magnitude_std: float = 0.0
    interpolation: str | enum.Enum = "random"
    fill: Fill = 128.0
    mask_fill: int | None = None

@dataclass(frozen=True)
class ConvertBoundingBoxFormat(Transform):
    """Sets the format of the boxes in a batch.

    It matches torchvision's `ConvertBoundingBoxFormat`, and adds `normalize`. The loader must load
    a boxes field. It takes effect after all other transforms, wherever it is in the list, and
    cannot be inside `RandomApply` or `RandomChoice`.

    Args:
        format: `"xyxy"` for two corners, `"xywh"` for the top left corner and the size, or
            `"cxcywh"` for the centre and the size. torchvision's `BoundingBoxFormat` is accepted
            too.
        normalize: If True, coordinates are divided by the width and height of the box's own image,
            not counting the padding that `PadBatch` adds.
    """

    format: str | enum.Enum
    _: KW_ONLY
    normalize: bool = False

@dataclass(frozen=True)
class InstanceCutMix(Transform):
    """Pastes a rectangle from another random sample, at a place where it covers no box.

    The instances inside the rectangle are pasted with it. Nothing is pasted if every attempt
    overlaps a box, or if the rectangle contains no instance. Both samples must have the same size.
    The loader must load a boxes field, and the dataset cannot be a view of clips.

    It matches Ultralytics' `CutMix`. Other samples are drawn from the whole dataset, and go through
    the transforms that come before this one.

    Args:
        alpha: The rectangle's fraction of the image's area is drawn from `Beta(alpha, alpha)`. It
            is from 0.001 to 1e6.
        attempts: The number of rectangles to try, from 1 to 1000. The first that overlaps no box is
            used.
        min_visibility: An instance is pasted if at least this fraction of its box is inside the
            rectangle, from 0 to 1.
        min_polygon_visibility: The fraction to use instead of `min_visibility` when the sample that
            is pasted into has a polygon, from 0 to 1. None always uses `min_visibility`.
        fit_boxes: If True, a box that the rectangle cuts shrinks to fit what remains of its
            polygon. If False, it is only clipped to the rectangle.
    """

    alpha: float = 1.0
    _: KW_ONLY
    attempts: int = 3
    min_visibility: float = 0.1
    min_polygon_visibility: float | None = None
    fit_boxes: bool = True

@dataclass(frozen=True)
class CopyPaste(Transform):
    """Pastes instances, cut out along their polygons, from the mirrored sample or another one.

    An instance is a candidate if it has a polygon, and its box covers less than `max_overlap` of
    every box in the sample. The boxes and polygons beneath a pasted instance do not change. Nothing
    is pasted into a sample that has no instances. The loader must load boxes and polygons, and the
    dataset cannot be a view of clips.

    It matches Ultralytics' `CopyPaste`.

    Args:
        share: The fraction of the candidates to paste, from 0 to 1. Those with the least overlap
            are pasted first.
        mirror: If True, the instances come from a horizontally flipped copy of the sample. If
            False, they come from another random sample, which goes through the transforms before
            this one and must have the same size.
        max_overlap: The limit on the fraction of an existing box that a candidate's box covers,
            from 0 to 1.
        margin: Pixels up to this distance above, below or beside a polygon are pasted too. It is in
            pixels, from 0 to 100.
        flip_index: The keypoints to swap when `mirror` is True, as in `RandomHorizontalFlip`.
    """

    share: float = 0.5
    _: KW_ONLY
    mirror: bool = True
    max_overlap: float = 0.3
    margin: float = 0.0
    flip_index: int | Sequence[int] | None = None

@dataclass(frozen=True)
class ComposeMixes(Transform):
    """Applies several mixing transforms in order, without mixing the samples that they load.

    In a plain list such as `[Resize(size), MixUp(), CutMix()]`, the sample that `CutMix` loads goes
    through `Resize` and `MixUp`. In `[Resize(size), ComposeMixes([MixUp(), CutMix()])]`, it goes
    through `Resize` only.

    Args:
        transforms: The mixing transforms to apply.
    """

    transforms: Sequence[Transform]

@dataclass(frozen=True)
class SelectInstance(Transform):
    """Keeps one chosen instance of each sample, and drops the others.

    Use it with a subset that repeats each image once for each of its instances, to get one sample
    for each instance. The loader must load a boxes field.

    Instances are numbered as they are at this point in the list. An earlier crop or warp can drop
    instances and so change the numbers, unless the list also has `PadInstances(keep_lost=True)`.

    Args:
        instances: For each sample of the dataset, the index of the instance to keep, counted from
            0.
    """

    instances: int | Sequence[int]

@dataclass(frozen=True)
class RandomBoxJitter(Transform):
    """Scales and shifts each box by random amounts, without changing the image.

    Put it before `CropToBox` to imitate the errors of a detector. Boxes are clipped to the image.
    The loader must load boxes, and must not load polygons.

    As in DeepLabCut, each amount is drawn from the standard normal distribution, truncated to its
    range.

    Args:
        shift_factor: The maximum shift of a box's centre, as a fraction of the box's width and
            height, from 0 to 10.
        shift_prob: The probability that a box is shifted, from 0 to 1.
        scale_factor: The `(min, max)` range of the scale factors, within 0 to 10. The width and the
            height each get their own factor.
        scale_prob: The probability that a box is scaled, from 0 to 1.
    """

    shift_factor: float = 0.1
    shift_prob: float = 0.25
    scale_factor: Sequence[float] = (0.75, 1.25)
    scale_prob: float = 1.0

@dataclass(frozen=True)
class CropToBox(Transform):
    """Crops around the box of the first instance and resizes, for a top-down pose model.

    The box's top left corner and its size are first rounded down to whole pixels. Any part of the
    crop that is outside the image is padded. The resize is bilinear, without antialiasing. If the
    sample has no box, or its box is empty, the whole output is `fill`. The loader must load a boxes
    field.

    It matches DeepLabCut's top-down crop. Use `SelectInstance` before it to choose the instance.

    Args:
        size: The `(height, width)` of the output in pixels, or one number for a square. Each is
            from 1 to 65535.
        margin: The number of pixels to add on each side of the box, from 0 to 10000.
        context: If True, the crop is extended with more of the image until it has the aspect ratio
            of `size`. If False, it is padded by DeepLabCut's rule, which reaches that aspect ratio
            only if `size` is a square.
        fill: The value for image pixels that the input does not cover, as one number or one for
            each channel. torchvision's dict form sets `mask_fill` too.
        mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
            mask is loaded and you set a `fill` other than 0, you must set this too.
        window_field: The name of a loaded `Target` field with 4 values, or None. The transform
            overwrites it with the left, top, right and bottom of the padded crop, so that you can
            map predictions back to the image.
    """

    size: int | Sequence[int]
    margin: int = 0
    _: KW_ONLY
    context: bool = True
    fill: Fill = 0.0
    mask_fill: int | None = None
    window_field: str | None = None
