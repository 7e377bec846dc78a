"""Steps that several recipes share."""

from collections.abc import Sequence
from typing import Any

from dlcache import transforms as T

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def normalized(
    dtype: Any, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD, mask_dtype: Any = None
) -> list[T.Transform]:
    return [T.ToDtype(dtype, scale=True, mask_dtype=mask_dtype), T.Normalize(mean, std)]
