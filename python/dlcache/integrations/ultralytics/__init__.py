"""Subclasses of Ultralytics' trainers that read their data from a cache.

Pass the one for your task to `train`, as in `model.train(..., trainer=DetectionTrainer)`. Each
class takes the same arguments as its base class, and can be subclassed. The `cache` setting is
ignored, and `workers` matters only if Ultralytics' own transforms have to run. The checkpoints load
without dlcache.
"""

# ruff: noqa: E402

import functools
from typing import Any

import ultralytics

from dlcache.integrations._versions import require_version

# This comes before the other imports, which an older release may not satisfy.
require_version("Ultralytics", ultralytics.__version__, "8.4.180")

from torch.utils.data import DistributedSampler
from ultralytics.data import build_dataloader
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
    device: Any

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
            if mode != "train" and isinstance(stock.sampler, DistributedSampler):
                # That sampler repeats samples to fill the ranks, and the metrics would count them.
                options = {"shuffle": False, "rank": rank, "device": self.device}
                stock = build_dataloader(stock.dataset, batch_size, self.args.workers, **options)
            return Classification(stock, selection, self.device)
        if kind is YOLODataset:
            stand_in = Validation if is_fixed(stock.dataset) else Training
            return stand_in(stock, selection, self.device)
        notice(
            f"the dataset class {kind.__name__} may read its images differently from Ultralytics' "
            "own classes, so it is not cached. Ultralytics' own loader reads it"
        )
        return make() if own_cache else stock


class _OfInstances(_FromCache):
    def preprocess_batch(self, batch: dict[str, Any]) -> Any:
        if self.device.type != "cpu" or self.args.multi_scale:
            return super().preprocess_batch(batch)  # type: ignore[misc]
        batch["img"] = scaled(batch["img"])
        return batch


class DetectionTrainer(_OfInstances, yolo.detect.DetectionTrainer):
    """Ultralytics' trainer for object detection, with data loaders that read from a cache."""


class SegmentationTrainer(_OfInstances, yolo.segment.SegmentationTrainer):
    """Ultralytics' trainer for instance segmentation, with data loaders that read from a cache."""


class PoseTrainer(_OfInstances, yolo.pose.PoseTrainer):
    """Ultralytics' trainer for pose estimation, with data loaders that read from a cache."""


class OBBTrainer(_OfInstances, yolo.obb.OBBTrainer):
    """Ultralytics' trainer for oriented boxes, with data loaders that read from a cache."""


class ClassificationTrainer(_FromCache, yolo.classify.ClassificationTrainer):
    """Ultralytics' trainer for image classification, with data loaders that read from a cache."""
