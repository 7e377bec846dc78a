"""Divides a loader where Lightning's Trainer would give a torch loader a DistributedSampler."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from dlcache._dataset import Dataset
from dlcache._frameworks.divided import DividedLoader, count_samples, divide, is_random
from dlcache._frameworks.wrapping import check_dataset, wrap
from dlcache._loader import Loader
from dlcache._plural import counted
from dlcache._ranks import Division

_ALONE = Division("Lightning", rank=0, world_size=1, is_collective=False)


def adapt(data_connector: ModuleType) -> None:
    wrap(data_connector, "_DataConnector._prepare_dataloader", _prepare)


def _prepare(
    original: Callable[..., Any], connector: Any, dataloader: Any, shuffle: bool, mode: Any
) -> Any:
    loader = dataloader._loader if isinstance(dataloader, DividedLoader) else dataloader
    if not isinstance(loader, Loader):
        if isinstance(loader, torch.utils.data.DataLoader):
            check_dataset(loader.dataset, "Pass the dlcache loader itself to Lightning")
        return original(connector, dataloader, shuffle, mode)

    trainer, ranks = connector.trainer, loader._ranks
    # ModelParallelStrategy gives the same batches to the ranks that share one copy of the model.
    place = trainer.distributed_sampler_kwargs
    if trainer.world_size > 1:
        _count_in_floats(type(connector).__module__.removesuffix(".data_connector"))
    if ranks.is_own or ranks.named is not None:
        return loader
    if trainer.world_size == 1 or place is None:
        # This also seeds the sampler of a loader from `from_torch`, so that a run can resume.
        if ranks.division is not None or not isinstance(loader.dataset, Dataset):
            divide(loader, _ALONE)
        return loader
    if not (ranks.distributed or trainer._accelerator_connector.use_distributed_sampler):
        return loader

    division = Division("Lightning", place["rank"], place["num_replicas"], is_collective=True)
    if mode == "train":
        # On several ranks, Lightning shuffles for training even if the loader does not.
        division = division._replace(shuffles=not ranks.distributed)
        if not _has_equal_steps(loader, division.world_size):
            division = division._replace(multiple=division.world_size)
    elif trainer.state.fn == "fit" and ranks.division and _is_training(trainer, loader):
        division = ranks.division
    divide(loader, division)
    if mode != "train":
        _require_each_once(loader, division.world_size, mode)
    return DividedLoader(loader)


@functools.cache
def _count_in_floats(connectors: str) -> None:
    """Corrects `log(sync_dist=True)` for ranks that have unequal numbers of samples.

    Lightning divides by the ranks' mean number of samples, which it rounds down to an integer.
    """

    def compute(original: Callable[..., Any], metric: Any) -> Any:
        if hasattr(metric, "cumulated_batch_size"):
            metric.cumulated_batch_size = metric.cumulated_batch_size.float()
        return original(metric)

    wrap(sys.modules[f"{connectors}.logger_connector.result"], "_ResultMetric.compute", compute)


def _is_training(trainer: Any, loader: Loader) -> bool:
    loaders = getattr(trainer.fit_loop._combined_loader, "flattened", ())
    return any(isinstance(other, DividedLoader) and other._loader is loader for other in loaders)


def _has_equal_steps(loader: Loader, world_size: int) -> bool:
    """Whether all ranks take the same number of steps through an order that is not padded."""
    count = count_samples(loader)
    if loader._given.config.get("drop_last") or count % world_size == 0:
        return True
    return count > world_size and loader.batch_size != 1


def _require_each_once(loader: Loader, world_size: int, mode: Any) -> None:
    count = count_samples(loader)
    name = f"the {mode.dataloader_prefix} loader"
    if loader._given.config.get("drop_last") or count % world_size == 0:
        return
    if is_random(loader):
        raise ValueError(
            f"{name} has a random order, which is padded to split its {counted(count, 'sample')} "
            f"evenly across {world_size} ranks, so some samples would count twice. Create it with "
            "shuffle=False and without a sampler"
        )
    if count < world_size:
        raise ValueError(
            f"{name} has too few samples ({count}) for each of the {world_size} ranks to get one. "
            "Pass distributed=False, so that every rank loads all of them"
        )
    # Lightning's own predictions take unequal steps too.
    if loader.batch_size == 1 and mode != "predict" and not loader._ranks.distributed:
        raise ValueError(
            f"{name} has {count} samples and batch_size=1, so some of the {world_size} ranks would "
            "run one step fewer, and a collective operation in that step would hang. Use a larger "
            "batch_size. If the step runs no collective operation, for example because it only "
            "logs per epoch, you can pass distributed=True instead"
        )
