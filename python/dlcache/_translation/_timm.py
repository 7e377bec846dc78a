"""The rules for the steps that timm's `create_transform` puts into a Compose."""

import math
from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T
from dlcache._translation._results import ImageState, Translation
from dlcache._translation._rules import Result, Rules, require
from dlcache._translation._stock import stock_class, unknown_parameters
from dlcache._translation._torchvision_arguments import (
    filter_name,
    image_fill,
    padding,
    require_image,
    resize_filter,
    warp_filter,
)
from dlcache._translation._torchvision_forms import to_tensor

_rule = Rules("timm", shared="training")

_OPERATION = "name aug_fn level_fn prob magnitude hparams kwargs magnitude_std magnitude_max"
_HPARAMS = "translate_const translate_pct img_mean interpolation magnitude_std magnitude_max"
_POLICIES = ("original", "originalr", "v0", "v0r", "3a")
# A native policy draws its magnitudes uniformly if their deviation is above this.
_UNIFORM_ABOVE = 100


def _is_random(interpolation: Any, state: ImageState) -> bool:
    if not isinstance(interpolation, list | tuple):
        return False
    require(sorted(filter_name(one, state) for one in interpolation) == ["bicubic", "bilinear"])
    return True


def _resize_filter(step: Any, state: ImageState) -> str:
    if _is_random(step.interpolation, state):
        return "random"
    return str(resize_filter(step, True, state)["interpolation"])


@_rule("RandomResizedCropAndInterpolation", "size scale ratio interpolation")
def _random_resized_crop(step: Any, state: ImageState) -> Result:
    return [T.RandomResizedCrop(step.size, step.scale, step.ratio, _resize_filter(step, state))]


@_rule(
    "ResizeKeepRatio",
    "size longest interpolation random_scale_prob random_scale_range random_scale_area "
    "random_aspect_prob random_aspect_range",
)
def _resize_keep_ratio(step: Any, state: ImageState) -> Result:
    scale = (step.random_scale_prob, step.random_scale_range, step.random_scale_area)
    aspect = (step.random_aspect_prob, step.random_aspect_range)
    return [
        T.ResizeKeepRatio(step.size, step.longest, _resize_filter(step, state), *scale, *aspect)
    ]


@_rule("CenterCropOrPad", "size fill padding_mode")
def _center_crop_or_pad(step: Any, state: ImageState) -> Result:
    return [T.PadIfNeeded(step.size, **padding(step, state)), T.CenterCrop(step.size)]


@_rule("RandomCropOrPad", "size fill padding_mode")
def _random_crop_or_pad(step: Any, state: ImageState) -> Result:
    return [T.RandomCrop(step.size, pad_if_needed=True, **padding(step, state))]


@_rule("TrimBorder", "border_size")
def _trim_border(step: Any, state: ImageState) -> Result:
    require_image(state)
    return [T.TrimBorder(step.border_size)]


@_rule("MaybeToTensor")
def _maybe_to_tensor(step: Any, state: ImageState) -> Result:
    return to_tensor(state)


@_rule("MaybePILToTensor")
def _maybe_pil_to_tensor(step: Any, state: ImageState) -> Result:
    require_image(state)
    return Translation([], "tensor")


@_rule("ToTensor", "dtype")
def _to_tensor(step: Any, state: ImageState) -> Result:
    require(state.form == "pil")
    return Translation([T.ToDtype(step.dtype)], "tensor")


@_rule("ToNumpy")
def _to_numpy(step: Any, state: ImageState) -> Result:
    require(state.form != "tensor" and state.dtype == "uint8")
    return Translation([], "tensor")  # Its array has the channels first, as a tensor has.


# `num_splits` acts only on a batch, and `device` only says where the noise is drawn.
@_rule(
    "RandomErasing",
    "probability min_area max_area min_aspect max_aspect log_aspect_ratio mode rand_color "
    "per_pixel min_count max_count num_splits device",
)
def _random_erasing(step: Any, state: ImageState) -> Result:
    is_noise = step.per_pixel or step.rand_color
    require(state.form == "tensor" and (state.is_float or not is_noise))
    erasing = T.RandomErasing(
        step.probability,
        (step.min_area, step.max_area),
        [math.exp(limit) for limit in step.log_aspect_ratio],
        "random" if is_noise else 0,
        count=(step.min_count, step.max_count),
        per_pixel=bool(step.per_pixel or not is_noise),
    )
    return [erasing]


def _settings_of(operation: Any, state: ImageState) -> dict[str, Any]:
    """Returns those parameters of a native policy that timm keeps in each of its operations."""
    from timm.data import auto_augment

    require(stock_class(operation) == ("timm", "AugmentOp"))
    require(not any(unknown_parameters(operation, _OPERATION.split())))
    require(operation.aug_fn is auto_augment.NAME_TO_OP[operation.name])
    require(operation.aug_fn.__module__ == auto_augment.__name__)
    require(operation.level_fn is auto_augment.LEVEL_TO_ARG[operation.name])
    require(set(operation.hparams) <= set(_HPARAMS.split()))
    # Native shifts are always 0.45 of a side.
    require(operation.name not in ("TranslateX", "TranslateY"))
    require(operation.hparams.get("translate_pct", 0.45) == 0.45)

    require(set(operation.kwargs) == {"fillcolor", "resample"})
    fill, resample = image_fill(operation.kwargs["fillcolor"], state), operation.kwargs["resample"]
    require(len(fill) == state.channels)
    deviation = operation.magnitude_std
    require(deviation <= _UNIFORM_ABOVE or deviation == math.inf)
    return {
        "fill": fill,
        "interpolation": "random" if _is_random(resample, state) else warp_filter(resample, state),
        "magnitude_std": min(deviation, _UNIFORM_ABOVE + 1),
        "magnitude_max": operation.magnitude_max or 10,
    }


def _shared_settings(operations: Sequence[Any], state: ImageState) -> dict[str, Any]:
    require(state.form == "pil" and state.dtype == "uint8" and state.channels in (1, 3))
    first, *others = (_settings_of(operation, state) for operation in operations)
    require(all(other == first for other in others))
    return first


@_rule("RandAugment", "ops num_layers choice_weights")
def _rand_augment(step: Any, state: ImageState) -> Result:
    settings = _shared_settings(step.ops, state)
    ((prob, magnitude),) = {(operation.prob, operation.magnitude) for operation in step.ops}
    names = [operation.name for operation in step.ops]
    choices: dict[str, Any] = {"ops": names, "weights": step.choice_weights}
    return [T.TimmRandAugment(magnitude, step.num_layers, prob=prob, **choices, **settings)]


@_rule("AutoAugment", "policy")
def _auto_augment(step: Any, state: ImageState) -> Result:
    from timm.data.auto_augment import auto_augment_policy

    def table(policy: Any) -> list[list[tuple[str, float, float]]]:
        return [[(one.name, one.prob, one.magnitude) for one in row] for row in policy]

    settings = _shared_settings([operation for row in step.policy for operation in row], state)
    require(settings.pop("magnitude_max") == 10)
    (name,) = (one for one in _POLICIES if table(auto_augment_policy(one)) == table(step.policy))
    return [T.TimmAutoAugment(name, **settings)]
