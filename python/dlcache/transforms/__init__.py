"""Transforms, with the names, parameters and distributions of torchvision v2's where it has them.

They are plain values, not functions: give a list of them to a loader, which runs it natively, on
images, masks, boxes, keypoints and polygons at once.
"""

from dlcache.transforms._base import Compose, RandomApply, RandomChoice, Transform
from dlcache.transforms._colour import (
    ColorJitter,
    GaussianBlur,
    GaussianNoise,
    Grayscale,
    MotionBlur,
    Normalize,
    RandAugment,
    RandomEqualize,
    RandomErasing,
    RandomGrayscale,
    RandomHSV,
    ToDtype,
)
from dlcache.transforms._geometry import (
    CenterCrop,
    LetterBox,
    Pad,
    PadIfNeeded,
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomKeypointCrop,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotate90,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from dlcache.transforms._instances import (
    PadInstances,
    RenderKeypoints,
    RenderPolygons,
    SanitizeBoundingBoxes,
)
from dlcache.transforms._mixing import CutMix, MixUp, Mosaic

__all__ = [
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "CutMix",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "LetterBox",
    "MixUp",
    "Mosaic",
    "MotionBlur",
    "Normalize",
    "Pad",
    "PadIfNeeded",
    "PadInstances",
    "RandAugment",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHSV",
    "RandomHorizontalFlip",
    "RandomKeypointCrop",
    "RandomPerspective",
    "RandomResizedCrop",
    "RandomRotate90",
    "RandomRotation",
    "RandomVerticalFlip",
    "RenderKeypoints",
    "RenderPolygons",
    "Resize",
    "SanitizeBoundingBoxes",
    "ToDtype",
    "Transform",
]
