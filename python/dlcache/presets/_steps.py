"""Steps that several recipes share."""

from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# The short sides of multi-scale training on COCO.
COCO_SIDES = tuple(range(480, 801, 32))


def normalized(
    dtype: Any,
    mean: Sequence[float] = IMAGENET_MEAN,
    std: Sequence[float] = IMAGENET_STD,
    mask_dtype: Any = None,
) -> list[T.Transform]:
    return [T.ToDtype(dtype, scale=True, mask_dtype=mask_dtype), T.Normalize(mean, std)]


def require_flag(name: str, value: Any) -> None:
    """Catches a size or a name that was passed in the place of a flag."""
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r:.80}")
