"""What the pixels of Raster Vision's sources depend on, and whether they can be kept."""

import copy
import dataclasses
import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import rasterio
from rastervision.core import data as rv

from dlcache.integrations._notices import NotNativeError

# Those whose result for a pixel depends on that pixel alone, each with all that it depends on.
_PER_PIXEL: dict[type, Callable[[Any], Any]] = {
    rv.CastTransformer: lambda step: step.to_dtype.str,
    rv.NanTransformer: lambda step: step.to_value,
    rv.ReclassTransformer: lambda step: list(step.mapping.items()),
    rv.RGBClassTransformer: lambda step: list(step.rgb_int_to_class_tf.mapping.items()),
    rv.StatsTransformer: lambda step: [step.means, step.stds, step.max_stds],
}


@dataclasses.dataclass(frozen=True)
class Fingerprint:
    files: list[str]
    depends: Any


def split_transformers(source: Any) -> tuple[Any, list[Any]]:
    """A copy of the source with its leading per-pixel transformers, and those that are left."""
    steps = list(source.raster_transformers)
    kept = copy.copy(source)
    kept.raster_transformers = list(itertools.takewhile(lambda s: type(s) in _PER_PIXEL, steps))
    return kept, steps[len(kept.raster_transformers) :]


def fingerprint(source: Any) -> Fingerprint:
    """Refuses a source whose edits would pass unnoticed, or whose pixels vary with the window."""
    steps = []
    for step in source.raster_transformers:
        if type(step) not in _PER_PIXEL:
            raise NotNativeError(f"{type(step).__name__} on labels or in a MultiRasterSource")
        steps.append([type(step).__name__, _PER_PIXEL[type(step)](step)])
    if type(source) is rv.RasterioSource:
        own = Fingerprint(_files_of(source), source.bands_to_read)
    elif type(source) is rv.RasterizedSource:
        shapes = source.df
        drawn = [list(shapes.geometry.to_wkb()), shapes["class_id"].tolist()] if len(shapes) else []
        own = Fingerprint([], [drawn, source.background_class_id, source.all_touched])
    elif type(source) is rv.MultiRasterSource:
        own = _of_stack(source)
    else:
        raise NotNativeError(type(source).__name__)
    return Fingerprint(own.files, [own.files, own.depends, list(source.bbox), steps])


def _of_stack(source: Any) -> Fingerprint:
    parts = [fingerprint(part) for part in source.raster_sources]
    grids = [
        [getattr(part.crs_transformer, name, None) for name in ("transform", "image_crs")]
        for part in source.raster_sources
    ]
    if any(grid != grids[0] for grid in grids):
        raise NotNativeError("a MultiRasterSource that resamples each window to one grid")
    order = [np.asarray(source.channel_order), source.primary_source_idx]
    return Fingerprint(
        [f for part in parts for f in part.files], [order, [p.depends for p in parts]]
    )


def _files_of(source: Any) -> list[str]:
    """With sidecars, and the members of mosaics."""
    files = list(source.image_dataset.files)
    for file in files:  # The list grows.
        if not os.path.isfile(file):
            raise NotNativeError("a raster that is streamed or in an archive")
        if file.lower().endswith(".vrt"):
            with rasterio.open(file) as mosaic:
                files += [member for member in mosaic.files if member not in files]
    if len(source.uris) > 1:
        files.remove(source.imagery_path)  # Raster Vision writes that mosaic anew in each run.
    if not files:
        raise NotNativeError("a raster that is streamed or in an archive")
    return [os.path.abspath(file) for file in files]
