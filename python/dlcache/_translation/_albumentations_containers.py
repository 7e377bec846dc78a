"""The rules for Albumentations' containers, and for the filters and the format of their boxes."""

import copy
from typing import Any

from dlcache import transforms as T
from dlcache._translation._albumentations_arguments import any_rule, require_plain
from dlcache._translation._geometry_kept import keeps_geometry
from dlcache._translation._results import Container, ImageState
from dlcache._translation._rules import Result, apply_rule, require
from dlcache._translation._stock import stock_class, unknown_parameters

_MEMBERS = "transforms mask_interpolation"
# The parameters that are not read here concern only the boxes and points that are passed in.
_PARAMETERS = {
    "BboxParams": "format label_fields check_each_transform clip filter_invalid_bboxes min_area "
    "min_visibility min_width min_height max_accept_ratio",
    "KeypointParams": "format label_fields check_each_transform remove_invisible angle_in_degrees",
}
_FORMATS: dict[str, list[T.Transform]] = {
    "pascal_voc": [],
    "albumentations": [T.ConvertBoundingBoxFormat("xyxy", normalize=True)],
    "coco": [T.ConvertBoundingBoxFormat("xywh")],
    "yolo": [T.ConvertBoundingBoxFormat("cxcywh", normalize=True)],
}
_CROPS = ("CenterCrop", "RandomCrop", "RandomResizedCrop")
_NEVER_CUT = (
    "D4", "HorizontalFlip", "LongestMaxSize", "Pad", "PadIfNeeded", "RandomRotate90", "Resize",
    "SmallestMaxSize", "SquareSymmetry", "Transpose", "VerticalFlip",
)  # fmt: skip


def _parameters_of(step: Any, target: str, name: str) -> Any:
    """Returns the BboxParams or the KeypointParams of the outermost Compose, or None."""
    if target not in step.processors:
        return None
    found = step.processors[target].params
    require(stock_class(found) == ("albumentations", name))
    require(not any(unknown_parameters(found, _PARAMETERS[name].split())))
    # Native steps clip the labels after each step.
    require(found.check_each_transform)
    return found


def _filters(boxes: Any) -> list[T.Transform]:
    require(boxes.min_width == boxes.min_height)
    if not (boxes.min_width or boxes.min_area or boxes.min_visibility or boxes.max_accept_ratio):
        return []
    shape = {"min_visibility": boxes.min_visibility, "max_aspect_ratio": boxes.max_accept_ratio}
    return [T.SanitizeBoundingBoxes(boxes.min_width, boxes.min_area, **shape)]


def _require_one_cut(members: list[Any], state: ImageState) -> None:
    """Albumentations measures what one step leaves of a box, and dlcache what all steps leave."""
    cutting = [
        member
        for member in members
        if not keeps_geometry(member) and (stock_class(member) or ("", ""))[1] not in _NEVER_CUT
    ]
    require(len(cutting) <= 1)
    for member in cutting:
        require(type(member).__name__ in _CROPS and apply_rule(member, state) is not None)


@any_rule("Compose Sequential", f"{_MEMBERS} bbox_params keypoint_params additional_targets")
def _compose(step: Any, state: ImageState) -> Result:
    require_plain(step)
    require(0 <= step.p <= 1)
    if "keypoints" in state.kinds:
        points = _parameters_of(step, "keypoints", "KeypointParams")
        require(points is None or points.format == "xy")
    members, last = list(step.transforms), []
    if "boxes" in state.kinds and (boxes := _parameters_of(step, "bboxes", "BboxParams")):
        if boxes.min_visibility:
            _require_one_cut(members, state)
        # The filters run after each member, and can drop more only after one that moves boxes.
        filters, members = _filters(boxes), []
        for member in step.transforms:
            members += [member] if members and keeps_geometry(member) else [member, *filters]
        if type(step).__name__ == "Compose" and step.main_compose:
            last = list(_FORMATS[boxes.format])
    if step.p == 1:
        return Container("compose", members, last=last)
    require(not last)
    return Container("apply", members, float(step.p))


def _always(member: Any) -> Any:
    """Returns a member as it runs once it is chosen, when its own `p` no longer counts."""
    found = stock_class(member)
    require(found and found[1] != "OneOrOther")  # Its `p` chooses between its members.
    if member.p == 1:
        return member
    forced = copy.deepcopy(member)
    forced.p = 1.0
    return forced


@any_rule("OneOf", f"{_MEMBERS} transforms_ps")
def _one_of(step: Any, state: ImageState) -> Result:
    from albumentations import NoOp

    require_plain(step)
    require(0 <= step.p <= 1 and step.transforms)
    members = [_always(member) for member in step.transforms]
    weights = [step.p * weight for weight in step.transforms_ps]
    require(len(weights) == len(members))
    if step.p < 1:
        members, weights = [*members, NoOp(p=1)], [*weights, 1 - step.p]
    return Container("choice", members, weights)
