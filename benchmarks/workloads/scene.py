"""Compiling one TIFF scene and its mask, which are far larger than the memory that this takes."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.workload import Contender, Context, Measures, Target, Workload
from benchmarks.workloads import scale

SIDE = 27_000
BLOCK_ROWS = 100


def write(folder: Path) -> None:
    """Each file is one strip, so a reader that decodes whole strips needs all of it in memory."""
    import tifffile

    generator = np.random.default_rng(0)
    blocks = {
        "images": generator.integers(0, 2048, (BLOCK_ROWS, SIDE, 3), np.uint16),
        "masks": generator.integers(0, 8, (BLOCK_ROWS, SIDE), np.uint8),
    }
    for name, block in blocks.items():
        (folder / name).mkdir(parents=True)
        tifffile.imwrite(
            folder / name / "scene.tif",
            (np.roll(block, shift, axis=1) for shift in range(SIDE // BLOCK_ROWS)),
            shape=(SIDE, *block.shape[1:]),
            dtype=block.dtype,
            bigtiff=True,
            rowsperstrip=SIDE,
        )


def build(context: Context) -> Measures:
    from dlcache._command import EXECUTABLE

    with TemporaryDirectory(dir=context.work) as folder:
        source = Path(folder, "scene")
        write(source)
        options = ["--jobs", context.threads, "--quiet", "--json"]
        done = scale.run(EXECUTABLE, "build", source, Path(folder, "cache"), *options)
    return {
        "samples": json.loads(done.output)["samples"],
        "seconds": done.seconds,
        "peak_rss_mb": done.peak_rss_mb,
    }


WORKLOAD = Workload(
    f"dlcache build of a scene of {SIDE:,} by {SIDE:,} pixels with three uint16 bands and a mask.",
    "nothing",
    lambda data: data,
    lambda context: None,
    [Contender("dlcache", build, once=True)],
    [Target("dlcache", "peak_rss_mb", at_most=1000)],
)
