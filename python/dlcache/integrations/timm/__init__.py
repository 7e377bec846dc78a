"""timm's `create_loader`, reading from a cache. Import it in the place of timm's."""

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
    """Takes the arguments of `timm.data.create_loader`, and gives its batches from a cache.

    Images are cached just large enough for the transforms to lose no detail, unless `short_side`
    limits them further.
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
        notice(f"an {type(dataset).__name__} has no indices, so it is not cached by dlcache")
        return stock
    if given["tf_preprocessing"] or getattr(dataset, "load_bytes", False):
        notice("the transforms decode the files themselves, so those are not cached by dlcache")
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
        notice("with `input_size_choices`, dlcache caches only timm's image folders")
        return
    notice_fallback("`input_size_choices`")
    data = _folders.cache(dataset, scheduled.transforms, short_side, exact=False)
    scheduled.dataset = _folders.CachedImages(dataset, data)


_SHORT_SIDE = inspect.signature(create_loader).parameters["short_side"]
create_loader.__signature__ = _SIGNATURE.replace(  # type: ignore[attr-defined]
    parameters=[*_SIGNATURE.parameters.values(), _SHORT_SIDE]
)
