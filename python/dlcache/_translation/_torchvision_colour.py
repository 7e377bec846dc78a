"""The rules for torchvision's steps that change values, and for its policies."""

from typing import Any

from dlcache import transforms as T
from dlcache._translation._results import ImageState
from dlcache._translation._rules import Result, require
from dlcache._translation._torchvision_arguments import (
    fills,
    image_fill,
    is_v2,
    ratio_of,
    require_image,
    rule,
    v2_rule,
    warp_filter,
)


def _require_levels(state: ImageState, *, or_scaled: bool = True) -> None:
    require_image(state)
    require(state.dtype == "uint8" or (or_scaled and state.scaled_bytes))
    require(state.channels in (1, 3))


@rule("ColorJitter", "brightness contrast saturation hue")
def _color_jitter(step: Any, state: ImageState) -> Result:
    _require_levels(state)
    return [T.ColorJitter(step.brightness, step.contrast, step.saturation, step.hue)]


@v2_rule("RandomPhotometricDistort", "brightness contrast saturation hue p")
def _photometric_distort(step: Any, state: ImageState) -> Result:
    _require_levels(state)
    ranges = (step.brightness, step.contrast, step.saturation, step.hue)
    return [T.RandomPhotometricDistort(*ranges, step.p)]


@rule("Grayscale", "num_output_channels")
def _grayscale(step: Any, state: ImageState) -> Result:
    require_image(state)  # It clips nothing, and binding checks the rest.
    return [T.Grayscale(step.num_output_channels)]


@v2_rule("RGB")
def _rgb(step: Any, state: ImageState) -> Result:
    require_image(state)
    require(state.channels in (1, 3))
    return [T.Grayscale(3)] if state.channels == 1 else []


@rule("RandomGrayscale RandomInvert RandomAutocontrast", "p")
def _without_parameters(step: Any, state: ImageState) -> Result:
    _require_levels(state)
    return [getattr(T, type(step).__name__)(step.p)]


@rule("RandomEqualize", "p")
def _equalize(step: Any, state: ImageState) -> Result:
    _require_levels(state, or_scaled=is_v2(step))
    return [T.RandomEqualize(step.p)]


@rule("RandomPosterize", "bits p")
def _posterize(step: Any, state: ImageState) -> Result:
    _require_levels(state, or_scaled=False)
    return [T.RandomPosterize(step.bits, step.p)]


@rule("RandomSolarize", "threshold p")
def _solarize(step: Any, state: ImageState) -> Result:
    _require_levels(state)
    require(state.form == "pil" or step.threshold <= 255)
    return [T.RandomSolarize(step.threshold, step.p)]


@rule("RandomAdjustSharpness", "sharpness_factor p")
def _adjust_sharpness(step: Any, state: ImageState) -> Result:
    _require_levels(state)
    return [T.RandomAdjustSharpness(step.sharpness_factor, step.p)]


@rule("GaussianBlur", "kernel_size sigma")
def _gaussian_blur(step: Any, state: ImageState) -> Result:
    require_image(state)
    return [T.GaussianBlur(step.kernel_size, step.sigma)]


@v2_rule("GaussianNoise", "mean sigma clip")
def _gaussian_noise(step: Any, state: ImageState) -> Result:
    require(state.form == "tensor" and step.clip)
    # On uint8, torchvision rounds the noise towards 0, which weakens it.
    require(state.scaled_bytes)
    return [T.GaussianNoise(step.mean, step.sigma)]


@rule("RandomErasing", "p scale ratio value inplace")
def _random_erasing(step: Any, state: ImageState) -> Result:
    require(state.form == "tensor" or (state.form == "pil" and is_v2(step)))
    value = "random" if step.value is None else step.value
    if isinstance(value, str):
        require(state.is_float)  # Negative noise wraps round in an integer image.
    else:
        value = image_fill(value, state)
    return [T.RandomErasing(step.p, step.scale, ratio_of(step), value)]


def _policy_settings(step: Any, state: ImageState) -> dict[str, Any]:
    _require_levels(state, or_scaled=False)
    require(not (is_v2(step) and state.kinds))  # v2's policies refuse labels.
    return {"interpolation": warp_filter(step.interpolation, state), **fills(step, state)}


@rule("RandAugment", "num_ops magnitude num_magnitude_bins interpolation fill")
def _rand_augment(step: Any, state: ImageState) -> Result:
    strength = (step.num_ops, step.magnitude, step.num_magnitude_bins)
    return [T.RandAugment(*strength, **_policy_settings(step, state))]


@rule("TrivialAugmentWide", "num_magnitude_bins interpolation fill")
def _trivial_augment(step: Any, state: ImageState) -> Result:
    return [T.TrivialAugmentWide(step.num_magnitude_bins, **_policy_settings(step, state))]


@rule("AutoAugment", "policy policies interpolation fill")
def _auto_augment(step: Any, state: ImageState) -> Result:
    require((step._policies if is_v2(step) else step.policies) == step._get_policies(step.policy))
    return [T.AutoAugment(step.policy, **_policy_settings(step, state))]
