"""The rules for torchvision's steps that move pixels or boxes."""

from typing import Any

from dlcache import transforms as T
from dlcache._translation._results import ImageState
from dlcache._translation._rules import Result, require
from dlcache._translation._torchvision_arguments import (
    fills,
    is_v2,
    padding,
    ratio_of,
    require_image,
    resize_filter,
    rule,
    v2_rule,
    warp_filter,
)


def _filter(step: Any, state: ImageState) -> dict[str, Any]:
    return resize_filter(step, step.antialias, state)


@rule("Resize", "size interpolation max_size antialias")
def _resize(step: Any, state: ImageState) -> Result:
    return [T.Resize(step.size, max_size=step.max_size, **_filter(step, state))]


@rule("RandomResizedCrop", "size scale ratio interpolation antialias")
def _random_resized_crop(step: Any, state: ImageState) -> Result:
    return [T.RandomResizedCrop(step.size, step.scale, ratio_of(step), **_filter(step, state))]


@v2_rule("RandomShortestSize RandomResize", "min_size max_size interpolation antialias")
def _random_resize(step: Any, state: ImageState) -> Result:
    twin = getattr(T, type(step).__name__)
    return [twin(step.min_size, step.max_size, **_filter(step, state))]


@v2_rule("ScaleJitter", "target_size scale_range interpolation antialias")
def _scale_jitter(step: Any, state: ImageState) -> Result:
    return [T.ScaleJitter(step.target_size, step.scale_range, **_filter(step, state))]


@rule("CenterCrop", "size")
def _center_crop(step: Any, state: ImageState) -> Result:
    require_image(state)
    return [T.CenterCrop(step.size)]


@rule("RandomHorizontalFlip RandomVerticalFlip", "p")
def _flip(step: Any, state: ImageState) -> Result:
    require_image(state)
    return [getattr(T, type(step).__name__)(step.p, flip_index=())]


@rule("Pad", "padding fill padding_mode")
def _pad(step: Any, state: ImageState) -> Result:
    return [T.Pad(step.padding, **padding(step, state))]


@rule("RandomCrop", "size padding pad_if_needed fill padding_mode")
def _random_crop(step: Any, state: ImageState) -> Result:
    sides = step.padding
    if is_v2(step) and sides is not None:
        left, right, top, bottom = sides
        sides = (left, top, right, bottom)
    if not is_v2(step) and sides and step.pad_if_needed:
        require(step.padding_mode in ("constant", "edge"))  # v1 would mirror the first padding.
    return [T.RandomCrop(step.size, sides, step.pad_if_needed, **padding(step, state))]


@v2_rule("RandomZoomOut", "fill side_range p")
def _random_zoom_out(step: Any, state: ImageState) -> Result:
    return [T.RandomZoomOut(side_range=step.side_range, p=step.p, **fills(step, state))]


@rule("RandomRotation", "degrees interpolation expand center fill")
def _random_rotation(step: Any, state: ImageState) -> Result:
    name = warp_filter(step.interpolation, state)
    return [T.RandomRotation(step.degrees, name, step.expand, step.center, **fills(step, state))]


@rule("RandomAffine", "degrees translate scale shear interpolation fill center")
def _random_affine(step: Any, state: ImageState) -> Result:
    ranges = (step.degrees, step.translate, step.scale, step.shear)
    name = warp_filter(step.interpolation, state)
    return [T.RandomAffine(*ranges, name, center=step.center, **fills(step, state))]


@rule("RandomPerspective", "distortion_scale p interpolation fill")
def _random_perspective(step: Any, state: ImageState) -> Result:
    name = warp_filter(step.interpolation, state)
    return [T.RandomPerspective(step.distortion_scale, step.p, name, **fills(step, state))]


@v2_rule(
    "RandomIoUCrop",
    "min_scale max_scale min_aspect_ratio max_aspect_ratio sampler_options options trials",
)
def _random_iou_crop(step: Any, state: ImageState) -> Result:
    require_image(state)
    require("boxes" in state.kinds)
    limits = (step.min_scale, step.max_scale, step.min_aspect_ratio, step.max_aspect_ratio)
    return [T.RandomIoUCrop(*limits, step.options, step.trials)]


# A loader drops an instance from all its fields, so `labels_getter` has nothing to choose.
@v2_rule("SanitizeBoundingBoxes", "min_size min_area labels_getter")
def _sanitize_boxes(step: Any, state: ImageState) -> Result:
    require("boxes" in state.kinds)
    return [T.SanitizeBoundingBoxes(step.min_size, step.min_area)]


@v2_rule("ClampBoundingBoxes", "clamping_mode")
def _clamp_boxes(step: Any, state: ImageState) -> Result:
    require(step.clamping_mode in ("auto", "soft", "hard"))  # They differ only for rotated boxes.
    return [T.Pad(0)] if "boxes" in state.kinds else []  # Any geometry clips the boxes.


@v2_rule("ConvertBoundingBoxFormat", "format")
def _convert_boxes(step: Any, state: ImageState) -> Result:
    return [T.ConvertBoundingBoxFormat(step.format)] if "boxes" in state.kinds else []
