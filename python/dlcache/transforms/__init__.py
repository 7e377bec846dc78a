"""Transforms, with the names, parameters and distributions of torchvision v2's where it has them.

They are plain values, not functions: give a list of them to a loader, which runs it natively, on
images, masks, boxes, keypoints and polygons at once.

Images are padded with `fill` and masks with `mask_fill`. `fill` may also be torchvision's dict,
which gives both. If a mask is loaded, a `fill` other than 0 needs a `mask_fill`.

`Mosaic`, `MixUp` and `CutMix` take in other samples, each drawn at random and put through the steps
before, and `MixBatch` mixes the samples of a batch. Their instances are joined, a label becomes a
float32 share for each class, and a target is averaged with the same weights. A label of -1 is
refused, and so is a loaded field that cannot be mixed, such as an array for the whole sample.
"""

# ruff: noqa: F401 (`typing.get_type_hints` looks the names in the classes' annotations up here)
import enum
from collections.abc import Sequence
from typing import Any

from dlcache.transforms._base import CLASSES, Transform
from dlcache.transforms._fill import Fill

globals().update(CLASSES)

__all__ = ["Transform"]
__all__ += CLASSES
