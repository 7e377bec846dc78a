"""A program's own datasets as sources: map-style ones, and iterables."""

import bisect
import dataclasses
import itertools
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from dlcache import _core, fields
from dlcache._plural import counted
from dlcache._sources import inference, link, randomness, samples, values
from dlcache._sources.columns import Column, Place
from dlcache._sources.cursor import Cursor, EndError
from dlcache._sources.records import UNCOUNTED, Group, Records, digest

# The fields are found from this many samples.
_PROBES = 16
# One sample in this many is read twice, to notice an augmentation that is rarely applied.
_RECHECKED = 97


@dataclasses.dataclass(frozen=True)
class Given:
    """The arguments of `build` that describe the samples."""

    schema: Mapping[str, fields.Field] | None
    classes: Sequence[str]
    box_format: str | None
    # Whether the classes come from the dataset rather than from the caller.
    has_own_classes: bool = False

    def classes_for(self, columns: Sequence[Column]) -> Sequence[str]:
        """Detection datasets often count their boxes' labels from 1, and their `classes` from 0."""
        has_boxes = any(column.field.per_instance for column in columns)
        return () if self.has_own_classes and has_boxes else self.classes


@dataclasses.dataclass(frozen=True)
class Shape:
    """The fields that were inferred from the first samples."""

    columns: Sequence[Column]
    # Every place at which a sample may have a value, unless a schema chose among them.
    places: frozenset[Place] | None
    # The parts of a build compare this, to check that they read the same samples.
    digest: str = ""

    @classmethod
    def of(cls, probes: Sequence[Any], given: Given) -> "Shape":
        if given.schema is not None:
            found, places = inference.match(probes, given.schema, given.box_format), None
        else:
            found = inference.infer(probes, given.box_format, given.classes)
            places = frozenset(c.place[:n] for c in found for n in range(len(c.place) + 1))
        numbers = {name: number for number, name in enumerate(given.classes)}
        return cls([dataclasses.replace(column, numbers=numbers) for column in found], places)

    def encode(self, sample: Any) -> link.Message:
        if self.places is not None:
            for place in samples.places_in(sample):
                if place not in self.places:
                    raise link.BadSampleError(
                        f"it has the key {place[-1]!r}, which the first samples do not have. Pass "
                        "a schema"
                    )
        head, blobs = values.encode_sample(self.columns, sample)
        for column, value in zip(self.columns, head["values"], strict=True):
            if self.places is not None and column.field.kind in ("array", "target", "keypoints"):
                wanted = column.field.shape
                if len(wanted) != len(value[2]) or any(
                    a not in (None, b) for a, b in zip(wanted, value[2], strict=True)
                ):
                    raise _core.Error(
                        f"{column.name!r} has the shape {value[2]} in one sample, but {wanted} in "
                        "the first samples. Pass a schema, with None for each axis whose length "
                        "varies"
                    )
        return head, blobs

    def digest_of(self, sample: Any) -> str:
        try:
            return digest(self.encode(sample))
        except link.BadSampleError:
            return ""


def has_base(value: Any, module: str, name: str) -> bool:
    """Works as isinstance does, without importing that package."""
    return any(
        kind.__name__ == name and kind.__module__.partition(".")[0] == module
        for kind in type(value).__mro__
    )


def is_map_style(source: Any) -> bool:
    is_iterable = has_base(source, "torch", "IterableDataset")
    return hasattr(source, "__getitem__") and isinstance(source, Sized) and not is_iterable


def classes_of(dataset: Any) -> list[str]:
    """Returns the names that torchvision's datasets and Hugging Face's keep for their labels."""
    while has_base(dataset, "torch", "Subset"):
        dataset = dataset.dataset
    features: Any = getattr(dataset, "features", None)
    if has_base(features, "datasets", "Features"):
        return list(getattr(features.get("label", features.get("labels")), "names", ()))
    names = getattr(dataset, "classes", None)
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return list(names or ()) if is_list and not getattr(dataset, "target_transform", None) else []


class Indexed:
    """The samples of one dataset for each split, under one series of numbers."""

    def __init__(self, splits: Mapping[str, Any]) -> None:
        self.splits = splits
        self._datasets = list(splits.values())
        self._starts = [0, *itertools.accumulate(map(len, self._datasets))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Any:
        part = bisect.bisect_right(self._starts, index) - 1
        try:
            return samples.plain(self._datasets[part][index - self._starts[part]])
        except Exception as error:
            if link.is_system_fault(error):
                raise _core.Error(f"sample {index}: {link.describe_error(error)}") from error
            raise link.BadSampleError(link.describe_error(error)) from error

    def probe(self, given: Given) -> Shape:
        """Reads a few samples from all over the dataset, and then again."""
        probes, failures = {}, []
        for index in np.unique(np.linspace(0, len(self) - 1, _PROBES).astype(int)).tolist():
            try:
                probes[index] = samples.copied(self[index])
            except link.BadSampleError as error:
                failures.append(error.__cause__ or error)
        if not probes:
            cause = "".join(traceback.format_exception(failures[0]))
            raise _core.Error(
                f"the dataset raised an error for every sample that dlcache tried to read:\n{cause}"
            )
        shape = Shape.of(list(probes.values()), given)
        digests = [(index, shape.digest_of(sample)) for index, sample in probes.items()]
        if not any(first for _, first in digests):
            _fail_unstorable(shape, next(iter(probes.values())))

        def digest_of(index: int) -> str:
            try:
                return shape.digest_of(self[index])
            except link.BadSampleError:
                return ""

        randomness.check_repeatable(digests, digest_of)
        return dataclasses.replace(shape, digest=digest(digests))


def _fail_unstorable(shape: Shape, sample: Any) -> None:
    try:
        shape.encode(sample)
    except link.BadSampleError as error:
        raise link.UsageError(
            f"none of the samples that dlcache tried can be stored: {error}"
        ) from None


class MapRecords(Records):
    def __init__(
        self, description: str, data: Indexed, shape: Shape, classes: Sequence[str]
    ) -> None:
        is_whole = list(data.splits) == ["train"]
        groups = [
            Group("" if is_whole else f"{split}/", len(dataset), split, labels=shape.digest)
            for split, dataset in data.splits.items()
        ]
        super().__init__(description, shape.columns, groups, classes)
        self._data, self._shape = data, shape

    def sample(self, index: int) -> Any:
        return self._data[index]

    def read(self, index: int, only_light: bool) -> link.Message:
        if index % _RECHECKED != _RECHECKED - 1:
            return self._shape.encode(self._data[index])
        first = self._shape.digest_of(self._data[index])
        message = self._shape.encode(self._data[index])
        if digest(message) != first:
            raise randomness.changed_sample_error(index)
        return message


class IterableRecords(Records):
    """Must be called from the thread that created it. A build in parts needs `count`."""

    def __init__(
        self,
        description: str,
        source: Iterable[Any],
        split: str,
        given: Given,
        count: int | None,
        jobs: int,
    ) -> None:
        randomness.check_transforms(source)
        iterator = iter(source)
        self._source = source if iterator is not source else None
        rest = map(samples.plain, iterator)
        head = list(map(samples.copied, itertools.islice(rest, _PROBES)))
        if not head:
            raise _core.Error(
                "the iterable yielded no samples. If it is an iterator, it may be exhausted"
            )
        self._shape = Shape.of(head, given)
        digests = list(map(self._shape.digest_of, head))
        if not any(digests):
            _fail_unstorable(self._shape, head[0])
        self._begun: Iterator[Any] | None = itertools.chain(head, rest)
        self._count = count
        self._cursor = Cursor(lambda number: 0, self._read_all, jobs)
        group = Group("", UNCOUNTED if count is None else count, split, labels=digest(digests))
        super().__init__(
            description,
            self._shape.columns,
            [group],
            given.classes_for(self._shape.columns),
            "once",
        )

    def _read_all(self, start: int) -> Iterator[link.Message | link.BadSampleError]:
        begun, self._begun = self._begun, None
        if begun is None and self._source is None:
            raise _core.Error(
                "the samples must be read again, but the iterator cannot restart. Run the build "
                "again with a new iterator"
            )
        stream = begun or map(samples.plain, self._source or ())
        for number, sample in enumerate(stream, 1):
            outcome: link.Message | link.BadSampleError
            try:
                head, blobs = self._shape.encode(sample)
                if any(value[0] == "rows" for value in head["values"]):
                    raise _core.Error(
                        "a large RowSource needs a map-style dataset, with __getitem__ and __len__"
                    )
                outcome = head, list(map(bytes, blobs))  # The next sample may reuse the arrays.
            except link.BadSampleError as error:
                outcome = error
            if number == self._count and list(itertools.islice(stream, 1)):
                raise _core.Error(
                    f"the iterable yielded more samples than its length, which is {number}"
                )
            yield outcome

    def read(self, index: int, only_light: bool) -> link.Message:
        try:
            outcome = self._cursor.get(index)
        except EndError as end:
            if self._count is not None:
                raise _core.Error(
                    f"the iterable ended after {end.args[0]} of its "
                    f"{counted(self._count, 'sample')}"
                ) from None
            return {"end": end.args[0]}, []
        if isinstance(outcome, link.BadSampleError):
            raise outcome
        return outcome
