"""What the loaders of labelled instances share."""

from typing import Any

import torch

from dlcache.integrations import _yolo
from dlcache.integrations._stand_in import StandIn


class Loader(StandIn):
    """`selection` is the settings that choose samples and classes. Each has its own cache."""

    def __init__(self, stock: Any, selection: Any, device: torch.device) -> None:
        self._origin = [stock.dataset.imgsz, selection]
        super().__init__(stock, device)

    def _checksum(self) -> int:
        dataset = self._stock.dataset
        arrays = (
            array
            for label in dataset.labels
            for array in (label["cls"], label["bboxes"], label["keypoints"], *label["segments"])
            if array is not None
        )
        return _yolo.checksum(dataset.im_files, arrays)
