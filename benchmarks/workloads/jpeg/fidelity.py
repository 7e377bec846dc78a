"""The quality that both caches are written at, and how much of the photos they keep."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.workload import Context
from benchmarks.workloads.classify import photos

QUALITY = 90
COMPARED = 256


def psnr(context: Context, decode: Callable[[int], Any]) -> float:
    """In decibels, over the first photos. `decode` gives a sample's whole image."""
    squares, count = 0.0, 0
    for i, path in enumerate(photos.files(photos.originals(context))[:COMPARED]):
        error = np.asarray(photos.load_small(path), np.float64) - decode(i)
        squares += np.square(error).sum()
        count += error.size
    return 10 * math.log10(255**2 * count / squares)
