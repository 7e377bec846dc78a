"""Chooses how to read an object that is passed to `dlcache.build`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from dlcache import _core
from dlcache._sources import arrow_tables, link, python_datasets, workers
from dlcache._sources.python_datasets import Given, has_base, is_map_style
from dlcache._sources.splits import usual_split


@dataclasses.dataclass(frozen=True)
class Served:
    """An object that is ready for the compiler's requests."""

    # The cache records it as its source.
    name: str
    handle: link.Handler
    mode: workers.Mode


def _splits_of(source: Any) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return {"train": source}
    if not source or not all(isinstance(name, str) and name for name in source):
        raise TypeError(
            'if the source is a dict, it must map split names to datasets, as in {"val": dataset}'
        )
    splits = {usual_split(name): dataset for name, dataset in source.items()}
    if len(splits) < len(source):
        raise ValueError(
            f"two of the splits {list(source)} are names for the same split. Rename or remove one"
        )
    return splits


def _check_dataset(dataset: Any) -> None:
    if has_base(dataset, "torch", "DataLoader"):
        raise TypeError(
            "the source cannot be a DataLoader, which yields batches. Pass its `dataset` instead"
        )
    if has_base(dataset, "pandas", "DataFrame"):
        raise TypeError(
            'the source cannot be a DataFrame. Pass its rows instead: frame.to_dict("records")'
        )
    if isinstance(dataset, str | bytes) or not (
        is_map_style(dataset) or isinstance(dataset, Iterable)
    ):
        raise TypeError(f"the source must be a path, a dataset or an iterable, not {dataset!r:.80}")


def _is_arrow(dataset: Any) -> bool:
    """A Hugging Face dataset that has a transform must be read through `__getitem__` instead."""
    return has_base(dataset, "datasets", "Dataset") and dataset.format["type"] != "custom"


def _length_for_parts(source: Any) -> int:
    if isinstance(source, Sized):
        return len(source)
    if iter(source) is source:
        raise ValueError(
            "`part` needs the number of samples, but an iterator has no length. Pass an object "
            "that has a length, or one that can be iterated twice"
        )
    return sum(1 for _ in source)


def serve_object(source: Any, given: Given, *, forks: bool, has_parts: bool, jobs: int) -> Served:
    splits = _splits_of(source)
    for dataset in splits.values():
        _check_dataset(dataset)
    first = next(iter(splits.values()))
    name = type(first).__name__
    if all(map(_is_arrow, splits.values())) and given.schema is None and not given.classes:
        name += f" {first.info.dataset_name}" if first.info.dataset_name else ""
        return Served(name, arrow_tables.DatasetHandler(splits), "threads")
    description = f"the Python {name}"
    if not given.classes:
        names = list(map(python_datasets.classes_of, splits.values()))
        if any(other != names[0] for other in names):
            raise ValueError(
                "the splits' datasets have different `classes`, so the same label would mean "
                "different classes in different splits"
            )
        given = dataclasses.replace(given, classes=names[0], has_own_classes=True)
    if not all(map(is_map_style, splits.values())):
        if len(splits) > 1:
            raise TypeError(
                "when there are several splits, each must be a dataset with __getitem__ and __len__"
            )
        count = _length_for_parts(first) if has_parts else None
        records = python_datasets.IterableRecords(
            description, first, next(iter(splits)), given, count, jobs
        )
        return Served(name, records, "caller")
    data = python_datasets.Indexed(splits)
    if len(data) == 0:
        raise _core.Error("the dataset has no samples")
    shape = workers.call_in_fork(lambda: data.probe(given)) if forks else data.probe(given)
    handle = python_datasets.MapRecords(description, data, shape, given.classes_for(shape.columns))
    return Served(name, handle, "processes" if forks else "caller")
