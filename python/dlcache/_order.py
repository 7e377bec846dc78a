"""A sampler or batch sampler of the user's own, and those that a loader shows."""

import array
import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from dlcache._loader import Loader


class Numbers(NamedTuple):
    """The part of an order that would be slow to pass as JSON."""

    # The indices of an epoch, or a weight for each sample.
    values: NDArray[Any] | None
    # For a batch sampler: the number of indices in each batch.
    sizes: NDArray[Any] | None = None


NO_NUMBERS = Numbers(None)


class _Unset(int):
    """A 0 that the loader gave a sampler, so that the program's own set_epoch(0) can be noticed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (0,)


def _append_indices(indices: "array.array[int]", given: Any) -> int:
    """Returns how many there were."""
    if hasattr(given, "__array__") and str(getattr(given, "dtype", "")) != "object":
        values = np.asarray(given)
        if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
            raise TypeError(f"it holds {values.dtype} in the shape {values.shape}")
        indices.frombytes(values.astype(np.int64, copy=False).tobytes())
        return len(values)
    items = given if type(given) is list else list(given)
    # True and False would pass for the indices 1 and 0, and so would torch's booleans.
    if items and (type(items[0]) is bool or "bool" in str(getattr(items[0], "dtype", ""))):
        raise TypeError("it holds booleans. To select samples by a mask, use dataset.subset(mask)")
    indices.fromlist(items)
    return len(items)


class UserOrder:
    """It is read again for each epoch."""

    def __init__(self, sampler: Any, batch_sampler: Any) -> None:
        self.sampler = sampler
        self.given = batch_sampler if sampler is None else sampler
        self._name = "batch_sampler" if sampler is None else "sampler"
        if isinstance(self.given, Iterator):
            raise TypeError(
                f"{self._name} is read again for each epoch, so it cannot be an iterator"
            )
        # torch's BatchSampler has no epoch, but the sampler inside it may.
        parts = self.given, getattr(self.given, "sampler", None)
        self._with_epochs = next((part for part in parts if hasattr(part, "set_epoch")), None)
        # Such as torch's DistributedSampler, which has divided the dataset among the ranks.
        self.divided = next((part for part in parts if hasattr(part, "num_replicas")), None)
        # The epoch that the sampler holds unless the program has set another.
        self._expected: int | None = 0

    @classmethod
    def of(
        cls, sampler: Iterable[int] | None, batch_sampler: Iterable[Iterable[int]] | None
    ) -> "UserOrder | None":
        return None if sampler is None and batch_sampler is None else cls(sampler, batch_sampler)

    def read(self) -> Numbers:
        indices, sizes = array.array("q"), None
        try:
            if self.sampler is not None:
                _append_indices(indices, self.sampler)
            else:
                sizes = np.fromiter((_append_indices(indices, b) for b in self.given), np.int64)
        except (TypeError, OverflowError) as error:
            expected = (
                "give sequences of integers"
                if self.sampler is None
                else "be one of dlcache.samplers or a sequence of integers"
            )
            raise TypeError(f"{self._name} must {expected}: {error}") from None
        return Numbers(np.frombuffer(indices, np.int64), sizes)

    def set_epoch(self, epoch: int) -> None:
        if self._with_epochs is not None:
            self._with_epochs.set_epoch(epoch)
            self._expected = epoch

    def follow(self, epoch: int) -> None:
        """Brings the sampler to the loader's epoch, unless the program sets its epoch itself."""
        present = getattr(self._with_epochs, "epoch", None)
        if (
            present is not None
            and type(present) is type(self._expected)
            and present == self._expected
        ):
            # A sampler's state must stay plain data, which torch.load accepts.
            is_saved = hasattr(self._with_epochs, "state_dict")
            self.set_epoch(epoch if epoch or is_saved else _Unset())
        else:
            self._expected = None


class LoaderSampler:
    """What `loader.sampler` is, for the scripts and frameworks that set the epoch through it."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[int]:
        """This rank's indices in the epoch that runs next."""
        return itertools.chain.from_iterable(LoaderBatchSampler(self._loader))

    def __len__(self) -> int:
        self._loader._resolve_ranks()
        return self._loader._core.samples()


class LoaderBatchSampler:
    """What `loader.batch_sampler` is. Frameworks expect one wherever there is a `sampler`."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader
        self.sampler, self.batch_size = loader.sampler, loader.batch_size

    def __iter__(self) -> Iterator[list[int]]:
        """This rank's batches of indices in the epoch that runs next."""
        self._loader._resolve_ranks()
        return iter(self._loader._core.indices())

    def __len__(self) -> int:
        return len(self._loader)
