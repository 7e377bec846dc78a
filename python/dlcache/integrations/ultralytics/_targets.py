"""Oriented boxes and masks, in the forms that Ultralytics' losses take."""

import itertools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_Floats = NDArray[np.floating[Any]]


def _turned(points: _Floats, angles: _Floats) -> _Floats:
    """The coordinates along each angle's direction, and across it."""
    x, y, cos, sin = points[..., 0], points[..., 1], np.cos(angles), np.sin(angles)
    return np.stack([x * cos + y * sin, y * cos - x * sin], axis=-1)


def oriented_boxes(corners: _Floats, vertices: _Floats, instances: NDArray[np.int64]) -> _Floats:
    """Centre, long side, short side and angle, which is from -45 to 135 degrees.

    Each box lies as the smallest rectangle around its four `corners` does, and just holds what is
    left of it in the image: the `vertices` that `instances` gives to it.
    """
    first, second = np.triu_indices(4, 1)
    sides = corners[:, second] - corners[:, first]
    candidates = np.arctan2(sides[..., 1], sides[..., 0])
    areas = np.ptp(_turned(corners[:, None], candidates[..., None]), axis=2).prod(axis=-1)
    angles = candidates[np.arange(len(corners)), areas.argmin(axis=1)]

    aligned = _turned(vertices, angles[instances])
    starts = np.searchsorted(instances, np.arange(len(corners)))
    low, high = np.minimum.reduceat(aligned, starts), np.maximum.reduceat(aligned, starts)
    centres, sizes = _turned((low + high) / 2, -angles), high - low
    angles = np.where(sizes[:, 0] < sizes[:, 1], angles + np.pi / 2, angles)
    angles = (angles + np.pi / 4) % np.pi - np.pi / 4
    return np.column_stack([centres, sizes.max(axis=1), sizes.min(axis=1), angles])


def class_maps(
    masks: NDArray[Any], classes: _Floats, offsets: NDArray[np.int64], merged: bool
) -> torch.Tensor:
    """For each image, the class of the smallest instance at each cell, or else 0."""
    maps = np.zeros((len(offsets) - 1, *masks.shape[1:]), np.float32)
    for number, (start, stop) in enumerate(itertools.pairwise(offsets)):
        if merged:
            np.insert(classes[start:stop], 0, 0).take(masks[number], out=maps[number], mode="clip")
            continue
        planes = masks[start:stop].view(bool)
        for instance in np.argsort([-np.count_nonzero(plane) for plane in planes]):
            np.copyto(maps[number], classes[start + instance], where=planes[instance])
    return torch.from_numpy(maps)


def as_collated(masks: torch.Tensor, offsets: NDArray[np.int64], merged: bool) -> torch.Tensor:
    """In the dtype that Ultralytics' own batch would have, which depends on the images in it."""
    counts = np.diff(offsets)
    if counts.min() == 0:
        return masks.float()
    return masks.to(torch.int32 if merged and counts.max() > 255 else torch.uint8)
