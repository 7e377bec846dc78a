"""The same windows from GeoTIFFs, with rasterio in torch's loader."""

import math
import os
import random
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.workload import Context, Measures, made, time_stock_loader
from benchmarks.workloads.windows import scenes
from benchmarks.workloads.windows.scenes import BATCH, COUNT, SCENE_BYTES, SIDE, WINDOW, WINDOWS


def write_geotiff(file: Path, pixels: NDArray[Any]) -> None:
    """These windows read faster from tiles of 128 px than from the default 256."""
    import rasterio

    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    place = {"crs": "EPSG:32616", "transform": rasterio.Affine(0.5, 0, 733000, 0, -0.5, 3725000)}
    storage = {"tiled": True, "blockxsize": 128, "blockysize": 128, "compress": "deflate"}
    with rasterio.open(
        file, "w", "GTiff", SIDE, SIDE, len(bands), dtype=bands.dtype, **place, **storage
    ) as out:
        out.write(bands)


def geotiffs(context: Context) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        order = scenes.order()
        for number in set(order):
            first, *others = (place for place in range(COUNT) if order[place] == number)
            for field, pixels in scenes.make(context, number).items():
                write_geotiff(folder / f"{field}{first}.tif", pixels)
                for place in others:
                    (folder / f"{field}{place}.tif").hardlink_to(folder / f"{field}{first}.tif")

    return made(context.work / "geotiffs", write)


class RandomWindows:
    def __init__(self, folder: Path, keep_open: bool) -> None:
        self.folder = folder
        self.keep_open = keep_open
        self.files: dict[str, Any] = {}

    def __len__(self) -> int:
        return WINDOWS

    def read(self, name: str, window: Any) -> Any:
        import rasterio

        if not self.keep_open:
            with rasterio.open(self.folder / name, driver="GTiff") as file:
                return file.read(window=window)
        if name not in self.files:
            self.files[name] = rasterio.open(self.folder / name, driver="GTiff")
        return self.files[name].read(window=window)

    def fill_tile_cache(self) -> None:
        """GDAL keeps open files' decoded tiles in 5% of the RAM, more than a short run fills."""
        import rasterio

        room = rasterio.env.get_gdal_config("GDAL_CACHEMAX")
        for scene in range(min(COUNT, math.ceil(room / SCENE_BYTES))):
            for field in ("image", "mask"):
                self.read(f"{field}{scene}.tif", None)

    def __getitem__(self, index: int) -> tuple[NDArray[Any], NDArray[Any]]:
        if self.keep_open and not self.files:
            self.fill_tile_cache()
        scene, turns = random.randrange(COUNT), random.randrange(4)
        window = tuple((at, at + WINDOW) for at in random.choices(range(SIDE - WINDOW + 1), k=2))
        image = np.rot90(self.read(f"image{scene}.tif", window), turns, (1, 2))
        mask = np.rot90(self.read(f"mask{scene}.tif", window)[0], turns)
        return np.multiply(image, np.float32(1 / 65535), order="C"), mask.copy()


def rasterio_windows(context: Context, keep_open: bool, extra_workers: int) -> Measures:
    # Otherwise every opening lists the folder, in search of side files.
    os.environ["GDAL_DISABLE_READDIR_ON_OPEN"] = "EMPTY_DIR"
    import rasterio

    folder = geotiffs(context)
    with rasterio.Env():  # The workers inherit it, and need not make one for each file.
        return time_stock_loader(
            context,
            folder,
            RandomWindows(folder, keep_open),
            context.threads + extra_workers,
            batch_size=BATCH,
        )
