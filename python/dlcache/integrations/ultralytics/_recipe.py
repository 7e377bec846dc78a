"""From the transforms of Ultralytics' dataset to native ones."""

import dataclasses
from typing import Any

from ultralytics.data import augment

from dlcache import transforms as T
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._versions import require_known
from dlcache.transforms._base import sometimes

_OF_MIXING = ("dataset", "p", "pre_transform", "preserve_obb")
# The parameters and attributes that this file accounts for in each transform.
_KNOWN = {
    augment.Albumentations: (
        "contains_spatial", "flip_idx", "p", "topology_transforms", "transform", "transforms",
    ),
    augment.Compose: ("transforms",),
    augment.CopyPaste: (*_OF_MIXING, "mode"),
    augment.CutMix: (*_OF_MIXING, "beta", "num_areas"),
    augment.Format: (
        "batch_idx", "bbox_format", "bgr", "mask_overlap", "mask_ratio", "normalize",
        "return_keypoint", "return_mask", "return_obb",
    ),
    augment.LetterBox: (
        "auto", "center", "interpolation", "new_shape", "padding_value", "scale_fill", "scaleup",
        "stride",
    ),
    augment.MixUp: _OF_MIXING,
    augment.Mosaic: (*_OF_MIXING, "border", "buffer_enabled", "imgsz", "n"),
    augment.RandomFlip: ("direction", "flip_idx", "p"),
    augment.RandomHSV: ("hgain", "sgain", "vgain"),
    augment.RandomPerspective: (
        "degrees", "perspective", "preserve_obb", "scale", "shear", "size", "translate",
    ),
}  # fmt: skip


@dataclasses.dataclass
class Recipe:
    steps: list[T.Transform] = dataclasses.field(default_factory=list)
    # Of Albumentations.
    rare: list[Any] = dataclasses.field(default_factory=list)
    # The last transform, which says what a batch holds.
    format: Any = None


def flattened(transform: Any) -> list[Any]:
    if type(transform) is augment.Compose:
        return [step for part in transform.transforms for step in flattened(part)]
    return [transform]


def translate(dataset: Any) -> Recipe:
    """Raises NotNativeError for the first transform or setting that would be lost."""
    check_parameters(dataset.transforms)
    *stock, last = flattened(dataset.transforms)
    recipe = Recipe(format=last)
    for number, step in enumerate(stock):
        if type(step) is augment.Albumentations:
            _unless(step.transform is not None and step.p != 1, "Albumentations with p below 1")
            recipe.rare += _yolo.rare_steps(step.transform)
        else:
            recipe.steps += _native(step, stock[:number], dataset)
    warps = any(type(step) is augment.RandomPerspective for step in stock)
    _unless(not warps, "a list of transforms without RandomPerspective")
    _unless(dataset.rect, "training with rect=True")
    recipe.steps += _rendering(last, dataset)
    return recipe


def check_parameters(transform: Any) -> None:
    """Raises NotNativeError if a known transform has a parameter that is not known."""
    if type(transform) in _KNOWN:
        require_known(transform, _KNOWN[type(transform)])
    for part in transform.transforms if type(transform) is augment.Compose else ():
        check_parameters(part)


def _native(step: Any, earlier: list[Any], dataset: Any) -> list[T.Transform]:
    kind, size = type(step), dataset.imgsz
    if kind is augment.Mosaic and step.n == 4:
        _unless(tuple(step.border) != (-step.imgsz // 2,) * 2, "a changed border of Mosaic")
        _unless(step.pre_transform is not None, "a Mosaic with a pre_transform")
        return sometimes(step.p, T.Mosaic(step.imgsz))
    if kind is augment.RandomPerspective:
        if step.perspective or tuple(step.size or ()) != (size, size):
            raise NotNativeError("perspective" if step.perspective else "a warp to another size")
        return _yolo.warp(size, step.degrees, step.translate, step.scale, step.shear)
    if kind is augment.MixUp and (step.p == 0 or flattened(step.pre_transform) == earlier):
        return sometimes(step.p, T.MixUp(32))
    if kind is augment.CutMix:
        return _unless(step.p > 0, "cutmix")
    if kind is augment.CopyPaste:
        pastes = step.p > 0 and any(len(label["segments"]) for label in dataset.labels)
        return _unless(pastes, "copy_paste")
    if kind is augment.RandomHSV:
        gains = step.hgain, step.sgain, step.vgain
        return sometimes(dataset.channels == 3 and any(gains), T.RandomHSV(*gains))
    if kind is augment.RandomFlip:
        flip = T.RandomVerticalFlip if step.direction == "vertical" else T.RandomHorizontalFlip
        return [flip(step.p, flip_index=(step.flip_idx or ()) if dataset.use_keypoints else ())]
    raise NotNativeError(f"this {kind.__name__}")


def _rendering(last: Any, dataset: Any) -> list[T.Transform]:
    usual = type(last) is augment.Format and last.normalize and last.bbox_format == "xywh"
    _unless(not usual, f"this {type(last).__name__}")
    _unless(last.bgr > 0, "bgr")
    if not last.return_mask:
        return []
    _unless(dataset.imgsz % last.mask_ratio, "a mask_ratio that does not divide imgsz")
    # Ultralytics fills each pixel that a polygon touches, and then rounds half a cell up.
    margin = 0.75 if last.mask_ratio % 2 else 1
    return [T.RenderPolygons(last.mask_ratio, merged=last.mask_overlap, margin=margin)]


def _unless(used: object, setting: str) -> list[T.Transform]:
    if used:
        raise NotNativeError(setting)
    return []
