"""The datasets that torch's `ConcatDataset` and `Subset` put together."""

import bisect
import copy
from collections.abc import Mapping
from typing import Any

from torch.utils.data import ConcatDataset, Subset

from dlcache.integrations.rastervision._scenes import CachedScene


def leaves(dataset: Any) -> list[Any]:
    """Each once, without the empty ones."""
    if type(dataset) is ConcatDataset:
        return list({id(leaf): leaf for part in dataset.datasets for leaf in leaves(part)}.values())
    if type(dataset) is Subset:
        return leaves(dataset.dataset)
    return [dataset] if len(dataset) else []


def locate(dataset: Any, index: int) -> tuple[Any, int]:
    """The leaf that has a sample, and the sample's index there."""
    if type(dataset) is ConcatDataset:
        index = range(len(dataset))[index]
        part = bisect.bisect_right(dataset.cumulative_sizes, index)
        first = dataset.cumulative_sizes[part - 1] if part else 0
        return locate(dataset.datasets[part], index - first)
    if type(dataset) is Subset:
        return locate(dataset.dataset, int(dataset.indices[index]))
    return dataset, index


def on_cached_pixels(dataset: Any, scenes: Mapping[int, CachedScene]) -> Any:
    """A copy that runs its own code on what the cache holds."""
    if type(dataset) is ConcatDataset:
        return ConcatDataset([on_cached_pixels(part, scenes) for part in dataset.datasets])
    if type(dataset) is Subset:
        return Subset(on_cached_pixels(dataset.dataset, scenes), dataset.indices)
    if id(dataset) not in scenes:
        return dataset
    twin = copy.copy(dataset)
    twin.orig_dataset = scenes[id(dataset)]
    return twin
