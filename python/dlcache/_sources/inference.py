"""Finds a Python dataset's fields from a few samples, or matches them with a given schema."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _inputs, fields
from dlcache._sources import columns, link, samples, values
from dlcache._sources.columns import Column, Place

_IMAGE_NAMES = ("image", "img", "images", "pixel_values", "picture", "photo")
_IMAGE_EXTENSIONS = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
)
_IMAGE_DTYPES = ("uint8", "uint16", "int16", "float16", "float32", "float64")
_MASK_DTYPES = {
    "bool": "uint8",
    "uint8": "uint8",
    "uint16": "uint16",
    "int8": "int16",
    "int16": "int16",
}
_MASK_MODES = {"1": "uint8", "L": "uint8", "P": "uint8", "I;16": "uint16", "I": "int32"}
_USUAL_CHANNELS = (1, 3, 4)


@dataclasses.dataclass(frozen=True)
class _Seen:
    """The values that some samples have at one place. None of them is None."""

    place: Place
    values: list[Any]

    @property
    def name(self) -> str:
        return samples.name_at(self.place).lower()

    def arrays(self) -> list[NDArray[Any]]:
        """Returns nothing unless every value is a rectangular array of numbers."""
        with contextlib.suppress(ValueError, TypeError):
            arrays = [np.asarray(values.as_numpy(value)) for value in self.values]
            if all(array.dtype.kind in "biufc" for array in arrays):
                return arrays
        return []


def _look(probes: Sequence[Any], place: Place) -> _Seen:
    found = []
    for sample in probes:
        with contextlib.suppress(LookupError, TypeError):
            found.append(Column("", place, fields.Bytes()).find(sample))
    return _Seen(place, [value for value in found if value is not None])


def _is_planar(value: Any, channels: Sequence[int] = _USUAL_CHANNELS) -> bool:
    """torch puts an image's channels first, and NumPy last, unless its shape says otherwise."""
    shape: Sequence[int] = getattr(value, "shape", ())
    if len(shape) != 3 or isinstance(value, _inputs.RowSource):
        return False
    first, last = shape[0] in channels, shape[2] in channels
    if first != last:
        return first
    return values.is_tensor(value) if first else bool(shape[0] < shape[2])


def _file_start(value: Any, with_paths: bool) -> bytes:
    """Returns the first bytes of an encoded value, or of the file that a path names."""
    if values.is_encoded_pair(value):
        value, with_paths = value.get("bytes") or value.get("path"), True
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value[:64])
    if with_paths and isinstance(value, str | os.PathLike):
        with contextlib.suppress(OSError, ValueError):
            if os.path.isfile(value):
                with open(value, "rb") as file:
                    return file.read(64)
    return b""


def _size_of(value: Any) -> tuple[int, ...] | None:
    """Returns the height and the width, unless the image is encoded."""
    if values.is_picture(value):
        return value.height, value.width
    shape = tuple(getattr(value, "shape", ()))
    return (shape[1:] if _is_planar(value) else shape[:2]) or None


def _is_path_of_image(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and os.fsdecode(value).lower().endswith(
        _IMAGE_EXTENSIONS
    )


def _open_image(seen: _Seen) -> Column:
    first = seen.values[0]
    if not isinstance(first, _inputs.RowSource):
        return Column("", seen.place, fields.Image(), is_open=True, is_planar=_is_planar(first))
    rows = np.atleast_3d(first.read(0, 1))
    return Column("", seen.place, fields.Image(rows.dtype, rows.shape[2]))


def _array_picture(seen: _Seen, image: _Seen | None) -> Column | None:
    first = seen.values[0]
    if not hasattr(first, "shape") or len(first.shape) not in (2, 3):
        return None
    is_rows = isinstance(first, _inputs.RowSource)
    dtype = np.asarray(first.read(0, 1) if is_rows else values.as_numpy(first)).dtype
    size = _size_of(first) or (0, 0)
    channels = first.shape[0 if _is_planar(first) else 2] if len(first.shape) == 3 else 1
    is_named = seen.name in _IMAGE_NAMES
    if image is None:
        is_likely = (
            dtype.name == "uint8"
            if len(first.shape) == 2
            else channels < min(size) or channels in _USUAL_CHANNELS
        )
        return (
            _open_image(seen) if dtype.name in _IMAGE_DTYPES and (is_named or is_likely) else None
        )
    # An encoded image's size is unknown here, but a table of labels is narrow.
    image_size = _size_of(image.values[0])
    fits = size == image_size if image_size else min(size) > 8 or columns.names_a_mask(seen.name)
    if (
        channels == 1
        and dtype.kind in "biu"
        and seen.name != "masks"
        and (fits or seen.name == "mask")
    ):
        return Column("", seen.place, fields.Mask(_MASK_DTYPES.get(dtype.name, "int32")))
    is_likely = fits or (channels == 3 and min(size) > 8)
    if dtype.name in _IMAGE_DTYPES and is_likely and not columns.names_coordinates(seen.name):
        return _open_image(seen)
    return None


def _picture(seen: _Seen, image: _Seen | None, with_paths: bool) -> Column | None:
    """Returns the column of an image or a mask. `image` is the first one, once that is known."""
    is_mask = image is not None and columns.names_a_mask(seen.name)
    with_paths |= is_mask or seen.name in _IMAGE_NAMES
    starts = [_file_start(value, with_paths) for value in seen.values]
    if pictures := list(filter(values.is_picture, seen.values)):
        fits = image is not None and _size_of(image.values[0]) in (None, _size_of(pictures[0]))
        dtypes = [_MASK_MODES.get(picture.mode) if fits else None for picture in pictures]
    elif any(map(values.starts_like_image, starts)) or (
        with_paths and _is_path_of_image(seen.values[0])
    ):
        dtypes = [
            values.mask_dtype_of_file(start) for start in starts if values.starts_like_image(start)
        ]
    else:
        return _array_picture(seen, image)
    if is_mask or (image is not None and dtypes and all(dtypes)):
        return Column("", seen.place, fields.Mask(np.result_type("uint8", *filter(None, dtypes))))
    return _open_image(seen)


def _box_format(seen: _Seen) -> str | None:
    """torchvision's BoundingBoxes know their own."""
    named = getattr(getattr(seen.values[0], "format", None), "name", "") if seen.values else ""
    return named.lower() if named in ("XYXY", "XYWH", "CXCYWH") else None


def _boxes(seen: _Seen, box_format: str | None) -> Column | None:
    arrays = seen.arrays()
    own = _box_format(seen)
    if not own and (
        seen.name not in columns.BOX_NAMES
        or not arrays
        or any(a.size and a.shape[-1:] != (4,) for a in arrays)
    ):
        return None
    if not own and not box_format:
        raise columns.ask_for_box_format(samples.name_at(seen.place))
    return Column("", seen.place, fields.Boxes(), box_format=own or box_format)


def _numbers(
    seen: _Seen, arrays: Sequence[NDArray[Any]], is_label: bool, boxes: _Seen | None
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
        and seen.name in columns.CATEGORY_NAMES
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


def _other(seen: _Seen, is_label: bool, boxes: _Seen | None, classes: Sequence[str]) -> Column:
    column = Column("", seen.place, fields.Text())
    if seen.values and all(
        isinstance(value, bytes | bytearray | memoryview) for value in seen.values
    ):
        return dataclasses.replace(column, field=fields.Bytes())
    if seen.values and all(isinstance(value, str | os.PathLike) for value in seen.values):
        is_class = is_label and any(value in classes for value in seen.values)
        return dataclasses.replace(column, field=fields.Label()) if is_class else column
    may_be_coordinates = (
        columns.names_coordinates(seen.name)
        or type(next(iter(seen.values), None)).__name__ == "KeyPoints"
    )
    arrays = seen.arrays()
    if len({array.ndim for array in arrays if array.size}) == 1 or (arrays and boxes):
        with contextlib.suppress(ValueError):
            field = _numbers(seen, arrays, is_label, boxes)
            may_be_coordinates &= field.kind == "array"
            return dataclasses.replace(column, field=field, may_be_coordinates=may_be_coordinates)
    return dataclasses.replace(column, is_json=True, may_be_coordinates=may_be_coordinates)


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
    """Takes plain samples. The first picture is the image, and sizes the masks and the boxes."""
    every = [_look(probes, place) for place in samples.shared_places(probes)]
    found: dict[Place, Column] = {}
    image = None
    # A path beside a picture only says where that came from.
    for with_paths in (False, True):
        for seen in (
            sorted(every, key=lambda seen: columns.names_a_mask(seen.name)) if not image else ()
        ):
            if seen.values and (column := _picture(seen, image, with_paths)):
                found[seen.place], image = column, image or seen
    boxes = None
    for seen in every:
        if seen.place not in found and image and (column := _boxes(seen, box_format)):
            found[seen.place], boxes = column, boxes or seen
    if box_format and not boxes:
        raise link.UsageError(
            f"box_format needs an image, and boxes under a name such as {columns.BOX_NAMES[0]!r}"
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
        result.append(dataclasses.replace(column, name=_name_for(column, is_label, names)))
    return result


def match(
    probes: Sequence[Any], schema: Mapping[str, fields.Field], box_format: str | None
) -> list[Column]:
    """A field takes the value of its name. Those that find none take a tuple's values in order."""
    places = samples.shared_places(probes)
    named = {samples.name_at(place): place for place in reversed(places) if samples.name_at(place)}
    positions = [place for place in places if not samples.name_at(place)]
    if len(unnamed := [name for name in schema if name not in named]) != len(positions):
        raise link.UsageError(
            f"the schema's {unnamed} must be keys of a sample, or one for each value of its tuple. "
            f"It has the keys {list(reversed(named))} and {len(positions)} such value(s)"
        )
    result = []
    for name, field in schema.items():
        seen = _look(probes, named.get(name) or positions.pop(0))
        first = next(iter(seen.values), None)
        result.append(
            Column(
                name,
                seen.place,
                field,
                box_format=_box_format(seen) or box_format if field.kind == "boxes" else None,
                is_planar=field.kind == "image" and _is_planar(first, [field.shape[2] or 0]),
                is_json=field.kind == "text" and isinstance(first, list | tuple | Mapping),
            )
        )
    return result
