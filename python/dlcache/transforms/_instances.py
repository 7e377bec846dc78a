"""Transforms of instances."""

import dataclasses
from collections.abc import Sequence

from dlcache.transforms._base import Size, Transform


@dataclasses.dataclass(frozen=True)
class SanitizeBoundingBoxes(Transform):
    """Drops the instances whose boxes fall short of these, from every field.

    Visibility is the share of a box's area that is left since it was loaded or put into a mosaic.
    `min_polygon_visibility` replaces `min_visibility` for an instance that has a polygon.
    """

    min_size: float = 1.0
    min_area: float = 1.0
    _: dataclasses.KW_ONLY
    min_visibility: float = 0.0
    min_polygon_visibility: float | None = None
    max_aspect_ratio: float | None = None


@dataclasses.dataclass(frozen=True)
class PadInstances(Transform):
    """Stacks per-instance fields as batch x `count` x ..., and adds "instance_counts".

    Padding is 0, or -1 for labels. A sample with too many instances is an error, unless `truncate`.
    With `keep_lost`, an instance whose box leaves the picture keeps its row, with an empty box.
    """

    count: int
    _: dataclasses.KW_ONLY
    truncate: bool = False
    keep_lost: bool = False


@dataclasses.dataclass(frozen=True)
class RenderPolygons(Transform):
    """Adds "instance_masks": a uint8 plane for each instance, in cells of `stride` pixels a side.

    `merged` adds "instance_map" instead: one int32 plane of instance numbers from 1, with the
    smaller instances on top. A cell counts if its centre is inside the polygon, or at most `margin`
    pixels above, below or beside it.
    """

    stride: int = 1
    _: dataclasses.KW_ONLY
    merged: bool = False
    margin: float = 0


@dataclasses.dataclass(frozen=True)
class RenderKeypoints(Transform):
    """Adds DeepLabCut's training targets: float32 planes, in cells of `stride` pixels a side.

    They are "heatmaps", "heatmap_weights", "vectors" and "vector_weights", or those that the style
    has, each with `prefix` before its name.

    Args:
        style: "gaussian" or "plateau" heatmaps; "dekr", for that model's heatmaps and offsets; or
            "limbs", for part-affinity fields.
        stride: Pixels along the side of a cell.
        radius: In pixels: how far a point's targets reach, or half a limb's width.
        size: The planes' height and width. None gives as many cells as cover the picture.
        keypoints: The field to draw.
        prefix: Keeps the names of several such transforms apart.
        background: The weight of a heatmap that has a hidden point, or for "dekr" that of the
            cells far from any point. None leaves it 1.
        vector_scale: Adds location refinement: the step from a cell to its point, in pixels times
            this.
        identities: A field with a label for each instance. There is then a heatmap for each
            identity, not for each point. `PadInstances` must come first, and gives their number.
        limbs: Pairs of points.
    """

    style: str = "gaussian"
    stride: float = 4.0
    radius: float = 17.0
    _: dataclasses.KW_ONLY
    size: Size | None = None
    keypoints: str = "keypoints"
    prefix: str = ""
    background: float | None = None
    vector_scale: float | None = None
    identities: str | None = None
    limbs: Sequence[Sequence[int]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "limbs", tuple(map(tuple, self.limbs)))
