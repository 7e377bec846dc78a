"""Ultralytics' trainers, reading from a cache: `model.train(..., trainer=DetectionTrainer)`."""

import functools
from typing import Any

from ultralytics.data.dataset import ClassificationDataset, YOLODataset
from ultralytics.models import yolo

from dlcache.integrations._notices import notice
from dlcache.integrations.ultralytics._classify import Classification
from dlcache.integrations.ultralytics._floats import scaled
from dlcache.integrations.ultralytics._training import Training
from dlcache.integrations.ultralytics._validation import Validation, is_fixed

__all__ = [
    "ClassificationTrainer",
    "DetectionTrainer",
    "OBBTrainer",
    "PoseTrainer",
    "SegmentationTrainer",
]


class _FromCache:
    """Lets the stock trainer make its dataset and loader, and stands in for that loader."""

    args: Any

    def get_dataloader(
        self, dataset_path: Any, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> Any:
        make = functools.partial(super().get_dataloader, dataset_path, batch_size, rank, mode)  # type: ignore[misc]
        own_cache, self.args.cache = self.args.cache, False
        try:
            stock = make()
        finally:
            self.args.cache = own_cache
        kind = type(stock.dataset)
        selection = [self.args.fraction, self.args.classes, self.args.single_cls]
        if kind is ClassificationDataset:
            return Classification(stock, selection)
        if kind is YOLODataset:
            return (Validation if is_fixed(stock.dataset) else Training)(stock, selection)
        notice(f"a {kind.__name__} may read in a way of its own, so it is not cached by dlcache")
        return make() if own_cache else stock


class _OfInstances(_FromCache):
    device: Any

    def preprocess_batch(self, batch: dict[str, Any]) -> Any:
        if self.device.type != "cpu" or self.args.multi_scale:
            return super().preprocess_batch(batch)  # type: ignore[misc]
        batch["img"] = scaled(batch["img"])
        return batch


class DetectionTrainer(_OfInstances, yolo.detect.DetectionTrainer):
    """Boxes."""


class SegmentationTrainer(_OfInstances, yolo.segment.SegmentationTrainer):
    """Instance masks."""


class PoseTrainer(_OfInstances, yolo.pose.PoseTrainer):
    """Keypoints."""


class OBBTrainer(_OfInstances, yolo.obb.OBBTrainer):
    """Oriented boxes."""


class ClassificationTrainer(_FromCache, yolo.classify.ClassificationTrainer):
    """Whole images."""
