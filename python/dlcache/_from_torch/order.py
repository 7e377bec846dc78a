"""Turns the settings of a torch DataLoader into those of a native one, or refuses them."""

import itertools
from typing import Any

import torch
import torch.utils.data
from torch.utils.data import BatchSampler, RandomSampler, SequentialSampler

from dlcache._from_torch.fingerprint import fingerprint
from dlcache._from_torch.recording import Substitution
from dlcache._loader import SEED_LIMIT
from dlcache._sources import workers

# A sampler without a length that gives this many times the dataset's samples never ends.
_MAX_PASSES = 100
_MAX_INDICES = 10**8


def check_loader(loader: Any) -> None:
    kind = type(loader)
    if not isinstance(loader, torch.utils.data.DataLoader):
        raise TypeError(
            f"from_torch takes a torch DataLoader, not a {kind.__module__}.{kind.__name__}"
        )
    stock = torch.utils.data.DataLoader
    if kind.__iter__ is not stock.__iter__ or kind._get_iterator is not stock._get_iterator:
        raise TypeError(
            f"{kind.__name__} overrides how a DataLoader iterates, and from_torch would lose that "
            "behaviour. Pass a plain torch DataLoader, before any framework has wrapped it"
        )
    if isinstance(loader.dataset, torch.utils.data.IterableDataset):
        raise TypeError(
            f"the {type(loader.dataset).__name__} is an IterableDataset, but from_torch needs "
            "samples that it can read by index. Remove the random transforms from the dataset, and "
            "cache it with dlcache.build(dataset, path). Then pass the transforms to "
            "dlcache.torch.DataLoader as `transforms`"
        )
    if loader.batch_sampler is None:
        raise ValueError(
            "the loader has batch_size=None, which means that its dataset returns whole batches, "
            "but from_torch caches single samples. Make the dataset return one sample, and pass a "
            "batch_size or a batch_sampler to the loader"
        )
    if loader.worker_init_fn is not None and loader.num_workers > 0:
        _check_worker_init(loader)


def _check_worker_init(loader: Any) -> None:
    """It is never called for the loader, which is right only if it does no more than seed."""

    def state() -> bytes:
        return fingerprint(Substitution(lambda transform: None).in_dataset(loader.dataset))

    def changes_dataset() -> bool:
        module = torch.utils.data._utils.worker
        count, dataset = loader.num_workers, loader.dataset
        module._worker_info = module.WorkerInfo(id=0, num_workers=count, seed=0, dataset=dataset)
        before = state()
        loader.worker_init_fn(0)
        return state() != before

    if workers.call_in_fork(changes_dataset):
        raise ValueError(
            "the loader's worker_init_fn changes the dataset, but from_torch never calls "
            "worker_init_fn. Make that change in the dataset itself. For example, open a file in "
            "`__getitem__` the first time that it is needed"
        )


def generators_of(loader: Any) -> list[torch.Generator]:
    """Returns the generators that the loader and its samplers draw from."""
    owners = getattr(loader.batch_sampler, "sampler", None), loader.batch_sampler, loader
    found = (getattr(owner, "generator", None) for owner in owners)
    return [generator for generator in found if isinstance(generator, torch.Generator)]


def _is_shuffle(sampler: Any, count: int) -> bool:
    is_plain = type(sampler) is RandomSampler and not sampler.replacement
    return is_plain and len(sampler) == len(sampler.data_source) == count


def draw_seed(loader: Any) -> int:
    """It comes from the generator that decides the original's order and its workers' seeds."""
    sampler: Any = getattr(loader.batch_sampler, "sampler", None)
    of_shuffle = sampler.generator if _is_shuffle(sampler, len(loader.dataset)) else None
    generator = of_shuffle or loader.generator or torch.default_generator
    return int(torch.randint(SEED_LIMIT, (), generator=generator, device=generator.device))


def order_options(loader: Any) -> dict[str, Any]:
    """Returns the arguments that give the native loader the same batches of indices."""
    batches, count = loader.batch_sampler, len(loader.dataset)
    if type(batches) is not BatchSampler:
        _require_end(batches, count)
        return {"batch_sampler": batches}
    sampler = batches.sampler
    options: dict[str, Any] = {"batch_size": batches.batch_size, "drop_last": batches.drop_last}
    if type(sampler) is SequentialSampler and len(sampler) == count:
        return options
    if _is_shuffle(sampler, count):
        return options | {"shuffle": True}
    _require_end(sampler, count)
    return options | {"sampler": sampler}


def _require_end(sampler: Any, count: int) -> None:
    """The native loader reads a whole epoch's indices before its first batch."""
    if type(sampler).__module__.startswith("torch.utils.data."):
        return
    try:
        limit = 2 * min(len(sampler), _MAX_INDICES) + count
    except (TypeError, NotImplementedError):
        limit = max(_MAX_PASSES * count, 10**6)
    if next(itertools.islice(sampler, limit, None), None) is not None:
        raise ValueError(
            f"the {type(sampler).__name__} does not seem to end, but dlcache reads all the indices "
            "of an epoch before the first batch. Make the sampler finite, and loop over the loader "
            "again for each epoch"
        )
