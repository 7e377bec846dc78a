"""From the transforms of Ultralytics' dataset to native ones."""

import dataclasses
import itertools
from typing import Any

from ultralytics.data import augment

from dlcache import transforms as T
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._versions import require_known
from dlcache.transforms._base import sometimes

_OF_MIXING = ("dataset", "p", "pre_transform", "preserve_obb")
_MIXES = (augment.MixUp, augment.CutMix)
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
    for mixes, group in itertools.groupby(enumerate(stock), lambda pair: type(pair[1]) in _MIXES):
        numbers = [number for number, _ in group]
        if mixes:
            # Ultralytics does not put the other sample of a CutMix through the MixUp before it.
            earlier = stock[: numbers[0]]
            steps = [mix for number in numbers for mix in _mix(stock[number], earlier, dataset)]
            recipe.steps += [T.ComposeMixes(steps)] if len(steps) > 1 else steps
            continue
        for number in numbers:
            if type(step := stock[number]) is augment.Albumentations:
                _unless(step.transform is not None and step.p != 1, "Albumentations with p below 1")
                recipe.rare += _yolo.rare_steps(step.transform)
            else:
                recipe.steps += _native(step, stock[:number], dataset)
    warps = any(type(step) is augment.RandomPerspective for step in stock)
    _unless(not warps, "a list of transforms without RandomPerspective")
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
        _unless(tuple(step.border) != (-step.imgsz // 2,) * 2, "a Mosaic with a changed border")
        _unless(step.pre_transform is not None, "a Mosaic with a pre_transform")
        _unless(step.p and dataset.rect, "a Mosaic with rect=True")
        return sometimes(step.p, T.Mosaic(step.imgsz))
    if kind is augment.RandomPerspective:
        _unless(
            tuple(step.size or ()) != (size, size),
            "a RandomPerspective whose size differs from `imgsz`",
        )
        settings = step.degrees, step.translate, step.scale, step.shear, step.perspective
        return _yolo.warp(size, *settings, rect=dataset.rect)
    if kind is augment.CopyPaste:
        return _copy_paste(step, earlier, dataset)
    if kind is augment.RandomHSV:
        gains = step.hgain, step.sgain, step.vgain
        return sometimes(dataset.channels == 3 and any(gains), T.RandomHSV(*gains))
    if kind is augment.RandomFlip:
        flip = T.RandomVerticalFlip if step.direction == "vertical" else T.RandomHorizontalFlip
        return [flip(step.p, flip_index=(step.flip_idx or ()) if dataset.use_keypoints else ())]
    raise NotNativeError(f"the transform {kind.__name__}")


def _mix(step: Any, earlier: list[Any], dataset: Any) -> list[T.Transform]:
    if step.p == 0:
        return []
    _check_partners(step, earlier, dataset)
    if type(step) is augment.MixUp:
        return sometimes(step.p, T.MixUp(32))
    cut = T.InstanceCutMix(
        step.beta, attempts=step.num_areas, min_polygon_visibility=0.01, fit_boxes=step.preserve_obb
    )
    return sometimes(step.p, cut)


def _copy_paste(step: Any, earlier: list[Any], dataset: Any) -> list[T.Transform]:
    if step.p == 0 or not any(len(label["segments"]) for label in dataset.labels):
        return []
    # Ultralytics pastes each pixel that a polygon touches, and swaps no keypoints.
    paste = T.CopyPaste(step.p, mirror=step.mode == "flip", margin=0.5, flip_index=())
    if step.mode == "flip":
        return [paste]
    _unless(step.mode != "mixup", f"copy_paste_mode={step.mode}")
    _check_partners(step, earlier, dataset)
    return sometimes(step.p, paste)


def _check_partners(step: Any, earlier: list[Any], dataset: Any) -> None:
    """Natively, a sample that is mixed in goes through the `earlier` transforms."""
    name = type(step).__name__
    own, expected = (
        [(type(part), getattr(part, "__dict__", part)) for part in parts]
        for parts in (flattened(step.pre_transform), earlier)
    )
    _unless(own != expected, f"a {name} whose pre_transform differs from the transforms before it")
    shapes = {tuple(shape) for shape in dataset.batch_shapes} if dataset.rect else ()
    _unless(len(shapes) > 1, f"a {name} between samples whose shapes differ because of rect=True")


def _rendering(last: Any, dataset: Any) -> list[T.Transform]:
    usual = type(last) is augment.Format and last.normalize and last.bbox_format == "xywh"
    _unless(not usual, f"this {type(last).__name__} as the last transform")
    _unless(last.bgr > 0, "`bgr` above 0")
    if last.return_obb and dataset.rect:
        # With rect, Ultralytics forgets the images' sizes, which fitting their corners needs.
        counts = {len(outline) for label in dataset.labels for outline in label["segments"]}
        _unless(counts - {4}, "rect=True with oriented boxes that do not have four corners")
    if not last.return_mask:
        return []
    sides = dataset.batch_shapes.ravel() if dataset.rect else [dataset.imgsz]
    uneven = any(side % last.mask_ratio for side in sides)
    _unless(uneven, "a `mask_ratio` that does not divide the image height and width")
    # Ultralytics fills each pixel that a polygon touches, and then rounds half a cell up.
    margin = 0.75 if last.mask_ratio % 2 else 1
    return [T.RenderPolygons(last.mask_ratio, merged=last.mask_overlap, margin=margin)]


def _unless(used: object, setting: str) -> list[T.Transform]:
    if used:
        raise NotNativeError(setting)
    return []
