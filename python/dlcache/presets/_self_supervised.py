"""The views of self-supervised methods, with lightly's settings."""

from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T
from dlcache.presets._steps import normalized
from dlcache.transforms._base import sometimes

_GENTLE_JITTER = (0.4, 0.4, 0.2, 0.1)


def _view(
    crop: T.Transform, jitter: Sequence[float], blur: float, solarize: float = 0
) -> list[T.Transform]:
    """`blur` and `solarize` are probabilities."""
    return [
        crop,
        T.RandomHorizontalFlip(),
        T.RandomApply([T.ColorJitter(*jitter)], 0.8),
        T.RandomGrayscale(0.2),
        *sometimes(blur, T.GaussianBlur(None, (0.1, 2))),
        *([T.RandomSolarize(128, solarize)] if solarize else []),
    ]


def simclr(
    size: int = 224,
    *,
    min_scale: float = 0.08,
    cj_strength: float = 1.0,
    gaussian_blur: float = 0.5,
    dtype: Any = "float32",
) -> list[T.Transform]:
    """Returns SimCLR's two views, with the settings of the lightly library.

    Each view takes a random resized crop, and is then flipped, colour-jittered, converted to
    greyscale and blurred at random. `batch["image"]` is a list of two normalised batches.

    Args:
        size: The side of each square view, in pixels.
        min_scale: The smallest fraction of the image's area that a crop covers.
        cj_strength: A factor for the ranges of the colour jitter.
        gaussian_blur: The probability that a view is blurred.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    jitter = [cj_strength * reach for reach in (0.8, 0.8, 0.8, 0.2)]
    view = _view(T.RandomResizedCrop(size, (min_scale, 1)), jitter, gaussian_blur)
    return [T.MultiView([view, view]), *normalized(dtype)]


def byol(size: int = 224, *, min_scale: float = 0.08, dtype: Any = "float32") -> list[T.Transform]:
    """Returns BYOL's two views, with the settings of the lightly library.

    Both views are cropped, flipped, colour-jittered and converted to greyscale at random. The first
    is always blurred. The second is blurred with probability 0.1 and solarised with probability
    0.2. `batch["image"]` is a list of two normalised batches.

    Args:
        size: The side of each square view, in pixels.
        min_scale: The smallest fraction of the image's area that a crop covers.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    crop = T.RandomResizedCrop(size, (min_scale, 1))
    views = [_view(crop, _GENTLE_JITTER, 1), _view(crop, _GENTLE_JITTER, 0.1, 0.2)]
    return [T.MultiView(views), *normalized(dtype)]


def dino(
    size: int = 224,
    local_size: int = 96,
    local_views: int = 6,
    *,
    global_scale: Sequence[float] = (0.4, 1.0),
    local_scale: Sequence[float] = (0.05, 0.4),
    dtype: Any = "float32",
) -> list[T.Transform]:
    """Returns DINO's global and local views, with the settings of the lightly library.

    `batch["image"]` is a list of normalised batches, in which the two global views come first.

    Args:
        size: The side of each global view, in pixels.
        local_size: The side of each local view, in pixels.
        local_views: The number of local views.
        global_scale: The smallest and largest fraction of the image's area that a global view
            covers.
        local_scale: The smallest and largest fraction that a local view covers.
        dtype: The images' dtype: float32, float16 or bfloat16.
    """
    if local_views < 0:
        raise ValueError(f"local_views must be 0 or more, not {local_views}")
    large = T.RandomResizedCrop(size, global_scale, interpolation="bicubic")
    small = T.RandomResizedCrop(local_size, local_scale, interpolation="bicubic")
    views = [_view(large, _GENTLE_JITTER, 1), _view(large, _GENTLE_JITTER, 0.1, 0.2)]
    views += [_view(small, _GENTLE_JITTER, 0.5)] * local_views
    return [T.MultiView(views), *normalized(dtype)]
