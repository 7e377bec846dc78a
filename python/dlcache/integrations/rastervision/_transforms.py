"""A dataset's Albumentations transforms as native ones."""

import inspect
from typing import Any

import albumentations as A
import cv2

from dlcache import transforms as T
from dlcache.integrations import _versions
from dlcache.integrations._notices import NotNativeError
from dlcache.transforms._base import Transform

_INTERPOLATIONS = {cv2.INTER_NEAREST: "nearest", cv2.INTER_LINEAR: "bilinear"}
# The transforms that have a native form, each with the parameters that this file accounts for.
_KNOWN = {
    "Compose": _versions.ALBUMENTATIONS_COMPOSE,
    "OneOf": ("transforms", "transforms_ps", "mask_interpolation"),
    "Resize": ("height", "width", "interpolation", "mask_interpolation", "area_for_downscale"),
    **dict.fromkeys(("D4", "SquareSymmetry", "RandomRotate90", "Transpose"), ()),
    **dict.fromkeys(("HorizontalFlip", "VerticalFlip", "NoOp"), ()),
}


def transform_of(dataset: Any) -> Any:
    """Raster Vision keeps it only inside the function that applies it."""
    if (
        getattr(dataset.transform, "__qualname__", "")
        != "AlbumentationsDataset.__init__.<locals>.<lambda>"
    ):
        raise NotNativeError("a plain function as a dataset's transform")
    return inspect.getclosurevars(dataset.transform).nonlocals["transform"]


def translate(transform: Any, *, for_mask: bool) -> list[Transform]:
    """An image's list and its mask's have one shape, so one seed draws the same for both."""
    if transform is None:
        return []
    steps = _when_applied(transform, for_mask)
    certain = transform.p == 1 or getattr(transform, "always_apply", False)
    return steps if certain or not steps else [T.RandomApply(steps, transform.p)]


def _when_applied(transform: Any, for_mask: bool) -> list[Transform]:
    kind = type(transform)
    name = kind.__name__ if kind is getattr(A, kind.__name__, None) else None
    if name in _KNOWN:
        _versions.require_known(transform, (*_versions.ALBUMENTATIONS_COMMON, *_KNOWN[name]))
    match name:
        case "Compose":
            return [s for part in transform.transforms for s in translate(part, for_mask=for_mask)]
        case "OneOf":
            choices = [T.Compose(_when_applied(part, for_mask)) for part in transform.transforms]
            return [T.RandomChoice(choices, transform.transforms_ps)]
        case "NoOp":
            return []
        case "Resize":
            return [_resize(transform, for_mask)]
        case "HorizontalFlip":
            return [T.RandomHorizontalFlip(1)]
        case "VerticalFlip":
            return [T.RandomVerticalFlip(1)]
        case "RandomRotate90":
            return [T.RandomRotate90()]
        case "Transpose":
            return [T.RandomRotate90(1), T.RandomVerticalFlip(1)]
        case "D4" | "SquareSymmetry":
            return [T.RandomRotate90(), T.RandomHorizontalFlip()]
    raise NotNativeError(f"the transform {kind.__name__}")


def _resize(transform: Any, for_mask: bool) -> Transform:
    of_mask = getattr(transform, "mask_interpolation", cv2.INTER_NEAREST)
    method = _INTERPOLATIONS.get(of_mask if for_mask else transform.interpolation)
    if not method or of_mask != cv2.INTER_NEAREST or getattr(transform, "area_for_downscale", None):
        raise NotNativeError("a Resize that is neither linear nor nearest")
    return T.Resize((transform.height, transform.width), method, antialias=False)
