"""Keeps a sample's per-instance fields aligned when a Python transform drops some of its boxes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache.fields import Field


def take_instances(
    sample: Mapping[str, Any], fields: Mapping[str, Field], rows: NDArray[Any]
) -> dict[str, Any]:
    """Returns these rows of every per-instance field. A row may be listed more than once."""
    taken = {}
    for name, field in fields.items():
        if field.per_instance:
            taken[name] = sample[name][rows]
        elif field.kind == "polygons":
            vertices = sample[name]
            parts = [vertices[vertices[:, 2] == row] for row in rows]
            taken[name] = np.concatenate([vertices[:0], *parts])
            taken[name][:, 2] = np.repeat(np.arange(len(rows)), [len(part) for part in parts])
    return taken


def rows_among(kept: NDArray[Any], given: NDArray[Any]) -> NDArray[Any] | None:
    """Returns each kept box's row in `given`, or None if a kept box has been changed."""
    remaining = iter(enumerate(given.tolist()))
    rows = [next((i for i, box in remaining if box == wanted), -1) for wanted in kept.tolist()]
    return None if -1 in rows else np.array(rows, np.int64)


def with_points(stored: NDArray[Any], points: NDArray[Any], name: str) -> NDArray[Any]:
    """Returns keypoints or polygons with new x and y, and the other columns as they were."""
    if points.shape != (*stored.shape[:-1], 2):
        raise ValueError(
            f"the transform received the points of {name!r} with shape {(*stored.shape[:-1], 2)} "
            f"but returned shape {points.shape}. It may drop whole instances, but not individual "
            "points"
        )
    return np.concatenate([points, stored[..., 2:]], axis=-1, dtype=stored.dtype)
