"""Which rank a loader serves, and what it must have in common with the other ranks' loaders."""

import collections
import json
import os
import socket
import uuid
import warnings
import zlib
from collections.abc import Mapping
from typing import Any

from dlcache import _core
from dlcache._dataset import Dataset
from dlcache._order import Numbers, UserOrder
from dlcache._process_group import EpochCheck, difference, first_report, process_group

# The options of a loader that waits for its process group.
IDLE = {
    "rank": 0,
    "world_size": 1,
    "persistent_workers": False,
    "device": "cpu",
    "pin_memory": False,
}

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
        raise ValueError("give rank and world_size together, or just distributed=True")
    if (distributed or rank is not None) and order and not hasattr(order.given, "__getitem__"):
        raise ValueError(
            f"a {type(order.given).__name__} may give each rank other indices, so it cannot be "
            "divided among them. If it is for this rank alone, pass distributed=False. Or use "
            "shuffle=True, one of dlcache.samplers, or a list"
        )
    if rank is not None:
        return {"distributed": False, "rank": rank, "world_size": world_size}
    return {"distributed": distributed}


class Ranks:
    """One loader's dealings with the other ranks."""

    def __init__(
        self,
        config: Mapping[str, Any],
        dataset: Dataset | None,
        numbers: Numbers,
        order: UserOrder | None,
    ) -> None:
        self.distributed = config.get("distributed") is True
        self.deferred = self.distributed and not process_group()
        self._name = _name_loader("deferred") if self.deferred else None
        self._divided: Any = order and order.divided
        # It is set once the ranks are known, if they must run the same epochs.
        self.check: EpochCheck | None = None
        self.set_epoch_calls = 0
        if dataset is not None and getattr(self._divided, "shuffle", False):
            self._name = _name_loader(f"{dataset._described['identity']}/{len(dataset)}")
        self._divides = self.distributed or config.get("world_size", 1) != 1
        self._undecided = config.get("distributed") is None and not self._divides
        self._undecided &= self._divided is None
        self._shuffled = config.get("shuffle") is True or isinstance(config.get("sampler"), Mapping)
        if self.distributed:
            self._shared = {
                key: config.get(key) for key in ("seed", "batch_size", "shuffle", "drop_last")
            }
            self._shared["dataset"] = None if dataset is None else dataset._described["identity"]
            self._shared["sampler's checksum"] = zlib.crc32(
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
        group = process_group() if self._undecided else None
        if not group or group.get_world_size() == 1:
            return
        choices = (
            "Pass distributed=True to divide the data among the ranks, or distributed=False to "
            "give this rank all of it"
        )
        if self._shuffled:
            raise ValueError(
                f"this loader shuffles in a process group of {group.get_world_size()} ranks with "
                f"`distributed` unset, so every rank could train on the same batches. {choices}"
            )
        self._undecided = False
        warnings.warn(
            f"a process group exists but `distributed` is unset. {choices}", stacklevel=stacklevel
        )

    def sampler_rank(self) -> int | None:
        """The rank that the loader's sampler is for. None if all ranks have the same one."""
        if self._divides:
            return None
        group = process_group()
        rank = getattr(self._divided, "rank", None)
        return int(rank) if rank is not None else int(group.get_rank()) if group else 0

    def agree(self, seed: int | None) -> dict[str, Any]:
        """This rank's place and the seed of all, given its own, as members of a configuration."""
        if not self.distributed:
            return {}
        group = process_group()
        if not group:
            raise ValueError(
                "a loader with distributed=True cannot be used before there is a process group. "
                "Call torch.distributed.init_process_group() first, or set rank and world_size in "
                "its place. In a script that also runs alone, set it only when there are ranks"
            )
        own = {
            "rank": group.get_rank(),
            "shared": self._shared,
            "seed": seed or 0,
            "name": uuid.uuid4().hex,
            "cores": [socket.gethostname(), sorted(os.sched_getaffinity(0))],
        }
        if self.deferred:
            # One rank may use it first, and alone.
            everyone = [first_report(str(self._name), own), own]
        else:
            everyone = [own] * group.get_world_size()
            group.all_gather_object(everyone, own)
            _core.share_cores(sum(other["cores"] == own["cores"] for other in everyone))
        for other in everyone:
            if words := difference(everyone[0], other):
                raise ValueError(
                    f"{words}. Ranks need the same, and each still gets its own samples and draws"
                )
        self.check = EpochCheck(everyone[0]["name"])
        return {
            "rank": own["rank"],
            "world_size": group.get_world_size(),
            "seed": everyone[0]["seed"],
        }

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
