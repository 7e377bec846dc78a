"""The workload's sizes, and its scenes: a small real one, laid side by side."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import caches, inputs
from benchmarks.workload import Context, made

SIDE = 4000
BANDS = 3
WINDOW = 256
BATCH = 32
# In an epoch.
WINDOWS = 100_000
DISTINCT = 3
SCENE_BYTES = SIDE * SIDE * (2 * BANDS + 1)
COUNT = math.ceil(caches.LEAST_RAW_BYTES / SCENE_BYTES)


def order() -> list[int]:
    """Which of the distinct scenes each one repeats. Shards with the same run would be one file."""
    return [int(n) % DISTINCT for n in np.random.default_rng(0).permutation(COUNT)]


def make(context: Context, number: int) -> dict[str, NDArray[Any]]:
    """The real band repeats only beyond any tile, and lies elsewhere in each of the three.

    So no compressor finds a copy of anything, and bands are less alike than real ones are.
    """
    import cv2  # Pillow does not decode planar 16-bit TIFFs.

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns of GeoTIFF's tags.
    generator = np.random.default_rng(number)

    def spread(file: Path, shift: NDArray[Any]) -> NDArray[Any]:
        plane = np.roll(np.asarray(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)), shift, (0, 1))
        return np.tile(plane, [math.ceil(SIDE / length) for length in plane.shape])[:SIDE, :SIDE]

    mask = inputs.mask_beside(context.data)
    assert mask is not None
    shifts = generator.integers(0, SIDE, (BANDS, 2))
    return {
        "image": np.dstack([spread(context.data, shift) for shift in shifts]),
        "mask": spread(mask, shifts[0]),
    }


def prepare(context: Context) -> None:
    import dlcache

    scene = functools.cache(functools.partial(make, context))
    schema = {"image": dlcache.fields.Image("uint16", BANDS), "mask": dlcache.fields.Mask()}

    def write(codec: caches.Codec, path: Path) -> None:
        with dlcache.Writer(path, schema, codec=codec) as out:
            for place, number in enumerate(order()):
                out.add(scene(number), key=f"{place}.tif")

    for codec in caches.CODECS:
        made(caches.cache_path(context, codec), functools.partial(write, codec))
