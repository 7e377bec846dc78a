"""Turns a sample's values into the bytes and shapes that the compiler takes."""

import base64
import datetime
import decimal
import json
import math
import os
import re
import sys
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _inputs, _values, fields
from dlcache._dataset import RASTER_KINDS
from dlcache._sources import link
from dlcache._sources.columns import Column

# A value's form, dtype and shape, and its bytes.
_Encoded = tuple[list[Any], link.Blob]

_IMAGE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM.{13}\0\0\0|II[*+]\0|MM\0[*+]|P[1-6]\s+[#\d]"
    rb"|....ftyp(avi|he|mif1)|....(JXL |jP  )\r\n",
    re.DOTALL,
)
_TEXT_LIKE = (
    os.PathLike,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    uuid.UUID,
)
_PNG_DEPTH, _PNG_COLOUR_TYPE = 24, 25
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "I;16L", "I;16B", "I", "F")
# A larger RowSource is read a band at a time.
_MAX_HELD_BYTES = 16 << 20


def is_picture(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_encoded_pair(value: Any) -> bool:
    """Returns whether this is Hugging Face's dict of an image's bytes or its path."""
    return isinstance(value, Mapping) and bool(value) and value.keys() <= {"bytes", "path"}


def starts_like_image(content: bytes) -> bool:
    return _IMAGE_START.match(content) is not None


def mask_dtype_of_file(start: bytes) -> str | None:
    """Returns None unless the file is a PNG of grey levels or palette indices."""
    if not start.startswith(b"\x89PNG") or start[_PNG_COLOUR_TYPE:][:1] not in (b"\0", b"\3"):
        return None
    return "uint16" if start[_PNG_DEPTH] == 16 else "uint8"


def as_numpy(value: Any) -> Any:
    if not is_tensor(value):
        return value
    tensor = value.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()


def bytes_of(array: NDArray[Any]) -> link.Blob:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _encode_array(form: str, array: NDArray[Any]) -> _Encoded:
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return [form, native.dtype.name, native.shape], bytes_of(native)


def _encode_file(column: Column, value: Any) -> _Encoded | None:
    """Returns None unless the value is an encoded image or its path."""
    if is_encoded_pair(value):
        value = value.get("path") if value.get("bytes") is None else value["bytes"]
    if isinstance(value, bytes | bytearray | memoryview):
        return ["file"], bytes(value)
    if isinstance(value, str | os.PathLike):
        if "://" in os.fsdecode(value):
            raise ValueError(
                f"{column.name!r} is a URL, but dlcache does not download images. Download them "
                "first"
            )
        return ["path"], os.fsencode(os.path.join(column.folder, os.fsdecode(value)))
    if value is None:
        raise ValueError(f"it has no value for {column.name!r}")
    return None


def _encode_picture(column: Column, picture: Any) -> _Encoded:
    if picture.mode not in _PLAIN_MODES:
        has_alpha = picture.mode in ("PA", "RGBa", "La") or "transparency" in picture.info
        picture = picture.convert("L" if picture.mode == "1" else "RGBA" if has_alpha else "RGB")
    pixels = np.atleast_3d(np.asarray(picture))
    if picture.mode == "I":  # Older versions of Pillow open a 16-bit PNG in this mode.
        pixels = _inputs.to_array(column.name, fields.Image("uint16", 1), pixels)
    return _encode_array("array" if picture.mode == "F" else "picture", pixels)


def _encode_image(column: Column, value: Any) -> _Encoded:
    if is_picture(value):
        return _encode_picture(column, value)
    pixels = np.asarray(as_numpy(value))
    if pixels.ndim == 3 and column.is_planar:
        pixels = pixels.transpose(1, 2, 0)
    if not column.is_open:
        return _encode_array("array", _inputs.to_array(column.name, column.field, pixels))
    pixels = pixels.astype(np.float32, copy=False) if pixels.dtype.kind == "f" else pixels
    return _encode_array("array", pixels[..., None] if pixels.ndim == 2 else pixels)


def _encode_dense(column: Column, value: Any) -> _Encoded:
    """Unlike an image, a Pillow picture is never converted to colours."""
    values = np.asarray(as_numpy(value))
    if values.ndim == 3 and column.is_planar:
        values = values.transpose(1, 2, 0)
    return _encode_array("array", _inputs.to_array(column.name, column.field, values))


def _encode_mask(column: Column, value: Any) -> _Encoded:
    values = np.asarray(as_numpy(value))
    if values.ndim == 3 and values.shape[0] in (1, 3) and np.all(values == values[0]):
        values = values[0]
    elif values.ndim == 3 and values.shape[2] in (1, 3) and np.all(values == values[..., :1]):
        values = values[..., 0]
    if values.ndim != 2:
        raise ValueError(
            f"{column.name!r} has the shape {values.shape}, but a mask must have one channel. "
            "Return class numbers instead, or pass a schema that declares it as an Image"
        )
    return _encode_array("array", _inputs.to_array(column.name, column.field, values))


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, _TEXT_LIKE):
        return str(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"dlcache cannot store a value of type {type(value).__name__}")
    return value.tolist()


def _or_absent(column: Column, value: Any) -> Any:
    """Returns the value, or the field's placeholder for None. Raises if the field has none."""
    field = column.field
    if value is not None:
        return value
    if field.kind in ("text", "bytes"):
        return "" if field.kind == "text" else b""
    if field.shape[:1] == (None,):
        return []
    if field.kind == "label":
        return -1
    if field.dtype.startswith("float") and None not in field.shape:
        return np.full([length or 0 for length in field.shape], np.nan)
    raise ValueError(f"it has no value for {column.name!r}")


def _number_of(column: Column, label: Any) -> Any:
    if isinstance(label, list | tuple):
        return [_number_of(column, one) for one in label]
    if isinstance(label, str) and label not in column.numbers:
        raise ValueError(f"its {column.name!r} is {label!r:.80}, which is not among the classes")
    return column.numbers[label] if isinstance(label, str) else label


def encode_value(column: Column, value: Any) -> _Encoded:
    field = column.field
    if isinstance(value, _inputs.RowSource):
        shape, read = _inputs.to_source(column.name, field, value)
        is_large = math.prod(shape) * np.dtype(field.dtype).itemsize > _MAX_HELD_BYTES
        if is_large and field.kind in (*RASTER_KINDS, "array"):
            return ["rows", field.dtype, shape], b""
        return _encode_array("array", read(0, shape[0]))
    if field.kind in RASTER_KINDS:
        encode = {"image": _encode_image, "dense": _encode_dense, "mask": _encode_mask}[field.kind]
        return _encode_file(column, value) or encode(column, value)
    if field.kind == "label" and type(value) is int and not field.shape:
        return ["array", "int64", ()], value.to_bytes(8, "little", signed=True)
    if column.is_json:
        value = json.dumps(value, default=_as_json, ensure_ascii=False)
    elif field.kind == "text" and isinstance(value, _TEXT_LIKE):
        value = str(value)
    value = _or_absent(column, as_numpy(value))
    if field.kind == "label":
        value = _number_of(column, value)
    if field.kind == "text" and isinstance(value, str):
        text = _values.encode_text(value)
        return ["array", "uint8", [len(text)]], text
    if field.kind == "boxes" and np.shape(value) == (4,):
        value = [value]
    return _encode_array("array", _inputs.to_array(column.name, field, value))


def encode_sample(columns: Sequence[Column], sample: Any) -> link.Message:
    """The blobs may refer to the sample's arrays."""
    encoded = []
    for column in columns:
        try:
            value = column.find(sample)
        except (LookupError, TypeError) as error:
            # torchvision leaves out the keys of the boxes and their labels where there are none.
            if not (
                isinstance(error, KeyError) and (column.is_optional or column.field.per_instance)
            ):
                raise link.BadSampleError(
                    f"it has no value for {column.name!r}, although other samples have one"
                ) from None
            value = None
        try:
            encoded.append(encode_value(column, value))
        except (ValueError, TypeError, OverflowError, OSError, SyntaxError) as error:
            # Pillow raises the last two as it decodes a picture that was opened lazily.
            if link.is_system_fault(error):
                raise
            raise link.BadSampleError(str(error)) from error
    return {"values": [value for value, _ in encoded]}, [blob for _, blob in encoded]
