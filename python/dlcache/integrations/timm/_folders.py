"""Caches timm's `ImageDataset` of class folders, whose samples depend only on their files."""

import copy
import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageFile
from timm.data import ImageDataset
from timm.data.readers.reader_image_folder import ReaderImageFolder

from dlcache import fields
from dlcache._dataset import Dataset
from dlcache._from_torch import stored_size
from dlcache._translation import ImageState
from dlcache.integrations import _automatic

_CHANNELS = {"RGB": 3, "L": 1}


def is_folder(dataset: Any) -> bool:
    """Whether each sample is the image of one file and a class index."""
    return (
        type(dataset) is ImageDataset
        and type(dataset.reader) is ReaderImageFolder
        and dataset.input_img_mode in _CHANNELS
        and dataset.target_transform is None
        and getattr(dataset, "additional_features", None) is None
        and all(type(label) is int for _, label in dataset.reader.samples)
    )


def cache(
    dataset: Any, transforms: Sequence[Any], short_side: int | None, *, exact: bool
) -> Dataset:
    """Returns the fields "image" and "label", with images large enough for each transform."""
    channels = _CHANNELS[dataset.input_img_mode]
    state = ImageState("pil", "uint8", channels, frozenset())
    size = stored_size.largest([stored_size.needed_by([each], state) for each in transforms])
    if short_side is not None:
        size = dataclasses.replace(size, area=0, side=short_side)
    untransformed = copy.copy(dataset)
    untransformed.transform = None

    def load(index: int) -> dict[str, Any]:
        picture, label = untransformed[index]
        return {**size.shrink({"image": np.atleast_3d(picture)}), "label": label}

    samples = [(os.path.abspath(file), label) for file, label in dataset.reader.samples]
    # timm gives the next sample, with its label, in the place of a file that it cannot read.
    items = [
        _automatic.Item(file, [file], functools.partial(load, index), depends=[label, following])
        for index, ((file, label), following) in enumerate(
            zip(samples, [*samples[1:], samples[0]], strict=True)
        )
    ]
    origin = [
        os.path.abspath(dataset.reader.root),
        size.identity(),
        ImageFile.LOAD_TRUNCATED_IMAGES,
    ]
    schema = {"image": fields.Image(channels=channels), "label": fields.Label()}
    return _automatic.ensure("timm", origin, schema, items, exact=exact)


class CachedImages:
    """Stands in for a dataset that has no transform, and has its other attributes."""

    def __init__(self, dataset: Any, data: Dataset) -> None:
        self._dataset, self._data = dataset, data

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_dataset"), name)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        sample = self._data[index]
        image = sample["image"]
        return Image.fromarray(image if image.shape[2] > 1 else image[..., 0]), int(sample["label"])
