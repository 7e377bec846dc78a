"""Generates a small labelled dataset, and previews it through the YOLO preset.

python examples/preview.py docs/preview.png
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import dlcache
from dlcache import fields, presets

WIDTH, HEIGHT = 320, 240
# For each class, how far from its centre each corner is.
SHAPES = {"triangle": [1.0] * 3, "hexagon": [0.9] * 6, "star": [1.0, 0.45] * 5}
SCHEMA = {
    "image": fields.Image(),
    "boxes": fields.Boxes(),
    "categories": fields.Label(per_instance=True),
    "keypoints": fields.Keypoints((None, 2)),
    "polygons": fields.Polygons(),
}


def draw_sample(rng: np.random.Generator) -> dict[str, Any]:
    """Two shapes side by side. A shape's keypoints are its centre and its first corner."""
    image = Image.new("RGB", (WIDTH, HEIGHT), tuple(rng.integers(40, 110, 3).tolist()))
    sample: dict[str, Any] = {name: [] for name in SCHEMA}
    for instance, across in enumerate((0.26, 0.74)):
        category = int(rng.integers(len(SHAPES)))
        reach = np.array(list(SHAPES.values())[category]) * rng.uniform(45, 70)
        angles = 2 * np.pi * (rng.random() + np.arange(len(reach)) / len(reach))
        centre = np.array([across * WIDTH, rng.uniform(0.35, 0.65) * HEIGHT])
        corners = centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        colour = tuple(rng.integers(170, 240, 3).tolist())
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), colour)
        sample["boxes"].append([*corners.min(axis=0), *corners.max(axis=0)])
        sample["categories"].append(category)
        sample["keypoints"].append([[*centre, 2], [*corners[0], 2]])
        sample["polygons"] += [[x, y, instance, 0] for x, y in corners]
    return sample | {"image": np.asarray(image)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Previews a generated dataset of shapes.")
    parser.add_argument("output", help="the PNG file to write")
    output = parser.parse_args().output
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        cache, config = Path(folder, "shapes.dlcache"), Path(folder, "loader.json")
        with dlcache.Writer(cache, SCHEMA, classes=list(SHAPES)) as out:
            for number in range(32):
                out.add(draw_sample(rng), key=f"shapes/{number:02}.png")
        loader = dlcache.Loader(
            dlcache.Dataset(cache), transforms=presets.yolo(WIDTH, flip_index=()), seed=0
        )
        config.write_text(json.dumps(loader.config()))
        options = ["--config", str(config), "--count", "6", "--long-side", "280", "-o", output]
        subprocess.run([sys.executable, "-m", "dlcache", "preview", cache, *options], check=True)


if __name__ == "__main__":
    main()
