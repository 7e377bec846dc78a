"""Compiling a very large COCO file. The images are tiny, so the labels are what is measured."""

import functools
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.workload import Contender, Context, Measures, Target, Workload, made
from benchmarks.workloads import scale

JSON_BYTES = 500_000_000
WIDTH, HEIGHT = 64, 48
CLASSES = 80
# Annotations for each image: COCO's own number, and that of a crowded set of boxes.
SHAPES = {"polygons": 7, "boxes": 100}


def bodies(shape: str) -> list[str]:
    """Annotations without their ids, each as compact as JSON can be."""
    generator = np.random.default_rng(0)
    texts = []
    for _ in range(1009):
        points = generator.uniform(2, HEIGHT - 2, (generator.integers(4, 60), 2)).round(2)
        box = np.r_[points.min(0), np.ptp(points, axis=0)].round(2).tolist()
        entry = {"category_id": int(generator.integers(CLASSES)), "bbox": box}
        if shape == "polygons":
            entry |= {"segmentation": [points.ravel().tolist()], "area": 1, "iscrowd": 0}
        texts.append(json.dumps(entry, separators=(",", ":"))[1:])
    return texts


def write(shape: str, folder: Path) -> None:
    from PIL import Image

    (folder / "images").mkdir(parents=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "black.png")
    texts, each = bodies(shape), SHAPES[shape]
    with (folder / "instances_train.json").open("w") as out:
        size = count = 0
        while size < JSON_BYTES:
            start = "," if count else '{"annotations":['
            body = texts[count % len(texts)]
            size += out.write(f'{start}{{"id":{count},"image_id":{count // each},{body}')
            count += 1
        images = [
            {"id": number, "file_name": f"{number:012}.png", "width": WIDTH, "height": HEIGHT}
            for number in range(-(-count // each))
        ]
        categories = [{"id": number, "name": f"class {number}"} for number in range(CLASSES)]
        out.write(f'],"images":{json.dumps(images)},"categories":{json.dumps(categories)}}}')
    for image in images:
        (folder / "images" / str(image["file_name"])).symlink_to("../black.png")


def prepare(context: Context) -> None:
    for shape in SHAPES:
        made(context.work / shape, functools.partial(write, shape))


def build(context: Context, shape: str) -> Measures:
    from dlcache._command import EXECUTABLE

    with TemporaryDirectory(dir=context.work) as cache:
        options = ["--long-side", "8", "--jobs", str(context.threads), "--quiet", "--json"]
        done = scale.run(EXECUTABLE, "build", context.work / shape, cache, *options)
    report = json.loads(done.output)
    return {
        "rate": report["samples"] / done.seconds,
        "seconds": done.seconds,
        "instances": report["build"]["counts"]["instances"],
        "peak_rss_mb": done.peak_rss_mb,
    }


WORKLOAD = Workload(
    f"dlcache build of a {JSON_BYTES // 10**6} MB COCO file without spaces: of polygons, "
    f"{SHAPES['polygons']} to an image, and of boxes alone, {SHAPES['boxes']} to an image.",
    "nothing",
    lambda data: data,
    prepare,
    [Contender(f"dlcache, {shape}", build, [{"shape": shape}], once=True) for shape in SHAPES],
    [Target(f"dlcache, {shape}", "peak_rss_mb", at_most=2000) for shape in SHAPES],
)
