"""One pass over a loader."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dlcache._loader import Loader


class LoaderIterator:
    """It is not a generator, so that it can go on after a batch has raised.

    lib/loader/epoch_tracker.hpp has the rules that decide which epoch it runs.
    """

    # It stays 0, which no iterator has, if the loader is closed.
    _id = 0

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader
        self._core = loader._core
        self._requests = 0
        # The key under which the ranks have compared this pass.
        self._compared: str | None = None
        self._id = self._core.open()

    def __del__(self) -> None:
        self._core.drop(self._id)

    def __iter__(self) -> "LoaderIterator":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> dict[str, Any]:
        loader = self._loader
        if self._requests < 2:
            self._begin()
        batch = loader._fetch(self._id)
        if batch is None:
            compared, self._compared = self._compared, None
            if compared is not None:
                loader._ranks.raise_difference(compared)
            raise StopIteration
        return batch

    def _begin(self) -> None:
        """Reads the user's sampler before the first batch. Compares the ranks before the second."""
        order, ranks = self._loader._order, self._loader._ranks
        if (epoch := self._core.starting_epoch(self._id)) is not None:
            if order is not None:
                order.follow(epoch)
                numbers = order.read()
                assert numbers.values is not None
                self._core.set_sampler(numbers.values, numbers.sizes)
            self._requests = 1
            return
        # A second request shows that this is no look, which one rank may take alone.
        if ranks.distributed and (place := json.loads(self._core.describe_place(self._id))):
            self._compared = ranks.compare(place)
        self._requests = 2
