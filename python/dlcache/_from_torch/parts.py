"""Takes subsets and concatenations apart, and describes each dataset beneath them."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Subset

from dlcache._from_torch import generators
from dlcache._from_torch.coco_boxes import CocoBoxesPart
from dlcache._from_torch.file_datasets import CocoPart, FolderPart
from dlcache._from_torch.fingerprint import fingerprint
from dlcache._from_torch.pair_datasets import CifarPart, MnistPart
from dlcache._from_torch.part import Part, Storage
from dlcache._from_torch.recorded_datasets import RecordedPart
from dlcache._sources.python_datasets import has_base

_Numbers = NDArray[np.int64]


def _reads_as(dataset: Any, base: type) -> bool:
    return isinstance(dataset, base) and all(
        getattr(type(dataset), name, None) is getattr(base, name, None)
        for name in ("__getitem__", "__getitems__", "__len__")
    )


def _flatten(dataset: Any, found: list[Any]) -> tuple[_Numbers, _Numbers]:
    """Returns the dataset's number in `found`, and the row in that, for each sample."""
    if _reads_as(dataset, Subset):
        numbers, rows = _flatten(dataset.dataset, found)
        chosen = np.asarray(dataset.indices)
        if chosen.size and chosen.dtype.kind not in "iu":
            raise TypeError(f"the indices of a Subset must be integers, not {chosen.dtype}")
        return numbers[chosen.astype(np.int64)], rows[chosen.astype(np.int64)]
    if _reads_as(dataset, ConcatDataset):
        pairs = [_flatten(member, found) for member in dataset.datasets]
        return np.concatenate([pair[0] for pair in pairs]), np.concatenate([p[1] for p in pairs])
    if not any(dataset is known for known in found):
        found.append(dataset)
    number = next(number for number, known in enumerate(found) if known is dataset)
    return np.full(len(dataset), number), np.arange(len(dataset))


def _is_stock(dataset: Any, base: type, *methods: str) -> bool:
    """A subclass counts as long as it reads its samples with the same code."""
    return (
        isinstance(dataset, base)
        and not hasattr(dataset, "__getitems__")
        and all(
            getattr(type(dataset), name) is getattr(base, name) and name not in vars(dataset)
            for name in ("__getitem__", "__len__", *methods)
        )
    )


def _describe(dataset: Any, rows: _Numbers) -> Part:
    torchvision = sys.modules.get("torchvision")
    if torchvision is None:
        return RecordedPart(dataset, rows)
    inner = dataset
    if has_base(dataset, "torchvision", "VisionDatasetTVTensorWrapper"):
        inner = dataset._dataset
    known = torchvision.datasets
    if _is_stock(inner, known.CocoDetection, "_load_image"):
        return (CocoPart if inner is dataset else CocoBoxesPart)(dataset, inner, rows)
    loaders = [known.folder.pil_loader]
    loaders += [known.folder.default_loader] if torchvision.get_image_backend() == "PIL" else []
    if _is_stock(inner, known.DatasetFolder) and inner.loader in loaders:
        return FolderPart(dataset, inner, rows)
    for base, kind in ((known.CIFAR10, CifarPart), (known.MNIST, MnistPart)):
        if _is_stock(inner, base) and kind.takes(inner):
            return kind(dataset, inner, rows)
    return RecordedPart(dataset, rows)


@dataclasses.dataclass(frozen=True)
class Parts:
    """Sample i of the dataset is row `rows[i]` of the part `parts[numbers[i]]`."""

    dataset: Any
    parts: Sequence[Part]
    numbers: _Numbers
    rows: _Numbers
    fingerprint: bytes

    @classmethod
    def of(cls, dataset: Any, storage: Storage, earlier: "Parts | None" = None) -> "Parts":
        """Builds or refreshes the caches, unless those of an earlier description still serve."""
        found: list[Any] = []
        numbers, rows = _flatten(dataset, found)
        if not len(rows):
            raise ValueError(f"the {type(dataset).__name__} has no samples to load")
        used, numbers = np.unique(numbers, return_inverse=True)
        before = {id(part.dataset): part for part in (earlier.parts if earlier else ())}
        parts = []
        with generators.borrowed():
            for number, member in enumerate(found[place] for place in used):
                own = np.unique(rows[numbers == number])
                part = _describe(member, own)
                part.open_cache(storage, before.get(id(member)))
                parts.append(part)
        return cls(dataset, parts, numbers, rows, b"")

    def settled(self) -> "Parts":
        """Notes the dataset's present state, which reading a few samples may have changed."""
        return dataclasses.replace(self, fingerprint=fingerprint(self.dataset))

    def has_changed(self) -> bool:
        if fingerprint(self.dataset) != self.fingerprint:
            return True
        with generators.borrowed():
            return any(part.has_changed() for part in self.parts)

    def locate(self, index: int) -> tuple[Part, int]:
        return self.parts[self.numbers[index]], int(self.rows[index])
