"""Generated YOLO datasets of coloured rectangles, and measures of the batches made from them."""

import json
import os
import shutil

import cv2
import matplotlib
import numpy as np
from scipy import stats

# By class, in RGB order. The background has none of them.
COLOURS = np.array([(250, 40, 40), (40, 250, 40), (40, 40, 250)], np.uint8)
SIZES = [(90, 120), (120, 90), (100, 100), (48, 60), (75, 160)]
FLIP_INDEX = [1, 0, 3, 2]


def rectangles(rng, height, width):
    """Turned, and apart from each other: at most one in each quarter of the image."""
    for quarter in rng.permutation(4)[: rng.integers(0, 5)]:
        centre = (0.25 + 0.5 * np.array(divmod(quarter, 2))) * (width, height)
        sides = rng.uniform(0.16, 0.34, 2) * min(height, width)
        yield rng.integers(3), cv2.boxPoints((tuple(centre), tuple(sides), rng.uniform(0, 90)))


def row(task, corners):
    low, high = corners.min(0), corners.max(0)
    if task in ("segment", "obb"):
        return corners.ravel()
    box = [*(low + high) / 2, *(high - low)]
    return box if task != "pose" else [*box, *np.c_[corners, [2, 2, 1, 0]].ravel()]


def write_set(folder, task, counts=(48, 11), sizes=SIZES):
    """Returns what a trainer takes as `data`."""
    rng = np.random.default_rng(0)
    for split, count in zip(("train", "val"), counts, strict=True):
        for number in range(count):
            height, width = sizes[number % len(sizes)]
            image = cv2.resize(rng.integers(60, 190, (6, 6, 3), np.uint8), (width, height))
            lines = []
            for label, corners in rectangles(rng, height, width):
                inner = np.rint((corners - 0.5) * 16).astype(np.int32)
                cv2.fillPoly(image, [inner], COLOURS[label].tolist(), shift=4)
                numbers = row(task, corners / (width, height))
                lines.append(" ".join([str(label), *(f"{value:.6f}" for value in numbers)]))
            path = folder / "images" / split / f"{number}.png"
            if task == "classify":
                path = folder / split / f"class {number % 3}" / path.name
            else:
                labels = folder / "labels" / split / f"{number}.txt"
                labels.parent.mkdir(parents=True, exist_ok=True)
                labels.write_text("\n".join(lines))
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), image[..., ::-1])
    settings = {"path": str(folder), "train": "images/train", "val": "images/val"}
    settings["names"] = ["red", "green", "blue"]
    if task == "pose":
        settings |= {"kpt_shape": [4, 3], "flip_idx": FLIP_INDEX}
    (folder / "data.yaml").write_text(json.dumps(settings))
    return str(folder if task == "classify" else folder / "data.yaml")


def pixel_measures(images):
    pixels = images.float().flatten(2)
    means = {f"mean of channel {c}": pixels[:, c].mean(1) for c in range(pixels.shape[1])}
    return means | {"variance": pixels.flatten(1).var(1)}


def box_measures(boxes, owners, images):
    names = ("x", "y", "width", "height", "angle")[: boxes.shape[1]]
    counts = {"count": np.bincount(owners.long(), minlength=images)}
    return counts | dict(zip(names, boxes.T, strict=True))


def gather(loader, measure, samples):
    """Each measure over as many epochs as give that many samples."""
    epochs = -(-samples // len(loader.dataset))
    found = [measure(batch) for _ in range(epochs) for batch in loader]
    return {name: np.concatenate([part[name] for part in found]) for name in found[0]}


def assert_alike(ours, theirs):
    """By Kolmogorov-Smirnov. Values of one image are not independent, so the bound is wide."""
    assert ours.keys() == theirs.keys()
    for name, values in ours.items():
        bound = 2.5 * np.sqrt(1 / len(values) + 1 / len(theirs[name]))
        distance = stats.ks_2samp(values.round(3), theirs[name].round(3), method="asymp").statistic
        assert distance < bound, f"{name}: {values.mean()} against {theirs[name].mean()}"


def stay_offline(folder):
    """Before Ultralytics is imported. It would fetch a font, and write to the user's settings."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=folder, NO_ALBUMENTATIONS_UPDATE="1")
    os.environ.update(YOLO_AUTOINSTALL="false", YOLOV5_CONFIG_DIR=f"{folder}/Ultralytics")
    os.makedirs(f"{folder}/Ultralytics", exist_ok=True)
    font = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
    shutil.copyfile(font, f"{folder}/Ultralytics/Arial.ttf")
