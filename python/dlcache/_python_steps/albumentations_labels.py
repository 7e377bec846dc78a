"""Calls an Albumentations transform inside a Compose that also handles the masks and labels."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._python_steps import forms, instances
from dlcache._sources.values import is_tensor
from dlcache.fields import Field

_TARGETS = {"image": "image", "mask": "mask", "dense": "mask", "boxes": "bboxes"}


def _numbered(rows: NDArray[Any]) -> NDArray[Any]:
    """Appends row numbers, which identify the rows after the transform drops or copies some."""
    return np.column_stack([rows, np.arange(len(rows))]).astype(np.float32)


class AlbumentationsLabels:
    """Passes boxes in the pascal_voc format, and all keypoints and vertices as one xy list."""

    def __init__(self, step: Any, fields: Mapping[str, Field]) -> None:
        self._step, self._fields = step, fields
        self._points = [n for n, field in fields.items() if field.kind in ("keypoints", "polygons")]
        # Each field's keyword. The first mask is "mask", and a later one is such as "mask2".
        self._keywords: dict[str, str] = {}
        for number, (name, field) in enumerate(fields.items()):
            if target := _TARGETS.get(field.kind):
                is_taken = target in self._keywords.values()
                self._keywords[name] = f"{target}{number}" if is_taken else target
        # A nested transform inherits its Compose's processors, whose settings are applied natively.
        own = step.processors.get("bboxes") if getattr(step, "main_compose", False) else None
        self._own_params = own and own.params
        boxes = [name for name, field in fields.items() if field.kind == "boxes"]
        self._boxes = boxes[0] if boxes else None
        if self._boxes and own and own.params.format != "pascal_voc":
            raise ValueError(
                f"this {type(step).__name__} runs entirely in Python, so its bbox_params must use "
                "the format pascal_voc. To get another format, add ConvertBoundingBoxFormat from "
                'dlcache.transforms after it. For yolo, pass it "cxcywh" and normalize=True'
            )
        if len(boxes) > 1:
            raise ValueError(
                f"Albumentations would drop boxes from each of the fields {boxes} separately, so "
                "their rows would no longer match. Use `fields` to load only one of them"
            )

    @functools.cached_property
    def _compose(self) -> Any:
        """Building the Compose modifies the transform, so it is only built in a worker."""
        import albumentations as A

        box_params = copy.copy(self._own_params) or A.BboxParams("pascal_voc")
        box_params.format, box_params.label_fields = "pascal_voc", None
        return A.Compose(
            [self._step],
            bbox_params=box_params if self._boxes else None,
            keypoint_params=A.KeypointParams("xy", remove_invisible=False)
            if self._points
            else None,
            additional_targets={
                keyword: _TARGETS[self._fields[name].kind]
                for name, keyword in self._keywords.items()
                if keyword not in _TARGETS.values()
            },
        )

    def __call__(self, sample: dict[str, Any]) -> dict[str, Any]:
        given = {keyword: sample[name] for name, keyword in self._keywords.items()}
        if self._boxes:
            given["bboxes"] = _numbered(given["bboxes"])
        if self._points:
            points = [sample[name][..., :2].reshape(-1, 2) for name in self._points]
            given["keypoints"] = _numbered(np.concatenate(points))
        result = self._compose(**given)

        changed = {name: result[keyword] for name, keyword in self._keywords.items()}
        for name, value in changed.items():
            kind = self._fields[name].kind
            if kind == "dense" or (kind == "image" and not is_tensor(value)):
                changed[name] = forms.as_array(np.asarray(value))
            elif kind == "mask":
                changed[name] = np.asarray(value)
        if self._points:
            changed |= self._place_points(sample, np.reshape(result["keypoints"], (-1, 3)))
        if self._boxes:
            boxes = np.reshape(changed.pop(self._boxes), (-1, 5))
            rows = np.rint(boxes[:, 4]).astype(np.int64)
            self._require_no_copies(rows)
            changed |= instances.take_instances(sample | changed, self._fields, rows)
            changed[self._boxes] = boxes[:, :4]
        return changed

    def _require_no_copies(self, numbers: NDArray[Any]) -> None:
        if self._points and len(np.unique(numbers)) < len(numbers):
            raise ValueError(
                "the transform duplicated or split labels, as reflect padding does, so dlcache "
                "cannot tell which instance each point belongs to. Use "
                "border_mode=cv2.BORDER_CONSTANT"
            )

    def _place_points(self, sample: dict[str, Any], returned: NDArray[Any]) -> dict[str, Any]:
        numbers = np.rint(returned[:, 2]).astype(np.int64)
        self._require_no_copies(numbers)
        placed, start = {}, 0
        for name in self._points:
            rows = sample[name].reshape(-1, sample[name].shape[-1]).copy()
            own = (numbers >= start) & (numbers < start + len(rows))
            rows[numbers[own] - start, :2] = returned[own, :2]
            is_dropped = ~np.isin(np.arange(len(rows)), numbers[own] - start)
            if self._fields[name].kind == "keypoints":
                rows[is_dropped, 2] = np.minimum(rows[is_dropped, 2], 0)
            elif is_dropped.any():
                raise ValueError(
                    f"the transform dropped some vertices of the polygons in {name!r}. Use "
                    "`fields` to load the samples without that field"
                )
            placed[name] = rows.reshape(sample[name].shape)
            start += len(rows)
        return placed
