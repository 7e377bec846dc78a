"""Converts an image between its three forms: a Pillow image, a tensor and a NumPy array."""

import functools
import importlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlcache._sources.values import is_picture, is_tensor
from dlcache._translation import Form

_PIXEL_DTYPES = ("uint8", "uint16", "int16", "float32")
_PILLOW_CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}


class ImageFormat(NamedTuple):
    form: Form
    dtype: str
    channels: int


def fits_pillow(dtype: str, channels: int) -> bool:
    return dtype == "uint8" and channels in _PILLOW_CHANNELS.values()


def format_of(value: Any, channels: int) -> ImageFormat | None:
    """Returns None unless native transforms can take the value. `channels` is the input's count."""
    if is_picture(value):
        count = _PILLOW_CHANNELS.get(value.mode)
        return ImageFormat("pil", "uint8", count) if count else None
    if not (is_tensor(value) or isinstance(value, np.ndarray)) or value.ndim != 3:
        return None
    dtype = str(value.dtype).removeprefix("torch.")
    found = (
        ImageFormat("tensor", dtype, value.shape[0])
        if is_tensor(value)
        else ImageFormat("numpy", dtype, value.shape[2])
    )
    # Any other channel count suggests that the axes are not in the usual order for this form.
    return found if dtype in _PIXEL_DTYPES and found.channels in (1, 3, 4, channels) else None


def describe_value(value: Any) -> str:
    if is_picture(value):
        return f"a Pillow image of mode {value.mode}"
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"a {type(value).__name__} with dtype {value.dtype} and shape {tuple(value.shape)}"
    return f"a {type(value).__name__}"


def as_array(image: Any) -> NDArray[Any]:
    """Returns an image of any form as height x width x channels, without a copy where possible."""
    if is_tensor(image):
        array: NDArray[Any] = image.detach().numpy()
        return np.moveaxis(array, 0, -1) if array.ndim == 3 else array[..., None]
    if is_picture(image) and (channels := _PILLOW_CHANNELS.get(image.mode)):
        return np.ndarray((image.height, image.width, channels), np.uint8, image.tobytes())
    array = np.asarray(image)
    return array[..., None] if array.ndim == 2 else array


def convert(image: Any, form: Form) -> Any:
    """Returns the image in this form. An array that has to be made is dense and writable."""
    if form == "numpy":
        return np.require(as_array(image), requirements=["C", "W"])
    if form == "tensor":
        import torch

        if is_tensor(image):
            return image
        return torch.from_numpy(
            np.require(np.moveaxis(as_array(image), -1, 0), requirements=["C", "W"])
        )
    return image if is_picture(image) else to_pillow(as_array(image))


def to_pillow(array: NDArray[Any]) -> Any:
    """Returns a copy."""
    height, width, channels = array.shape
    if array.dtype != np.uint8 or channels == 2:
        return _pillow().fromarray(np.array(array[..., 0] if channels == 1 else array))
    mode = next(mode for mode, count in _PILLOW_CHANNELS.items() if count == channels)
    return _pillow().frombytes(mode, (width, height), np.ascontiguousarray(array).data)


@functools.cache
def _pillow() -> Any:
    return importlib.import_module("PIL.Image")
