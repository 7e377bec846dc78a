"""Which rank a loader serves. torch.distributed is used only if the program has imported it."""

import os
import socket
import sys
import warnings
from typing import Any

from dlcache import _core


def _process_group() -> Any:
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def describe(distributed: bool | None, rank: int | None, world_size: int | None) -> dict[str, Any]:
    """A loader's arguments, as members of its configuration."""
    if not isinstance(distributed, bool | None):
        raise TypeError(f"distributed must be True or False, not {distributed!r:.80}")
    if (rank is None) != (world_size is None):
        raise ValueError("give rank and world_size together, or just distributed=True")
    if rank is not None:
        return {"distributed": False, "rank": rank, "world_size": world_size}
    if distributed and not _process_group():
        raise ValueError(
            "distributed=True needs a process group. Call torch.distributed.init_process_group() "
            "first, or pass rank= and world_size="
        )
    if distributed is None and _process_group():
        warnings.warn(
            "a process group exists but `distributed` is unset, so every rank loads the whole "
            "dataset. Pass distributed=True to divide it, or False if that is meant",
            stacklevel=3,
        )
    return {"distributed": bool(distributed)}


def agree(seed: int | None, drawn_seed: int, samples: int | None) -> dict[str, Any]:
    """This rank's place and the common seed, if there is a process group. Every rank calls it."""
    group = _process_group()
    if not group:
        return {}
    own = {
        "seed": seed,
        "dataset's length": samples,
        "drawn": drawn_seed,
        "cores": (socket.gethostname(), sorted(os.sched_getaffinity(0))),
    }
    everyone: list[Any] = [None] * group.get_world_size()
    group.all_gather_object(everyone, own)
    for name in ("seed", "dataset's length"):
        for rank, other in enumerate(everyone):
            if other[name] != everyone[0][name]:
                raise ValueError(
                    f"the {name} is {everyone[0][name]} on rank 0 and {other[name]} on rank "
                    f"{rank}. Ranks need the same, and each still gets its own samples and draws"
                )
    _core.share_cores(sum(other["cores"] == own["cores"] for other in everyone))
    return {
        "rank": group.get_rank(),
        "world_size": len(everyone),
        "seed": everyone[0]["drawn"] if seed is None else seed,
    }
