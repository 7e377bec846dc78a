"""Compile an image dataset once, and train from it at memory speed."""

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
    """`dlcache.torch` and `dlcache.detection` are imported, with torch, on first use."""
    if name not in ("torch", "detection"):
        raise AttributeError(f"module 'dlcache' has no attribute {name!r}")
    return _importlib.import_module(f"dlcache.{name}")
