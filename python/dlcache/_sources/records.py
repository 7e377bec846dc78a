"""A source of records as the compiler sees it: its fields, its listing and its values."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from dlcache import _inputs, _values
from dlcache._sources import link, values
from dlcache._sources.columns import Column

# The count of a group whose length is unknown until it has been read.
UNCOUNTED = -1


def digest(value: Any) -> str:
    """Hashes what JSON holds, bytes and arrays. It is the same in every process."""
    state = hashlib.blake2b(digest_size=16)

    def add(part: Any) -> None:
        if isinstance(part, Mapping):
            add(sorted(part.items(), key=lambda pair: str(pair[0])))
        elif isinstance(part, list | tuple):
            state.update(b"[%d" % len(part))
            for member in part:
                add(member)
        elif isinstance(part, np.ndarray | np.generic):
            state.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, bytes | memoryview):
            state.update(b"b%d," % len(part))
            state.update(part)
        elif isinstance(part, str | int | float | None):
            state.update(f"{part!a},".encode())
        else:
            raise TypeError(f"a {type(part).__name__} cannot be compared between runs")

    add(value)
    return state.hexdigest()


@dataclasses.dataclass(frozen=True)
class Group:
    """A run of records that share their files and their split."""

    # Each record's number within the group is added to this, unless the records are derived.
    key: str
    count: int
    split: str = "train"
    # If `version` is set, the records are unchanged for as long as it and these files are.
    files: Sequence[_values.PathLike] = ()
    version: str = ""
    # A digest of the light fields, or of a sample of the records. The parts of a build compare it.
    labels: str = ""
    video: int = -1

    def words(self) -> bytes:
        texts = [self.count, self.key, self.split, self.video, self.version, self.labels]
        words = [_values.encode_text(str(text)) for text in [*texts, len(self.files)]]
        words += [os.path.abspath(os.fsencode(file)) for file in self.files]
        return b"".join(word.replace(b"\0", b"") + b"\0" for word in words)


@dataclasses.dataclass
class Records:
    """Subclasses implement `sample`. Calling the object answers a request, on any thread."""

    # It completes "reading ..." or "recognised ...".
    description: str
    columns: Sequence[Column]
    groups: Sequence[Group]
    classes: Sequence[str] = ()
    access: Literal["random", "sequential", "once"] = "random"
    # Whether each record is a group of its own, and is computed from that group's files.
    is_derived: bool = False
    has_original_size: bool = False
    name_lists: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    notices: list[str] = dataclasses.field(default_factory=list)

    def sample(self, index: int) -> Any:
        """Returns the object in which the columns find their values."""
        raise NotImplementedError

    def read(self, index: int, only_light: bool) -> link.Message:
        return values.encode_sample(self.columns, self.sample(index))

    def __call__(self, request: dict[str, Any], blobs: list[bytes]) -> link.Message:
        if request["ask"] == "read":
            return self.read(request["index"], request["only_light"])
        if request["ask"] == "rows":
            column = self.columns[request["field"]]
            source = column.find(self.sample(request["index"]))
            rows = _inputs.to_source(column.name, column.field, source)[1](*request["rows"])
            return {}, [values.bytes_of(rows)]
        head = {
            "description": self.description,
            "fields": [column.describe() for column in self.columns],
            "classes": list(self.classes),
            "access": self.access,
            "is_derived": self.is_derived,
            "has_original_size": self.has_original_size,
            "name_lists": self.name_lists,
            "notices": self.notices,
        }
        return head, [b"".join(group.words() for group in self.groups)]
