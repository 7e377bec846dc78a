"""Turns a batch back into samples that a cache can hold: in true colours, with boxes as corners."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _values, fields
from dlcache._loader import Loader
from dlcache._preview_batches import to_numpy

_DRAWN_KINDS = ("mask", "dense", "label", "target", "boxes", "keypoints", "polygons")


@dataclasses.dataclass
class ShownSample:
    """One view of one frame of a sample."""

    index: int
    # The start of its caption, such as "#3 (view 1)".
    name: str
    key: str | None
    schema: dict[str, fields.Field] = dataclasses.field(default_factory=dict)
    values: dict[str, Any] = dataclasses.field(default_factory=dict)

    def add(self, name: str, field: fields.Field, value: NDArray[Any]) -> None:
        self.schema[name], self.values[name] = field, value.astype(field.dtype, copy=False)


def _true_colours(
    image: NDArray[Any], conversion: Mapping[str, Any] | None, is_exact: bool
) -> NDArray[Any]:
    """Returns H x W x 3 in uint8 if `is_exact`, and otherwise floats for the command to stretch."""
    image = np.moveaxis(image, 0, -1)
    is_bytes = image.dtype == np.uint8
    if conversion and not is_bytes and len(conversion["scale"]) == image.shape[-1]:
        scale, bias = (np.array(conversion[key], np.float32) for key in ("scale", "bias"))
        image = (image - bias) / scale
        is_bytes = conversion["dtype"] == "uint8" and bool((scale != 1).any())
    image = image[..., :3] if image.shape[-1] >= 3 else image[..., [0, 0, 0]]
    if is_exact:
        return image if image.dtype == np.uint8 else np.nan_to_num(image).round().clip(0, 255)
    return np.asarray(image / np.float32(255 if is_bytes else 1))


def _to_corners(boxes: NDArray[Any], box_format: tuple[str, bool], size: Any) -> NDArray[Any]:
    name, is_normalized = box_format
    boxes = boxes * ([size[1], size[0]] * 2 if is_normalized else 1)
    start = boxes[:, :2] - (boxes[:, 2:] / 2 if name == "cxcywh" else 0)
    stop = boxes[:, 2:] + (0 if name == "xyxy" else start)
    return np.hstack([start, stop])


def _without_smoothing(shares: NDArray[Any]) -> NDArray[Any]:
    """Label smoothing would put every class into the caption."""
    is_smoothed = len(shares) > 2 and shares.min() < shares.max()
    return np.where(is_smoothed & (shares == shares.min()), 0, shares).round(2)


class _View:
    """The arrays of one view of a batch. A clip's frames count as samples."""

    def __init__(self, loader: Loader, batch: Mapping[str, Any], number: int) -> None:
        self._loader, self._batch, self._number = loader, batch, number
        self._arrays: dict[str, NDArray[Any] | None] = {}

    def _array(self, name: str) -> NDArray[Any] | None:
        if name not in self._arrays:
            value = self._batch.get(name)
            if name in self._loader._views._arrays and isinstance(value, list):
                value = value[self._number]
            self._arrays[name] = None if value is None else to_numpy(value)
        return self._arrays[name]

    def value(self, name: str, row: int, per_instance: bool = False) -> NDArray[Any] | None:
        if (array := self._array(name)) is None:
            return None
        offsets = self._array("instance_offsets" if per_instance else f"{name}_offsets")
        if offsets is not None:
            return array[offsets[row] : offsets[row + 1]]
        frames = self._loader._dataset._frames
        value = np.asarray(array[divmod(row, frames) if frames else row])
        count = self.value("instance_counts", row) if per_instance else None
        return value if count is None else value[:count]

    def key(self, index: int, row: int) -> str | None:
        """A window or a frame has the key of the stored sample that was drawn for it."""
        data = self._loader._dataset
        if not data._core.is_view():
            return data.key(index)
        # A view's last fields are "frame", or "scene" and "origin".
        stored = self.value(list(data.fields)[-1 if data._frames else -2], row)
        return (
            None if stored is None else _values.decode_text(data._core.beneath().key(int(stored)))
        )


def _add_labels(
    sample: ShownSample, name: str, field: fields.Field, value: NDArray[Any], boxes: Any
) -> None:
    """`boxes` has their format, and the size that normalised ones are shares of."""
    if field.kind == "mask":
        sample.add(name, fields.Mask("int32"), value)
    elif field.kind == "dense":
        sample.add(name, fields.Dense(field.dtype), value[0])
    elif field.kind == "boxes":
        sample.add(name, field, _to_corners(value, *boxes))
    elif field.kind == "keypoints":
        points = value.reshape(-1, *value.shape[-2:]) if value.size else np.empty((0, 0, 3))
        sample.add(name, fields.Keypoints(per_instance=False), points)
    elif field.kind == "label" and value.ndim > field.per_instance:
        sample.add(name, fields.Target(value.shape), _without_smoothing(value))
    elif field.kind == "label":
        sample.add(name, field, np.maximum(value, -1))
    else:
        sample.add(name, fields.Target(value.shape) if field.kind == "target" else field, value)


def take_samples(loader: Loader, batch: Mapping[str, Any], count: int) -> list[ShownSample]:
    """Returns each view of the first `count` samples or frames of a batch of fields."""
    data, frames = loader._dataset, loader._dataset._frames or 1
    conversions = json.loads(loader._core.describe_images())
    box_format = _values.box_format(loader._settings()["transforms"])
    found = {name: batch.get(name) for name, field in data.fields.items() if field.kind == "image"}
    listed = {name: x if isinstance(x, list) else [x] for name, x in found.items() if x is not None}
    images = {name: arrays for name, arrays in listed.items() if arrays}
    if not images:
        raise ValueError("the batch has no image to show")
    views = [_View(loader, batch, n) for n in range(max(map(len, images.values())))]
    # Where a last Python step gives its own results, nothing says how it has moved the pixels.
    is_native = loader._hooks.steps.results is None
    is_exact = is_native and loader._hooks.map is None
    is_exact &= all(conversion["dtype"] == "uint8" for conversion in conversions.values())
    indices = to_numpy(batch["index"]).tolist()

    samples = []
    for row in range(min(count, len(indices) * frames)):
        for number, view in enumerate(views):
            index = indices[row // frames]
            name = f"#{index}" + (f" (frame {row % frames})" if data._frames else "")
            name += f" (view {number})" if len(views) > 1 else ""
            sample = ShownSample(index, name, view.key(index, row))
            for name, arrays in images.items():
                array = arrays[min(number, len(arrays) - 1)]
                image = to_numpy(array[divmod(row, frames) if data._frames else row])
                conversion = conversions.get(name, conversions.get(f"{name}.{number}"))
                field = fields.Image("uint8" if is_exact else "float32")
                sample.add(name, field, _true_colours(image, conversion, is_exact))
            size = None if "image_size" in data.fields else view.value("image_size", row)
            boxes = box_format, next(iter(sample.values.values())).shape if size is None else size
            for name, stored in data.fields.items():
                is_shown = is_native or stored.kind in ("label", "target")
                if is_shown and stored.kind in _DRAWN_KINDS:
                    value = view.value(name, row, stored.per_instance)
                    if value is not None:
                        _add_labels(sample, name, stored, value, boxes)
            samples.append(sample)
    return samples
