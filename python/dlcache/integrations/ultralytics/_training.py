"""Training batches for detection, segmentation, pose and oriented boxes."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics.data import augment

from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache.integrations import _yolo
from dlcache.integrations.ultralytics import _recipe, _targets
from dlcache.integrations.ultralytics._loader import Loader


def _corners(outline: NDArray[Any], shape: NDArray[Any]) -> NDArray[Any]:
    """As keypoints, which unlike polygons are not cut at the image's edge."""
    if len(outline) != 4:
        outline = cv2.boxPoints(cv2.minAreaRect((outline * shape).astype(np.float32))) / shape
    return np.column_stack([outline, np.ones(4)])


def _draw_partners_from_all(transform: Any) -> None:
    """Ultralytics' mosaic would draw from the images that it has decoded, and there are none."""
    for step in _recipe.flattened(transform):
        if isinstance(step, augment.Mosaic):
            step.buffer_enabled = False
        if getattr(step, "pre_transform", None) is not None:
            _draw_partners_from_all(step.pre_transform)


def _rect_shapes(dataset: Any) -> NDArray[Any] | None:
    """The height and width of each sample's batch."""
    return np.asarray(dataset.batch_shapes[dataset.batch]) if dataset.rect else None


class Training(Loader):
    _plan = _recipe.Recipe()
    _unused = ("sizes",)

    def _cache(self) -> Dataset:
        dataset = self._stock.dataset
        points = dataset.data["kpt_shape"][0] if dataset.use_keypoints else 4 * dataset.use_obb

        def instances(number: int) -> _yolo.Instances:
            label = dataset.labels[number]
            keypoints = label["keypoints"] if dataset.use_keypoints else None
            if dataset.use_obb:
                shape = np.array(label.get("shape", (1, 1))[::-1])
                corners = [_corners(outline, shape) for outline in label["segments"]]
                keypoints = np.reshape(corners, (-1, 4, 3))
            return _yolo.Instances(label["cls"], label["bboxes"], label["segments"], keypoints)

        dataset.cache = "ram"
        _draw_partners_from_all(dataset.transforms)
        return _yolo.training_cache(
            "ultralytics",
            dataset,
            dataset.img_path,
            self._origin,
            instances,
            channels=dataset.channels,
            keypoints=points,
            rect_shapes=_rect_shapes(dataset),
        )

    def _checksum(self) -> int:
        shapes = _rect_shapes(self._stock.dataset)
        return hash((super()._checksum(), None if shapes is None else shapes.tobytes()))

    def _steps(self) -> list[T.Transform]:
        self._plan = _recipe.translate(self._stock.dataset)
        return self._plan.steps

    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        wanted, images = self._plan.format, batch["image"]
        _yolo.apply_rare_steps(self._plan.rare, images)
        height, width = images.shape[2:]
        dataset, offsets = self._stock.dataset, batch["instance_offsets"].numpy()
        sizes = [(dataset.im_hw0[i], dataset.im_hw[i]) for i in batch["index"].tolist()]
        converted = {
            "batch_idx": torch.from_numpy(_yolo.image_numbers(batch).astype(np.float32)),
            "bboxes": torch.from_numpy(_yolo.relative_boxes(batch)),
            "cls": batch["classes"],
            "im_file": _yolo.image_files(batch, dataset),
            "img": images,
            "ori_shape": tuple(original for original, _ in sizes),
            "ratio_pad": tuple((h / h0, w / w0) for (h0, w0), (h, w) in sizes),
            "resized_shape": ((height, width),) * len(sizes),
        }
        if _yolo.RECT_SHAPE in batch:
            converted["rect_shape"] = tuple(np.full((len(sizes), 2), (height, width)))
        if wanted.return_keypoint:
            points = batch["keypoints"].numpy()
            points[..., :2] = np.clip(points[..., :2] / (width, height), 0, 1)
            converted["keypoints"] = batch["keypoints"]
        if wanted.return_obb:
            vertices = batch["polygons"].numpy()
            firsts = np.repeat(offsets[:-1], np.diff(batch["polygons_offsets"].numpy()))
            corners, instances = batch["keypoints"].numpy(), firsts + vertices[:, 2].astype(int)
            boxes = _targets.oriented_boxes(corners[..., :2], vertices[:, :2], instances)
            converted["bboxes"] = torch.from_numpy(
                boxes / (width, height, width, height, 1)
            ).float()
        if wanted.return_mask:
            merged, classes = wanted.mask_overlap, batch["classes"].numpy().ravel()
            masks = batch["instance_map" if merged else "instance_masks"]
            converted["masks"] = _targets.as_collated(masks, offsets, merged)
            converted["sem_masks"] = _targets.class_maps(masks.numpy(), classes, offsets, merged)
        return converted
