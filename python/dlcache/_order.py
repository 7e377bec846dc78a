"""A sampler or batch sampler of the user's own, and those that a loader shows."""

import array
import contextlib
import itertools
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlcache._seeding import seeded_globals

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
            raise TypeError(f"it holds {values.dtype} values of shape {values.shape}")
        indices.frombytes(values.astype(np.int64, copy=False).tobytes())
        return len(values)
    items = given if type(given) is list else list(given)
    # True and False would pass for the indices 1 and 0, and so would torch's booleans.
    if items and (type(items[0]) is bool or "bool" in str(getattr(items[0], "dtype", ""))):
        raise TypeError("it holds booleans. To select samples by a mask, use dataset.subset(mask)")
    indices.fromlist(items)
    return len(items)


@contextlib.contextmanager
def _seeded(seed: int, epoch: int, generator: Any) -> Iterator[None]:
    """Seeds the global generators and the sampler's own torch generator, and then restores them."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(seeded_globals(seed, epoch))
        torch = sys.modules.get("torch")
        if torch and isinstance(generator, torch.Generator):
            stack.callback(generator.set_state, generator.get_state())
            key = np.random.SeedSequence([generator.initial_seed(), epoch])
            generator.manual_seed(int(key.generate_state(1)[0]))
        yield


class UserOrder:
    """It is read again for each epoch."""

    def __init__(self, sampler: Any, batch_sampler: Any) -> None:
        self.sampler = sampler
        self.given = batch_sampler if sampler is None else sampler
        self._name = "batch_sampler" if sampler is None else "sampler"
        if isinstance(self.given, Iterator):
            raise TypeError(
                f"{self._name} cannot be an iterator, because it is read again for each epoch. "
                "Pass a list, or an object whose __iter__ starts again each time"
            )
        # torch's BatchSampler has no epoch, but the sampler inside it may.
        parts = self.given, getattr(self.given, "sampler", None)
        self._with_epochs = next((part for part in parts if hasattr(part, "set_epoch")), None)
        # Such as torch's DistributedSampler, which has divided the dataset among the ranks.
        self.divided = next((part for part in parts if hasattr(part, "num_replicas")), None)
        # The epoch that the sampler holds unless the program has set another.
        self._expected: int | None = 0
        # Whether the sampler is kept at the loader's epoch, where torch leaves that to the program.
        self.follows = True
        # For a framework, all ranks and a resumed run must read the same indices for an epoch.
        self.is_seeded = False
        # The indices are repeated from the start until their number is a multiple of this.
        self.multiple = 1
        # Of the last reading: the number of indices before that, and their checksum if seeded.
        self.count = 0
        self.checksum: int | None = None
        self._with_generator = next((part for part in parts if hasattr(part, "generator")), None)

    @classmethod
    def of(
        cls, sampler: Iterable[int] | None, batch_sampler: Iterable[Iterable[int]] | None
    ) -> "UserOrder | None":
        return None if sampler is None and batch_sampler is None else cls(sampler, batch_sampler)

    def read(self, seed: int = 0, epoch: int = 0) -> Numbers:
        generator = getattr(self._with_generator, "generator", None)
        with _seeded(seed, epoch, generator) if self.is_seeded else contextlib.nullcontext():
            indices, sizes = self._list()
        self.count = len(indices)
        self.checksum = zlib.crc32(indices.data) if self.is_seeded else None
        if padding := -self.count % self.multiple:
            indices = np.resize(indices, self.count + padding)
        return Numbers(indices, sizes)

    def _list(self) -> tuple[NDArray[Any], NDArray[Any] | None]:
        indices, sizes = array.array("q"), None
        try:
            if self.sampler is not None:
                _append_indices(indices, self.sampler)
            else:
                sizes = np.fromiter((_append_indices(indices, b) for b in self.given), np.int64)
        except (TypeError, OverflowError) as error:
            expected = (
                "yield sequences of integers"
                if self.sampler is None
                else "be one of dlcache.samplers or a sequence of integers"
            )
            raise TypeError(f"{self._name} must {expected}: {error}") from None
        return np.frombuffer(indices, np.int64), sizes

    def set_epoch(self, epoch: int) -> None:
        if self._with_epochs is not None:
            self._with_epochs.set_epoch(epoch)
            self._expected = epoch

    def follow(self, epoch: int) -> None:
        """Brings the sampler to the loader's epoch, unless the program sets its epoch itself."""
        present = getattr(self._with_epochs, "epoch", None)
        if (
            self.follows
            and present is not None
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
        self.sampler = loader.sampler

    @property
    def batch_size(self) -> int | None:
        return self._loader.batch_size

    @batch_size.setter
    def batch_size(self, size: int) -> None:
        raise AttributeError(
            "a loader's batch_size cannot be assigned. Create a new loader instead"
        )

    def __iter__(self) -> Iterator[list[int]]:
        """This rank's batches of indices in the epoch that runs next."""
        self._loader._resolve_ranks()
        return iter(self._loader._core.indices())

    def __len__(self) -> int:
        return len(self._loader)
