"""The workload's scenes: parts of a real one, each with the outlines of its buildings."""

import json
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.workload import Context, made

# That of SpaceNet's tiles.
SIDE = 650
BANDS = 3
COUNT = 64
# Degrees to a pixel.
STEP = 2.0**-18


def write(context: Context, folder: Path) -> None:
    """Plain striped files, which are the quickest for Raster Vision to read."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns of GeoTIFF's tags.
    band, mask = (
        np.asarray(cv2.imread(str(file), cv2.IMREAD_UNCHANGED))
        for file in (context.data, inputs.mask_beside(context.data))
    )
    band, mask = np.tile(band, (3, 3)), np.tile(mask, (3, 3))
    folder.mkdir()
    (folder / "statistics.json").write_text(json.dumps([band.mean(), band.std()]))
    generator = np.random.default_rng(0)
    for number in range(COUNT):
        corners = generator.integers(0, min(band.shape) - SIDE, (BANDS, 2))
        parts = [np.s_[top : top + SIDE, left : left + SIDE] for top, left in corners]
        pixels = np.dstack([band[part] for part in parts])
        cv2.imwrite(str(folder / f"{number}.tif"), pixels, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        (folder / f"{number}.tif.aux.xml").write_text(
            "<PAMDataset><SRS>EPSG:4326</SRS>"
            f"<GeoTransform>0, {STEP}, 0, 0, 0, {-STEP}</GeoTransform></PAMDataset>"
        )
        outlines, _ = cv2.findContours(mask[parts[0]], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        rings = [cv2.approxPolyDP(outline, 1.5, True)[:, 0] * (STEP, -STEP) for outline in outlines]
        shapes = [
            {"type": "Polygon", "coordinates": [[*ring.tolist(), ring[0].tolist()]]}
            for ring in rings
            if len(ring) > 2
        ]
        features = [{"type": "Feature", "geometry": shape, "properties": {}} for shape in shapes]
        (folder / f"{number}.geojson").write_text(
            json.dumps({"type": "FeatureCollection", "features": features})
        )


def prepare(context: Context) -> None:
    made(context.work / "scenes", lambda folder: write(context, folder))
