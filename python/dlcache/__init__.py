"""dlcache compiles an image dataset into memory-mapped shards, and loads batches from them.

`build` compiles a dataset into a cache, `Dataset` opens the cache, and `dlcache.torch.DataLoader`
yields batches of tensors from it. Importing `dlcache` does not import torch.
"""

import importlib as _importlib
import types as _types

from dlcache import _core, fields, integrations, presets, samplers, transforms, views
from dlcache._build import build, merge
from dlcache._concat import concat
from dlcache._core import Error
from dlcache._dataset import Dataset
from dlcache._info import info
from dlcache._inputs import RowSource
from dlcache._loader import Loader
from dlcache._preview import preview
from dlcache._stage import stage
from dlcache._writer import Writer

__version__: str = _core.version
__all__ = [
    "Dataset",
    "Error",
    "Loader",
    "RowSource",
    "Writer",
    "build",
    "concat",
    "fields",
    "info",
    "integrations",
    "merge",
    "presets",
    "preview",
    "samplers",
    "stage",
    "transforms",
    "views",
]


def __getattr__(name: str) -> _types.ModuleType:
    """Imports `dlcache.torch` or `dlcache.detection` on first use, since both import torch."""
    if name not in ("torch", "detection"):
        raise AttributeError(f"module 'dlcache' has no attribute {name!r}")
    return _importlib.import_module(f"dlcache.{name}")
