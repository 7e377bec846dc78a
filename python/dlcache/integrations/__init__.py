"""Drop-in replacements that make popular trainers read their data from a cache.

Each submodule replaces one function or class of a trainer. It builds its own cache on first use,
and takes the augmentation from the trainer's configuration. A submodule imports its trainer, so it
is imported only when you use it. It raises `ImportError` if the trainer is too old.
"""

import importlib
from types import ModuleType

_TRAINERS = ("deeplabcut", "rastervision", "timm", "transformers", "ultralytics", "yolov5")


def __getattr__(name: str) -> ModuleType:
    if name not in _TRAINERS:
        raise AttributeError(
            f"dlcache has no integration named {name!r}. The integrations are "
            f"{', '.join(_TRAINERS)}"
        )
    return importlib.import_module(f"{__name__}.{name}")
