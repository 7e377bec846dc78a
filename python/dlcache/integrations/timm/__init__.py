"""A replacement for timm's `create_loader` that reads from a cache."""

# ruff: noqa: E402

import inspect
from typing import Any

import timm

from dlcache.integrations._versions import require_version

# This comes before the other imports, which an older release may not satisfy.
require_version("timm", timm.__version__, "1.0.16")

import timm.data
from torch.utils.data import IterableDataset

from dlcache.integrations._notices import notice, notice_fallback
from dlcache.integrations.timm import _folders
from dlcache.integrations.timm._loader import Loader
from dlcache.integrations.timm._prefetcher import torch_loader_of

__all__ = ["create_loader"]

_SIGNATURE = inspect.signature(timm.data.create_loader)


def create_loader(*arguments: Any, short_side: int | None = None, **options: Any) -> Any:
    """Returns a loader that yields the batches of `timm.data.create_loader` from a cache.

    It takes all the arguments of timm's function, with the same meanings. `num_workers` has no
    effect, because the loader uses its process's share of the CPU cores. The first call writes the
    cache, and later calls read only the files that have changed.

    Args:
        short_side: Shrinks the cached images until their short side is at most this many pixels.
            By default, they are stored just large enough that the transforms lose no detail.

    Returns:
        A loader with the attributes that timm's scripts use, such as `dataset`, `sampler` and
        `mixup_enabled`. It also has the methods `stats`, `steps`, `config`, `set_epoch`,
        `state_dict`, `load_state_dict` and `close` of a dlcache loader. For an iterable dataset,
        a dataset with `load_bytes`, `tf_preprocessing` or `input_size_choices`, the function logs a
        warning and returns timm's own loader, which has none of these methods.

    Raises:
        ValueError: `short_side` is not a positive integer or None.
    """
    if short_side is not None and (type(short_side) is not int or short_side < 1):
        raise ValueError(f"short_side must be a positive integer or None, not {short_side!r:.80}")
    # timm checks the arguments, and makes the transforms and the sampler. It starts no worker yet.
    stock = timm.data.create_loader(*arguments, **options)
    bound = _SIGNATURE.bind(*arguments, **options)
    bound.apply_defaults()
    given = bound.arguments
    dataset = given["dataset"]
    if isinstance(dataset, IterableDataset):
        notice(
            f"the {type(dataset).__name__} cannot be read by index, so it is not cached. timm's "
            "own loader reads it"
        )
        return stock
    if given["tf_preprocessing"] or getattr(dataset, "load_bytes", False):
        notice(
            "the transforms decode the image files themselves, so the dataset is not cached. "
            "timm's own loader reads it"
        )
        return stock
    if given.get("input_size_choices") is not None:
        _cache_scheduled(torch_loader_of(stock).dataset, short_side)
        return stock
    if given["use_multi_epochs_loader"]:
        # Its sampler never ends. dlcache's workers outlast an epoch in any case.
        given["use_multi_epochs_loader"] = False
        stock = timm.data.create_loader(**given)
    return Loader(stock, given, short_side)


def _cache_scheduled(scheduled: Any, short_side: int | None) -> None:
    """Has timm's dataset with a transform for each size take its images from a cache."""
    dataset = scheduled.dataset
    if not _folders.is_folder(dataset):
        notice(
            "with `input_size_choices`, dlcache can cache only timm's image folders, so this "
            "dataset is not cached. timm's own loader reads it"
        )
        return
    notice_fallback("`input_size_choices`")
    data = _folders.cache(dataset, scheduled.transforms, short_side, exact=False)
    scheduled.dataset = _folders.CachedImages(dataset, data)


_SHORT_SIDE = inspect.signature(create_loader).parameters["short_side"]
create_loader.__signature__ = _SIGNATURE.replace(  # type: ignore[attr-defined]
    parameters=[*_SIGNATURE.parameters.values(), _SHORT_SIDE]
)
