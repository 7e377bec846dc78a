"""Draws a small classification dataset of triangles, squares and circles, in class folders."""

import argparse
import itertools
import random
from pathlib import Path

from PIL import Image, ImageDraw

CORNERS = {"triangle": 3, "square": 4, "circle": 60}


def draw_shapes(folder: Path, each: int = 600) -> Path:
    draws = random.Random(0)
    for (name, corners), i in itertools.product(CORNERS.items(), range(each)):
        blotches = Image.frombytes("RGB", (16, 12), draws.randbytes(16 * 12 * 3))
        image = blotches.point(lambda level: level // 2).resize((500, 375))
        circle = (draws.uniform(200, 300), draws.uniform(160, 215), draws.uniform(90, 140))
        colour = tuple(draws.randint(150, 255) for _ in range(3))
        ImageDraw.Draw(image).regular_polygon(circle, corners, draws.uniform(0, 360), colour)
        (folder / name).mkdir(parents=True, exist_ok=True)
        image.save(folder / name / f"{i}.jpg", quality=90)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder to create")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} already exists. Choose another name.")
    draw_shapes(folder)
