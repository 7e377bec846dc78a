"""Lets iterators be independent over a loader that serves one at a time and is slow to start."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import torch.utils.data

_Item = TypeVar("_Item")


class Pool(Generic[_Item]):
    """Keeps one idle object for the next borrower. A borrower that finds none makes its own."""

    def __init__(self) -> None:
        self._idle: list[_Item] = []

    @contextlib.contextmanager
    def borrow(self, make: Callable[[], _Item]) -> Iterator[_Item]:
        """An object whose use raised an error is not kept, since it may be broken."""
        try:
            item = self._idle.pop()
        except IndexError:
            item = make()
        with contextlib.suppress(GeneratorExit):  # The borrower is an iterator that was dropped.
            yield item
        self._idle[:] = [item]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process starts empty."""
        return type(self), ()


class TorchBatches:
    """The batches of a torch DataLoader with these arguments, with independent iterators.

    With persistent workers, torch's own `iter()` restarts the iterator that is already running.
    """

    def __init__(self, dataset: Any, **options: Any) -> None:
        self._options = {"dataset": dataset, **options}
        self._pool: Pool[Any] = Pool()
        # It is never iterated, and only tells the length and the settings.
        self.described = self._make()

    def _make(self) -> Any:
        return torch.utils.data.DataLoader(**self._options)

    def __len__(self) -> int:
        return len(self.described)

    def __iter__(self) -> Iterator[Any]:
        with self._pool.borrow(self._make) as loader:
            yield from loader
