"""Lets Accelerate's `prepare` and `skip_first_batches` take a loader."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from dlcache._frameworks.prepared import PreparedLoader, prepare
from dlcache._frameworks.wrapping import check_dataset, wrap
from dlcache._loader import Loader


def adapt(accelerate: ModuleType) -> None:
    wrap(accelerate, "Accelerator.prepare", _prepare)
    wrap(accelerate, "Accelerator.prepare_data_loader", _prepare_data_loader)
    wrap(accelerate.data_loader, "skip_first_batches", _skip_first_batches)
    wrap(accelerate.data_loader, "prepare_data_loader", _rebuild)


def _skip_first_batches(original: Callable[..., Any], dataloader: Any, num_batches: int = 0) -> Any:
    if isinstance(dataloader, PreparedLoader):
        return dataloader._skipping(num_batches)
    if isinstance(dataloader, Loader):
        raise TypeError(
            "skip_first_batches needs the loader that accelerator.prepare() returns. Without an "
            "Accelerator, resume a dlcache loader with its state_dict() and load_state_dict()"
        )
    return original(dataloader, num_batches)


def _rebuild(original: Callable[..., Any], dataloader: Any, *arguments: Any, **options: Any) -> Any:
    """This is the function under the accelerator's method, which a program may also call itself."""
    if isinstance(dataloader, Loader | PreparedLoader):
        raise TypeError(
            "the function prepare_data_loader would rebuild a dlcache loader without its "
            "transforms. Call accelerator.prepare(loader) instead"
        )
    check_dataset(getattr(dataloader, "dataset", None), "Give prepare() the dlcache loader itself")
    return original(dataloader, *arguments, **options)


def _prepare(
    original: Callable[..., Any], accelerator: Any, *objects: Any, device_placement: Any = None
) -> Any:
    placements = dict(enumerate(device_placement or ()))
    prepared = [
        prepare(accelerator, one, placements.get(i))
        if isinstance(one, Loader | PreparedLoader)
        else one
        for i, one in enumerate(objects)
    ]
    return original(accelerator, *prepared, device_placement=device_placement)


def _prepare_data_loader(
    original: Callable[..., Any],
    accelerator: Any,
    data_loader: Any,
    device_placement: bool | None = None,
    *arguments: Any,
    **options: Any,
) -> Any:
    if isinstance(data_loader, Loader | PreparedLoader):
        return prepare(accelerator, data_loader, device_placement)
    return original(accelerator, data_loader, device_placement, *arguments, **options)
