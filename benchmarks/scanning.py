"""How long `dlcache build` takes to detect the layout of a large source.

    python -m benchmarks.scanning WORK

The sources are made once in WORK, of hard links. The time runs until the command says what it has
detected, with the folders in the page cache.
"""

import argparse
import io
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from dlcache._command import EXECUTABLE

LINKS_PER_FILE = 30_000


def encoded(pixels: np.ndarray, format: str) -> bytes:
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, format)
    return out.getvalue()


PHOTO = encoded(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), "JPEG")
MASK = encoded(np.pad(np.ones((16, 32), np.uint8), 16), "PNG")


def write_all(root: Path, names: Iterable[str], content: bytes) -> None:
    first = folder = ""
    for number, name in enumerate(names):
        path = f"{root}/{name}"
        if os.path.dirname(path) != folder:
            os.makedirs(folder := os.path.dirname(path), exist_ok=True)
        if number % LINKS_PER_FILE == 0:
            Path(first := path).write_bytes(content)
        else:
            os.link(first, path)


def classes(root: Path, files: int) -> None:
    write_all(root, (f"train/n{n // 1000}/n{n // 1000}_{n}.jpg" for n in range(files)), PHOTO)


def images(root: Path, files: int) -> None:
    write_all(root, (f"{n}.jpg" for n in range(files)), PHOTO)


def yolo(root: Path, files: int) -> None:
    write_all(root, (f"images/train/{n}.jpg" for n in range(files // 2)), PHOTO)
    write_all(root, (f"labels/train/{n}.txt" for n in range(files // 2)), b"0 0.5 0.5 0.2 0.2\n")
    (root / "data.yaml").write_text("train: images/train\nnames: [cat]\n")


def masks(root: Path, files: int) -> None:
    write_all(root, (f"images/{n}.jpg" for n in range(files // 2)), PHOTO)
    write_all(root, (f"masks/{n}.png" for n in range(files // 2)), MASK)


def csv(root: Path, files: int) -> None:
    write_all(root, (f"images/{n}.jpg" for n in range(files)), PHOTO)
    rows = (f"{n}.jpg,class{n % 100}\n" for n in range(files))
    (root / "train.csv").write_text("".join(itertools.chain(["path,label\n"], rows)))


def coco(root: Path, files: int) -> None:
    write_all(root, (f"train/{n}.jpg" for n in range(files)), PHOTO)
    box = {"category_id": 1, "bbox": [1, 1, 9, 9]}
    labels = {
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(files)],
        "annotations": [{"id": n, "image_id": n} | box for n in range(files)],
        "categories": [{"id": 1, "name": "cat"}],
    }
    (root / "instances_train.json").write_text(json.dumps(labels))


SOURCES: list[Callable[[Path, int], None]] = [classes, images, yolo, masks, csv, coco]


def seconds_to_detect(source: Path) -> float:
    command = [str(EXECUTABLE), "build", str(source), f"{source}.dlcache", "--dry-run"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        line = b""
        for line in process.stderr:
            if line.startswith(b"detected"):
                process.kill()
                return time.perf_counter() - start
    raise RuntimeError(f"No layout was detected in {source}: {line!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--files", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=[make.__name__ for make in SOURCES])
    arguments = parser.parse_args()
    print("| Layout | Time |\n|---|---|")
    for make in SOURCES:
        if arguments.only and make.__name__ not in arguments.only:
            continue
        source = arguments.work.resolve() / f"{make.__name__}-{arguments.files}"
        if not source.exists():
            make(source, arguments.files)
        seconds = min(seconds_to_detect(source) for _ in range(arguments.rounds))
        print(f"| {make.__name__} | {seconds:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
