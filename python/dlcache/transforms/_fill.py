"""torchvision's dict forms of `fill` and `dtype`, which give images and masks a value each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_Value = float | Sequence[float] | None
Fill = _Value | Mapping[Any, _Value]

# What each class stands for as a key, by its package and name, so that torch need not be imported.
_ROLES = {
    ("torchvision", "Image"): "image",
    ("torch", "Tensor"): "image",
    ("PIL", "Image"): "image",
    ("torchvision", "Mask"): "mask",
    ("torchvision", "BoundingBoxes"): "unused",
    ("torchvision", "KeyPoints"): "unused",
}


def _role_of(key: Any, transform: str, parameter: str = "fill") -> str:
    if isinstance(key, str) and key == "others":
        return key
    if isinstance(key, type):
        package = key.__module__.partition(".")[0]
        if role := _ROLES.get((package, key.__name__)):
            return role
    raise ValueError(
        f"{transform}: {parameter} has the unsupported key {key!r:.80}. Use torchvision's "
        'tv_tensors.Image, tv_tensors.Mask or "others"'
    )


def _as_class(value: Any) -> int | None:
    """Returns the value as a fill for masks, or None if it is not one integer."""
    numbers = np.ravel(0 if value is None else value)
    if numbers.size == 1 and numbers.dtype.kind in "iuf" and float(numbers[0]).is_integer():
        return int(numbers[0])
    return None


def split_fill(fill: Fill, mask_fill: int | None, transform: str) -> tuple[_Value, int | None]:
    """Returns the fill of images and that of masks. Either is None if it was not given."""
    if not isinstance(fill, Mapping):
        return fill, mask_fill
    values: dict[str, _Value] = {}
    for key, value in fill.items():
        role = _role_of(key, transform)
        if (
            role == "image"
            and role in values
            and not np.array_equal(np.array(values[role]), np.array(value))
        ):
            raise ValueError(
                f"{transform}: fill has two values for images, {values[role]!r:.80} and "
                f"{value!r:.80}. Keep only the entry for tv_tensors.Image"
            )
        values[role] = value
    others = values.get("others")
    if "mask" in values:
        number = _as_class(values["mask"])
        if number is None:
            raise ValueError(
                f"{transform}: the fill for masks must be one integer, not {values['mask']!r:.80}"
            )
        if mask_fill not in (None, number):
            raise ValueError(
                f"{transform}: fill has the value {number} for masks, but mask_fill is "
                f"{mask_fill!r:.80}. Pass only one of them"
            )
        mask_fill = number
    elif mask_fill is None:
        mask_fill = _as_class(others)
        if mask_fill is None and "image" in values:
            raise ValueError(
                f'{transform}: the "others" entry of fill applies to masks, so it must be one '
                f"integer, not {others!r:.80}"
            )
    return values.get("image", others), mask_fill


def split_dtype(dtypes: Mapping[Any, Any], mask_dtype: Any) -> tuple[Any, Any]:
    """Returns the dtype of images and that of masks, which is None if they are not cast."""
    values = {_role_of(key, "ToDtype", "dtype"): value for key, value in dtypes.items()}
    dtype = values.get("image", values.get("others"))
    if dtype is None:
        raise ValueError("ToDtype: dtype must have an entry for tv_tensors.Image")
    if "mask" in values and mask_dtype is not None:
        raise ValueError("ToDtype: dtype has an entry for masks, so do not pass mask_dtype too")
    return dtype, values.get("mask", values.get("others") if mask_dtype is None else mask_dtype)
