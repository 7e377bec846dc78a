"""The rules for torchvision's containers, and for its steps that change a form or a dtype."""

from typing import Any

from dlcache import _values
from dlcache import transforms as T
from dlcache._translation._results import Container, ImageState, Translation
from dlcache._translation._rules import Result, require
from dlcache._translation._torchvision_arguments import (
    entry_for_image,
    entry_for_mask,
    is_v2,
    rule,
    v2_rule,
)


@rule("Compose", "transforms")
def _compose(step: Any, state: ImageState) -> Result:
    return Container("compose", list(step.transforms))


@rule("RandomApply", "transforms p")
def _random_apply(step: Any, state: ImageState) -> Result:
    require(0 <= step.p <= 1)
    return Container("apply", list(step.transforms), float(step.p))


@rule("RandomChoice", "transforms p")
def _random_choice(step: Any, state: ImageState) -> Result:
    weights = None if step.p is None else [float(weight) for weight in step.p]
    T.RandomChoice([T.Compose([])] * len(step.transforms), weights)  # This checks the weights.
    return Container("choice", list(step.transforms), weights)


@v2_rule("Identity ToPureTensor")
def _identity(step: Any, state: ImageState) -> Result:
    return []


@v2_rule("ToImage")
def _to_image(step: Any, state: ImageState) -> Result:
    return Translation([], "tensor")


@rule("PILToTensor")
def _pil_to_tensor(step: Any, state: ImageState) -> Result:
    require(state.form == "pil" or is_v2(step))
    return Translation([], "tensor") if state.form == "pil" else []


def to_tensor(state: ImageState) -> Translation:
    """Translates `functional.to_tensor`, which scales only uint8."""
    import torch

    if state.form == "tensor":
        return Translation([], "tensor")
    if state.dtype == "uint8":
        return Translation([T.ToDtype(torch.get_default_dtype(), scale=True)], "tensor")
    require(state.form == "numpy" or state.dtype == "float32")
    return Translation([], "tensor")


@rule("ToTensor")
def _to_tensor(step: Any, state: ImageState) -> Result:
    require(state.form != "tensor" or is_v2(step))
    return to_tensor(state)


@rule("ToPILImage", "mode")
def _to_pil_image(step: Any, state: ImageState) -> Result:
    require(state.form != "pil" or is_v2(step))
    require(state.dtype == "uint8")
    require(step.mode in (None, {1: "L", 3: "RGB", 4: "RGBA"}[state.channels]))
    return Translation([], "pil")


@rule("ConvertImageDtype", "dtype")
def _convert_image_dtype(step: Any, state: ImageState) -> Result:
    require(state.form == "tensor")
    require(not (is_v2(step) and state.kinds))  # v2 casts the labels too.
    return _cast(step.dtype, True, None, state)


@v2_rule("ToDtype", "dtype scale")
def _to_dtype(step: Any, state: ImageState) -> Result:
    from torchvision import tv_tensors

    require(state.form == "tensor")
    if not isinstance(step.dtype, dict):
        return _cast(step.dtype, step.scale, None, state)
    # An entry for "others" would also cast labels that no native step casts.
    require(step.dtype.get("others") is None)
    for kind, name in (("boxes", "BoundingBoxes"), ("keypoints", "KeyPoints")):
        if kind in state.kinds:
            key = getattr(tv_tensors, name, None)
            wanted = step.dtype[key if key in step.dtype else "others"]
            require(wanted is None or _values.dtype_name(wanted) == "float32")
    mask_dtype = entry_for_mask(step.dtype) if "mask" in state.kinds else None
    return _cast(entry_for_image(step.dtype, state), step.scale, mask_dtype, state)


def _cast(dtype: Any, scale: bool, mask_dtype: Any, state: ImageState) -> Result:
    name = state.dtype if dtype is None else _values.dtype_name(dtype)
    if name == state.dtype and mask_dtype is None:
        return []
    return [T.ToDtype(name, bool(scale), mask_dtype=mask_dtype)]


@rule("Normalize", "mean std inplace")
def _normalize(step: Any, state: ImageState) -> Result:
    require(state.form == "tensor" and state.is_float)
    return [T.Normalize(step.mean, step.std)]
