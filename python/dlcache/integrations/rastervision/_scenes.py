"""Scenes in a cache, as Raster Vision's own sources read them.

Of each scene, the rectangle that its windows can reach is stored. That may pass the scene's edges,
and then holds what the sources give there, such as the labels of a polygon that goes on.
"""

import collections
import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rastervision.core.box import Box
from rastervision.core.data import Scene, SemanticSegmentationLabelSource
from rastervision.pytorch_learner.dataset import RandomWindowGeoDataset, SlidingWindowGeoDataset

from dlcache import Dataset, RowSource, fields
from dlcache.integrations import _automatic
from dlcache.integrations._notices import NotNativeError, notice
from dlcache.integrations.rastervision._sources import fingerprint, split_transformers

_IMAGE_DTYPES = ("uint8", "uint16", "int16", "float32")
_TILE = 256


@dataclasses.dataclass(frozen=True)
class CachedScene:
    """Stands in for a `Scene` where a dataset asks for a window's pixels and labels."""

    scene: Any
    data: Dataset
    row: int
    # The stored rectangle, in the scene's pixels.
    region: Any
    # The image's transformers that must see each chip.
    transformers: list[Any]
    label_dtype: np.dtype[Any]

    def __getitem__(self, window: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        # A subclass of the dataset may choose windows of its own.
        whole = isinstance(window, Box) and all(isinstance(x, int | np.integer) for x in window)
        if not whole or window not in self.region:
            image, labels = self.scene[window]
            return image, labels
        top, left = window.ymin - self.region.ymin, window.xmin - self.region.xmin
        part = slice(top, top + window.height), slice(left, left + window.width)
        image = self.data.read(self.row, "image", part)
        for transformer in self.transformers:
            image = transformer.transform(image)
        return image, self.data.read(self.row, "mask", part)[..., 0].astype(self.label_dtype)


@dataclasses.dataclass(frozen=True)
class _Planned:
    item: _automatic.Item
    # The image's dtype and bands, and the stored labels' dtype.
    form: tuple[str, int, str]
    region: Any
    transformers: list[Any]
    label_dtype: np.dtype[Any]


def cache_scenes(datasets: Sequence[Any], split: str) -> dict[int, CachedScene]:
    """By the `id` of each dataset whose scene can be cached. A notice tells of the others."""
    plans: list[tuple[Any, _Planned]] = []
    for dataset in datasets:
        try:
            plans.append((dataset, _plan(dataset)))
        except NotNativeError as error:
            notice(f"{error} cannot be cached, so Raster Vision reads that data from its source")
    if not plans:
        return {}
    forms = collections.Counter(plan.form for _, plan in plans)
    dtype, bands, label_dtype = form = forms.most_common(1)[0][0]
    if len(forms) > 1:
        notice(
            "the scenes differ in dtype or number of bands, so only the scenes of the most common "
            "kind are cached"
        )
        plans = [(dataset, plan) for dataset, plan in plans if plan.form == form]
    schema = {
        "image": fields.Image(dtype, bands, tile=_TILE)
        if dtype in _IMAGE_DTYPES
        else fields.Array(dtype, (None, None, bands)),
        # An image, since only an image can be resized by the nearest neighbour that OpenCV takes.
        "mask": fields.Image(label_dtype, 1, codec="zstd"),
    }
    items = [plan.item for _, plan in plans]
    folders = [os.path.dirname(file) for item in items for file in map(os.fsdecode, item.files)]
    origin = [os.path.commonpath(folders or ["/"]), split]
    data = _automatic.ensure("rastervision", origin, schema, items, exact=split != "train")
    return {
        id(dataset): CachedScene(
            dataset.scene, data, row, plan.region, plan.transformers, plan.label_dtype
        )
        for row, (dataset, plan) in enumerate(plans)
    }


def _plan(dataset: Any) -> _Planned:
    if not isinstance(dataset, SlidingWindowGeoDataset | RandomWindowGeoDataset):
        raise NotNativeError(type(dataset).__name__)
    scene = dataset.orig_dataset
    if type(scene) is not Scene:
        raise NotNativeError(type(scene).__name__)
    if type(scene.label_source) is not SemanticSegmentationLabelSource:
        raise NotNativeError("a scene without a plain SemanticSegmentationLabelSource")
    pixels, transformers = split_transformers(scene.raster_source)
    labels = scene.label_source
    prints = [fingerprint(pixels), fingerprint(labels.raster_source)]
    region = _reach(dataset)

    # A source remembers the dtype and bands that all its transformers give.
    dtype, bands = pixels.dtype_raw, len(pixels.channel_order)
    for step in pixels.raster_transformers:
        dtype, bands = step.get_out_dtype(dtype), step.get_out_channels(bands)
    label_dtype = np.dtype(labels.raster_source.dtype)
    stored = label_dtype.name if label_dtype.kind == "u" and label_dtype.itemsize < 4 else "int16"

    def rows(source: Any, start: int, stop: int) -> NDArray[Any]:
        # Raster Vision blanks what lies past a scene only in a window that touches the scene.
        top = min(region.ymin + start, scene.extent.ymax - 1)
        left = min(region.xmin, scene.extent.xmax - 1)
        band: NDArray[Any] = source[Box(top, left, region.ymin + stop, region.xmax)]
        return band[region.ymin + start - top :, region.xmin - left :]

    def load() -> dict[str, RowSource]:
        return {
            "image": RowSource((*region.size, bands), lambda *band: rows(pixels, *band)),
            "mask": RowSource(region.size, lambda *band: rows(labels, *band)),
        }

    files = [file for part in prints for file in part.files]
    # A scene's id may be drawn anew in each run.
    key = os.path.basename(files[0]) if files else ""
    depends = [[part.depends for part in prints], list(region)]
    item = _automatic.Item(key, files, load, depends=depends)
    return _Planned(item, (dtype.name, bands, stored), region, transformers, label_dtype)


def _reach(dataset: Any) -> Any:
    """The least box that holds every window that the dataset can give."""
    if isinstance(dataset, SlidingWindowGeoDataset):
        corners = np.array([tuple(window) for window in dataset.windows])
        if corners.dtype.kind != "i":
            raise NotNativeError("a window with fractional pixel coordinates")
        return Box(*corners[:, :2].min(0).tolist(), *corners[:, 2:].max(0).tolist())
    if not dataset.has_aoi_polygons:
        return Box(*map(int, dataset.extent))
    left, top, right, bottom = dataset.aoi.bounds
    down, across = (0, 0) if dataset.within_aoi else dataset.max_size
    return Box(
        math.floor(top) - down,
        math.floor(left) - across,
        math.ceil(bottom) + down,
        math.ceil(right) + across,
    )
