"""The workload's sizes, and its videos: one sequence of frames, repeated under new names."""

import math
import shutil
from pathlib import Path

from PIL import Image

from benchmarks import caches, inputs
from benchmarks.workload import Context, made

LENGTH = 8
CROP = (384, 512)
BATCH = 4


def repeated(context: Context) -> Path:
    """A folder of frames for each video of the cache."""
    return context.work / "repeated"


def prepare(context: Context) -> None:
    import dlcache

    def link(folder: Path) -> None:
        frames = sorted(inputs.files_in(context.data, inputs.JPEG), key=lambda f: int(f.stem))
        with Image.open(frames[0]) as frame:
            count = math.ceil(caches.LEAST_RAW_BYTES / (len(frames) * 3 * math.prod(frame.size)))
        for video in range(count):
            (folder / str(video)).mkdir(parents=True)
            for number, original in enumerate(frames):
                file = folder / f"{video}/{number:06}.jpg"
                if video == 0:
                    shutil.copyfile(original, file)
                else:
                    file.hardlink_to(folder / "0" / file.name)

    source = made(repeated(context), link)
    made(
        caches.cache_path(context, "raw"),
        lambda path: dlcache.build(source, path, format="frames", quiet=True),
    )
