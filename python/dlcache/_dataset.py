"""Reading samples one at a time."""

import functools
import json
import operator
import os
import pathlib
from collections.abc import Sequence
from typing import Any, Literal, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlcache import _core, _reopening, _splitting, _values
from dlcache.fields import Field

# The raster kinds have a value for each pixel, and two of them have channels.
CHANNEL_KINDS = ("image", "dense")
RASTER_KINDS = (*CHANNEL_KINDS, "mask")
STRING_KINDS = ("text", "bytes")


def as_string(kind: str, array: NDArray[Any]) -> str | bytes:
    """The value of a Text or Bytes field."""
    return _values.decode_text(array.tobytes()) if kind == "text" else array.tobytes()


class _Targets(list[Any]):
    """Scripts change torchvision's `targets` to relabel samples, which has no effect here."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("a cache's labels cannot be changed. Use list(data.targets) for a copy")

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class Dataset:
    """Samples of a cache. It keeps reading the version that it opened, even after a rebuild.

    Args:
        path: The cache's folder.
        split: The split's name, a list of names for each of them in turn, or None for every sample.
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
        split: str | Sequence[str] | None = "train",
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
        if name in ("targets", "class_to_idx") and type(self) is Dataset:
            raise AttributeError(f"{name} comes from the cache, and cannot be assigned")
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
        """The cache's folder, as an absolute path. A concatenation of several caches has none."""
        paths = self._paths()
        if len(paths) > 1:
            raise AttributeError(f"this dataset has no one path, since it reads the caches {paths}")
        return pathlib.Path(paths[0])

    def _paths(self) -> list[str]:
        caches = _reopening.find_caches(self._core)
        return list(dict.fromkeys(os.fsdecode(cache.path()) for cache in caches))

    @property
    def fields(self) -> dict[str, Field]:
        """The schema, which a `Writer` takes as it is."""
        return dict(self._fields)

    @property
    def classes(self) -> list[str]:
        """The names of the labels 0, 1, ..., which all splits share."""
        return list(self._names["classes"])

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        """Each class's label, by its name."""
        return {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> list[Any]:
        """Every sample's "label", or else its one label or target, as torchvision's list has it."""
        names = [
            name
            for name, field in self._fields.items()
            if field.kind in ("label", "target") and not field.per_instance
        ]
        if "label" not in names and len(names) != 1:
            raise AttributeError(
                f"targets needs one label for each sample, and the dataset has {len(names)}. "
                f"Use column() with one of {list(self._fields)}"
            )
        return _Targets(self.column("label" if "label" in names else names[0]).tolist())

    @property
    def splits(self) -> list[str]:
        """The names of all the cache's splits."""
        return list(self._names["splits"])

    @property
    def metadata(self) -> dict[str, Any]:
        """What the `Writer` was given. A concatenation has the entries on which all parts agree."""
        return dict(json.loads(self._core.metadata()))

    def __len__(self) -> int:
        return self._size

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "dict[str, Any] | Dataset":
        """A copy of every field, with images as height x width x channels. A slice is a subset."""
        if isinstance(index, slice):
            rows = range(len(self))[index]
            return self.subset(np.arange(rows.start, rows.stop, rows.step))
        if isinstance(index, str | list) or (isinstance(index, np.ndarray) and index.ndim):
            raise TypeError(
                f"an index is an integer or a slice, not {index!r:.80}. Use subset() for several "
                "samples, index() for a key, and column() for a field"
            )
        return {name: self.read(index, name) for name in self._fields}

    def __add__(self, other: "Dataset") -> "Dataset":
        """`dlcache.concat([self, other])`."""
        from dlcache._concat import concat  # It imports this module.

        return concat([self, other])

    def __radd__(self, other: int) -> "Dataset":
        """`sum(datasets)` starts with 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __contains__(self, key: str) -> bool:
        return bool(self.find(key))

    def key(self, index: int) -> str | None:
        """The sample's key. For a compiled image, that is its path below the source folder."""
        return _values.decode_text(self._core.key(self._position(index))) or None

    def find(self, key: str) -> list[int]:
        """The indices of all samples with this key. The first call reads every key."""
        if not isinstance(key, str):
            raise TypeError(f'a key is a string such as "cat/1.jpg", not {key!r:.80}')
        hashes, order = self._key_table
        start, stop = (hashes.searchsorted(hash(key), side) for side in ("left", "right"))
        return [index for index in order[start:stop].tolist() if self.key(index) == key]

    def index(self, key: str) -> int:
        """The index of the one sample with this key. It is a ValueError if there is not one."""
        found = self.find(key)
        if len(found) > 1:
            raise ValueError(f"{len(found)} samples have the key {key!r}. find() gives them all")
        if not found:
            example = f" Sample 0 has the key {self.key(0)!r}" if len(self) else ""
            raise ValueError(f"no sample has the key {key!r}.{example}")
        return found[0]

    @functools.cached_property
    def _key_table(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The keys' sorted hashes and their indices, which take far less memory than a dict."""
        hashes = np.fromiter(map(hash, map(self.key, range(len(self)))), np.int64, len(self))
        order = np.argsort(hashes, kind="stable")
        return hashes[order], order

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

    def split(
        self,
        lengths: Sequence[float],
        *,
        seed: int = 0,
        stratify: str | ArrayLike | None = None,
        groups: str | ArrayLike | None = None,
    ) -> list["Dataset"]:
        """Divides the samples at random into subsets, each of which keeps their order.

        Args:
            lengths: Fractions that add up to 1, or counts that add up to the length.
            seed: Gives the same parts in every process and every release.
            stratify: A field's name, or a value for each sample. Every part gets its share of the
                samples with each value.
            groups: The same. Samples with one value stay together, so the lengths are approximate.
        """
        if self._described["blended"]:
            raise ValueError(
                "a blend repeats samples, so its parts would share them. Split each dataset first, "
                "and then blend the parts"
            )

        def numbered(given: Any, what: str) -> NDArray[np.int64] | None:
            values = self.column(given) if isinstance(given, str) else given
            return None if given is None else _splitting.number_values(values, len(self), what)

        sizes = _splitting.part_sizes(lengths, len(self))
        keys = numbered(stratify, "stratify"), numbered(groups, "groups")
        return [self.subset(rows) for rows in _splitting.split_indices(sizes, seed, *keys)]

    def _position(self, index: int) -> int:
        position = operator.index(index)
        if not -self._size <= position < self._size:
            raise IndexError(f"index {position} is out of range for {self._size} samples")
        return position % self._size

    def __repr__(self) -> str:
        name = (self._described["view"] or {}).get("name", "Dataset")
        stored = self._core.beneath() if self._core.is_view() else self._core
        split = "joined" if stored.parts() else f"split {self._described['options']['split']!r}"
        paths = " + ".join(map(repr, self._paths()))
        return f"<{name} {paths}, {split}: {len(self)} x {list(self._fields)}>"

    def __getstate__(self) -> dict[str, Any]:
        # Hashes differ between processes, and the targets are quick to read again.
        state = {name: value for name, value in vars(self).items() if name != "_key_table"}
        if isinstance(state.get("targets"), _Targets):
            del state["targets"]
        return state | {"_core": _reopening.to_recipe(self._core)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._core = _reopening.from_recipe(state["_core"], {})


def core_of(dataset: Dataset) -> _core.Dataset:
    if not isinstance(dataset, Dataset):
        raise TypeError(
            f"dataset must be a dlcache.Dataset, not a {type(dataset).__name__}. "
            "For part of one, use its subset()"
        )
    return dataset._core
