"""Batches for classification, whose transforms in Ultralytics are torchvision's."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision import transforms as stock_steps

from dlcache import fields
from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache._translation import ImageState, known_parameters, translate
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations._stand_in import StandIn
from dlcache.integrations._versions import require_known

_VALIDATION = ["Resize", "CenterCrop", "ToTensor", "Normalize"]
_MOST_ZOOM = 4


def _native(steps: Sequence[Any]) -> list[T.Transform]:
    state = ImageState("pil", "uint8", 3, frozenset())
    native: list[T.Transform] = []
    for step in steps:
        translation = translate(step, state)
        if translation is None:
            known = known_parameters(step)
            if known is not None:
                require_known(step, known)  # This names the parameter, if one is the cause.
            raise NotNativeError(type(step).__name__)
        native += translation.steps
        state = state.after(translation)
    return native


def _short_side(first: Any) -> int | None:
    """The least that leaves the smallest crop as many pixels as the model sees."""
    if type(first) is not stock_steps.RandomResizedCrop:
        return None
    share = math.sqrt(first.scale[0] * min(first.ratio[0], 1 / first.ratio[1]))
    return math.ceil(int(max(first.size)) / max(share, 1 / _MOST_ZOOM))


class Classification(StandIn):
    def __init__(self, stock: Any, selection: Any, device: torch.device) -> None:
        self._selection = selection
        super().__init__(stock, device)

    def _checksum(self) -> int:
        return hash(tuple((file, label) for file, label, *_ in self._stock.dataset.samples))

    def _cache(self) -> Dataset:
        dataset = self._stock.dataset
        steps = getattr(dataset.torch_transforms, "transforms", [None])
        # The first steps of validation are done once, and their result is cached.
        self._done = steps[:2] if [type(step).__name__ for step in steps] == _VALIDATION else []
        side = _short_side(steps[0])

        def load(number: int) -> dict[str, Any]:
            file, label = dataset.samples[number][:2]
            image = _yolo.swap_red_and_blue(dataset.imread(file))
            if self._done:
                image = np.asarray(stock_steps.Compose(self._done)(Image.fromarray(image)))
            elif side and (ratio := side / min(image.shape[:2])) < 1:
                image = cv2.resize(image, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_AREA)
            return {"image": image, "label": label}

        data = _yolo.cache_for(
            "ultralytics-classify",
            dataset.root,
            [side, repr(self._done), self._selection],
            {"image": fields.Image(), "label": fields.Label()},
            [sample[0] for sample in dataset.samples],
            load,
            lambda number: dataset.samples[number][1],
            exact=bool(self._done),
        )
        if not self._done:
            dataset.cache_ram, dataset.img_cache = True, _yolo.CachedImages(data)
        return data

    def _steps(self) -> list[T.Transform]:
        composed = self._stock.dataset.torch_transforms
        steps = composed.transforms if type(composed) is stock_steps.Compose else [composed]
        if steps[: len(self._done)] != self._done:
            raise NotNativeError("a change to the validation transforms")
        return _native(steps[len(self._done) :])

    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        return {"img": batch["image"], "cls": batch["label"]}
