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
    """Joins datasets into one, without copying any data.

    The result has the samples of each dataset in turn. Classes are matched by name, and labels are
    renumbered to agree. `a + b` is short for `concat([a, b])`.

    Args:
        datasets: The datasets to join. They may come from different caches, with different codecs
            and image sizes. Each may be a subset, a view, or torch's `Subset` or `ConcatDataset` of
            dlcache datasets.
        weights: The fraction of an epoch that comes from each dataset, whatever its size. The
            weights need not add up to 1. Datasets are repeated as often as the fractions require,
            and a weight of 0 excludes a dataset. By default every sample appears once.
        fields: The names of the fields to keep. By default all datasets must have the same fields.
        classes: The class names of the result, in order. The default is the classes of the first
            dataset, followed by the new classes of each later one.
        renumber: The names of the fields whose values are class numbers, and so must be renumbered.
            An empty list keeps all stored numbers. The default is the label fields, or the only
            mask or target if there is no label.

    Returns:
        A dataset that works wherever any other does.

    Raises:
        ValueError: The datasets' fields do not match, or their classes cannot be matched safely.
    """
    if isinstance(datasets, Dataset):
        raise TypeError("concat takes a list of datasets, as in concat([a, b])")
    if weights is not None and (isinstance(weights, Dataset) or np.ndim(weights) != 1):
        raise TypeError(
            "weights must be a list with one number for each dataset, as in concat([a, b], [3, 1])"
        )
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
            raise TypeError(
                "this Subset has a boolean mask in place of indices. To select by a mask, use "
                "dataset.subset(mask)"
            )
        return as_dataset(dataset.dataset).subset(indices)
    if wrappers and type(dataset) is wrappers.ConcatDataset:
        parts = [as_dataset(part) for part in dataset.datasets]
        joined = concat(parts, renumber=[])
        if not joined.classes and any(part.classes for part in parts):
            raise ValueError(
                "the datasets in this ConcatDataset use the same label for different classes. Use "
                "dlcache.concat(datasets), which matches classes by name"
            )
        return joined
    core_of(dataset)
    checked: Dataset = dataset
    return checked
