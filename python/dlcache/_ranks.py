"""Which rank a loader serves. torch.distributed is used only if the program has imported it."""

import contextlib
import itertools
import json
import os
import socket
import sys
import uuid
import warnings
import weakref
import zlib
from collections.abc import Mapping
from typing import Any

from dlcache import _core
from dlcache._dataset import Dataset
from dlcache._order import Numbers, UserOrder

# The options of a loader that waits for its process group.
IDLE = {
    "rank": 0,
    "world_size": 1,
    "persistent_workers": False,
    "device": "cpu",
    "pin_memory": False,
}

# All ranks make their loaders in the same order, so this numbers them alike.
_deferred_loaders = itertools.count()


def process_group() -> Any:
    """The module torch.distributed, if it has a process group, and otherwise None."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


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


def _difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """Each is a rank's report: its "rank", and the values that must be "shared"."""
    low, high = sorted((first, second), key=lambda report: int(report["rank"]))
    for name, value in low["shared"].items():
        if (other := high["shared"][name]) != value:
            return f"the {name} is {value} on rank {low['rank']} and {other} on rank {high['rank']}"
    return None


def _store() -> Any:
    """The process group's key-value store. Unlike a collective, it waits for no other rank."""
    return process_group().distributed_c10d._get_default_store()


def _first_report(key: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """The report of whichever rank came to this key first, which may be this one."""
    return dict(json.loads(_store().compare_set(key, "", json.dumps(own, default=int))))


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
        self._number = next(_deferred_loaders) if self.deferred else None
        self._divided = order and order.divided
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
            # One rank may use it first, and alone. After a restart, the store may be the same.
            attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
            everyone = [_first_report(f"dlcache/{attempt}/{self._number}", own), own]
        else:
            everyone = [own] * group.get_world_size()
            group.all_gather_object(everyone, own)
            _core.share_cores(sum(other["cores"] == own["cores"] for other in everyone))
        for other in everyone:
            if difference := _difference(everyone[0], other):
                raise ValueError(
                    f"{difference}. Ranks need the same, and each still gets its own samples and "
                    "draws"
                )
        self._name = everyone[0]["name"]
        self._process, self._group = os.getpid(), weakref.ref(group.group.WORLD)
        # The group's count of collectives at the last epoch, and the epochs begun at that count.
        self._last_epoch = -1, 0
        return {
            "rank": own["rank"],
            "world_size": group.get_world_size(),
            "seed": everyone[0]["seed"],
        }

    def _is_connected(self) -> bool:
        group = process_group()
        return bool(group) and group.group.WORLD is self._group() and os.getpid() == self._process

    def compare(self, place: Mapping[str, Any]) -> str | None:
        """Raises if another rank has begun this epoch at another place. It waits for none.

        Epochs are matched by how many collectives the group has run, since ranks that train
        together run them in step. So an epoch that one rank runs alone is compared with no later
        one. Returns a key for `raise_difference`.
        """
        if not self._is_connected():
            return None
        group = process_group()
        try:
            collectives = group.group.WORLD._get_sequence_number_for_group()
        except RuntimeError:
            collectives = 0  # Only Gloo, NCCL and UCC count them.
        earlier = self._last_epoch[1] if self._last_epoch[0] == collectives else 0
        key = f"dlcache/{self._name}/{collectives}/{earlier}"
        own = {"rank": group.get_rank(), "shared": place}
        # The store goes away with the rank that hosts it, which leaves nobody to differ from.
        with contextlib.suppress(RuntimeError):
            if difference := _difference(_first_report(key, own), own):
                message = (
                    f"{difference}, so the ranks would repeat some samples and miss others. Call "
                    "load_state_dict() and set_epoch() on all ranks alike. If one rank takes more "
                    "than one batch alone, call set_epoch() on all of them afterwards"
                )
                _store().set(f"{key}/difference", message)
                raise ValueError(message)
        self._last_epoch = collectives, earlier + 1
        return key

    def raise_difference(self, key: str) -> None:
        """At an epoch's end, raises what a rank that began it later has found."""
        with contextlib.suppress(RuntimeError):
            if self._is_connected() and _store().check([f"{key}/difference"]):
                raise ValueError(_store().get(f"{key}/difference").decode())
