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
        # Whether it has been asked for a second batch.
        self._is_counted = False
        # The key under which the ranks have compared this pass.
        self._compared: str | None = None
        self._id = self._core.open()

    def __del__(self) -> None:
        self._core.drop(self._id)

    def __iter__(self) -> "LoaderIterator":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        loader = self._loader
        if not self._is_counted:
            self._begin()
        batch = loader._fetch(self._id)
        if batch is None:
            compared, self._compared = self._compared, None
            if compared is not None and loader._ranks.check is not None:
                loader._ranks.check.end(compared)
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
            return
        # A second request shows that this is no look, which one rank may take alone.
        self._compared = ranks.compare(json.loads(self._core.describe_place(self._id)))
        self._is_counted = True
