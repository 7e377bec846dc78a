"""Comparing values among ranks without waiting for any of them.

torch.distributed is used only if the program has imported it. A collective hangs when one rank
calls it alone, so reports go through the process group's key-value store.
"""

import contextlib
import json
import os
import sys
import weakref
from collections.abc import Mapping
from typing import Any


def process_group() -> Any:
    """The module torch.distributed, if it has a process group, and otherwise None."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def expects_ranks() -> bool:
    """Whether torchrun, Lightning, srun or mpirun started this process as one of several."""
    names = "WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"
    return any(os.environ.get(name, "1") not in ("", "1") for name in names)


def _store() -> Any:
    return process_group().distributed_c10d._get_default_store()


def _key(name: str) -> str:
    # torchrun keeps its store when it restarts the ranks.
    return f"dlcache/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '0')}/{name}"


def first_report(name: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """The report of whichever rank came to this name first, which may be this one."""
    return dict(json.loads(_store().compare_set(_key(name), "", json.dumps(own, default=int))))


def difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """Each is a rank's report: its "rank", and the values that must be "shared"."""
    low, high = sorted((first, second), key=lambda report: int(report["rank"]))
    for name, value in low["shared"].items():
        if (other := high["shared"][name]) != value:
            return f"the {name} is {value} on rank {low['rank']} and {other} on rank {high['rank']}"
    return None


class EpochCheck:
    """Finds ranks that run one loader at different places. `name` is the same on all of them.

    Epochs are matched by how many collectives the group has run, since ranks that train together
    run those in step. So an epoch that one rank runs alone is compared with no later one.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._process, self._group = os.getpid(), weakref.ref(process_group().group.WORLD)
        # The group's count of collectives at the last epoch, how often set_epoch had been called by
        # then, and the epochs begun since either changed.
        self._last_epoch = -1, 0, 0

    def _is_connected(self) -> bool:
        group = process_group()
        return bool(group) and group.group.WORLD is self._group() and os.getpid() == self._process

    def begin(self, place: Mapping[str, Any], set_epoch_calls: int) -> str | None:
        """Raises if another rank has begun this epoch at another place. The result is for `end`.

        While no collective runs, epochs are matched by the number of `set_epoch_calls` so far.
        """
        if not self._is_connected():
            return None
        group = process_group()
        try:
            collectives = group.group.WORLD._get_sequence_number_for_group()
        except RuntimeError:
            collectives = 0  # Only Gloo, NCCL and UCC count them.
        last_collectives, last_calls, earlier = self._last_epoch
        if collectives != last_collectives:
            name, earlier = f"{self._name}/{collectives}", 0
        else:
            earlier = earlier if set_epoch_calls == last_calls else 0
            name = f"{self._name}/{collectives}/{set_epoch_calls}/{earlier}"
        own = {"rank": group.get_rank(), "shared": place}
        found = _key(f"{name}/difference")
        # The store goes away with the rank that hosts it, which leaves nobody to differ from.
        with contextlib.suppress(RuntimeError):
            if words := difference(first_report(name, own), own):
                message = (
                    f"{words}, so the ranks would repeat some samples and miss others. Make the "
                    "same load_state_dict() and set_epoch() calls on every rank. If one rank "
                    "takes more than one batch on its own, call set_epoch() on every rank "
                    "afterwards"
                )
                _store().set(found, message)
                raise ValueError(message)
        self._last_epoch = collectives, set_epoch_calls, earlier + 1
        return found

    def end(self, found: str) -> None:
        """Raises what a rank that began the epoch later has found."""
        with contextlib.suppress(RuntimeError):
            if self._is_connected() and _store().check([found]):
                raise ValueError(_store().get(found).decode())
