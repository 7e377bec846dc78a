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
from dlcache._plural import counted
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
        raise TypeError(
            "targets is read-only, because the labels come from the cache. Use list(data.targets) "
            "for a copy that you can change"
        )

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class Dataset:
    """The samples of one split of a cache.

    `len(data)` is the number of samples. `data[i]` returns a dict with a copy of each field of
    sample `i`, as NumPy values. Images are H x W x C. `data[a:b]` returns a subset, `data + other`
    concatenates two datasets, and `key in data` tests whether any sample has that key.

    A dataset keeps reading the version of the cache that it opened, even if the cache is rebuilt.
    It can be pickled and survives `fork`, so it also works in torch's own `DataLoader`. It has no
    transforms: pass those to a loader.

    Args:
        path: The cache's folder.
        split: The name of a split. A list of names selects those splits, one after the other. None
            selects every sample of the cache.
        cache: How much of the data is kept in RAM. "ram" reads the whole split into the page cache
            in the background, where all processes share one copy. It raises an error if the split
            exceeds the available memory. "disk" keeps only indexes and labels in RAM, and reads
            pixels as they are needed. "auto" keeps as much as fits in half of the available memory,
            within any cgroup limit, and reads the rest as "disk" does.
        ram_budget: The maximum amount to keep in RAM, which overrides `cache`. It is a number of
            bytes, or text such as "200GB". "GB" is 10^9 bytes, and "GiB" or "G" is 2^30.
        verify: Whether raw images are checked against their checksums on first use. False makes the
            first epoch faster, but damaged raw images are then returned without an error. Indexes,
            masks, labels and compressed data are always checked. A shard that `dlcache verify` has
            marked as damaged is always rejected.

    Raises:
        dlcache.Error: The folder is not a cache, or the cache is damaged.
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
                f"a dlcache.Dataset does not apply transforms, so you cannot set its {name}. Pass "
                "transforms= to the loader, or call loader.set_transforms()"
            )
        if name in ("targets", "class_to_idx") and type(self) is Dataset:
            raise AttributeError(f"{name} cannot be assigned, because it comes from the cache")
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
        """The absolute path of the cache's folder.

        A concatenation of several caches has no single path, and raises `AttributeError`.
        """
        paths = self._paths()
        if len(paths) > 1:
            raise AttributeError(
                f"this dataset has no single path, because it reads several caches: {paths}"
            )
        return pathlib.Path(paths[0])

    def _paths(self) -> list[str]:
        caches = _reopening.find_caches(self._core)
        return list(dict.fromkeys(os.fsdecode(cache.path()) for cache in caches))

    @property
    def fields(self) -> dict[str, Field]:
        """The description of each field, by name. A `Writer` accepts this dict as its schema."""
        return dict(self._fields)

    @property
    def classes(self) -> list[str]:
        """The class names, in the order of their labels. All splits have the same classes."""
        return list(self._names["classes"])

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each class, by name, as in torchvision's `ImageFolder`."""
        return {name: label for label, name in enumerate(self.classes)}

    @functools.cached_property
    def targets(self) -> list[Any]:
        """A read-only list of every sample's label, as in torchvision's `ImageFolder`.

        The values come from the field "label", or else from the dataset's only per-sample label or
        target field. Without such a field, it raises `AttributeError`.
        """
        names = [
            name
            for name, field in self._fields.items()
            if field.kind in ("label", "target") and not field.per_instance
        ]
        if "label" not in names and len(names) != 1:
            raise AttributeError(
                "targets needs exactly one per-sample label or target field, but the dataset has "
                f"{len(names)}. Use column() with one of these fields: {list(self._fields)}"
            )
        return _Targets(self.column("label" if "label" in names else names[0]).tolist())

    @property
    def splits(self) -> list[str]:
        """The names of all splits in the cache, including those that this dataset does not read."""
        return list(self._names["splits"])

    @property
    def metadata(self) -> dict[str, Any]:
        """The metadata that the build or the `Writer` stored in the cache.

        A concatenation has only the entries on which all of its datasets agree.
        """
        return dict(json.loads(self._core.metadata()))

    def __len__(self) -> int:
        """Returns the number of samples."""
        return self._size

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "dict[str, Any] | Dataset":
        """Returns a copy of one sample as a dict, or a subset if `index` is a slice."""
        if isinstance(index, slice):
            rows = range(len(self))[index]
            return self.subset(np.arange(rows.start, rows.stop, rows.step))
        if isinstance(index, str | list) or (isinstance(index, np.ndarray) and index.ndim):
            raise TypeError(
                f"an index must be an integer or a slice, not {index!r:.80}. Use subset() to "
                "select several samples, index() to look up a key, or column() to read a field"
            )
        return {name: self.read(index, name) for name in self._fields}

    def __add__(self, other: "Dataset") -> "Dataset":
        """Returns `dlcache.concat([self, other])`."""
        from dlcache._concat import concat  # It imports this module.

        return concat([self, other])

    def __radd__(self, other: int) -> "Dataset":
        """Lets `sum(datasets)` work, which starts by adding the first dataset to 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __contains__(self, key: str) -> bool:
        """Returns whether any sample has this key."""
        return bool(self.find(key))

    def key(self, index: int) -> str | None:
        """Returns a sample's key, or None if it has none.

        The key of a compiled image is its path below the source folder, such as "cat/0001.jpg".

        Args:
            index: The sample's index in this dataset.
        """
        return _values.decode_text(self._core.key(self._position(index))) or None

    def find(self, key: str) -> list[int]:
        """Returns the indices of all samples that have a key.

        The first look-up reads every key, and keeps a table of 16 bytes for each sample.

        Args:
            key: The key to look for, such as "cat/0001.jpg".
        """
        if not isinstance(key, str):
            raise TypeError(f'a key must be a string such as "cat/1.jpg", not {key!r:.80}')
        hashes, order = self._key_table
        start, stop = (hashes.searchsorted(hash(key), side) for side in ("left", "right"))
        return [index for index in order[start:stop].tolist() if self.key(index) == key]

    def index(self, key: str) -> int:
        """Returns the index of the only sample that has a key.

        Args:
            key: The key to look for, such as "cat/0001.jpg".

        Raises:
            ValueError: No sample has the key, or several do. `find` handles both cases.
        """
        found = self.find(key)
        if len(found) > 1:
            raise ValueError(
                f"{len(found)} samples have the key {key!r}. Use find() to get all of their indices"
            )
        if not found:
            example = f" For example, the key of sample 0 is {self.key(0)!r}" if len(self) else ""
            raise ValueError(f"no sample has the key {key!r}.{example}")
        return found[0]

    @functools.cached_property
    def _key_table(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The keys' sorted hashes and their indices, which take far less memory than a dict."""
        hashes = np.fromiter(map(hash, map(self.key, range(len(self)))), np.int64, len(self))
        order = np.argsort(hashes, kind="stable")
        return hashes[order], order

    def read(self, index: int, field: str, region: slice | Sequence[slice] = ()) -> Any:
        """Returns a copy of one field of one sample.

        Args:
            index: The sample's index in this dataset.
            field: The field's name.
            region: Slices of the value's first axes, without a step. Only the chunks that they
                touch are read. For example, `(slice(0, 64), slice(0, 64))` reads the top left
                corner of an image. By default the whole value is read.

        Returns:
            A NumPy array or scalar. A text field returns a `str`, and a bytes field returns
            `bytes`.

        Raises:
            IndexError: The index is out of range.
            dlcache.Error: The stored value is damaged.
        """
        position = self._position(index)
        slices = [region] if isinstance(region, slice) else list(region)
        if self._varies_in_time(field):
            if slices:
                raise ValueError(
                    f"cannot read a region of {field!r}, because a clip holds that field as a "
                    "list with one value for each frame. Omit region"
                )
            kind, frames = self._fields[field].kind, self._core.read_frames(position, field)
            return [as_string(kind, frame) if kind in STRING_KINDS else frame for frame in frames]
        shape = self._core.shape(position, field) if slices else []
        if not all(isinstance(part, slice) for part in slices):
            raise TypeError(f"region must be a slice or a sequence of slices, not {region!r}")
        if len(slices) > len(shape) or any(part.step not in (None, 1) for part in slices):
            raise ValueError(
                f"region must have at most {counted(len(shape), 'slice')}, one for each axis of "
                f"{field!r}, and a slice cannot have a step"
            )
        ranges = [range(length)[part] for part, length in zip(slices, shape, strict=False)]
        array = self._core.read(position, field, [(r.start, r.start + len(r)) for r in ranges])
        if (kind := self._fields[field].kind) in STRING_KINDS:
            return as_string(kind, array)
        return array if array.ndim else array[()]

    def column(self, field: str) -> Any:
        """Returns one field of every sample.

        Args:
            field: The field's name, such as "label".

        Returns:
            An array with the samples along its first axis, or a list if the field's shape can
            differ between samples.
        """
        if field in self._fields and None in self._fields[field].shape:
            return [self.read(index, field) for index in range(len(self))]
        return self._core.column(field)

    def subset(self, rows: ArrayLike) -> "Dataset":
        """Returns a dataset with some of the samples, without copying any data.

        Args:
            rows: The indices of the samples, in the order that you want. They may repeat. Or a
                boolean mask with one entry for each sample, such as `data.column("label") < 10`.

        Raises:
            IndexError: An index is out of range.
        """
        chosen = np.asarray(rows)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biu"):
            raise TypeError("rows must be a sequence of integers, or a boolean mask")
        if chosen.dtype == bool:
            if len(chosen) != len(self):
                raise ValueError(
                    f"the mask has {counted(len(chosen), 'entry', 'entries')}, but the dataset "
                    f"has {counted(len(self), 'sample')}"
                )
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
        """Divides the samples at random into subsets, such as a training and a validation set.

        Args:
            lengths: The size of each subset. Either fractions that add up to 1, which are rounded
                as in torch's `random_split`, or counts that add up to `len(self)`.
            seed: Decides which samples go where. A seed produces the same subsets on every rank, in
                every release of dlcache and with every version of NumPy.
            stratify: Keeps the class proportions the same in every subset. Pass a field's name, or
                an array with one value or one row for each sample. With two subsets, each value's
                count is within one sample of its exact proportion. Each further subset may add an
                error of one sample.
            groups: Keeps samples that have the same value, such as a patient or a video, in the
                same subset. It takes the same forms as `stratify`. The sizes and proportions are
                then approximate, and more so with larger groups.

        Returns:
            One dataset for each entry of `lengths`. Each keeps its samples in their original order.

        Raises:
            ValueError: The lengths do not add up, a fraction leaves its subset empty, or the
                dataset is a weighted blend, which repeats samples.
        """
        if self._described["blended"]:
            raise ValueError(
                "cannot split a weighted blend: it repeats samples, so one sample could end up in "
                "several subsets. Split each dataset first, and then blend the subsets"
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
            raise IndexError(
                f"index {position} is out of range for {counted(self._size, 'sample')}"
            )
        return position % self._size

    def __repr__(self) -> str:
        name = (self._described["view"] or {}).get("name", "Dataset")
        stored = self._core.beneath() if self._core.is_view() else self._core
        split = (
            "concatenated" if stored.parts() else f"split {self._described['options']['split']!r}"
        )
        paths = " + ".join(map(repr, self._paths()))
        return (
            f"<{name} {paths}, {split}: {counted(len(self), 'sample')} with the fields "
            f"{list(self._fields)}>"
        )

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
            f"dataset must be a dlcache.Dataset, not {type(dataset).__name__}. Compile your data "
            "with dlcache.build(), and open the cache with dlcache.Dataset(). To select part of a "
            "Dataset, use its subset() method"
        )
    return dataset._core
