"""Reading samples one at a time."""

import json
import operator
import os
import pathlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlcache import _core, _values
from dlcache.fields import Field

# The raster kinds have a value for each pixel, and two of them have channels.
CHANNEL_KINDS = ("image", "dense")
RASTER_KINDS = (*CHANNEL_KINDS, "mask")
STRING_KINDS = ("text", "bytes")


def as_string(kind: str, array: NDArray[Any]) -> str | bytes:
    """The value of a Text or Bytes field."""
    return _values.decode_text(array.tobytes()) if kind == "text" else array.tobytes()


class Dataset:
    """One split of a cache. It keeps reading the version that it opened, even after a rebuild.

    Args:
        path: The cache's folder.
        split: The split's name, or None for every sample.
        cache: "ram" reads the data into the page cache in the background, one copy for all
            processes. "disk" reads only what is needed, and keeps none of it. "auto" holds as much
            as half of the available memory takes, and reads the rest as "disk" does.
        ram_budget: Holds at most this much instead, whatever the mode: bytes, or such as "200GB".
        verify: Checks each chunk of raw pixels against its checksum on its first use. False makes
            the first epoch faster, and lets damaged raw pixels through. Everything else is always
            checked, and a shard that `dlcache verify` has marked as damaged is always refused.
    """

    def __init__(
        self,
        path: _values.PathLike,
        split: str | None = "train",
        *,
        cache: Literal["auto", "ram", "disk"] = "auto",
        ram_budget: float | str | None = None,
        verify: bool = True,
    ) -> None:
        budget = None if ram_budget is None else _values.as_bytes(ram_budget, "ram_budget")
        options = _values.to_json(
            {"split": split, "cache": cache, "ram_budget": budget, "verify": verify}, "Dataset"
        )
        self._adopt(_core.Dataset.open(_values.encode_path(path), options, None))

    def _adopt(self, core: _core.Dataset, parent: "Dataset | None" = None) -> None:
        """A subset or a view shares what it has in common with its `parent`, and copies nothing."""
        self._core = core
        self._size = core.size()
        self._names: dict[str, list[str]] = (
            json.loads(core.names()) if parent is None else parent._names
        )
        self._described: dict[str, Any]
        self._fields: dict[str, Field]
        if parent is not None and core.is_subset():
            self._described = parent._described | {"identity": core.identity()}
            self._fields = parent._fields
        else:
            self._described = json.loads(core.describe())
            self._fields = {field["name"]: Field._of(field) for field in self._described["fields"]}
        view = self._described["view"] or {}
        # For clips.
        self._frames: int | None = view.get("length")
        self._tracks: list[str] = view.get("tracks", [])

    def __setattr__(self, name: str, value: Any) -> None:
        # torchvision's datasets apply these attributes, and this one would ignore them.
        if name in ("transform", "transforms", "target_transform") and type(self) is Dataset:
            raise AttributeError(
                f"a Dataset has no {name}. Pass transforms= to the loader, or call its "
                "set_transforms()"
            )
        super().__setattr__(name, value)

    def _by_sample(self, values: list[Any]) -> list[Any]:
        """From a list with a value for each frame."""
        step = self._frames
        return [values[at : at + step] for at in range(0, len(values), step)] if step else values

    def _varies_in_time(self, name: str) -> bool:
        """Whether a clip has a list for this field, since its frames may differ in shape."""
        field = self._fields.get(name)
        if not self._frames or not field or name in self._tracks:
            return False
        return field.kind not in RASTER_KINDS and None in field.shape

    @classmethod
    def _of(cls, core: _core.Dataset, parent: "Dataset | None" = None) -> "Dataset":
        dataset = cls.__new__(cls)
        dataset._adopt(core, parent)
        return dataset

    @property
    def path(self) -> pathlib.Path:
        """The cache's folder, as an absolute path."""
        return pathlib.Path(os.fsdecode(self._core.path()))

    @property
    def fields(self) -> dict[str, Field]:
        """The schema, which a `Writer` takes as it is."""
        return dict(self._fields)

    @property
    def classes(self) -> list[str]:
        """The names of the labels 0, 1, ..., which all splits share."""
        return list(self._names["classes"])

    @property
    def splits(self) -> list[str]:
        """The names of all the cache's splits."""
        return list(self._names["splits"])

    @property
    def metadata(self) -> dict[str, Any]:
        """What the `Writer` was given."""
        return dict(json.loads(self._core.metadata()))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> dict[str, Any]:
        """A copy of every field, with images as height x width x channels."""
        return {name: self.read(index, name) for name in self._fields}

    def key(self, index: int) -> str | None:
        """The sample's key. For a compiled image, that is its path below the source folder."""
        return _values.decode_text(self._core.key(self._position(index))) or None

    def read(self, index: int, field: str, region: slice | Sequence[slice] = ()) -> Any:
        """A copy of one field. `region` slices its first axes, and only those chunks are read."""
        position = self._position(index)
        slices = [region] if isinstance(region, slice) else list(region)
        if self._varies_in_time(field):
            if slices:
                raise ValueError(f"a clip has a list for {field!r}, which takes no region")
            kind, frames = self._fields[field].kind, self._core.read_frames(position, field)
            return [as_string(kind, frame) if kind in STRING_KINDS else frame for frame in frames]
        shape = self._core.shape(position, field) if slices else []
        if not all(isinstance(part, slice) for part in slices):
            raise TypeError(f"region must be slices, not {region!r}")
        if len(slices) > len(shape) or any(part.step not in (None, 1) for part in slices):
            raise ValueError(f"region must be at most {len(shape)} slices without a step")
        ranges = [range(length)[part] for part, length in zip(slices, shape, strict=False)]
        array = self._core.read(position, field, [(r.start, r.start + len(r)) for r in ranges])
        if (kind := self._fields[field].kind) in STRING_KINDS:
            return as_string(kind, array)
        return array if array.ndim else array[()]

    def column(self, field: str) -> Any:
        """Every sample's value of one field: stacked, or as a list if its shape varies."""
        if field in self._fields and None in self._fields[field].shape:
            return [self.read(index, field) for index in range(len(self))]
        return self._core.column(field)

    def subset(self, rows: ArrayLike) -> "Dataset":
        """The samples at these indices, in this order; or those where a boolean mask is true."""
        chosen = np.asarray(rows)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biu"):
            raise TypeError("rows must be a sequence of integers, or a boolean mask")
        if chosen.dtype == bool:
            if len(chosen) != len(self):
                raise ValueError(f"the mask has {len(chosen)} entries for {len(self)} samples")
            chosen = np.flatnonzero(chosen)
        for extreme in (chosen.min(), chosen.max()) if chosen.size else ():
            self._position(extreme)
        return self._of(self._core.subset(chosen.astype(np.int64) % max(len(self), 1)), self)

    def _position(self, index: int) -> int:
        position = operator.index(index)
        if not -self._size <= position < self._size:
            raise IndexError(f"index {position} is out of range for {self._size} samples")
        return position % self._size

    def __repr__(self) -> str:
        split = self._described["options"]["split"]
        name = (self._described["view"] or {}).get("name", "Dataset")
        return f"<{name} {str(self.path)!r}, split {split!r}: {len(self)} x {list(self._fields)}>"

    def __getstate__(self) -> dict[str, Any]:
        core = self._core
        opened = (core.path(), json.dumps(self._described["options"]), core.manifest())
        stored = core.beneath() if self._described["view"] else core
        rows = None if stored is core else core.subset_rows()
        return {**vars(self), "_core": (opened, stored.subset_rows(), rows)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        opened, stored_rows, rows = state["_core"]
        core = _core.Dataset.open(*opened)
        core = core if stored_rows is None else core.with_rows(stored_rows)
        if view := self._described["view"]:
            core = core.view(json.dumps(view))
        self._core = core if rows is None else core.with_rows(rows)


def core_of(dataset: Dataset) -> _core.Dataset:
    if not isinstance(dataset, Dataset):
        raise TypeError(
            f"dataset must be a dlcache.Dataset, not a {type(dataset).__name__}. "
            "For part of one, use its subset()"
        )
    return dataset._core
