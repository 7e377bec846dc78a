"""Rejects a Python transform that would silently misbehave at its position in the list."""

from collections.abc import Mapping, Sequence
from typing import Any

from dlcache import _translation, _values
from dlcache._python_steps.albumentations_labels import AlbumentationsLabels
from dlcache._python_steps.calls import Call, name_of
from dlcache._python_steps.segment import Segment
from dlcache.fields import Field


def _has_boxes(fields: Mapping[str, Field]) -> bool:
    return any(field.kind == "boxes" for field in fields.values())


def require_possible(call: Call, fields: Mapping[str, Field], before: list[dict[str, Any]]) -> None:
    """`before` describes the transforms that come earlier in the list."""
    name = name_of(call.step)
    if call.moves_pixels and _values.find_steps(before, "PadBatch"):
        raise ValueError(f"{name} may move pixels, so it must come before PadBatch")
    # torchvision's own steps follow the format that the boxes say they have.
    assumes_format = not type(call.step).__module__.startswith("torchvision.")
    is_converted = _values.box_format(before) != ("xyxy", False)
    if call.with_labels and _has_boxes(fields) and is_converted and assumes_format:
        raise ValueError(
            f"{name} comes after a change of the box format, but it would still receive boxes as "
            "x1, y1, x2, y2 in pixels, because the loader converts them last. Move it before that "
            "change"
        )


def require_effect(call: Call) -> None:
    """Rejects a v2.Lambda that would skip the image, because it is not among its types."""
    if _translation.library_of(call.step) != "torchvision.v2" or name_of(call.step) != "Lambda":
        return
    from PIL import Image
    from torchvision import tv_tensors

    types = call.step.types
    if call.form == "pil" and tv_tensors.Image in types and not issubclass(Image.Image, types):
        raise ValueError(
            "this Lambda applies to tv_tensors.Image, so it would skip the Pillow image that it "
            "receives. Add PIL.Image.Image to its types, or move it after ToImage"
        )


def require_no_lost_rows(described: list[dict[str, Any]], segments: Sequence[Segment]) -> None:
    if not any(step["keep_lost"] for step in _values.find_steps(described, "PadInstances")):
        return
    for segment in segments:
        for call in segment.calls:
            if isinstance(call.with_labels, AlbumentationsLabels) and _has_boxes(segment.fields):
                raise ValueError(
                    f"{name_of(call.step)} drops the boxes that leave the image, so PadInstances "
                    "cannot keep their rows. Replace it with a native transform, or pass "
                    "keep_lost=False"
                )
