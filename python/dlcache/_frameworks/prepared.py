"""A loader that Accelerate has prepared, which does what Accelerate's own DataLoaderShard does."""

import dataclasses
import operator
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from dlcache._frameworks.divided import (
    DividedLoader,
    count_samples,
    divide,
    is_random,
    move_to,
    next_epoch,
)
from dlcache._loader import SEED_LIMIT, Loader
from dlcache._ranks import Division


def prepare(
    accelerator: Any, given: Any, device_placement: bool | None = None, seed: int | None = None
) -> "PreparedLoader":
    """Divides a loader as the accelerator's settings say, and has `save_state` include it.

    `seed` is for a loader that was given none.
    """
    loader: Loader = given._loader if isinstance(given, PreparedLoader) else given
    saved = (one for one in accelerator._dataloaders if isinstance(one, _Progress))
    progress = next((one for one in saved if one.loader() is loader), None)
    if progress is None:
        divide(loader, _division(accelerator, loader, seed))
        progress = _Progress(loader, accelerator.use_stateful_dataloader)
        accelerator._dataloaders.append(progress)
    if isinstance(given, PreparedLoader) and given._accelerator is accelerator:
        given._progress = progress
        return given
    places = accelerator.device_placement if device_placement is None else device_placement
    return PreparedLoader(loader, accelerator, progress, accelerator.device if places else None)


def _division(accelerator: Any, loader: Loader, seed: int | None) -> Division:
    from accelerate.data_loader import prepare_data_loader

    ranks = loader._ranks
    if seed is None and accelerator.use_seedable_sampler:
        seed = accelerator.dataloader_config.data_seed
        seed = torch.initial_seed() if seed is None else seed
    if seed is not None:
        # Ranks with loaders of their own must not share their order or their random draws.
        seed += accelerator.process_index if ranks.is_own else 0
        seed %= SEED_LIMIT
    if ranks.is_own:
        return Division("Accelerate", 0, 1, is_collective=False, seed=seed)

    # Ranks that share one copy of the model take the same batches. Accelerate knows which they are.
    mesh = accelerator._prepare_device_mesh()
    probe = torch.utils.data.DataLoader[int](range(1))  # type: ignore[arg-type]
    shard = prepare_data_loader(probe, torch_device_mesh=mesh).batch_sampler
    place = getattr(shard, "process_index", 0), getattr(shard, "num_processes", 1)
    rank, world_size = ranks.named or place

    batch_size = loader._given.config.get("batch_size", 1)
    if accelerator.split_batches and batch_size % world_size:
        raise ValueError(
            "with split_batches=True, batch_size must be a multiple of the number of ranks "
            f"({world_size}), not {batch_size}"
        )
    step = batch_size if accelerator.split_batches else batch_size * world_size
    return Division(
        "Accelerate",
        rank,
        world_size,
        is_collective=accelerator.num_processes > 1 and ranks.named is None,
        multiple=step if accelerator.even_batches and world_size > 1 else 1,
        splits_batches=accelerator.split_batches and world_size > 1,
        seed=seed,
    )


@dataclasses.dataclass(eq=False)
class Pass:
    """What Accelerate's GradientState reads from the loader that is being iterated."""

    end_of_dataloader: bool = False
    # The number of samples in the last global batch without its padding, or 0 if it is full.
    remainder: int = 0
    # How many samples of this rank's last batch are no padding. None if no rank has padding.
    kept: int | None = None


class _Progress:
    """What `save_state` and `load_state` see of a loader.

    As with a torch loader, skipping the batches of an unfinished epoch is left to the program,
    unless it asked for a stateful loader. The seed and the epoch are always restored.
    """

    # These make Accelerate call the two methods below.
    use_stateful_dataloader = True
    dataset = None

    def __init__(self, loader: Loader, resumes_batches: bool) -> None:
        # The accelerator keeps this for good, and a program may make a loader for each evaluation.
        self.loader = weakref.ref(loader)
        self._resumes_batches = resumes_batches
        self.open_passes = 0
        # From `load_state` until the next pass: the epoch that was under way, and its repeat.
        self.interrupted: tuple[int, int] | None = None

    def state_dict(self) -> dict[str, Any]:
        """All ranks write it to one file, so it holds nothing that differs between them."""
        if (loader := self.loader()) is None:
            return {}
        state = loader.state_dict()
        saved = {name: state[name] for name in ("epoch", "repeat", "batches", "ended_epoch")}
        is_inside = self.open_passes > 0 and state["batches"] > 0
        saved["next_epoch"] = state["epoch"] if is_inside else next_epoch(loader)
        return saved | ({} if loader._ranks.differ() else {"seed": state["seed"]})

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        if (loader := self.loader()) is None or not saved:
            return
        seed = {"seed": saved["seed"]} if "seed" in saved else {}
        epoch, repeat = saved["epoch"], saved["repeat"]
        if self._resumes_batches:
            move_to(loader, epoch, saved["batches"], repeat=repeat, **seed)
        else:
            own = repeat if saved["next_epoch"] == epoch else 0
            move_to(loader, saved["next_epoch"], repeat=own, **seed)
        ended = saved["ended_epoch"]
        self.interrupted = (epoch, repeat) if ended is None else (ended, 0)


class PreparedLoader(DividedLoader):
    """It moves batches to the device, and tells the accelerator which one is the last."""

    def __init__(
        self,
        loader: Loader,
        accelerator: Any,
        progress: _Progress,
        device: torch.device | None,
        skipped: int = 0,
    ) -> None:
        super().__init__(loader)
        self._accelerator, self._progress = accelerator, progress
        self._device, self._skipped = device, skipped

    @property
    def total_batch_size(self) -> int:
        return (self._loader.batch_size or 1) * self._division.world_size

    @property
    def total_dataset_length(self) -> int:
        return len(self._loader.dataset)

    def set_epoch(self, epoch: int) -> None:
        interrupted = self._progress.interrupted
        self._progress.interrupted = (
            interrupted if interrupted and interrupted[0] == epoch else None
        )
        self._loader.set_epoch(epoch)

    def __len__(self) -> int:
        return max(len(self._loader) - self._skipped, 0)

    def __iter__(self) -> Iterator[Any]:
        from accelerate.utils import send_to_device

        accelerator, progress = self._accelerator, self._progress
        interrupted, progress.interrupted = progress.interrupted, None
        if self._skipped:
            epoch, repeat = interrupted or (next_epoch(self._loader), 0)
            if len(self) == 0:
                move_to(self._loader, epoch + 1)
                return
            move_to(self._loader, epoch, self._skipped, repeat=repeat)
        # Accelerate's own loader tells these two the epoch.
        for listener in self._loader._order, self._loader.dataset:
            if listener is not None and hasattr(listener, "set_epoch"):
                listener.set_epoch(next_epoch(self._loader))
        current, iterator = Pass(), self._open()
        accelerator.gradient_state._add_dataloader(current)
        progress.open_passes += 1
        try:
            left = None
            for batch in iterator:
                # The first batch settles the sampler's length, and where a loaded state starts.
                left = len(self._loader) - iterator.first_batch() if left is None else left
                if (left := left - 1) == 0:
                    self._end(current)
                if self._device is not None:
                    batch = send_to_device(batch, self._device, accelerator.non_blocking)
                yield batch
        finally:
            progress.open_passes -= 1
            if accelerator.gradient_state.initialized:
                accelerator.gradient_state._remove_dataloader(current)

    @property
    def _division(self) -> Division:
        assert self._loader._ranks.division is not None
        return self._loader._ranks.division

    def _skipping(self, batches: int) -> "PreparedLoader":
        if (batches := operator.index(batches)) < 0:
            raise ValueError(f"the number of batches to skip must be 0 or more, not {batches}")
        skipped = self._skipped + batches
        return PreparedLoader(
            self._loader, self._accelerator, self._progress, self._device, skipped
        )

    def _end(self, current: Pass) -> None:
        """Notes the last batch. Its padding comes after the samples of all ranks."""
        loader, division = self._loader, self._division
        current.end_of_dataloader = True
        if loader._given.config.get("drop_last") or loader.batch_size is None:
            return
        if loader._ranks.differ():
            return
        remainder = count_samples(loader) % self.total_batch_size
        is_padded_by_us = loader._order is not None and division.multiple > 1
        if division.world_size == 1:
            current.remainder = remainder
        elif remainder and (is_padded_by_us or is_random(loader)):
            size = loader.batch_size if is_padded_by_us else -(-remainder // division.world_size)
            current.remainder = remainder
            current.kept = min(max(remainder - division.rank * size, 0), size)
