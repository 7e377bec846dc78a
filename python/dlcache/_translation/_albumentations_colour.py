"""The rules for Albumentations' steps that change values."""

import collections
import math
from typing import Any

import numpy as np

from dlcache import transforms as T
from dlcache._translation._albumentations_arguments import any_rule, one_of, require_plain, rule
from dlcache._translation._results import ImageState, Translation
from dlcache._translation._rules import Result, require

# GaussianBlur's kernel reaches this many deviations from its centre, rounded down to a pixel.
_REACH = 3.5


def _require_bytes(state: ImageState, *, or_scaled: bool = False) -> None:
    require(state.dtype == "uint8" or (or_scaled and state.scaled_bytes))


@any_rule("ToTensorV2", "transpose_mask")
def _to_tensor(step: Any, state: ImageState) -> Result:
    require_plain(step)
    require(step.p == 1)
    return Translation([], "tensor")


@rule("NoOp")
def _no_op(step: Any, state: ImageState) -> list[T.Transform]:
    return []


@rule("Normalize", "mean std max_pixel_value normalization mean_np denominator")
def _normalize(step: Any, state: ImageState) -> list[T.Transform]:
    require(step.normalization == "standard" and step.p == 1)
    return [T.ToDtype("float32"), T.Normalize(step.mean_np, 1 / step.denominator.astype(float))]


@rule("ToFloat", "max_value")
def _to_float(step: Any, state: ImageState) -> list[T.Transform]:
    require(step.p == 1 and state.dtype in ("uint8", "uint16", "float32"))
    if state.is_float:
        return []
    if step.max_value in (None, np.iinfo(state.dtype).max):
        return [T.ToDtype("float32", scale=True)]
    return [T.ToDtype("float32"), T.Normalize(0, step.max_value)]


@rule(
    "RandomBrightnessContrast",
    "brightness_limit contrast_limit brightness_by_max ensure_safe_range",
)
def _brightness_contrast(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state, or_scaled=True)
    require(step.brightness_by_max and not step.ensure_safe_range)
    return [T.RandomBrightnessContrast(step.brightness_limit, step.contrast_limit, p=1)]


@rule("RandomGamma", "gamma_limit")
def _gamma(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state, or_scaled=True)
    return [T.RandomGamma(step.gamma_limit, p=1)]


@rule("ColorJitter", "brightness contrast saturation hue transforms")
def _color_jitter(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state)
    require(state.channels in (1, 3))
    names = ("brightness", "contrast", "saturation", "hue")
    for function, name in zip(step.transforms, names, strict=True):
        require(function.__module__.startswith("albumentations."))
        require(function.__name__ == f"adjust_{name}_torchvision")
    return [T.ColorJitter(step.brightness, step.contrast, step.saturation, step.hue)]


@rule("CLAHE", "clip_limit tile_grid_size")
def _clahe(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state)
    return [T.CLAHE(step.clip_limit, step.tile_grid_size, p=1)]


@rule("Equalize", "mode by_channels mask mask_params")
def _equalize(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state)
    require(step.by_channels and step.mask is None and not step.mask_params)
    require(step.mode == "cv")  # Its "pil" is a few levels from Pillow's.
    return [T.RandomEqualize(1, method="opencv")]


@rule("ToGray", "num_output_channels method")
def _to_gray(step: Any, state: ImageState) -> list[T.Transform]:
    require(step.method == "weighted_average" and state.channels == 3)
    return [T.Grayscale(step.num_output_channels)]


@rule("ToRGB", "num_output_channels")
def _to_rgb(step: Any, state: ImageState) -> list[T.Transform]:
    require(state.channels in (1, 3))
    return [T.Grayscale(step.num_output_channels)] if state.channels == 1 else []


@rule("InvertImg")
def _invert(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state, or_scaled=True)
    return [T.RandomInvert(1)]


@rule("Solarize", "threshold_range")
def _solarize(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state)
    low, high = step.threshold_range
    require(low == high)
    return [T.RandomSolarize(math.ceil(low * 255), 1)]


@rule("Posterize", "num_bits")
def _posterize(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state)
    require(isinstance(step.num_bits, tuple))  # A list has a range for each channel.
    low, high = step.num_bits
    return [one_of([T.RandomPosterize(bits, 1) for bits in range(low, high + 1)])]


@rule("Sharpen", "alpha lightness method kernel_size sigma")
def _sharpen(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state, or_scaled=True)
    require(step.method == "kernel")
    return [T.Sharpen(step.alpha, step.lightness, p=1)]


@rule("Blur", "blur_limit")
def _blur(step: Any, state: ImageState) -> list[T.Transform]:
    return [T.Blur(step.blur_limit, p=1)]


@rule("GaussianBlur", "blur_limit sigma_limit")
def _gaussian_blur(step: Any, state: ImageState) -> list[T.Transform]:
    _require_bytes(state, or_scaled=True)
    smallest, largest = step.blur_limit
    if largest > 0:
        require(smallest > 0)
        counts = collections.Counter(size | 1 for size in range(smallest, largest + 1))
        blurs = [T.GaussianBlur(size, step.sigma_limit) for size in counts]
        return [one_of(blurs, list(counts.values()))]
    # The kernel's size follows from the deviation, so each size has its own part of the range.
    low, high = step.sigma_limit
    parts = {
        2 * radius + 1: (max(radius / _REACH, low), min((radius + 1) / _REACH, high))
        for radius in range(int(low * _REACH), int(high * _REACH) + 1)
    }
    blurs = [T.GaussianBlur(size, part) for size, part in parts.items()]
    return [one_of(blurs, [end - start for start, end in parts.values()])]
