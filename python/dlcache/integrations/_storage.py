"""Where the integrations keep their caches, with which codec, and how much of them in RAM."""

import contextlib
import fcntl
import math
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dlcache import _core, _values, fields

# The size is only an estimate, so raw pixels must leave this share of the disk free.
_SPARE_DISK = 0.1


def folder() -> Path:
    if chosen := os.environ.get("DLCACHE_DIR"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dlcache"


def ram_budget() -> int | None:
    budget = os.environ.get("DLCACHE_RAM_BUDGET")
    return _values.as_bytes(budget, "DLCACHE_RAM_BUDGET") if budget else None


def fixed_codec(schema: Mapping[str, fields.Field], exact: bool) -> str | None:
    """Returns the codec, unless it depends on the size. `exact` rules out a lossy one."""
    images = [field for field in schema.values() if field.kind == "image" and not field.codec]
    codec = os.environ.get("DLCACHE_CODEC")
    if not codec:
        # Floats would take zstd, which is too slow to choose unasked.
        return None if images and all(field.dtype != "float32" for field in images) else "raw"
    if codec not in _core.codecs:
        raise ValueError(f"DLCACHE_CODEC must be one of {', '.join(_core.codecs)}, not {codec!r}")
    suits = all(field.dtype == "uint8" and field.shape[2] in (1, 3) for field in images)
    return "zstd" if codec == "jpeg" and (exact or not suits) else codec


def pixel_bytes(schema: Mapping[str, fields.Field], sample: Mapping[str, Any]) -> int:
    """Returns the raw size of the sample's images and masks. It reads no row source."""
    return sum(
        math.prod(np.shape(value)) * np.dtype(schema[name].dtype).itemsize
        for name, value in sample.items()
        if schema[name].kind in ("image", "mask")
    )


@contextlib.contextmanager
def choosing() -> Iterator[None]:
    """Lets one process of a node at a time choose a codec, so that all its ranks agree."""
    folder().mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder(), os.O_RDONLY)
    try:
        # Where locks fail, ranks at worst write a cache of each codec.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile shares it.
        os.close(descriptor)


def raw_fits(size: float) -> bool:
    """Returns whether so many bytes fit both the RAM budget and the disk."""
    budget = ram_budget()
    room = (1 - _SPARE_DISK) * shutil.disk_usage(folder()).free
    return size <= min(_core.usual_ram_budget() if budget is None else budget, room)
