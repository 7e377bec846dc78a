"""A native loader in the place of the torch DataLoader that a trainer has made."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from dlcache._dataset import Dataset
from dlcache._loader import SEED_LIMIT
from dlcache.integrations._notices import NotNativeError, notice_fallback
from dlcache.torch import DataLoader
from dlcache.transforms import Transform


class StandIn(abc.ABC):
    """Has the stock loader's attributes, length and order, and makes its batches natively.

    The trainer's samples and settings are read again for each epoch. While a setting is not
    native, the batches are the stock loader's.
    """

    def __init__(self, stock: Any) -> None:
        self._stock = stock
        self._native: DataLoader | None = None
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
        """From a native batch to the trainer's."""

    def _order(self) -> Iterable[int]:
        """It is read again for each epoch."""
        sampler: Iterable[int] = self._stock.sampler
        return sampler

    def _fallback(self) -> Any:
        return self._stock

    def _prepare(self) -> DataLoader | None:
        if (checksum := self._checksum()) != self._cached[0]:
            self.close()
            self._cached = checksum, self._cache()
        try:
            steps = self._steps()
            if self._native is None:
                self._native = self._open(steps)
            self._native.set_transforms(steps)
        except (NotNativeError, ValueError) as lack:
            notice_fallback(lack if isinstance(lack, NotNativeError) else f"a setting ({lack})")
            self._close_native()
        return self._native

    def _open(self, steps: Sequence[Transform]) -> DataLoader:
        return DataLoader(
            self._cached[1],
            self._stock.batch_size,
            sampler=self._order(),
            drop_last=self._stock.drop_last,
            seed=torch.initial_seed() % SEED_LIMIT,  # The trainer gives each rank its own.
            transforms=steps,
            pin_memory=self._stock.pin_memory and torch.cuda.is_available(),
            distributed=False,
        )

    def _close_native(self) -> None:
        if self._native is not None:
            self._native.close()
            self._native = None

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stock"), name)

    def __len__(self) -> int:
        return len(self._stock)

    def __iter__(self) -> Iterator[Any]:
        # A generator, since a trainer may change its settings between iter() and the first next().
        native = self._prepare()
        yield from self._fallback() if native is None else map(self._convert, native)

    @property
    def num_workers(self) -> int:
        return int((self._fallback() if self._native is None else self._native).num_workers)

    def stats(self) -> dict[str, Any] | None:
        """As `dlcache.Loader.stats`, or None while the trainer's own transforms run."""
        return None if self._native is None else self._native.stats()

    def close(self) -> None:
        """Frees the workers and the buffers. Another iteration starts them again."""
        self._close_native()
        getattr(self._stock, "reset", lambda: None)()
