"""Calls a transform as torchvision v2 does: with an image and a target dict of TVTensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dlcache._python_steps import forms, instances
from dlcache._sources.values import is_tensor
from dlcache.fields import Field

_POINTS = ("keypoints", "polygons")


class TorchvisionLabels:
    """The target holds every loaded image, mask and label except the first image, by field name.

    The instances' classes are under "labels", where torchvision looks for them.
    """

    def __init__(self, step: Any, fields: Mapping[str, Field]) -> None:
        self._step, self._fields = step, fields
        self._first = next(name for name, field in fields.items() if field.kind == "image")
        self._boxes = next((name for name, f in fields.items() if f.kind == "boxes"), None)
        classes = [name for name, f in fields.items() if f.kind == "label" and f.per_instance]
        self._keys = {classes[0]: "labels"} if classes and "labels" not in fields else {}

    def __call__(self, sample: dict[str, Any]) -> dict[str, Any]:
        image = sample[self._first]
        size = tuple(image.shape[-2:]) if is_tensor(image) else forms.as_array(image).shape[:2]
        names = {
            self._keys.get(name, name): name
            for name in self._fields
            if name in sample and name != self._first
        }
        target = {key: _wrap(sample[n], self._fields[n].kind, size) for key, n in names.items()}
        result = self._step(_wrap(image, "image", size), target)
        if not (isinstance(result, tuple | list) and len(result) == 2) or not (
            isinstance(result[1], Mapping) and result[1].keys() == names.keys()
        ):
            raise TypeError(
                "a transform that takes (image, target) must return both, and the target must keep "
                f"exactly the keys {list(names)}. To add values, use map="
            )
        changed = {n: _unwrap(result[1][key], self._fields[n].kind) for key, n in names.items()}
        return {self._first: result[0]} | self._join(sample, changed)

    def _join(self, sample: dict[str, Any], changed: dict[str, Any]) -> dict[str, Any]:
        """If the transform dropped boxes, drops the same instances from the other fields too."""
        rows = None
        if self._boxes and len(changed[self._boxes]) != len(sample[self._boxes]):
            rows = instances.rows_among(changed[self._boxes], sample[self._boxes])
            if rows is None and any(field.kind in _POINTS for field in self._fields.values()):
                raise ValueError(
                    "the transform both moved boxes and changed their number, so dlcache cannot "
                    "tell which keypoints and polygons remain. Split it into two transforms"
                )
        kept = {} if rows is None else instances.take_instances(sample, self._fields, rows)
        for name, value in changed.items():
            field = self._fields[name]
            is_filtered = name in kept and len(value) != len(sample[name])
            if field.kind in _POINTS:
                value = instances.with_points((kept if is_filtered else sample)[name], value, name)
            if rows is not None and name in kept and not is_filtered:
                value = instances.take_instances({name: value}, {name: field}, rows)[name]
            changed[name] = value
        return changed


def _wrap(value: Any, kind: str, size: tuple[int, ...]) -> Any:
    import torch
    from torchvision import tv_tensors

    if kind == "image":
        return tv_tensors.Image(value) if is_tensor(value) else value
    if kind in ("mask", "dense"):
        # Few of torch's operations take uint16.
        value = value.astype(np.int32) if value.dtype == np.uint16 else value
        return tv_tensors.Mask(np.moveaxis(value, -1, 0).copy() if kind == "dense" else value)
    if kind == "boxes":
        return tv_tensors.BoundingBoxes(value.copy(), format="XYXY", canvas_size=size)
    if kind in _POINTS:
        return tv_tensors.KeyPoints(value[..., :2].copy(), canvas_size=size)
    return torch.tensor(value)


def _unwrap(value: Any, kind: str) -> Any:
    if kind == "image":
        return value
    if kind == "boxes" and not _are_corners(value):
        raise ValueError(
            "the transform returned boxes that are not x1, y1, x2, y2, but the loader needs XYXY. "
            "To get another format, end the list with ConvertBoundingBoxFormat from "
            "dlcache.transforms. With normalize=True, it also divides by the image's size"
        )
    return forms.as_array(value) if kind == "dense" else np.asarray(value)


def _are_corners(boxes: Any) -> bool:
    array = np.asarray(boxes)
    is_reversed = array.ndim == 2 and array.shape[1] == 4 and (array[:, 2:] < array[:, :2]).any()
    return getattr(getattr(boxes, "format", None), "name", "XYXY") == "XYXY" and not is_reversed
