"""A batch as the detectors of torchvision and Transformers take it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from dlcache._loader import Loader
from dlcache._plural import counted
from dlcache.detection._batch import DetectionBatch, box_units

Target = dict[str, Any]


def _instances(batch: DetectionBatch, labels: Sequence[int] | None, first: int) -> list[Target]:
    """Returns each sample's instances that a model can learn from, with their boxes as corners."""
    columns = {"boxes": batch.corners(), "labels": batch.split(batch.require("label"))}
    names = {"keypoints": batch.find("keypoints"), "masks": "instance_masks", "crowd": "crowd"}
    columns |= {key: batch.split(name) for key, name in names.items() if name and name in batch}
    if "crowd" in batch.dataset.fields and "crowd" not in columns:
        raise ValueError(
            'the loader does not load the field "crowd", so crowd annotations cannot be dropped. '
            'Add "crowd" to its `fields`'
        )
    if labels is not None and len(labels) < len(batch.dataset.classes):
        raise ValueError(
            f"labels has {counted(len(labels), 'entry', 'entries')}, but the dataset has "
            f"{counted(len(batch.dataset.classes), 'class', 'classes')}"
        )
    table = None if labels is None else columns["labels"][0].new_tensor(labels)
    image_ids = batch.tensor("image_id").tolist() if "image_id" in batch else batch.indices
    if "image_id" in batch.dataset.fields and "image_id" not in batch:
        image_ids = [int(batch.dataset.read(index, "image_id")) for index in batch.indices]

    targets = []
    for sample, image_id in enumerate(image_ids):
        target: Target = {key: values[sample] for key, values in columns.items()}
        sides = target["boxes"][:, 2:] - target["boxes"][:, :2]
        kept = (sides > 0).all(1) & (target["labels"].to(sides.device) >= 0)
        if "crowd" in target:
            kept &= target.pop("crowd").to(sides.device) == 0
        target["area"] = sides.prod(1)
        target = {key: values[kept.to(values.device)] for key, values in target.items()}
        classes = target["labels"]
        target["labels"] = classes + first if table is None else table[classes]
        targets.append(target | {"iscrowd": torch.zeros_like(classes), "image_id": image_id})
    return targets


def to_torchvision(
    loader: Loader, batch: Mapping[str, Any], *, labels: Sequence[int] | None = None
) -> tuple[list[torch.Tensor], list[Target]]:
    """Converts a batch into the arguments of a torchvision detector, `model(images, targets)`.

    Crowds, unlabelled instances and empty boxes are dropped. Each target is a dict with these
    entries:

    - "boxes" holds x1, y1, x2, y2 in pixels.
    - "labels" holds the class of each box.
    - "area" holds the area of each box, and "iscrowd" is 0 for each.
    - "image_id" is the cache's field of that name, or else the sample's index.
    - "keypoints" is present if the batch has keypoints.
    - "masks" is present if the transforms include `RenderPolygons`.

    Args:
        loader: The loader that made the batch.
        batch: A batch of that loader.
        labels: The model's label for each of the cache's classes. By default labels count from 1,
            because torchvision's models use 0 for the background. For a model that was trained on
            COCO's category ids, pass `sorted(coco.getCatIds())`.

    Returns:
        A list of the images without their padding, and a list with a target for each image.
    """
    found = DetectionBatch(loader, batch)
    targets = _instances(found, labels, first=1)
    images = []
    for image, (height, width), target in zip(found.images, found.sizes, targets, strict=True):
        images.append(image[:, :height, :width])
        if "masks" in target:
            if target["masks"].shape[1:] != image.shape[1:]:
                raise ValueError(
                    "torchvision needs masks of the same size as the image. Use "
                    "RenderPolygons(stride=1)"
                )
            target["masks"] = target["masks"][:, :height, :width]
    return images, targets


def to_transformers(
    loader: Loader, batch: Mapping[str, Any], *, labels: Sequence[int] | None = None
) -> dict[str, Any]:
    """Converts a batch into the arguments of a Transformers detector, `model(**inputs)`.

    Crowds, unlabelled instances and empty boxes are dropped. The labels of each sample are a dict
    with these entries:

    - "boxes" holds centre x, centre y, width and height, in fractions of the unpadded image.
    - "class_labels" holds the class of each box.
    - "area" holds the area of each box in pixels, and "iscrowd" is 0 for each.
    - "image_id" is the cache's field of that name, or else the sample's index.
    - "size" is the height and width of the unpadded image, and "orig_size" is that of the original
      file.
    - "keypoints" is present if the batch has keypoints.
    - "masks" is present if the transforms include `RenderPolygons`.

    Args:
        loader: The loader that made the batch.
        batch: A batch of that loader.
        labels: The model's label for each of the cache's classes. By default labels count from 0.
            For a model that was trained on COCO's category ids, pass `sorted(coco.getCatIds())`.

    Returns:
        A dict with "pixel_values" and "labels", and with "pixel_mask" if the batch has one.
    """
    found = DetectionBatch(loader, batch)
    targets = _instances(found, labels, first=0)
    for sample, (target, size) in enumerate(zip(targets, found.sizes, strict=True)):
        start, stop = (target["boxes"] / box_units(target["boxes"], size)).split(2, 1)
        target["boxes"] = torch.cat([(start + stop) / 2, stop - start], 1)
        classes = target["class_labels"] = target.pop("labels")
        target["image_id"] = classes.new_tensor([target["image_id"]])
        target["size"] = classes.new_tensor(size)
        target["orig_size"] = classes.new_tensor(found.original_size(sample))
    inputs = {"pixel_values": found.images, "labels": targets}
    return inputs | ({"pixel_mask": found.tensor("pixel_mask")} if "pixel_mask" in found else {})
