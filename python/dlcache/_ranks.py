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


def describe(
    distributed: bool | None, rank: int | None, world_size: int | None, own_order: Any
) -> dict[str, Any]:
    """A loader's arguments, as members of its configuration.

    `own_order` is its sampler or batch sampler, if that is the user's own.
    """
    if not isinstance(distributed, bool | None):
        raise TypeError(f"distributed must be True or False, not {distributed!r:.80}")
    if (rank is None) != (world_size is None) or (distributed and rank is not None):
        raise ValueError("give rank and world_size together, or just distributed=True")
    if (
        (distributed or rank is not None)
        and own_order is not None
        and not hasattr(own_order, "__getitem__")
    ):
        raise ValueError(
            f"a {type(own_order).__name__} may give each rank other indices, so it cannot be "
            "divided among them. If it is for this rank alone, pass distributed=False. Or use "
            "shuffle=True, one of dlcache.samplers, or a list"
        )
    if rank is not None:
        return {"distributed": False, "rank": rank, "world_size": world_size}
    # torch's DistributedSampler, alone or inside a BatchSampler, has divided the dataset already.
    divided = hasattr(getattr(own_order, "sampler", own_order), "num_replicas")
    if distributed is None and _process_group() and not divided:
        warnings.warn(
            "a process group exists but `distributed` is unset, so dlcache does not divide the "
            "data among the ranks. Pass distributed=True to have it do so, or False if not",
            stacklevel=3,
        )
    return {"distributed": bool(distributed)}


def agree(seed: int | None, drawn_seed: int, common: dict[str, Any]) -> dict[str, Any]:
    """This rank's place and the seed of all. Every rank calls it.

    `common` is what else must be the same on all ranks, by name.
    """
    group = _process_group()
    if not group:
        raise ValueError(
            "distributed=True needs a process group. Call torch.distributed.init_process_group() "
            "first, or set rank and world_size in its place"
        )
    own = {
        **common,
        "seed": seed,
        "drawn": drawn_seed,
        "cores": (socket.gethostname(), sorted(os.sched_getaffinity(0))),
    }
    everyone: list[Any] = [None] * group.get_world_size()
    group.all_gather_object(everyone, own)
    for name in ("seed", *common):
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
