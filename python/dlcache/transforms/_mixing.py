"""Transforms that take in other samples, each drawn at random and put through the steps before.

Their instances are joined, a label becomes a float32 share for each class, and a target is averaged
with the same weights. A label of -1 is refused, and so is a loaded field that cannot be mixed, such
as an array for the whole sample.
"""

import dataclasses

from dlcache.transforms._base import Size, Transform
from dlcache.transforms._fill import Fill


@dataclasses.dataclass(frozen=True)
class Mosaic(Transform):
    """Four samples meet at a random point in the middle half of a canvas of twice `size`."""

    size: Size
    _: dataclasses.KW_ONLY
    fill: Fill = None
    mask_fill: int | None = None


@dataclasses.dataclass(frozen=True)
class MixUp(Transform):
    """Blends in another sample of the same size, with a share from Beta(alpha, alpha)."""

    alpha: float = 1.0
    num_classes: int | None = None


@dataclasses.dataclass(frozen=True)
class CutMix(Transform):
    """Pastes in a rectangle of another sample of the same size."""

    alpha: float = 1.0
    num_classes: int | None = None
