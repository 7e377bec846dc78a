"""Trainers that read from a cache. Each module is imported, with its trainer, on first use."""

import importlib
from types import ModuleType

_TRAINERS = ("deeplabcut", "rastervision", "timm", "transformers", "ultralytics", "yolov5")


def __getattr__(name: str) -> ModuleType:
    if name not in _TRAINERS:
        raise AttributeError(f"there is no integration {name!r}; there are {list(_TRAINERS)}")
    return importlib.import_module(f"{__name__}.{name}")
