"""One of the datasets beneath a loader's subsets and concatenations, with its cache."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _core
from dlcache._from_torch import caching, generators, stored_size
from dlcache._from_torch.caching import Cache, Contents, Status
from dlcache._from_torch.chains import Chain, NotNativeError, first_state
from dlcache._from_torch.inference import comparable
from dlcache._from_torch.layout import Layout
from dlcache._from_torch.recording import read_aside, read_sample
from dlcache._from_torch.stored_size import WHOLE, StoredSize
from dlcache._from_torch.structures import leaves
from dlcache._notes import add_note
from dlcache._plural import counted

# These bound the images on which Python steps are tried with and without their metadata.
_MIN_ROWS_TRIED, _MAX_KINDS_TRIED = 8, 64


@dataclasses.dataclass(frozen=True)
class Storage:
    """What the caller has said about the caches."""

    short_side: int | None = None
    codec: str | None = None

    def __post_init__(self) -> None:
        side = self.short_side
        if side is not None and (type(side) is not int or side < 1):
            raise ValueError(f"short_side must be a positive integer or None, not {side!r:.80}")
        if self.codec is not None and self.codec not in _core.codecs:
            raise ValueError(
                f"codec must be one of {', '.join(_core.codecs)}, not {self.codec!r:.80}"
            )


class Part(abc.ABC):
    """It describes the dataset as that was when it was made, so a change needs a new one."""

    # This is None for a dataset that only its own `__getitem__` can serve.
    layout: Layout | None = None
    # These are the real results of the layout's calls, for one sample.
    results: Sequence[Any] = ()
    # These are the lists of steps that the image goes through, if the calls amount to such lists.
    chains: Sequence[Chain] = ()
    # This clause says why the native loader cannot make the samples, if it cannot.
    obstacle: str | None = None
    cache: Cache | None = None
    # This changes with anything that decides the cache's content, but for the stored size.
    reading: Any = None
    # The native loader loads these fields too, for `rests`.
    extra_fields: Sequence[str] = ()

    def __init__(self, dataset: Any, rows: NDArray[np.int64]) -> None:
        self.dataset = dataset
        # These are the rows that the loader uses, sorted.
        self.rows = rows
        self.name = type(dataset).__name__
        # A sample whose status has one of these flags is read from the dataset.
        self._uncached_flags = Status(0)

    @abc.abstractmethod
    def _contents(self) -> Contents: ...

    @abc.abstractmethod
    def _from_cache(self, row: int, position: int) -> Any:
        """Makes a whole sample in Python, from the cached pixels."""

    @abc.abstractmethod
    def _first_image(self, row: int) -> Any:
        """Reads the image as the first transform is given it."""

    @abc.abstractmethod
    def _example_rest(self) -> Any: ...

    @abc.abstractmethod
    def rests(self, rows: Sequence[int], fields: dict[str, Sequence[Any]]) -> list[Any]:
        """Returns these samples with a placeholder for each of the layout's outputs."""

    def has_changed(self) -> bool:
        """Whether a sample reads otherwise now, though no attribute of the dataset shows it."""
        return False

    def sample(self, row: int) -> Any:
        """Makes a whole sample in Python. One from the cache still needs `with_pictures`."""
        if self.cache is None or not self.is_cached(row):
            return read_sample(self.dataset, row)
        return self._from_cache(row, int(self.cache.positions(row)))

    def with_pictures(self, row: int, sample: Any) -> Any:
        """Adds the layout's `pictures`, which no cache holds."""
        return sample

    def is_cached(self, row: int) -> bool:
        cache = self.cache
        return cache is not None and bool(self._is_cached(cache.statuses[cache.positions(row)]))

    def _is_cached(self, statuses: Any) -> Any:
        return statuses & int(Status.CACHED | self._uncached_flags) == int(Status.CACHED)

    def open_cache(self, storage: Storage, earlier: "Part | None") -> None:
        """Keeps the cache of an earlier description of the same dataset, if that still serves."""
        if self.layout is None:
            return
        size = self._stored_size(storage.short_side)
        kept = earlier.cache if earlier and earlier.reading == self.reading else None
        if kept is None or not kept.serves(self.rows, size):
            kept = caching.ensure(self._contents(), self.rows, size, storage.codec)
        self.cache = kept
        statuses = kept.statuses[kept.positions(self.rows)]
        for flag in (Status.HAS_ORIENTATION, Status.HAS_PROFILE, Status.HAS_TRANSPARENCY):
            having = self.rows[statuses & int(flag) != 0]
            if len(having) and any(map(self._uses_metadata, self._examples_of(having))):
                self._uncached_flags |= flag
        if len(missing := self.rows[~self._is_cached(statuses)]):
            self._check_readable(int(missing[0]))
            self.obstacle = self.obstacle or (
                f"{counted(len(missing), 'sample')} must be read from the dataset itself (for "
                f"example, sample {missing[0]} has a different format from the others, or a "
                "transform needs its file's metadata)"
            )

    def _check_readable(self, row: int) -> None:
        try:
            read_aside(self.dataset, row)
        except Exception as error:
            note = f"dlcache was reading sample {row} of the {self.name} in order to cache it"
            add_note(error, note)
            raise

    def _examples_of(self, rows: NDArray[np.int64]) -> list[int]:
        """Picks rows with differing metadata, since a step may leave some images as they are."""
        assert self.cache is not None
        assert self.layout is not None
        state = first_state(self.layout)
        if self.chains and all(stored_size.is_native(c.transforms, state) for c in self.chains):
            return []
        checksums = self.cache.data.column("metadata")[self.cache.positions(rows)]
        distinct = rows[np.unique(checksums, return_index=True)[1][:_MAX_KINDS_TRIED]]
        return list(dict.fromkeys([*distinct.tolist(), *rows[:_MIN_ROWS_TRIED].tolist()]))

    def _uses_metadata(self, row: int) -> bool:
        """Whether a step such as `ImageOps.exif_transpose` reads what the cache does not keep."""
        assert self.layout is not None
        form = dict(self.layout.forms)["image"]
        image = self._first_image(row)
        outcomes = []
        for given in (image, form.restore(form.to_array(image))):
            with generators.borrowed(row):
                outcomes.append(comparable(self._with_image(row, given)))
        return outcomes[0] != outcomes[1]

    @abc.abstractmethod
    def _with_image(self, row: int, image: Any) -> Any:
        """Makes a whole sample in Python, from this image."""

    def _stored_size(self, short_side: int | None) -> StoredSize:
        assert self.layout is not None
        state = first_state(self.layout)
        sizes = [stored_size.needed_by(chain.transforms, state) for chain in self.chains]
        needed = stored_size.largest(sizes) if sizes else WHOLE
        if short_side is None:
            return needed
        is_resized = bool(sizes) and not any(size.is_whole for size in sizes)
        if not (
            stored_size.can_shrink(state) and sizes and (is_resized or self._has_plain_labels())
        ):
            raise ValueError(
                f"short_side cannot shrink the images of the {self.name}. Either its labels may "
                "depend on the image size, as pixel coordinates do, or its images are not 8-bit "
                "RGB or greyscale. Remove the short_side argument"
            )
        return dataclasses.replace(needed, area=0, side=short_side)

    def _has_plain_labels(self) -> bool:
        """Whether a sample has nothing beside its image but texts and one number."""
        assert self.layout is not None
        taken = {link.place for link in self.layout.outputs} | set(self.layout.pictures)
        others = [v for place, v in leaves(self._example_rest()) if place not in taken]
        numbers = [value for value in others if not isinstance(value, str)]
        return len(numbers) <= 1 and all(np.ndim(number) == 0 for number in numbers)

    def require_native(self, has_collate_fn: bool) -> None:
        if self.obstacle is not None:
            raise NotNativeError(self.obstacle)
