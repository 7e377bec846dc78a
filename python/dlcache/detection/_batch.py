"""Reads a batch of images with instances, whatever the loader's transforms made of it."""

import itertools
from collections.abc import Mapping
from typing import Any

import torch

from dlcache import _values
from dlcache._loader import Loader
from dlcache.fields import Field

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
_MIXING = ("CopyPaste", "CutMix", "InstanceCutMix", "MixBatch", "MixUp", "Mosaic")


def to_corners(boxes: torch.Tensor, box_format: str) -> torch.Tensor:
    if box_format == "xyxy":
        return boxes
    place, size = boxes[..., :2], boxes[..., 2:]
    start = place if box_format == "xywh" else place - size / 2
    return torch.cat([start, start + size], -1)


def box_units(boxes: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """Returns what normalised boxes are multiplied by, for an image of this height and width."""
    return boxes.new_tensor([size[1], size[0]] * 2)


class DetectionBatch:
    """It has the first loaded field of each kind."""

    def __init__(self, loader: Loader, batch: Mapping[str, Any]) -> None:
        if not isinstance(loader, Loader):
            raise TypeError(
                f"the first argument must be the loader that made the batch, not {loader!r:.80}"
            )
        settings = loader._settings()
        self.dataset, self._batch = loader.dataset, batch
        self._fields: dict[str, Field] = {
            name: self.dataset.fields[name] for name in settings["fields"]
        }
        self.image_name = self.require("image")
        if isinstance(batch[self.image_name], list) or self.dataset._frames:
            raise ValueError(
                "dlcache.detection needs one image for each sample, so it does not support "
                "MultiView or clips"
            )
        self.images = self.tensor(self.image_name)
        self.indices: list[int] = batch["index"].tolist()
        # The height and width of each image, without its padding.
        self.sizes: list[tuple[int, int]] = [(self.images.shape[2], self.images.shape[3])] * len(
            self
        )
        if "image_size" in batch and "image_size" not in self._fields:
            self.sizes = [(height, width) for height, width in batch["image_size"].tolist()]
        self.may_be_mixed = any(
            _values.find_steps(settings["transforms"], name) for name in _MIXING
        )
        self._formats = loader._box_formats

    def __len__(self) -> int:
        return len(self.indices)

    def __contains__(self, name: str | None) -> bool:
        return name in self._batch

    def tensor(self, name: str) -> torch.Tensor:
        return torch.as_tensor(self._batch[name])

    def find(self, kind: str) -> str | None:
        """Returns the name of the image, or of the instances' field of this kind."""
        for name, field in self._fields.items():
            if field.kind == kind and (kind == "image" or field.per_instance) and name in self:
                return name
        return None

    def require(self, kind: str) -> str:
        if (name := self.find(kind)) is None:
            raise ValueError(
                f"dlcache.detection needs a field of the kind {kind!r}, but the batch has none. "
                "Check the cache's fields, and the loader's `fields` and `output`"
            )
        return name

    def split(self, name: str) -> list[torch.Tensor]:
        """Returns each sample's rows of a per-instance array."""
        values = self.tensor(name)
        if "instance_counts" in self:
            counts = self._batch["instance_counts"].tolist()
            return [rows[:count] for rows, count in zip(values, counts, strict=True)]
        bounds = itertools.pairwise(self._batch["instance_offsets"].tolist())
        return [values[start:stop] for start, stop in bounds]

    def corners(self) -> list[torch.Tensor]:
        """Returns each sample's boxes as x1, y1, x2 and y2 in pixels."""
        if len(self._formats) > 1:
            raise ValueError(
                "set_transforms has changed this loader's box format, so the format of this batch "
                "is unknown. Keep the same format, or create a new loader"
            )
        [(box_format, is_normalized)] = self._formats
        found = [to_corners(boxes, box_format) for boxes in self.split(self.require("boxes"))]
        if not is_normalized:
            return found
        return [
            boxes * box_units(boxes, size) for boxes, size in zip(found, self.sizes, strict=True)
        ]

    def stored_size(self, sample: int) -> tuple[int, int]:
        height, width, _ = self.dataset._core.shape(self.indices[sample], self.image_name)
        return height, width

    def original_size(self, sample: int) -> tuple[int, int]:
        """A cache that records no original size stores its images as they were."""
        if "original_size" not in self.dataset.fields or self.dataset._described["view"]:
            return self.stored_size(sample)
        height, width = self.dataset.read(self.indices[sample], "original_size").tolist()
        return height, width
