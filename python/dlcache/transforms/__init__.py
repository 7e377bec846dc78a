"""Transforms that a loader runs natively, on images, masks, boxes, keypoints and polygons together.

A transform is a plain value that holds its parameters. You cannot call it on an image. Instead,
pass a list of transforms to a loader, which applies them in order. Transforms that torchvision v2
also has use its names, parameters and random distributions.

Images are padded with `fill`, and masks with `mask_fill`. If a mask is loaded and `fill` is not 0,
you must pass `mask_fill` too. `fill` can also be torchvision's dict, which sets both.

`Mosaic`, `MixUp`, `CutMix` and `MixBatch` combine several samples into one. The result has the
instances of all of them. A class label becomes a float32 vector with a weight for each class, and a
target is averaged with the same weights. A label of -1 raises an error, and so does a loaded field
that cannot be mixed, such as an array that describes the whole sample.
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
