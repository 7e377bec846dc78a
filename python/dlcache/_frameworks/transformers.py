"""Lets Transformers' Trainer take a loader, as its dataset or from `get_train_dataloader`."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

import torch

from dlcache._frameworks.prepared import Pass, PreparedLoader, prepare
from dlcache._frameworks.wrapping import check_dataset, wrap
from dlcache._loader import Loader


def adapt(trainer: ModuleType) -> None:
    wrap(trainer, "Trainer._get_dataloader", _get_dataloader)
    wrap(trainer, "Trainer.set_initial_training_values", _with_prepared_loaders)
    # Release 4 lacks this one. There, a loader that was not prepared is refused on resuming.
    if hasattr(trainer.Trainer, "_prepare_for_training"):
        wrap(trainer, "Trainer._prepare_for_training", _with_prepared_loaders)
    wrap(trainer, "Trainer.evaluation_loop", _evaluation_loop)
    wrap(trainer, "Trainer.prediction_step", _prediction_step)


def seed_of(trainer: Any) -> int:
    """A checkpoint of Trainer holds no loader's seed, so an unset one comes from its arguments."""
    args = trainer.args
    return int(args.seed if args.data_seed is None else args.data_seed)


def prepare_for(trainer: Any, loader: Any) -> PreparedLoader:
    return prepare(trainer.accelerator, loader, seed=seed_of(trainer))


def _get_dataloader(
    original: Callable[..., Any], trainer: Any, dataset: Any, *arguments: Any, **options: Any
) -> Any:
    if not isinstance(dataset, Loader | PreparedLoader):
        check_dataset(dataset, "Pass the dlcache loader itself to Trainer, in place of the dataset")
        return original(trainer, dataset, *arguments, **options)
    _require_no_conflict(trainer, dataset, options.get("is_training", False))
    return prepare_for(trainer, dataset)


def _require_no_conflict(trainer: Any, loader: Any, is_training: bool) -> None:
    """A loader makes its own batches, so an argument that asks for others would be ignored."""
    from transformers import DataCollatorWithPadding, DefaultDataCollator, default_data_collator

    args, config = trainer.args, loader._given.config
    name = f"per_device_{'train' if is_training else 'eval'}_batch_size"
    default = next(field.default for field in dataclasses.fields(args) if field.name == name)
    asked = getattr(args, name) * max(args.n_gpu, 1)
    if getattr(args, name) != default and asked != config.get("batch_size"):
        raise ValueError(
            f"{name} asks for batches of {asked}, but the loader's batch_size is "
            f"{loader.batch_size}. Make them equal, or remove {name} from the training arguments"
        )
    if is_training and args.auto_find_batch_size:
        raise ValueError(
            "auto_find_batch_size cannot change the batch_size of a dlcache loader. Set "
            "auto_find_batch_size=False"
        )
    if is_training and args.dataloader_drop_last and not config.get("drop_last"):
        raise ValueError(
            "dataloader_drop_last has no effect on a dlcache loader. Pass drop_last=True to the "
            "loader"
        )
    if is_training and getattr(args, "train_sampling_strategy", "random") != "random":
        raise ValueError(
            "train_sampling_strategy has no effect on a dlcache loader. Remove it from the "
            "training arguments, and set the order with the loader's shuffle or sampler"
        )
    collator = trainer.data_collator
    is_default = collator is default_data_collator or type(collator) in (
        DataCollatorWithPadding,
        DefaultDataCollator,
    )
    if not is_default and loader.collate_fn in (None, torch.utils.data.default_collate):
        raise ValueError(
            "data_collator has no effect on a dlcache loader. Pass it to the loader as collate_fn"
        )


def _with_prepared_loaders(
    original: Callable[..., Any], trainer: Any, *arguments: Any, **options: Any
) -> Any:
    """A subclass may return a loader that it has not prepared."""

    def prepared(value: Any) -> Any:
        return prepare_for(trainer, value) if isinstance(value, Loader) else value

    named = {name: prepared(value) for name, value in options.items()}
    return original(trainer, *map(prepared, arguments), **named)


@contextlib.contextmanager
def _setting(args: Any, name: str, value: Any) -> Iterator[None]:
    earlier = getattr(args, name)
    setattr(args, name, value)
    try:
        yield
    finally:
        setattr(args, name, earlier)


def _evaluation_loop(
    original: Callable[..., Any], trainer: Any, dataloader: Any, *arguments: Any, **options: Any
) -> Any:
    if not isinstance(dataloader, Loader | PreparedLoader):
        return original(trainer, dataloader, *arguments, **options)
    args, loader = trainer.args, prepare_for(trainer, dataloader)
    if args.world_size > 1 and loader._ranks.is_own:
        raise ValueError(
            "Trainer gathers the results of all ranks, so this loader's samples could count twice. "
            "Create the loader without distributed=False and without a DistributedSampler"
        )
    # Trainer weights each batch's loss by this argument, whatever size the batch has.
    size = max((loader.batch_size or args.eval_batch_size) // max(args.n_gpu, 1), 1)
    with _setting(args, "per_device_eval_batch_size", size):
        return original(trainer, loader, *arguments, **options)


def _prediction_step(
    original: Callable[..., Any],
    trainer: Any,
    model: Any,
    inputs: Any,
    *arguments: Any,
    **options: Any,
) -> Any:
    """Trainer drops the predictions for padding, but leaves the padding in the batch's loss."""
    from accelerate.utils import find_batch_size

    current = trainer.accelerator.gradient_state.active_dataloader
    if not isinstance(current, Pass) or current.kept is None or not isinstance(inputs, Mapping):
        return original(trainer, model, inputs, *arguments, **options)
    # A rank that has only padding still takes the step, since the model may run collectives.
    size = find_batch_size(next(v for v in inputs.values() if isinstance(v, torch.Tensor)))
    unpadded = {name: _first(value, current.kept or size, size) for name, value in inputs.items()}
    loss, *results = original(trainer, model, inputs, *arguments, **options)
    if loss is not None:
        with _setting(trainer.args, "average_tokens_across_devices", False):
            loss = original(trainer, model, unpadded, *arguments, **options)[0].float()
        own = torch.stack([loss * current.kept, loss.new_tensor(current.kept)])
        total, count = trainer.accelerator.reduce(own, "sum")
        loss = total / count
    return loss, *results


def _first(value: Any, count: int, size: int) -> Any:
    """The first samples of a value that has one entry for each of `size` samples."""
    has_entries = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return value[:count] if has_entries and len(value) == size else value
