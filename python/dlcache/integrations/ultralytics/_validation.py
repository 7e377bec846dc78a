"""Validation batches. Nothing in them is random, so the cache holds Ultralytics' own samples."""

from typing import Any

import numpy as np
import torch
import ultralytics
from ultralytics.data import augment

from dlcache import fields
from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache.integrations import _yolo
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations.ultralytics import _recipe, _targets
from dlcache.integrations.ultralytics._loader import Loader


def is_fixed(dataset: Any) -> bool:
    """Whether a sample is known to be the same each time."""
    steps = _recipe.flattened(dataset.transforms)
    if [*map(type, steps)] != [augment.LetterBox, augment.Format] or steps[1].bgr:
        return False
    try:
        _recipe.check_parameters(dataset.transforms)
    except NotNativeError:
        return False  # A parameter that is not known might make it random.
    return True


def _label_fields(dataset: Any, wanted: Any) -> dict[str, fields.Field]:
    shapes: dict[str, tuple[int, ...]] = {"cls": (1,), "bboxes": (5 if wanted.return_obb else 4,)}
    if wanted.return_keypoint:
        shapes["keypoints"] = (dataset.data["kpt_shape"][0], 3)
    schema: dict[str, fields.Field] = {
        name: fields.Array("float32", (None, *shape), per_instance=True)
        for name, shape in shapes.items()
    }
    if wanted.return_mask:
        planes = (None, None, None)
        schema["masks"] = fields.Array("int32" if wanted.mask_overlap else "uint8", planes)
        schema["sem_masks"] = fields.Array("float32", planes)
    return schema


class Validation(Loader):
    def _cache(self) -> Dataset:
        dataset = self._stock.dataset
        steps = _recipe.flattened(dataset.transforms)
        labels = _label_fields(dataset, steps[1])
        self._labels, self._merged = list(labels), steps[1].mask_overlap
        # The file's size, the ratios of the resize, and the padding.
        schema = {"shapes": fields.Array("float64", (3, 2)), **labels}
        schema["image"] = fields.Image(channels=dataset.channels)

        def load(number: int) -> dict[str, Any]:
            sample = dataset[number]
            values = {name: sample[name].numpy() for name in labels}
            if "sem_masks" in values:
                values["sem_masks"] = values["sem_masks"][None]
            values["shapes"] = (sample["ori_shape"], *sample["ratio_pad"])
            return values | {"image": sample["img"].permute(1, 2, 0).numpy()}

        shared = [ultralytics.__version__, _yolo.source_of(dataset.load_image), *map(vars, steps)]

        def depends(number: int) -> Any:
            shape = dataset.batch_shapes[dataset.batch[number]] if dataset.rect else None
            return dataset.labels[number], shape, shared

        place, files = dataset.img_path, dataset.im_files
        name = "ultralytics-val"
        return _yolo.cache_for(name, place, self._origin, schema, files, load, depends, exact=True)

    def _steps(self) -> list[T.Transform]:
        return []

    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        shapes, images = batch["shapes"].tolist(), batch["image"]
        converted = {name: batch[name] for name in self._labels} | {
            "batch_idx": torch.from_numpy(_yolo.image_numbers(batch).astype(np.float32)),
            "im_file": _yolo.image_files(batch, self._stock.dataset),
            "img": images,
            "ori_shape": tuple(tuple(map(int, size)) for size, _, _ in shapes),
            "ratio_pad": tuple((tuple(ratios), tuple(map(int, pad))) for _, ratios, pad in shapes),
            "resized_shape": (tuple(images.shape[2:]),) * len(shapes),
        }
        if "masks" in converted:
            offsets = batch["instance_offsets"].numpy()
            converted["masks"] = _targets.as_collated(batch["masks"], offsets, self._merged)
        return converted
