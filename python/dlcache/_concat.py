"""Joining datasets, and taking those that torch's wrappers have joined or selected from."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dlcache import _core, _values
from dlcache._dataset import Dataset, core_of


def concat(
    datasets: Iterable[Dataset],
    weights: Sequence[float] | None = None,
    *,
    fields: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    renumber: Sequence[str] | None = None,
) -> Dataset:
    """The samples of each dataset in turn, with their classes joined by name. Nothing is copied.

    Args:
        datasets: They may be of different caches and codecs, and subsets or views.
        weights: Each dataset's share of the samples, in any unit. Datasets are repeated as far as
            the shares need, and a weight of 0 leaves one out. By default, every sample comes once.
        fields: The fields to keep. By default, all datasets must have the same ones.
        classes: The joined classes, in order. By default they are those of the first dataset,
            followed by those that each further one adds.
        renumber: The fields that hold classes. An empty list keeps all stored numbers. By default
            they are the labels, or else the one mask or target that there is.
    """
    if isinstance(datasets, Dataset):
        raise TypeError("concat takes a list of datasets, as in concat([a, b])")
    if weights is not None and (isinstance(weights, Dataset) or np.ndim(weights) != 1):
        raise TypeError("weights must have a number for each dataset, as in concat([a, b], [3, 1])")
    options = {
        "weights": None if weights is None else list(weights),
        "fields": None if fields is None else _values.as_strings(fields, "fields"),
        "classes": None if classes is None else _values.class_names(classes),
        "renumber": None if renumber is None else _values.as_strings(renumber, "renumber"),
    }
    cores = [core_of(as_dataset(dataset)) for dataset in datasets]
    return Dataset._of(_core.Dataset.concat(cores, _values.to_json(options, "concat")))


def as_dataset(dataset: Any) -> Dataset:
    """Returns a Dataset as it is, and torch's Subset or ConcatDataset of Datasets as a Dataset."""
    # A subclass of a wrapper may change the samples, so only the exact types count.
    wrappers = sys.modules.get("torch.utils.data")
    if wrappers and type(dataset) is wrappers.Subset:
        indices = np.asarray(dataset.indices)
        if indices.dtype == bool:
            raise TypeError("a Subset takes indices. For a mask, use the dataset's own subset()")
        return as_dataset(dataset.dataset).subset(indices)
    if wrappers and type(dataset) is wrappers.ConcatDataset:
        parts = [as_dataset(part) for part in dataset.datasets]
        joined = concat(parts, renumber=[])
        if not joined.classes and any(part.classes for part in parts):
            raise ValueError(
                "the datasets of this ConcatDataset give one number to different classes. Use "
                "dlcache.concat(datasets), which joins classes by name"
            )
        return joined
    core_of(dataset)
    checked: Dataset = dataset
    return checked
