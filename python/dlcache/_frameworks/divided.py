"""A loader that a framework has divided among its ranks."""

import json
from collections.abc import Mapping
from typing import Any

from dlcache._iterator import LoaderIterator
from dlcache._loader import Loader
from dlcache._order import UserOrder
from dlcache._ranks import Division


def next_epoch(loader: Loader) -> int:
    """The epoch that a new iterator would run."""
    return LoaderIterator(loader).starting_epoch() or 0


def is_random(loader: Loader) -> bool:
    """Whether the native loader draws the order, and so pads it to a multiple of the ranks."""
    return loader.state_dict()["order"] not in ("sequential", "sampler", "batch_sampler")


def count_samples(loader: Loader) -> int:
    """The number of samples that all ranks take in an epoch, without any padding."""
    if loader._order is not None:
        return loader._order.count
    return int(loader.state_dict()["epoch_size"])


def move_to(loader: Loader, epoch: int, batches: int = 0, **members: Any) -> None:
    """Makes the next iterator start after this many batches. `members` are those of a state."""
    place: dict[str, int | None] = {"ended_epoch": None, "sampler_checksum": None}
    place |= {"epoch": epoch, "next_epoch": epoch + 1, "repeat": 0}
    # With the position 0, the last batch starts where it does in an uninterrupted epoch.
    place |= {"batches": batches, "position": 0}
    loader._core.load_state_dict(json.dumps(loader.state_dict() | place | members))


def divide(loader: Loader, division: Division) -> None:
    """Starts the loader anew as one rank's part, at the place that it had reached."""
    loader._resolve_ranks()
    ranks, config = loader._ranks, loader._given.config
    if division.world_size > 1 and config.get("batch_sampler") is not None:
        raise ValueError(
            f"{division.framework} would shard this loader across {division.world_size} ranks, but "
            "dlcache cannot shard a batch_sampler. Pass a sampler and a batch_size to the loader "
            "instead. If each rank already has its own batch sampler, pass distributed=False"
        )
    earlier = ranks.division
    state, epoch = loader.state_dict(), next_epoch(loader)
    seed = division.seed if ranks.seed_is_drawn and division.seed is not None else state["seed"]
    seed = ranks.follow(division, seed)
    if ranks.given_order is not None:
        ranks.given_order.is_seeded = not ranks.differ()
    if _layout(division) == (_layout(earlier) if earlier else _layout_of(loader)):
        if seed != state["seed"]:
            move_to(loader, epoch, seed=seed)
        return

    changes = {"rank": division.rank, "world_size": division.world_size, "seed": seed}
    if division.splits_batches:
        changes["batch_size"] = config["batch_size"] // division.world_size
    order, samples = ranks.given_order, len(loader._dataset)
    is_sequential = order is None and not config.get("shuffle") and config.get("sampler") is None
    multiple = 1 if config.get("drop_last") else division.multiple
    ordering: dict[str, Any] = {}
    if is_sequential and division.shuffles:
        ordering = {"shuffle": True}
    elif is_sequential and samples % multiple:
        order, ordering = UserOrder(range(samples), None), {"sampler": []}
    if order is not None:
        order.multiple = multiple
    loader._order = order
    loader._restart(changes | ordering, order.read(seed, epoch) if order else loader._given.numbers)
    if state["batches"] > 0 and state["epoch"] == epoch:
        loader.load_state_dict(state)
    else:
        loader._core.set_epoch(epoch)


def _layout(division: Division) -> Division:
    """Two divisions with the same result differ at most in their seed."""
    return division._replace(framework="", is_collective=False, seed=None)


def _layout_of(loader: Loader) -> Division:
    settings = loader._settings()
    return Division("", settings["rank"], settings["world_size"], is_collective=False)


class DividedLoader:
    """What a framework iterates. It has all the attributes of its loader.

    A torch loader stays whole when a framework divides a copy of it. Here there is one loader, so
    that `set_transforms` and `stats` reach the run, and it refuses a loop of the program's own.
    """

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        if name == "multiprocessing_context":  # Only code that rebuilds a loader asks for this.
            raise TypeError(
                "a dlcache loader cannot be rebuilt as a torch DataLoader, because that would drop "
                "its transforms. To skip batches, call accelerator.skip_first_batches()"
            )
        return getattr(object.__getattribute__(self, "_loader"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self._loader, name, value)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Any:
        return self._open()

    # Lightning looks for these two on the class.

    def state_dict(self) -> dict[str, Any]:
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._loader.load_state_dict(state)

    def _open(self) -> LoaderIterator:
        iterator = iter(self._loader)
        assert isinstance(iterator, LoaderIterator)
        iterator.is_for_framework = True
        return iterator
