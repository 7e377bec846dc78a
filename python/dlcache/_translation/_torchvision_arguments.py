"""Reads torchvision's arguments, whose meanings depend on the form of the image."""

import math
from typing import Any

import numpy as np

from dlcache._translation._results import ImageState
from dlcache._translation._rules import Rules, require
from dlcache._translation._stock import library_of

v1_rule = Rules("torchvision", shared="training")
v2_rule = Rules("torchvision.v2", shared="training")
rule = Rules("torchvision", "torchvision.v2", shared="training")

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}


def is_v2(step: Any) -> bool:
    return library_of(step) == "torchvision.v2"


def require_image(state: ImageState) -> None:
    """torchvision's steps fail on an array, or pass it through."""
    require(state.form != "numpy")


def filter_name(interpolation: Any, state: ImageState) -> str:
    """Names an `InterpolationMode`, a string, or one of Pillow's numbers."""
    require_image(state)
    name = getattr(interpolation, "value", interpolation)
    name = _PILLOW_FILTERS.get(name, name)
    require(name in ("nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"))
    if state.form == "pil" and not name.startswith("nearest"):
        # Pillow weights colours by their alpha.
        require(state.dtype == "uint8" and state.channels in (1, 3))
    return str(name)


def resize_filter(step: Any, antialias: Any, state: ImageState) -> dict[str, Any]:
    """Returns `interpolation` and `antialias` for a native resize."""
    name = filter_name(step.interpolation, state)
    if state.form == "pil":
        return {"interpolation": "nearest-exact" if name == "nearest" else name, "antialias": True}
    require(name != "lanczos" or is_v2(step))
    return {"interpolation": name, "antialias": bool(antialias)}


def warp_filter(interpolation: Any, state: ImageState) -> str:
    """The native bicubic warp is Pillow's, which is not the one that tensors get."""
    name = filter_name(interpolation, state)
    require(name in ("nearest", "bilinear") or (name == "bicubic" and state.form == "pil"))
    return name


def entry_for_image(values: dict[Any, Any], state: ImageState) -> Any:
    """Looks the image up in one of v2's dicts, whose keys are classes and "others"."""
    import PIL.Image
    import torch
    from torchvision import tv_tensors

    keys = [PIL.Image.Image] if state.form == "pil" else [tv_tensors.Image, torch.Tensor]
    found = [values[key] for key in keys if key in values] or [values["others"]]
    require(found[0] == found[-1])
    return found[0]


def entry_for_mask(values: dict[Any, Any]) -> Any:
    from torchvision import tv_tensors

    return values[tv_tensors.Mask if tv_tensors.Mask in values else "others"]


def image_fill(fill: Any, state: ImageState) -> list[float]:
    """An integer image loses the fraction of its fill, where native steps would round it."""
    require_image(state)
    values = np.ravel(0 if fill is None else fill).astype(float)
    return list(values if state.is_float else np.trunc(values))


def fills(step: Any, state: ImageState) -> dict[str, Any]:
    """Returns `fill` and, if the step says what masks are padded with, `mask_fill`."""
    if not is_v2(step):
        return {"fill": image_fill(step.fill, state)}
    found: dict[str, Any] = {"fill": image_fill(entry_for_image(step._fill, state), state)}
    if "mask" in state.kinds:
        (value,) = np.ravel(entry_for_mask(step._fill) or 0)
        found["mask_fill"] = int(value)
    return found


def padding(step: Any, state: ImageState) -> dict[str, Any]:
    """Returns `padding_mode` and the fills. v1 pads a tensor with only one number."""
    require(is_v2(step) or state.form == "pil" or np.ndim(step.fill) == 0)
    return {"padding_mode": step.padding_mode, **fills(step, state)}


def ratio_of(step: Any) -> Any:
    """v2 draws from logarithms that its constructor took, whatever `ratio` is set to later."""
    if is_v2(step):
        pairs = zip(step._log_ratio.exp().tolist(), step.ratio, strict=True)
        require(all(math.isclose(used, given, rel_tol=1e-5) for used, given in pairs))
    return step.ratio
