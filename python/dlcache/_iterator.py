"""One pass over a loader."""

import json
import weakref
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from dlcache._loader import Loader


class LoaderIterator:
    """It is not a generator, so that it can go on after a batch has raised.

    lib/loader/epoch_tracker.hpp has the rules that decide which epoch it runs.
    """

    # It stays 0, which no iterator has, if the loader is closed.
    _id = 0
    # Whether the framework that divided the loader asked for it, and not the program.
    is_for_framework = False
    # The iterators that have started and not ended, of loaders that only dlcache has divided.
    divided: ClassVar["weakref.WeakSet[LoaderIterator]"] = weakref.WeakSet()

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
        if self._core is not loader._core:
            raise RuntimeError(
                "this iterator is no longer valid, because the loader's dataset or its division "
                "among ranks has changed. Call iter() on the loader again"
            )
        if not self._is_counted:
            self._begin()
        batch = loader._fetch(self._id)
        if batch is None:
            self.divided.discard(self)
            compared, self._compared = self._compared, None
            if compared is not None and loader._ranks.check is not None:
                loader._ranks.check.end(compared)
            raise StopIteration
        return batch

    def starting_epoch(self) -> int | None:
        """The epoch that it will run, or None if it has started."""
        return self._core.starting_epoch(self._id)

    def first_batch(self) -> int:
        """Between its first two batches: how many batches of its epoch came before it."""
        return int(json.loads(self._core.describe_place(self._id))["first batch"])

    def _begin(self) -> None:
        """Reads the user's sampler before the first batch. Compares the ranks before the second."""
        order, ranks = self._loader._order, self._loader._ranks
        ranks.requests += 1
        ranks.require_choice(stacklevel=4)
        if (epoch := self.starting_epoch()) is not None:
            if ranks.divides and not self.is_for_framework:
                self.divided.add(self)
            if order is not None:
                order.follow(epoch)
                numbers = order.read(self._core.seed(), epoch)
                assert numbers.values is not None
                self._core.set_sampler(numbers.values, numbers.sizes)
            return
        # A second request shows that this is no look, which one rank may take alone.
        if not self.is_for_framework:
            ranks.require_whole()
        place = json.loads(self._core.describe_place(self._id))
        if place is not None and order is not None and order.checksum is not None:
            place["sampler's checksum"] = order.checksum
        self._compared = ranks.compare(place)
        self._is_counted = True
