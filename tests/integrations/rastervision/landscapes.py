"""Generated scenes, and the two learners that are compared on them."""

import json
import tempfile

import cv2
import numpy as np
import rasterio
import torch
from rastervision import pytorch_learner as rv
from rastervision.core.data import ClassConfig
from rastervision.core.data.utils import make_ss_scene

from dlcache.integrations.rastervision import SemanticSegmentationLearner
from dlcache.integrations.rastervision._loader import WindowLoader

Sliding = rv.SemanticSegmentationSlidingWindowGeoDataset
Random = rv.SemanticSegmentationRandomWindowGeoDataset
# Degrees to a pixel.
STEP = 2.0**-14
HEIGHT, WIDTH = 150, 190
AOI = [(12, 9), (170, 20), (150, 140), (30, 110)]


def classes():
    names, colors = ["roof", "road", "ground"], ["red", "blue", "black"]
    return ClassConfig(names=names, colors=colors, null_class="ground")


def write_raster(path, pixels, step=STEP, **options):
    height, width, bands = pixels.shape
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(step, 0, 0, 0, -step, 0)}
    with rasterio.open(
        path, "w", "GTiff", width, height, bands, dtype=pixels.dtype, **place, **options
    ) as file:
        file.write(pixels.transpose(2, 0, 1))
    return str(path)


def write_polygons(path, rings, labels=None):
    features = [
        {
            "type": "Feature",
            "properties": {"class_id": labels[number] if labels else 0},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[(x * STEP, -y * STEP) for x, y in [*ring, ring[0]]]],
            },
        }
        for number, ring in enumerate(rings)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


def landscape(seed, dtype="uint8", bands=3, size=(HEIGHT, WIDTH)):
    """Pixels that brighten to the right, their labels, and the polygons that both show."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, size[::-1], (14, 1, 2))
    rings = (
        (centres + np.array([(-14, -9), (12, -13), (15, 11), (-8, 14)])).round().astype(np.int32)
    )
    labels = np.full(size, 2, np.uint8)
    for number, ring in enumerate(rings):
        cv2.fillPoly(labels, [ring], number % 2)
    shade = (labels[..., None] == np.arange(bands) % 3) * 120 + rng.integers(1, 60, (*size, bands))
    shade += np.linspace(0, 70, size[1]).astype(int)[:, None]
    return (shade * (1 if dtype == "uint8" else 100)).astype(dtype), labels, rings.tolist()


def write_scene(folder, seed=0, *, aoi=None, **options):
    """The files of a scene, as the keywords of `make_ss_scene`."""
    pixels, _, rings = landscape(seed, **options)
    return {
        "image_uri": write_raster(folder / f"{seed}.tif", pixels, photometric="MINISBLACK"),
        "label_vector_uri": write_polygons(folder / f"{seed}.json", rings, [0, 1] * 7),
        "aoi_uri": write_polygons(folder / f"{seed}-aoi.json", [aoi]) if aoi else [],
    }


def open_scene(files, **source):
    return make_ss_scene(class_config=classes(), image_raster_source_kw=source, **files)


def learner(kind, folder, train, valid=None, *, batch=4, bands=3, workers=0, **options):
    data = rv.SemanticSegmentationGeoDataConfig(
        class_config=classes(), num_workers=workers, img_channels=bands, preview_batch_limit=1
    )
    config = rv.SemanticSegmentationLearnerConfig(
        data=data, solver=rv.SolverConfig(batch_sz=batch, lr=0.3), log_tensorboard=False
    )
    options.setdefault("model", torch.nn.Conv2d(bands, 3, 1))
    output = tempfile.mkdtemp(dir=folder)
    return kind(config, output, train, train if valid is None else valid, **options)


def ours(folder, *datasets, **options):
    return learner(SemanticSegmentationLearner, folder, *datasets, **options)


def stock(folder, *datasets, **options):
    return learner(rv.SemanticSegmentationLearner, folder, *datasets, **options)


def assert_same_batches(folder, dataset, *, native=True, levels=0, **options):
    """Labels are equal, and pixels within so many levels of 255 and a rounding of float32."""
    given = ours(folder, dataset, workers=2 * native, **options).valid_dl
    wanted = stock(folder, dataset, **options).valid_dl
    assert isinstance(given, WindowLoader) == native
    assert len(given) == len(wanted) > 0
    for (x, y), (stock_x, stock_y) in zip(given, wanted, strict=True):
        assert x.is_cuda == y.is_cuda == (native and torch.cuda.is_available())
        torch.testing.assert_close(y.cpu(), stock_y, rtol=0, atol=0)
        torch.testing.assert_close(x.cpu(), stock_x, rtol=2e-7, atol=levels / 255, equal_nan=True)
        assert x.is_contiguous()
        assert y.is_contiguous()
