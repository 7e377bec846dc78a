"""A native loader in the place of the torch DataLoader that a trainer has made."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from dlcache._dataset import Dataset
from dlcache._loader import SEED_LIMIT
from dlcache.integrations._notices import NotNativeError, notice_fallback
from dlcache.integrations._reuse import TorchBatches
from dlcache.integrations._upload import Uploader
from dlcache.torch import DataLoader
from dlcache.transforms import Transform

# The options that a fallback takes over from the stock loader.
_STOCK_OPTIONS = (
    "batch_size", "collate_fn", "drop_last", "generator", "num_workers", "pin_memory",
    "pin_memory_device", "prefetch_factor", "sampler", "worker_init_fn",
)  # fmt: skip


class Order:
    """The indices that the stock loader's sampler gives, read again for each epoch.

    It hides the sampler's `set_epoch` from the native loader, because the trainer calls that.
    """

    def __init__(self, stock: Any) -> None:
        self._stock = stock

    def __iter__(self) -> Iterator[int]:
        sampler: Iterable[int] = self._stock.sampler
        return iter(sampler)


class StandIn(abc.ABC):
    """Has the stock loader's attributes, length and order, and makes its batches natively.

    The trainer's samples and settings are read again for each epoch. While a setting is not
    native, the trainer's dataset makes the batches. Iterators are independent either way.

    If `device` is a CUDA device and the stock loader pins its batches, every tensor arrives on it.
    """

    # Fields of the cache that the batches do not need.
    _unused: Sequence[str] = ()

    def __init__(self, stock: Any, device: torch.device) -> None:
        self._stock = stock
        self._upload = Uploader(device) if device.type == "cuda" and stock.pin_memory else None
        self._native: DataLoader | None = None
        self._torch_batches: TorchBatches | None = None
        # The passes that were run to their end.
        self._epochs = 0
        self._cached = self._checksum(), self._cache()
        self._prepare()

    @abc.abstractmethod
    def _cache(self) -> Dataset:
        """Sample i is that of the trainer's dataset."""

    @abc.abstractmethod
    def _checksum(self) -> int:
        """Of the files and labels that the dataset lists, which a callback may change."""

    @abc.abstractmethod
    def _steps(self) -> Sequence[Transform]:
        """Raises NotNativeError or ValueError if none would do what the trainer's do."""

    @abc.abstractmethod
    def _convert(self, batch: dict[str, Any]) -> Any:
        """From a native batch to the trainer's. Both are on the host."""

    def _order(self) -> Iterable[int]:
        return Order(self._stock)

    def _fallback_options(self) -> dict[str, Any]:
        """The arguments of the torch loader that runs the trainer's own transforms."""
        options = {name: getattr(self._stock, name) for name in _STOCK_OPTIONS}
        return options | {"persistent_workers": options["num_workers"] > 0}

    def _fallback(self) -> TorchBatches:
        """The stock loader itself will not do, since all its iterators draw from one stream."""
        if self._torch_batches is None:
            self._torch_batches = TorchBatches(self._stock.dataset, **self._fallback_options())
        return self._torch_batches

    def _prepare(self) -> DataLoader | None:
        # A loader that is replaced is not closed, since an earlier iterator may still be using it.
        if (checksum := self._checksum()) != self._cached[0]:
            self._native = self._torch_batches = None
            self._cached = checksum, self._cache()
        try:
            steps = self._steps()
            if self._native is None:
                self._native = self._open(steps)
            self._native.set_transforms(steps)
            self._torch_batches = None
        except (NotNativeError, ValueError) as lack:
            notice_fallback(
                lack if isinstance(lack, NotNativeError) else f"one of the settings ({lack})"
            )
            self._native = None
        return self._native

    def _open(self, steps: Sequence[Transform]) -> DataLoader:
        data = self._cached[1]
        loader = DataLoader(
            data,
            self._stock.batch_size,
            sampler=self._order(),
            drop_last=self._stock.drop_last,
            seed=torch.initial_seed() % SEED_LIMIT,  # The trainer gives each rank its own.
            transforms=steps,
            fields=[name for name in data.fields if name not in self._unused],
            pin_memory=self._upload is not None,
            distributed=False,
        )
        loader.set_epoch(self._epochs)  # A loader that replaces another must not repeat its draws.
        return loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stock"), name)

    def __len__(self) -> int:
        return len(self._stock)

    def __iter__(self) -> Iterator[Any]:
        # A generator, since a trainer may change its settings between iter() and the first next().
        native = self._prepare()
        batches = self._fallback() if native is None else map(self._convert, native)
        yield from batches if self._upload is None else self._upload(batches)
        self._epochs += 1

    @property
    def num_workers(self) -> int:
        loader = self._fallback().described if self._native is None else self._native
        return int(loader.num_workers)

    def stats(self) -> dict[str, Any] | None:
        """As `dlcache.Loader.stats`, or None while the trainer's own transforms run."""
        return None if self._native is None else self._native.stats()

    def reset(self) -> None:
        """Ends a fallback's workers, so that the next ones see the dataset as it is now."""
        self._torch_batches = None

    def close(self) -> None:
        """Frees the workers and the buffers. Another iteration starts them again."""
        if self._native is not None:
            self._native.close()
        self._native = self._torch_batches = None
