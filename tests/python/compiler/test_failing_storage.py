"""A source whose storage fails for a moment is never taken for one with other files in it."""

import io

import layouts
import numpy as np
import pytest
import tifffile
from compiling import encode, noise
from labelling import write
from rebuilding import finish, in_parallel, logged, picture, published, start

# Each has what a failed look could hide: a second split, polygons, a deep mask, a tag, a page.
YOLO = {
    "images/train/a.png": picture(0),
    "images/val/b.png": picture(1),
    "labels/train/a.txt": "0 0.1 0.1 0.9 0.1 0.5 0.9",
    "pets.yaml": "train: images/train\nval: images/val\nnames: [cat]",
}
COCO = layouts.coco("a", "cat") | {"val.json": layouts.coco("a", "cat")["train.json"]}
MASKS = {
    "images/a.png": picture(0),
    "masks/a.png": encode(noise(mode="L").convert("I;16")),
    "ImageSets/Segmentation/val.txt": "a",
}
CLASSES = {"train/cat/a.png": picture(0), "train/dog/b": picture(1), "val/cat/c.png": picture(2)}


def raster(pages):
    out, nodata = io.BytesIO(), (42113, "s", 0, "-9999.0000", False)
    tifffile.imwrite(
        out, np.full((pages, 9, 13), -9999, np.int16), rowsperstrip=3, extratags=[nodata]
    )
    return out.getvalue()


SOURCES = {
    "classes": CLASSES,
    "rasters": {"a.tif": raster(1), "skipped.tif": raster(2)},
    "yolo": YOLO,
    "coco": COCO,
    "masks": MASKS,
    "voc": layouts.voc("a", "cat"),
    "deeplabcut": layouts.deeplabcut("a", "nose"),
    "csv": layouts.csv("a", "cat"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_any_look_that_fails_ends_the_build_or_changes_nothing(source, cache, name):
    write(source, SOURCES[name])
    options = ["--on-error=skip", "--jobs=1", "--codec=raw"]
    settings = {"fault_path": source, "fault_reads": 1, "fault_looks": 1}
    calls = logged("build", source, cache, *options, **settings)[1]
    calls = [call for call in calls if call[0] != "decode"]
    assert {"open", "read", "list"} <= {call for call, _ in calls}

    def misread(at):
        other = cache.with_name(f"cache-{at}")
        process = start(["build", source, other, *options], fault="fail", fault_at=at, **settings)
        status, report = finish(process)
        if status == 0:
            return published(other) != published(cache)
        return published(other) is not None or "Input/output error" not in report["error"]

    # One of the calls that list a folder stands for the rest.
    points = [at for at, call in enumerate(calls) if call[0] != "list" or call != calls[at - 1]]
    wrong = in_parallel(misread, points)
    assert [calls[at] for at, is_wrong in zip(points, wrong, strict=True) if is_wrong] == []
