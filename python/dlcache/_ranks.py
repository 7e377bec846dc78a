"""Which rank a loader serves, and what it must have in common with the other ranks' loaders."""

import collections
import json
import os
import socket
import uuid
import warnings
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from dlcache import _core, _frameworks
from dlcache._dataset import Dataset
from dlcache._order import Numbers, UserOrder
from dlcache._process_group import (
    EpochCheck,
    difference,
    expects_ranks,
    first_report,
    process_group,
)

# The options of a loader that waits for its process group.
IDLE = {
    "rank": 0,
    "world_size": 1,
    "persistent_workers": False,
    "device": "cpu",
    "pin_memory": False,
}

_CHECKSUM = "sampler's checksum"

_loaders_made: collections.Counter[str] = collections.Counter()


def _name_loader(kind: str) -> str:
    """All ranks make their loaders of one kind in the same order, so this names them alike."""
    _loaders_made[kind] += 1
    return f"{kind}/{_loaders_made[kind]}"


def describe(
    distributed: bool | None, rank: int | None, world_size: int | None, order: UserOrder | None
) -> dict[str, Any]:
    """A loader's arguments, as members of its configuration."""
    if not isinstance(distributed, bool | None):
        raise TypeError(f"distributed must be True or False, not {distributed!r:.80}")
    if (rank is None) != (world_size is None) or (distributed and rank is not None):
        raise ValueError(
            "pass either rank and world_size together, or distributed=True without them"
        )
    if (distributed or rank is not None) and order and not hasattr(order.given, "__getitem__"):
        raise ValueError(
            f"cannot divide a {type(order.given).__name__} among the ranks, because it may yield "
            "different indices on each. If it is meant for this rank alone, pass "
            "distributed=False. Otherwise use shuffle=True, one of dlcache.samplers, or a list of "
            "indices"
        )
    if rank is not None:
        return {"distributed": False, "rank": rank, "world_size": world_size}
    return {"distributed": distributed}


class Division(NamedTuple):
    """How a framework divides a loader among its ranks."""

    framework: str
    rank: int
    world_size: int
    # Whether all ranks of the process group divide the loader at this point.
    is_collective: bool
    # An order that the native loader does not pad is padded to a multiple of this.
    multiple: int = 1
    # Whether a sequential order becomes a shuffle.
    shuffles: bool = False
    # Whether `batch_size` is that of all ranks together.
    splits_batches: bool = False
    # The seed for a loader that was given none.
    seed: int | None = None


class Ranks:
    """One loader's dealings with the other ranks."""

    def __init__(
        self,
        config: Mapping[str, Any],
        dataset: Dataset | None,
        numbers: Numbers,
        order: UserOrder | None,
        needs_choice: bool,
    ) -> None:
        self._needs_choice = needs_choice
        self.distributed = config.get("distributed") is True
        self.deferred = self.distributed and not process_group()
        self._name = _name_loader("deferred") if self.deferred else None
        self._divided: Any = order and order.divided
        # It is set once the ranks are known, if they must run the same epochs.
        self.check: EpochCheck | None = None
        self.set_epoch_calls = 0
        if dataset is not None and getattr(self._divided, "shuffle", False):
            self._name = _name_loader(f"{dataset._described['identity']}/{len(dataset)}")
        self.divides = self.distributed or config.get("world_size", 1) != 1
        self._undecided = config.get("distributed") is None and not self.divides
        self._undecided &= self._divided is None
        self._shuffled = config.get("shuffle") is True or isinstance(config.get("sampler"), Mapping)
        self._ran_alone = False
        # This counts the first and second batches that iterators were asked for.
        self.requests = 0

        # What a framework needs to know. A loader is its rank's own if it is not to be divided.
        self.is_own = not (self._undecided or self.divides)
        is_named = self.divides and not self.distributed
        self.named = (config.get("rank", 0), config["world_size"]) if is_named else None
        self.seed_is_drawn = config.get("seed") is None
        self.given_order = order
        self.division: Division | None = None

        self._shared = {
            key: config.get(key) for key in ("seed", "batch_size", "shuffle", "drop_last")
        }
        self._shared["dataset"] = None if dataset is None else dataset._described["identity"]
        if self.distributed:
            self._shared[_CHECKSUM] = zlib.crc32(
                b"" if numbers.values is None else numbers.values.tobytes(),
                zlib.crc32(json.dumps(config.get("sampler"), default=int).encode()),
            )
        if not self._shuffled:
            self.require_choice(stacklevel=5)

    def describe(self) -> dict[str, bool]:
        """The member of a configuration. A choice that is still to be made is left out."""
        return {} if self._undecided and self._shuffled else {"distributed": self.distributed}

    def require_choice(self, stacklevel: int = 3) -> None:
        """In a group of several ranks, objects to a loader that does not say whether it divides."""
        group = process_group() if self._undecided and self._needs_choice else None
        if not group or group.get_world_size() == 1:
            return
        if self.requests < 2 and _frameworks.any_imported():
            return  # The framework may yet divide it, even after a look at one batch.
        choices = (
            "Pass distributed=True to divide the data among the ranks, or distributed=False to "
            "give this rank all of it"
        )
        if self._shuffled:
            raise ValueError(
                f"this loader shuffles in a process group of {group.get_world_size()} ranks, but "
                "`distributed` is not set, so every rank could train on the same batches. "
                f"{choices}"
            )
        self._undecided = False
        warnings.warn(
            "a process group exists, but this loader's `distributed` is not set, so every rank "
            f"gets all the data. {choices}",
            stacklevel=stacklevel,
        )

    def require_whole(self) -> None:
        """Objects to the program's own loop over a loader that only a framework chose to divide."""
        division = self.division
        if division and division.world_size > 1 and not (self.distributed or self.named):
            raise ValueError(
                f"{division.framework} has divided this loader among {division.world_size} ranks, "
                "so your own loop over it would see only this rank's part of the data. If you "
                "want that part, pass distributed=True. To loop over all the data, create another "
                "loader with distributed=False"
            )

    def differ(self) -> bool:
        """Whether there are several ranks, and each has a loader of its own."""
        group = process_group()
        return self.is_own and bool(group) and group.get_world_size() > 1

    def sampler_rank(self) -> int | None:
        """The rank that the loader's sampler is for. None if all ranks have the same one."""
        if self.divides:
            return None
        group = process_group()
        rank = getattr(self._divided, "rank", None)
        return int(rank) if rank is not None else int(group.get_rank()) if group else 0

    def is_pending(self) -> bool:
        """Whether the loader must still be started for its ranks."""
        if self._ran_alone and (group := process_group()) and group.get_world_size() > 1:
            raise ValueError(
                "this loader has distributed=True, but it was used before there was a process "
                "group, so it has returned the length and the batches of a single rank. Create "
                "it, or use it for the first time, after torch.distributed.init_process_group()"
            )
        return self.deferred

    def agree(self, seed: int | None) -> dict[str, Any]:
        """This rank's place and the seed of all, given its own, as members of a configuration."""
        if not self.distributed:
            return {}
        group = process_group()
        if not group and expects_ranks():
            raise ValueError(
                "this process is one of several ranks, so a loader with distributed=True cannot "
                "be used before there is a process group. Call "
                "torch.distributed.init_process_group() first, or pass rank and world_size "
                "instead of distributed"
            )
        if not group:
            self._ran_alone = True
            return {"rank": 0, "world_size": 1}
        return {
            "rank": group.get_rank(),
            "world_size": group.get_world_size(),
            "seed": self._share_seed(seed or 0, self._shared, is_collective=not self.deferred),
        }

    def follow(self, division: Division, seed: int) -> int:
        """Takes a framework's division. Returns the seed of all ranks, given this one's."""
        self.check = None
        if division.is_collective:
            if not process_group():
                raise ValueError(
                    f"{division.framework} runs several ranks without a torch.distributed process "
                    "group. Pass rank, world_size and seed to the loader"
                )
            # A random sampler's first reading was not seeded, so the ranks compare its later ones.
            shared = {name: value for name, value in self._shared.items() if name != _CHECKSUM}
            seed = self._share_seed(seed, shared, is_collective=True)
        self.division, self.divides = division, division.world_size > 1
        self._ran_alone = False
        self._undecided &= not process_group()
        return seed

    def _share_seed(self, seed: int, shared: Mapping[str, Any], is_collective: bool) -> int:
        """Returns one rank's seed. It raises if the ranks differ in something that is `shared`."""
        group = process_group()
        own = {
            "rank": group.get_rank(),
            "shared": shared,
            "seed": seed,
            "name": uuid.uuid4().hex,
            "cores": [socket.gethostname(), sorted(os.sched_getaffinity(0))],
        }
        if is_collective:
            everyone = [own] * group.get_world_size()
            group.all_gather_object(everyone, own)
            _core.share_cores(sum(other["cores"] == own["cores"] for other in everyone))
        else:
            # One rank may use it first, and alone.
            everyone = [first_report(str(self._name), own), own]
        for other in everyone:
            if words := difference(everyone[0], other):
                raise ValueError(
                    f"{words}. It must be the same on every rank. Each rank still gets its own "
                    "samples and augmentations"
                )
        self.check = EpochCheck(everyone[0]["name"])
        return int(everyone[0]["seed"])

    def compare(self, place: Mapping[str, Any] | None) -> str | None:
        """Checks the place of an epoch that has begun. The result is for `check.end`."""
        if place is None:
            return None
        if not self.distributed and self._name is not None and process_group():
            # A DistributedSampler follows the loader's epoch, but each rank has its own draws.
            self.check = self.check or EpochCheck(self._name)
            place = {"sampler's epoch": int(getattr(self._divided, "epoch", 0))}
            # The program calls such a sampler's own set_epoch, which cannot be counted.
            self.set_epoch_calls = place["sampler's epoch"]
        return self.check.begin(place, self.set_epoch_calls) if self.check else None
