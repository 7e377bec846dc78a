"""The forms that an image or a mask takes in a program: Pillow's, NumPy's and torch's."""

import dataclasses
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache import _values
from dlcache._sources.values import as_numpy, is_picture

_MAX_CHANNELS = 16
# An array with a shorter side is taken for a table, such as one of boxes.
_MIN_SIDE = 5
_MODES = {"L": 1, "RGB": 3}


@dataclasses.dataclass(frozen=True)
class Form:
    """Everything about an image but its size and its values."""

    kind: Literal["pil", "numpy", "tensor"]
    dtype: str
    channels: int
    # The axis of the channels is the first, the last, or absent.
    axis: Literal[-3, -1] | None
    # This is the class of a tensor, such as `tv_tensors.Mask`.
    subclass: type | None = None

    @classmethod
    def of(cls, value: Any) -> "Form | None":
        """Returns None for a value that is no image or mask, or that `restore` could not make."""
        if is_picture(value):
            channels = _MODES.get(value.mode, 0)
            return cls("pil", "uint8", channels, -1 if channels > 1 else None) if channels else None
        is_tensor = isinstance(value, torch.Tensor)
        if is_tensor:
            if vars(value):  # Boxes and keypoints have attributes.
                return None
        elif not (type(value) is np.ndarray and value.dtype.kind in "biuf"):
            return None
        sides: list[int] = list(value.shape)
        axis: Literal[-3, -1] | None = None
        if len(sides) == 3:
            axis = -3 if sides[0] < sides[2] or (is_tensor and sides[0] == sides[2]) else -1
        channels = 1 if axis is None else sides.pop(axis)
        if len(sides) != 2 or min(sides) < _MIN_SIDE or not 1 <= channels <= _MAX_CHANNELS:
            return None
        dtype = _values.dtype_name(value.dtype)
        if is_tensor:
            return cls("tensor", dtype, channels, axis, type(value))
        return cls("numpy", dtype, channels, axis)

    def size_of(self, value: Any) -> tuple[int, int]:
        """Returns the height and the width."""
        if self.kind == "pil":
            return value.height, value.width
        return tuple(value.shape[:2] if self.axis == -1 else value.shape[-2:])

    def to_array(self, value: Any) -> NDArray[Any]:
        """Returns the values as height x width x channels."""
        array = np.asarray(as_numpy(value))
        return np.moveaxis(array, 0, -1) if self.axis == -3 else np.atleast_3d(array)

    def restore(self, array: NDArray[Any]) -> Any:
        """Makes an image of this form from height x width, with or without channels after them."""
        array = np.atleast_3d(array)
        if self.kind == "tensor":
            return self.wrap(self.arrange(torch.from_numpy(array).movedim(-1, 0)).contiguous())
        array = array[..., 0] if self.axis is None else np.moveaxis(array, -1, self.axis)
        return self._from_numpy(np.ascontiguousarray(array, self.dtype))

    def arrange(self, planes: torch.Tensor) -> torch.Tensor:
        """Gives this form's axes and dtype to one image or a batch that has its channels first."""
        planes = planes.to(getattr(torch, self.dtype))
        if self.axis == -3:
            return planes
        return planes.squeeze(-3) if self.axis is None else planes.movedim(-3, -1).contiguous()

    def wrap(self, arranged: torch.Tensor) -> Any:
        """Gives this form's class to one image."""
        if self.subclass is None:
            return self._from_numpy(arranged.numpy())
        return arranged if self.subclass is torch.Tensor else arranged.as_subclass(self.subclass)

    def _from_numpy(self, array: NDArray[Any]) -> Any:
        if self.kind == "numpy":
            return array
        from PIL import Image

        return Image.fromarray(array)


RGB_PICTURE = Form("pil", "uint8", 3, -1)
