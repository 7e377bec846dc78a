"""The usual recipes, as plain lists of transforms to use or to change."""

from dlcache.presets._detr import detr, rtdetr
from dlcache.presets._self_supervised import byol, dino, simclr
from dlcache.presets._timm import timm
from dlcache.presets._torchvision import classification, detection, imagenet, segmentation
from dlcache.presets._trainers import deeplabcut, yolo

__all__ = ["byol", "classification", "deeplabcut", "detection", "detr", "dino", "imagenet", "rtdetr", "segmentation", "simclr", "timm", "yolo"]
