"""Maps predictions from a batch's images back to the files that the cache was built from."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from dlcache._loader import Loader
from dlcache._plural import counted
from dlcache.detection._batch import BOX_FORMATS, DetectionBatch, box_units, to_corners


def _move(points: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    """Applies a 3 x 3 matrix to points that have x and y along their last axis."""
    # Autocast would round a product of matrices to a few pixels.
    matrix = matrix.to(points.device, torch.float32)
    moved = points[..., :1] * matrix[:, 0] + points[..., 1:2] * matrix[:, 1] + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def _move_boxes(boxes: torch.Tensor, matrix: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    corners = _move(boxes[..., [0, 1, 2, 1, 2, 3, 0, 3]].reshape(*boxes.shape[:-1], 4, 2), matrix)
    moved = torch.cat([corners.amin(-2), corners.amax(-2)], -1)
    return moved.clamp(min=0).minimum(box_units(moved, size))


def _move_masks(masks: torch.Tensor, forward: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """`forward` maps the original image, which has this size, to the masks' coordinates."""
    ys, xs = (torch.arange(side, device=masks.device) + 0.5 for side in size)
    places = _move(torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1), forward)
    extent = places.new_tensor([masks.shape[-1], masks.shape[-2]])
    inside = ((places >= 0) & (places < extent)).all(-1)
    if masks.is_floating_point() and masks.numel():
        planes = masks.reshape(1, -1, *masks.shape[-2:]).float()
        grid = (2 * places / extent - 1)[None]
        moved = torch.nn.functional.grid_sample(
            planes, grid, padding_mode="border", align_corners=False
        )
        moved = moved.reshape(*masks.shape[:-2], *size).to(masks.dtype)
    else:
        cells = torch.where(inside[..., None], places, 0).long()
        moved = masks[..., cells[..., 1], cells[..., 0]]
    return moved.masked_fill(~inside, 0)


def to_original(
    loader: Loader,
    batch: Mapping[str, Any],
    predictions: Sequence[Mapping[str, Any]],
    *,
    box_format: str = "xyxy",
    normalized: bool = False,
) -> list[dict[str, Any]]:
    """Maps predictions from a batch's images back to the image files that the cache was built from.

    This undoes both the loader's transforms and any resize by the build. The results are in the
    coordinates of the original annotations, which pycocotools compares them with. An original image
    counts as upright, after its EXIF orientation. If the cache has no field "original_size", the
    results refer to the stored images.

    A prediction may have these entries. Any other entry, such as "scores", is returned unchanged.

    - "boxes" are returned as x1, y1, x2, y2 in pixels, clipped to the original image.
    - "keypoints" have x and y first along their last axis. Any further values are kept.
    - "masks" have the image's height and width as their last two axes, with or without the batch's
      padding. They are returned at the original size. Float masks are interpolated, and pixels that
      the batch's image did not show are 0.

    Args:
        loader: The loader that made the batch. It must have `matrix=True`.
        batch: A batch of that loader.
        predictions: One dict for each sample, in the coordinates of the batch's image.
        box_format: The format of the predicted boxes: "xyxy", "xywh" or "cxcywh".
        normalized: Whether the predicted boxes are fractions of the unpadded image's size. For
            DETR's raw output, pass `box_format="cxcywh", normalized=True`.

    Returns:
        A new dict for each sample.

    Raises:
        ValueError: The batch has no "matrix", or its images have no single original. That is the
            case for windows, clips, multiple views and mixed samples.
    """
    found = DetectionBatch(loader, batch)
    if "matrix" not in found:
        raise ValueError(
            'to_original needs the batch\'s "matrix". Create the loader with matrix=True'
        )
    if found.dataset._described["view"]:
        raise ValueError(
            "to_original does not support windows. To map predictions to their scene, apply the "
            'inverse of batch["matrix"]'
        )
    if found.may_be_mixed:
        raise ValueError(
            "the transforms mix samples, so an image has no single original. Evaluate with "
            "transforms that do not mix, such as a preset with train=False"
        )
    if box_format.lower() not in BOX_FORMATS:
        raise ValueError(f"box_format must be one of {', '.join(BOX_FORMATS)}, not {box_format!r}")
    if isinstance(predictions, Mapping) or len(predictions) != len(found):
        raise ValueError(
            f"predictions must be a list of {counted(len(found), 'dict')}, one for each sample of "
            "the batch"
        )

    results = []
    for sample, matrix in enumerate(found.tensor("matrix").cpu().double()):
        stored, original = found.stored_size(sample), found.original_size(sample)
        forward = matrix * matrix.new_tensor([stored[1] / original[1], stored[0] / original[0], 1])
        back = forward.inverse()
        result = dict(predictions[sample])
        if "boxes" in result:
            boxes = to_corners(torch.as_tensor(result["boxes"]).float(), box_format.lower())
            boxes = boxes * box_units(boxes, found.sizes[sample]) if normalized else boxes
            result["boxes"] = _move_boxes(boxes, back, original)
        if "keypoints" in result:
            points = torch.as_tensor(result["keypoints"]).float()
            result["keypoints"] = torch.cat([_move(points, back), points[..., 2:]], -1)
        if "masks" in result:
            masks = torch.as_tensor(result["masks"])
            if masks.shape[-2:] not in (found.sizes[sample], found.images.shape[2:]):
                raise ValueError(
                    "the last two axes of masks must be the image's height and width, "
                    f"{found.sizes[sample]}, but the masks have the shape {tuple(masks.shape)}. "
                    "Resize them first"
                )
            result["masks"] = _move_masks(masks, forward, original)
        results.append(result)
    return results
