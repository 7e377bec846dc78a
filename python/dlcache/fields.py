"""The kinds of field that a sample can have. In a shape, None is an axis whose length varies.

Coordinates are pixels of the stored image, where pixel i covers [i, i + 1). A field's `codec`
overrides the writer's. The first axis of a per-instance field counts the sample's instances.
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
    """What all kinds have. Make one through a subclass."""

    kind: str
    dtype: str
    shape: tuple[int | None, ...]
    per_instance: bool
    codec: str | None
    quality: int | None
    tile: int | None

    def __init__(self) -> None:
        raise TypeError("make a field through a subclass, such as fields.Array")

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
    """Height x width x channels, upright, in RGB order: uint8, uint16, int16 or float32.

    The lossy codec "jpeg" takes uint8 with 1 or 3 channels. Its `quality` overrides the writer's.
    `tile` cuts it into squares of that side, so that a window reads only those that it touches.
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
    """Height x width class or instance numbers: uint8, uint16, int16 or int32.

    `tile` is as for `Image`.
    """

    def __init__(self, dtype: Any = "uint8", *, codec: str | None = None, tile: int | None = None):
        self._define(dtype, (None, None), codec, tile=tile)


class Dense(Field):
    """Height x width x channels of a target such as depth: uint8, uint16, int16 or float32.

    Geometric transforms move its values without blending them, and no other transform changes
    them. Its codec is never lossy. `tile` is as for `Image`.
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
    """An int64 class index, or one for each instance. -1 means unlabelled."""

    def __init__(self, *, per_instance: bool = False, codec: str | None = None):
        self._define("int64", (None,) if per_instance else (), codec, per_instance)


class Target(Field):
    """float32 values that a model predicts, and that MixUp and CutMix mix. NaN means unlabelled.

    It is one number, or with a `shape` of `(n,)` a vector, such as a 0 or 1 for each class.
    """

    def __init__(self, shape: Sequence[int] = (), *, codec: str | None = None):
        self._define("float32", shape, codec)


class Boxes(Field):
    """Instances x 4 float32: x1, y1, x2, y2."""

    def __init__(self, *, codec: str | None = None):
        self._define("float32", (None, 4), codec, per_instance=True)


class Keypoints(Field):
    """`leading` x 3 float32: x, y, visibility. By default, instances x points x 3."""

    def __init__(
        self, leading: _Shape = (None, None), *, per_instance: bool = True, codec: str | None = None
    ):
        self._define("float32", (*leading, 3), codec, per_instance)


class Polygons(Field):
    """Vertices x 4 float32: x, y, the vertex's instance, and its ring within that instance."""

    def __init__(self, *, codec: str | None = None):
        self._define("float32", (None, 4), codec)


class Array(Field):
    """Numbers of any dtype and shape, which transforms leave alone."""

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
    """A str."""

    def __init__(self, *, codec: str | None = None):
        self._define("uint8", (None,), codec)


class Bytes(Field):
    """A bytes object."""

    def __init__(self, *, codec: str | None = None):
        self._define("uint8", (None,), codec)


_KINDS: dict[str, type[Field]] = {
    cls.__name__.lower(): cls
    for cls in (Image, Mask, Dense, Label, Target, Boxes, Keypoints, Polygons, Array, Text, Bytes)
}
