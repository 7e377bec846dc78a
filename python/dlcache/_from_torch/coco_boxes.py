"""A CocoDetection that is wrapped for torchvision v2, whose boxes native steps can move."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from dlcache import fields
from dlcache._from_torch.caching import Contents
from dlcache._from_torch.chains import Chain, NotNativeError, steps_in
from dlcache._from_torch.file_datasets import CocoPart
from dlcache._from_torch.layout import PLACEHOLDER, UnexplainedError
from dlcache._from_torch.recording import is_transform_pair
from dlcache._from_torch.stored_size import WHOLE, StoredSize
from dlcache._sources.records import digest
from dlcache._translation import keeps_geometry

_KEYS = {"image_id", "boxes", "labels"}
_CONTAINERS = ("Compose", "RandomApply", "RandomChoice")
# No box leaves the image in these.
_KEEPING = (
    "ClampBoundingBoxes", "ConvertBoundingBoxFormat", "RandomHorizontalFlip", "RandomResize",
    "RandomShortestSize", "RandomVerticalFlip", "RandomZoomOut", "Resize", "SanitizeBoundingBoxes",
    "ScaleJitter",
)  # fmt: skip
# Native steps first clip a box to the image. This many pixels are within their accuracy.
_MAX_OVERHANG = 0.5


def _may_lose_boxes(step: Any) -> bool:
    names = (*_KEEPING, *_CONTAINERS)
    return not all(keeps_geometry(one) or type(one).__name__ in names for one in steps_in(step))


def _is_sanitizer(step: Any) -> bool:
    return type(step).__name__ == "SanitizeBoundingBoxes" and step.labels_getter == "default"


class CocoBoxesPart(CocoPart):
    """Native steps drop a box of which nothing is left, and torchvision's keep it until sanitized.

    So the boxes are native only where the two come to the same.
    """

    _annotations: Sequence[Any] = ()

    def _take_apart(self) -> None:
        transform = self.dataset.transforms
        keys = self.dataset._target_keys
        if transform is None or is_transform_pair(transform) or self._inner.transforms is not None:
            raise NotNativeError("the boxes do not pass through the dataset's `transforms`")
        if keys is not None and (keys == "all" or not {"boxes"} <= set(keys) <= _KEYS):
            raise NotNativeError(
                f"target_keys must include 'boxes', and may include only {sorted(_KEYS)}, to run "
                "natively"
            )
        steps = list(steps_in(transform))
        if not all(
            type(step).__module__.startswith("torchvision.transforms.v2.") for step in steps
        ):
            raise NotNativeError(
                "a transform that is not from torchvision v2 receives the whole target"
            )
        sanitizers = [step for step in steps if type(step).__name__ == "SanitizeBoundingBoxes"]
        top = transform.transforms if type(transform).__name__ == "Compose" else [transform]
        last_loss = max((n for n, step in enumerate(top) if _may_lose_boxes(step)), default=-1)
        is_sanitized = any(map(_is_sanitizer, top[last_loss + 1 :]))
        if (last_loss >= 0 and not is_sanitized) or not all(map(_is_sanitizer, sanitizers)):
            raise NotNativeError(
                "native boxes need a SanitizeBoundingBoxes, with the default labels_getter, after "
                "the last crop or warp"
            )
        load, ids = self._inner._load_target, self._inner.ids
        self._annotations = [[(a["bbox"], a["category_id"]) for a in load(one)] for one in ids]
        # Without a crop, torchvision's sanitizer drops a box that overhangs at all.
        self._check_boxes(0 if is_sanitized and last_loss < 0 else _MAX_OVERHANG, is_sanitized)
        row = next((int(row) for row in self.rows if self._annotations[row]), None)
        if row is None:
            raise NotNativeError("the dataset has no boxes")
        image, self._example = self._with_image(row, self._first_image(row))
        self.layout = self._transformed_layout()
        self.results, self.chains = [image], [Chain([transform], 0)]
        self.extra_fields = ("boxes", "labels")
        self.reading = self._files, self._annotations

    def _check_boxes(self, overhang: float, may_be_empty: bool) -> None:
        for row in self.rows.tolist():
            boxes = [box for box, _ in self._annotations[row]]
            size = self._inner.coco.imgs[self._inner.ids[row]]
            right, bottom = size.get("width", 0) + overhang, size.get("height", 0) + overhang
            if boxes and not any(isinstance(number, float) for box in boxes for number in box):
                raise NotNativeError(
                    f"the boxes of sample {row} are integers, which torchvision rounds"
                )
            for x, y, width, height in boxes:
                if min(x, y) < -overhang or x + width > right or y + height > bottom:
                    raise NotNativeError(f"a box of sample {row} extends outside the image")
                if min(width, height) <= 0 and not may_be_empty:
                    raise NotNativeError(f"a box of sample {row} is empty")

    def require_native(self, has_collate_fn: bool) -> None:
        super().require_native(has_collate_fn)
        if not has_collate_fn:
            raise NotNativeError(
                "the loader has no collate_fn, so default_collate stacks the boxes"
            )

    def _stored_size(self, short_side: int | None) -> StoredSize:
        if short_side is not None:
            raise ValueError(
                f"short_side cannot shrink the images of the {self.name}, because its boxes are in "
                "pixels of the full-size images. Remove the short_side argument"
            )
        return WHOLE

    def _contents(self) -> Contents:
        contents = super()._contents()
        if not self.extra_fields:
            return contents
        others = {
            "boxes": fields.Boxes(),
            "labels": fields.Array("int64", [None], per_instance=True),
        }
        return dataclasses.replace(
            contents,
            load=self._load,
            others=others,
            version_of=lambda row: digest(repr(self._annotations[row])),
        )

    def _load(self, row: int) -> dict[str, Any]:
        image = self._first_image(row)
        declared = self._inner.coco.imgs[self._inner.ids[row]]
        if image.size != (declared.get("width"), declared.get("height")):
            raise UnexplainedError("lists an image size that differs from the size in the file")
        boxes = np.array([box for box, _ in self._annotations[row]], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        labels = np.array([label for _, label in self._annotations[row]], np.int64)
        return {"image": image, "boxes": boxes, "labels": labels}

    def rests(self, rows: Sequence[int], fields: dict[str, Sequence[Any]]) -> list[Any]:
        loaded = zip(rows, fields["image"], fields["boxes"], fields["labels"], strict=True)
        return [(PLACEHOLDER, self._target_of(*values)) for values in loaded]

    def _target_of(self, row: int, image: Any, boxes: torch.Tensor, labels: torch.Tensor) -> Any:
        number, like = self._inner.ids[row], self._example["boxes"]
        if not self._annotations[row]:
            return {"image_id": number}
        boxes = boxes.to(like.dtype)
        if type(like) is not torch.Tensor:
            boxes = boxes.as_subclass(type(like))
            vars(boxes).update(vars(like), canvas_size=tuple(image.shape[-2:]))
        made = {"image_id": number, "boxes": boxes, "labels": labels}
        return {key: made[key] for key in self._example}
