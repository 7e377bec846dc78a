"""Finds a Python dataset's fields from a few samples, or matches them with a given schema."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import fields
from dlcache._dataset import CHANNEL_KINDS
from dlcache._plural import counted
from dlcache._sources import columns, link, pictures, samples
from dlcache._sources.columns import Column
from dlcache._sources.samples import Seen

# The numbers in a row of points or boxes, perhaps with a class and a score.
_ROW_LENGTHS = range(2, 7)


def _box_format(seen: Seen) -> str | None:
    """Returns the format that a torchvision BoundingBoxes carries."""
    named = getattr(getattr(seen.values[0], "format", None), "name", "") if seen.values else ""
    return named.lower() if named in ("XYXY", "XYWH", "CXCYWH") else None


def _boxes(seen: Seen, box_format: str | None) -> Column | None:
    arrays = seen.arrays()
    own = _box_format(seen)
    if not own and (
        (seen.name not in columns.BOX_NAMES and (seen.name or not box_format))
        or not arrays
        or any(a.size and a.shape[-1:] != (4,) for a in arrays)
    ):
        return None
    if not own and not box_format:
        raise columns.ask_for_box_format(samples.name_at(seen.place))
    return Column("", seen.place, fields.Boxes(), box_format=own or box_format)


def _numbers(
    seen: Seen, arrays: Sequence[NDArray[Any]], is_label: bool, boxes: Seen | None
) -> fields.Field:
    filled = [array for array in arrays if array.size] or arrays
    dtype = np.result_type(*{array.dtype for array in filled})
    lengths = zip(*(array.shape for array in filled), strict=True)
    shape = [found[0] if len(set(found)) == 1 else None for found in lengths]
    per_instance = (
        boxes is not None
        and bool(shape)
        and [len(a) for a in arrays] == [len(np.reshape(a, (-1, 4))) for a in boxes.arrays()]
    )
    if shape and (per_instance or len(filled) < len(arrays)):
        shape[0] = None
    if (
        per_instance
        and len(shape) == 1
        and (seen.name in columns.CATEGORY_NAMES or is_label)
        and (dtype.kind in "iu" or not filled[0].size)
    ):
        return fields.Label(per_instance=True)
    if seen.name == "keypoints" and len(shape) in (2, 3) and shape[-1] == 3:
        return fields.Keypoints(shape[:-1], per_instance=per_instance and len(shape) == 3)
    if is_label and not shape and dtype.kind in "iu" and min(map(int, arrays)) >= -1:
        return fields.Label()
    if is_label and dtype.kind == "f" and len(shape) <= 1 and None not in shape:
        return fields.Target(filled[0].shape)
    return fields.Array(dtype, shape, per_instance=per_instance)


def _may_be_coordinates(seen: Seen, image: pictures.Candidate, names: Sequence[str]) -> bool:
    """Returns whether an unrecognised value looks like pixel coordinates."""
    if columns.names_coordinates(seen.name) or (seen.name in ("x", "y") and {"x", "y"} <= {*names}):
        return True
    arrays = [array for array in seen.arrays() if array.size]
    if not arrays:
        keys = re.findall(r"'(\w+)':", repr(seen.values[:4]))
        return any(map(columns.names_coordinates, keys)) or {"x", "y"} <= {*keys}
    first = arrays[0]
    if (
        first.ndim >= 2
        and image.sizes
        and image.sizes[0] in map(sorted, (first.shape[:2], first.shape[-2:]))
    ):
        return True
    is_vague = (
        not seen.name
        or seen.name in (*columns.LABEL_NAMES, "targets")
        or type(seen.values[0]).__name__ == "KeyPoints"
    )
    is_rows = (first.ndim >= 2 and first.shape[-1] in _ROW_LENGTHS) or {
        array.shape for array in arrays
    } == {(4,)}
    # Coordinates that are fractions of the image's size stay correct after a resize.
    return is_vague and is_rows and any(np.any(np.abs(array[..., -2:]) > 1.5) for array in arrays)


def _other(seen: Seen, is_label: bool, boxes: Seen | None, classes: Sequence[str]) -> Column:
    column = Column("", seen.place, fields.Text())
    if not seen.values:
        return dataclasses.replace(column, field=fields.Label()) if is_label else column
    if all(isinstance(value, bytes | bytearray | memoryview) for value in seen.values):
        return dataclasses.replace(column, field=fields.Bytes())
    if all(isinstance(value, str | os.PathLike) for value in seen.values):
        is_class = is_label and any(value in classes for value in seen.values)
        return dataclasses.replace(column, field=fields.Label()) if is_class else column
    arrays = seen.arrays()
    if len({array.ndim for array in arrays if array.size}) == 1 or (arrays and boxes):
        with contextlib.suppress(ValueError):
            return dataclasses.replace(column, field=_numbers(seen, arrays, is_label, boxes))
    return dataclasses.replace(column, is_json=True)


def _with_gaps(column: Column, seen: Seen) -> Column:
    """A missing whole number becomes NaN, as in pandas, unless that would round others."""
    field = column.field
    if (
        field.kind == "array"
        and not field.shape
        and all(abs(number) <= 2**53 for number in seen.arrays())
    ):
        field = fields.Array(np.result_type(field.dtype, np.float64))
    return dataclasses.replace(column, field=field, is_optional=True)


def _name_for(column: Column, is_label: bool, taken: Sequence[str]) -> str:
    kind = column.field.kind
    if name := samples.name_at(column.place):
        parent = samples.name_at(column.place[:-1]) if len(column.place) > 1 else ""
        return columns.unused_name(f"{parent}_{name}" if name in taken and parent else name, taken)
    name = kind if kind in ("image", "mask", "boxes", "text", "bytes") else "value"
    name = "label" if is_label and name == "value" else name
    name = "input" if name == "value" and column.place == (0,) else name
    return name if name not in (*taken, "value") else f"{name}_{column.place[-1]}"


def infer(probes: Sequence[Any], box_format: str | None, classes: Sequence[str]) -> list[Column]:
    """Takes plain samples. The main image comes first, since masks and boxes follow its size."""
    every = [Seen.at(probes, place) for place in samples.shared_places(probes)]
    of_pictures, image = pictures.find_pictures(every)
    every.sort(key=lambda seen: image is None or seen is not image.seen)
    found = {column.place: column for column in of_pictures}
    boxes = None
    for seen in every:
        if seen.place not in found and image and (column := _boxes(seen, box_format)):
            found[seen.place], boxes = column, boxes or seen
    if box_format and not boxes:
        raise link.UsageError(
            "box_format needs samples that have an image, and boxes under a key such as "
            f"{columns.BOX_NAMES[0]!r}"
        )
    result: list[Column] = []
    for seen in every:
        names = [column.name for column in result]
        is_label = (
            seen.name in columns.LABEL_NAMES
            if seen.name
            else "label" not in names and seen.place != (0,)
        )
        column = found.get(seen.place) or _other(seen, is_label, boxes, classes)
        if len(seen.values) < len(probes):
            column = _with_gaps(column, seen)
        if image and (column.is_json or column.field.kind in ("array", "target")):
            suspect = _may_be_coordinates(seen, image, [other.name for other in every])
            column = dataclasses.replace(column, may_be_coordinates=suspect)
        result.append(dataclasses.replace(column, name=_name_for(column, is_label, names)))
    return result


def match(
    probes: Sequence[Any], schema: Mapping[str, fields.Field], box_format: str | None
) -> list[Column]:
    """Matches fields to a sample's keys by name, and the remaining ones to its tuple in order."""
    places = samples.shared_places(probes)
    named = {samples.name_at(place): place for place in reversed(places) if samples.name_at(place)}
    positions = [place for place in places if not samples.name_at(place)]
    if len(unnamed := [name for name in schema if name not in named]) != len(positions):
        raise link.UsageError(
            "the schema does not match the samples. Each field must be named after a key of the "
            f"sample, or else match one value of its tuple. The fields {unnamed} match no key, and "
            f"a sample has the keys {list(reversed(named))} and "
            f"{counted(len(positions), 'unnamed value')}"
        )
    result = []
    for name, field in schema.items():
        seen = Seen.at(probes, named.get(name) or positions.pop(0))
        first = next(iter(seen.values), None)
        result.append(
            Column(
                name,
                seen.place,
                field,
                box_format=_box_format(seen) or box_format if field.kind == "boxes" else None,
                is_planar=field.kind in CHANNEL_KINDS
                and pictures.is_planar(first, [field.shape[2] or 0]),
                is_json=field.kind == "text" and isinstance(first, list | tuple | Mapping),
            )
        )
    return result
