"""Rasters and transparent drawings, as arrays and as files."""

import io

import numpy as np
import rasterio
from compiling import noise
from PIL import Image

ALPHA = np.asarray(noise(24, 16, "L"))


def raster(bands=3, dtype="uint16", height=37, width=45):
    values = np.random.default_rng(0).uniform(-30000, 30000, (height, width, bands))
    return values.astype(dtype if "float" in dtype else int).astype(dtype)


def geotiff(pixels, **options):
    height, width, count = np.atleast_3d(pixels).shape
    options |= {"height": height, "width": width, "count": count, "dtype": pixels.dtype}
    with rasterio.MemoryFile() as file:
        place = rasterio.Affine(2, 0, 100, 0, -2, 100)
        with file.open(driver="GTiff", transform=place, **options) as out:
            out.write(np.atleast_3d(pixels).transpose(2, 0, 1))
        return file.read()


def drawing(ink, mode="RGBA"):
    image = Image.new("RGB", (24, 16), ink).convert(mode)
    image.putalpha(Image.fromarray(ALPHA))
    return image


def over(content, background, mode="RGB"):
    image = Image.open(io.BytesIO(content)).convert("RGBA")
    behind = Image.new("RGBA", image.size, background)
    return np.atleast_3d(Image.alpha_composite(behind, image).convert(mode))
