"""Common augmentation recipes.

Each function returns a plain list of `dlcache.transforms`. Pass it to a loader as `transforms=`, or
edit it first.
"""

from dlcache.presets._detr import detr, rtdetr
from dlcache.presets._self_supervised import byol, dino, simclr
from dlcache.presets._timm import timm
from dlcache.presets._torchvision import classification, detection, imagenet, segmentation
from dlcache.presets._trainers import deeplabcut, yolo

__all__ = [
    "byol",
    "classification",
    "deeplabcut",
    "detection",
    "detr",
    "dino",
    "imagenet",
    "rtdetr",
    "segmentation",
    "simclr",
    "timm",
    "yolo",
]
