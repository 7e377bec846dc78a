"""Class folders for timm's datasets."""

import numpy as np
from PIL import Image

# By class, in RGB order.
COLOURS = np.array([(250, 10, 10), (10, 250, 10), (10, 10, 250)], np.uint8)
SIZES = [(60, 80), (80, 60), (70, 70), (24, 30), (50, 110)]


def write_folder(root, count, *, plain=False):
    """Each image is smooth noise in the tint of its class, or with `plain` only that colour."""
    rng = np.random.default_rng(count)
    for number in range(count):
        label, (height, width) = number % 3, SIZES[number % len(SIZES)]
        pixels = COLOURS[label] // 3 + rng.integers(0, 170, (5, 5, 3), np.uint8)
        picture = Image.fromarray(COLOURS[[[label]]] if plain else pixels)
        path = root / f"class {label}" / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.resize((width, height), Image.Resampling.BICUBIC).save(path)
    return str(root)
