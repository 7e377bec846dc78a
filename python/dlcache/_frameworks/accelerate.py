"""Lets Accelerate's `prepare` and `skip_first_batches` take a loader."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from dlcache._frameworks.divided import count_samples
from dlcache._frameworks.prepared import PreparedLoader, prepare
from dlcache._frameworks.wrapping import check_dataset, wrap
from dlcache._iterator import LoaderIterator
from dlcache._loader import Loader
from dlcache._plural import counted


def adapt(accelerate: ModuleType) -> None:
    wrap(accelerate, "Accelerator.prepare", _prepare)
    wrap(accelerate, "Accelerator.prepare_data_loader", _prepare_data_loader)
    wrap(accelerate, "Accelerator.gather_for_metrics", _gather_for_metrics)
    wrap(accelerate.data_loader, "skip_first_batches", _skip_first_batches)
    wrap(accelerate.data_loader, "prepare_data_loader", _rebuild)


def _gather_for_metrics(
    original: Callable[..., Any], accelerator: Any, input_data: Any, *arguments: Any, **options: Any
) -> Any:
    """Refuses the samples of a loader that was not prepared, if the ranks' shares will differ."""
    ranks = accelerator.num_processes
    is_scalar = getattr(input_data, "ndim", None) == 0
    if ranks > 1 and not is_scalar and not accelerator.gradient_state.in_dataloader:
        for loader in (iterator._loader for iterator in LoaderIterator.divided):
            if not loader._given.config.get("drop_last") and count_samples(loader) % ranks:
                raise ValueError(
                    f"the loader's {counted(count_samples(loader), 'sample')} cannot be split "
                    f"evenly across {ranks} ranks, so gather_for_metrics would receive batches of "
                    "different sizes. Loop over the loader that accelerator.prepare() returns"
                )
    return original(accelerator, input_data, *arguments, **options)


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
    check_dataset(
        getattr(dataloader, "dataset", None), "Pass the dlcache loader itself to prepare()"
    )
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
