"""The workload's sizes, and its rows. What they hold makes no difference to reading them raw."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import caches

# The float32 fields, beside an int64 label.
Shapes = dict[str, tuple[int, ...]]

SHAPES: Shapes = {"signal": (2, 540), "features": (12, 21)}
ROW_BYTES = 8 + sum(4 * math.prod(shape) for shape in SHAPES.values())
ROWS = math.ceil(caches.LEAST_RAW_BYTES / ROW_BYTES)
BATCH = 1024

SMALL_SHAPES: Shapes = {"signal": (16,)}
MANY_ROWS = 8_000_000


def blocks(shapes: Shapes, rows: int) -> Iterator[dict[str, NDArray[Any]]]:
    """Columns of some thousand rows each. No two are equal, so that no two shards are."""
    size = 16384
    generator = np.random.default_rng(0)
    first = {name: generator.random((size, *shape), np.float32) for name, shape in shapes.items()}
    for start in range(0, rows, size):
        count = min(size, rows - start)
        columns = {
            name: column[:count] + np.float32(start / size) for name, column in first.items()
        }
        yield {**columns, "label": generator.integers(0, 2, count)}
