"""Tells which of a sample's values are images and masks, and which image is the main one."""

import contextlib
import dataclasses
import functools
import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _inputs, fields
from dlcache._sources import columns, link, values
from dlcache._sources.columns import Column
from dlcache._sources.samples import Seen

_IMAGE_NAMES = ("image", "img", "images", "pixel_values", "picture", "photo")
_EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm")
_IMAGE_DTYPES = ("uint8", "uint16", "int16", "float16", "float32", "float64")
_USUAL_CHANNELS = (1, 3, 4)
# A mask has at most this many values, and a photograph has more.
_FEW_VALUES = 64
# An array with a side of at most this is more likely a table than an image.
_NARROW = 8
_LOOKED_AT = 4


def is_planar(value: Any, channels: Sequence[int] = _USUAL_CHANNELS) -> bool:
    """torch puts an image's channels first, and NumPy last, unless its shape says otherwise."""
    shape: Sequence[int] = getattr(value, "shape", ())
    if len(shape) != 3 or isinstance(value, _inputs.RowSource):
        return False
    first, last = shape[0] in channels, shape[2] in channels
    if first != last:
        return first
    if not first and (shape[0] == shape[1]) != (shape[1] == shape[2]):
        return shape[1] == shape[2]
    return values.is_tensor(value) or (not first and shape[0] < shape[2])


def _path_in(value: Any) -> str | None:
    value = value.get("path") if values.is_encoded_pair(value) and not value.get("bytes") else value
    return os.fsdecode(value) if isinstance(value, str | os.PathLike) else None


def _content(value: Any, size: int = -1) -> bytes:
    """Returns the first bytes of an encoded value, or of the file that it names."""
    if (path := _path_in(value)) is not None:
        with contextlib.suppress(OSError, ValueError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    return file.read(size)
    value = value.get("bytes") if values.is_encoded_pair(value) else value
    is_bytes = isinstance(value, bytes | bytearray | memoryview)
    return bytes(value[: None if size < 0 else size]) if is_bytes else b""


def _pixels(value: Any) -> NDArray[Any] | None:
    """Returns the pixels with channels last. Decoding an encoded image needs Pillow."""
    if isinstance(value, _inputs.RowSource):
        return np.atleast_3d(values.as_numpy(value.read(0, 1)))
    if hasattr(value, "shape"):
        array = np.asarray(values.as_numpy(value))
        return np.atleast_3d(array.transpose(1, 2, 0) if is_planar(value) else array)
    with contextlib.suppress(ImportError, OSError, SyntaxError, ValueError):
        from PIL import Image

        picture = value if values.is_picture(value) else Image.open(io.BytesIO(_content(value)))
        return np.atleast_3d(np.asarray(picture))
    return None


@dataclasses.dataclass(frozen=True)
class Candidate:
    """Values that could be pictures. They are decoded only if a choice depends on it."""

    seen: Seen

    @classmethod
    def of(cls, seen: Seen) -> "Candidate | None":
        for value in seen.values:
            is_array = len(getattr(value, "shape", ())) in (2, 3) and 0 not in value.shape
            is_named_so = (_path_in(value) or "").lower().endswith(_EXTENSIONS)
            if (
                is_array
                or is_named_so
                or values.is_picture(value)
                or values.starts_like_image(_content(value, 64))
            ):
                return cls(seen)
        return None

    @property
    def is_array(self) -> bool:
        return hasattr(self.seen.values[0], "shape")

    @property
    def is_path(self) -> bool:
        return isinstance(self.seen.values[0], str | os.PathLike)

    @functools.cached_property
    def pixels(self) -> list[NDArray[Any]]:
        found = map(_pixels, self.seen.values[:_LOOKED_AT])
        return [pixels for pixels in found if pixels is not None]

    @functools.cached_property
    def sizes(self) -> list[list[int]]:
        """Each has the shorter side first, since a file's orientation may swap them."""
        if isinstance(self.seen.values[0], _inputs.RowSource):
            return [sorted(value.shape[:2]) for value in self.seen.values[:_LOOKED_AT]]
        return [sorted(pixels.shape[:2]) for pixels in self.pixels]

    @property
    def is_narrow(self) -> bool:
        return self.is_array and self.sizes[0][0] <= _NARROW

    @functools.cached_property
    def has_few_values(self) -> bool:
        is_palette = getattr(self.seen.values[0], "mode", "") == "P"
        counts = (len(np.unique(pixels[:: 1 + len(pixels) // 256])) for pixels in self.pixels)
        return is_palette or (bool(self.pixels) and all(count <= _FEW_VALUES for count in counts))

    @property
    def looks_like_mask(self) -> bool:
        """Judges by the pixels alone, and ignores the name."""
        if not self.pixels or self.pixels[0].shape[2] > 1:
            return False
        return self.pixels[0].dtype.name in ("int32", "int64") or self.has_few_values

    def could_be_main(self) -> bool:
        if not self.is_array:
            return True
        first = self.pixels[0]
        if first.dtype.name not in _IMAGE_DTYPES or columns.names_coordinates(self.seen.name):
            return False
        if len(self.seen.values[0].shape) == 2:
            return self.seen.name in _IMAGE_NAMES or first.dtype == np.uint8
        return (
            self.seen.name in _IMAGE_NAMES
            or first.shape[2] in _USUAL_CHANNELS
            or not self.is_narrow
        )

    def as_image(self) -> Column:
        first = self.seen.values[0]
        if isinstance(first, _inputs.RowSource):
            return Column(
                "", self.seen.place, fields.Image(self.pixels[0].dtype, self.pixels[0].shape[2])
            )
        return Column("", self.seen.place, fields.Image(), is_open=True, is_planar=is_planar(first))

    def as_dense(self) -> Column:
        dtype = np.result_type(*(pixels.dtype for pixels in self.pixels))
        field = fields.Dense(
            dtype if dtype.name in ("uint8", "uint16", "int16") else "float32",
            self.pixels[0].shape[2],
        )
        return Column("", self.seen.place, field, is_planar=is_planar(self.seen.values[0]))

    def as_mask(self) -> Column:
        if any(pixels.dtype.kind == "f" and np.any(pixels % 1) for pixels in self.pixels):
            raise link.UsageError(
                f"the sample's value {self.seen.place[-1]!r} looks like a mask, but contains "
                "fractions. Return class numbers instead, or pass a schema that declares it as an "
                "Image"
            )
        of_files = (values.mask_dtype_of_file(_content(value, 64)) for value in self.seen.values)
        dtype = np.result_type(
            "uint8", *filter(None, of_files), *(pixels.dtype for pixels in self.pixels)
        )
        return Column(
            "",
            self.seen.place,
            fields.Mask(dtype if dtype.name in ("uint8", "uint16", "int16") else "int32"),
        )


def _beside(other: Candidate, main: Candidate) -> Column | None:
    """Returns the column of a further image, mask or depth map, or nothing for other values."""
    name = other.seen.name
    is_named_mask = columns.names_a_mask(name)
    if other.is_path:
        # A path beside an image in memory usually says only where that came from.
        is_meant = (
            main.is_path
            or is_named_mask
            or columns.names_depth(name)
            or name in _IMAGE_NAMES
            or (not name and other.looks_like_mask)
        )
        if (
            not is_meant
            or not _content(other.seen.values[0], 1)
            or (main.is_path and other.seen.values == main.seen.values)
        ):
            return None
    # Without Pillow, the sizes of encoded images are unknown.
    fits = other.sizes == main.sizes if other.sizes and main.sizes else not other.is_narrow
    if columns.names_depth(name) and fits and other.pixels:
        return other.as_dense()
    if other.is_array:
        first = other.pixels[0]
        if name == "masks" or (columns.names_coordinates(name) and not is_named_mask):
            return None
        if not (fits or (first.shape[2] == 3 and not other.is_narrow)):
            return None
        if is_named_mask and first.shape[2] not in (1, 3):
            return None
    is_colour_coded = fits and other.has_few_values and not main.has_few_values
    if (
        is_named_mask
        or (fits and other.looks_like_mask)
        or (is_colour_coded and other.pixels[0].shape[2] == 3)
    ):
        return other.as_mask()
    return (
        other.as_image()
        if not other.is_array or other.pixels[0].dtype.name in _IMAGE_DTYPES
        else None
    )


def find_pictures(every: Sequence[Seen]) -> tuple[list[Column], Candidate | None]:
    """Returns the columns of the images and masks, and the main image. They have no names yet."""
    candidates = list(filter(None, map(Candidate.of, every)))
    possible = [candidate for candidate in candidates if candidate.could_be_main()]
    if not possible:
        return [], None

    def doubt(one: Candidate) -> tuple[bool, ...]:
        is_mask = columns.names_a_mask(one.seen.name) or (
            one.seen.place != (0,) and one.looks_like_mask
        )
        return (
            one.seen.name not in _IMAGE_NAMES,
            is_mask or columns.names_depth(one.seen.name),
            one.is_narrow and one.seen.place != (0,),
            one.is_path,
        )

    main = min(possible, key=doubt) if len(possible) > 1 else possible[0]
    others = (_beside(other, main) for other in candidates if other is not main)
    return [main.as_image(), *filter(None, others)], main
