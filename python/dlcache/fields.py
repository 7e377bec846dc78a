"""The kinds of field that a sample can have.

A schema is a dict from names to these objects, such as
`{"image": fields.Image(), "label": fields.Label()}`. A field's kind decides what transforms do to
it and how it is batched. A schema may have several fields of one kind.

In a shape, None marks an axis whose length varies between samples. Coordinates are in pixels of the
stored image, where pixel i covers the range from i up to i + 1. A per-instance field has one row
for each object in the sample, so all per-instance fields of a sample must have the same number of
rows.
"""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from dlcache import _core, _values

__all__ = [
    "Array", "Boxes", "Bytes", "Dense", "Field", "Image", "Keypoints", "Label", "Mask", "Polygons",
    "Target", "Text",
]  # fmt: skip

_Shape = Sequence[int | None]


@dataclasses.dataclass(frozen=True, init=False)
class Field:
    """The base class of all fields. Create a field with one of the subclasses.

    Attributes:
        kind: The name of the subclass in lower case, such as "image".
        dtype: The name of the values' NumPy dtype, such as "uint8".
        shape: The shape of one sample's value, with None for each axis whose length varies.
        per_instance: Whether the first axis has one row for each object in the sample.
        codec: The field's codec, or None to use the writer's.
        quality: The JPEG quality, or None if the field does not set one.
        tile: The side of the field's tiles in pixels, or None to let the writer choose.
    """

    kind: str
    dtype: str
    shape: tuple[int | None, ...]
    per_instance: bool
    codec: str | None
    quality: int | None
    tile: int | None

    def __init__(self) -> None:
        raise TypeError(
            "Field is only a base class. Use one of its subclasses, such as fields.Array"
        )

    def _define(
        self,
        dtype: Any,
        shape: _Shape,
        codec: str | None,
        per_instance: bool = False,
        quality: int | None = None,
        tile: int | None = None,
    ) -> None:
        wanted = {
            "name": "",
            "kind": next(kind for kind, cls in _KINDS.items() if isinstance(self, cls)),
            "dtype": _values.dtype_name(dtype),
            "shape": shape,
            "per_instance": per_instance,
            "codec": codec,
            "quality": quality,
            "tile": tile,
        }
        self._adopt(json.loads(_core.check_field(_values.to_json(wanted, "the field"))))

    def _adopt(self, described: dict[str, Any]) -> None:
        for member in dataclasses.fields(self):
            object.__setattr__(self, member.name, described.get(member.name))
        object.__setattr__(self, "shape", tuple(self.shape))

    @staticmethod
    def _of(described: dict[str, Any]) -> "Field":
        field = object.__new__(_KINDS[described["kind"]])
        field._adopt(described)
        return field


class Image(Field):
    """An upright image of any size, as H x W x C with its channels in RGB order.

    Args:
        dtype: uint8, uint16, int16 or float32.
        channels: The number of channels. With 1, the writer also accepts H x W arrays.
        codec: "raw", "packed", "zstd" or "jpeg". The default is the writer's codec. "packed" needs
            8 or 16 bits. "jpeg" is lossy, and needs uint8 with 1 or 3 channels.
        quality: The quality of the "jpeg" codec, from 1 to 100. The default is the writer's.
        tile: Stores the image as square tiles of this side, from 16 to 4096 pixels. A window or a
            crop then reads only the tiles that it touches.
    """

    def __init__(
        self,
        dtype: Any = "uint8",
        channels: int = 3,
        *,
        codec: str | None = None,
        quality: int | None = None,
        tile: int | None = None,
    ):
        self._define(dtype, (None, None, channels), codec, quality=quality, tile=tile)


class Mask(Field):
    """A segmentation mask, as H x W class or instance numbers.

    Geometric transforms move it with the image, and never interpolate between its values.

    Args:
        dtype: uint8, uint16, int16 or int32.
        codec: "raw", "packed" or "zstd". The default follows the writer's codec. "packed" needs 8
            or 16 bits.
        tile: Stores the mask as square tiles of this side, from 16 to 4096 pixels.
    """

    def __init__(self, dtype: Any = "uint8", *, codec: str | None = None, tile: int | None = None):
        self._define(dtype, (None, None), codec, tile=tile)


class Dense(Field):
    """A target with values for each pixel, such as a depth map, as H x W x C.

    Geometric transforms move it with the image, and never interpolate between its values. No other
    transform changes it.

    Args:
        dtype: uint8, uint16, int16 or float32.
        channels: The number of channels. With 1, the writer also accepts H x W arrays.
        codec: "raw", "packed" or "zstd". The default follows the writer's codec, but is never
            lossy. "packed" needs 8 or 16 bits.
        tile: Stores the values as square tiles of this side, from 16 to 4096 pixels.
    """

    def __init__(
        self,
        dtype: Any = "float32",
        channels: int = 1,
        *,
        codec: str | None = None,
        tile: int | None = None,
    ):
        self._define(dtype, (None, None, channels), codec, tile=tile)


class Label(Field):
    """A class label, as an int64 index into the cache's `classes`. -1 means unlabelled.

    Args:
        per_instance: Stores one label for each object, such as each box, instead of one for the
            whole sample.
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(self, *, per_instance: bool = False, codec: str | None = None):
        self._define("int64", (None,) if per_instance else (), codec, per_instance)


class Target(Field):
    """float32 values that a model predicts, such as a regression target or a multi-label vector.

    NaN means unlabelled. `MixUp` and `CutMix` mix these values as they mix the pixels.

    Args:
        shape: `()` for one number, or `(n,)` for a vector, such as a 0 or 1 for each class.
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(self, shape: Sequence[int] = (), *, codec: str | None = None):
        self._define("float32", shape, codec)


class Boxes(Field):
    """Bounding boxes, as N x 4 float32 with one row of x1, y1, x2, y2 for each instance.

    The coordinates must be finite, with x1 <= x2 and y1 <= y2.

    Args:
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(self, *, codec: str | None = None):
        self._define("float32", (None, 4), codec, per_instance=True)


class Keypoints(Field):
    """Keypoints, as float32 x, y and visibility. By default they are N x K x 3, for N instances.

    To flip keypoints, transforms need to know each point's mirror image, such as the left eye for
    the right eye. Store those indices in the writer's `metadata["flip_index"]`.

    Args:
        leading: The shape without its last axis of 3. The default lets the numbers of instances and
            of points vary.
        per_instance: Whether the first axis counts instances. Pass False for other layouts, such as
            point tracks of shape T x N x 3.
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(
        self, leading: _Shape = (None, None), *, per_instance: bool = True, codec: str | None = None
    ):
        self._define("float32", (*leading, 3), codec, per_instance)


class Polygons(Field):
    """The outlines of instances, as P x 4 float32 with one row for each vertex.

    A row holds x, y, the index of the vertex's instance, and the index of its ring within that
    instance. x and y must be finite.

    Args:
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(self, *, codec: str | None = None):
        self._define("float32", (None, 4), codec)


class Array(Field):
    """An array of numbers that transforms do not change.

    Args:
        dtype: Any numeric NumPy dtype.
        shape: The shape of one sample's value, with up to 8 axes. None marks an axis whose length
            varies. The default is a scalar.
        per_instance: Whether the first axis has one row for each instance. A transform that drops
            an instance then drops its row too.
        codec: "raw" or "zstd". The default follows the writer's codec.
    """

    def __init__(
        self,
        dtype: Any,
        shape: _Shape = (),
        *,
        per_instance: bool = False,
        codec: str | None = None,
    ):
        self._define(dtype, shape, codec, per_instance)


class Text(Field):
    """A `str`, such as a caption. A batch holds a list of them.

    Args:
        codec: "raw" or "zstd". The writer's codec does not apply to this field.
    """

    def __init__(self, *, codec: str | None = None):
        self._define("uint8", (None,), codec)


class Bytes(Field):
    """A `bytes` object. A batch holds a list of them.

    Args:
        codec: "raw" or "zstd". The default follows the writer's codec.
    """

    def __init__(self, *, codec: str | None = None):
        self._define("uint8", (None,), codec)


_KINDS: dict[str, type[Field]] = {
    cls.__name__.lower(): cls
    for cls in (Image, Mask, Dense, Label, Target, Boxes, Keypoints, Polygons, Array, Text, Bytes)
}
