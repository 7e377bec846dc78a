"""Batches of NumPy arrays."""

import dataclasses
import functools
import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from dlcache import _core, _frameworks, _output, _python_steps, _ranks, _values
from dlcache._concat import as_dataset
from dlcache._dataset import Dataset
from dlcache._hooks import CollateFunction, Hooks, require_functions
from dlcache._iterator import LoaderIterator
from dlcache._mapped import MapFunction
from dlcache._multi_view import ViewArrays
from dlcache._order import NO_NUMBERS, LoaderBatchSampler, LoaderSampler, Numbers, UserOrder
from dlcache._process_group import process_group
from dlcache._startup import LoaderStartup
from dlcache._translation import Form
from dlcache.samplers import NativeSampler

_Self = TypeVar("_Self", bound="Loader")

# Any JSON reader holds a drawn seed exactly.
SEED_LIMIT = 2**53
# Assigning one of these attributes, as one might in torch, would have no effect.
_NOT_ASSIGNABLE = {
    **dict.fromkeys(("transform", "transforms"), "Call set_transforms() instead"),
    **dict.fromkeys(
        ("batch_sampler", "collate_fn", "drop_last", "map", "output", "sampler", "shuffle"),
        "Make another loader instead",
    ),
}


class Loader(LoaderStartup):
    """Makes batches ahead of time, on native threads that all loaders of the process share.

    A batch is a dict with each field, and "index", the samples' positions in the dataset. Images
    are batch x channels x height x width. A batch is its holder's own, to keep or to change.

    Args:
        dataset: What to load.
        batch_size: Samples in a batch.
        shuffle: Draws a new order for each epoch.
        drop_last: Leaves out an epoch's last batch if it is not full.
        sampler: In place of `shuffle`: one of `dlcache.samplers`, or the indices of an epoch, which
            are read again for each.
        batch_sampler: Gives the indices of each batch, in place of the four options above. It is
            read again for each epoch.
        seed: Decides the order and every random draw. None draws it from the global generator.
        transforms: One step, a list or a Compose, applied to all fields at once. Steps of
            torchvision, timm and Albumentations run natively where they have an exact native form.
            The others, and plain functions, run in worker processes.
        map: `map(sample, rng)` runs on each transformed sample, shaped as a `Dataset` gives it. It
            returns a dict to collate, or None to have another sample drawn.
        output: Names such as ("image", "label") give tuples, and a dict such as
            {"pixel_values": "image"} gives other keys.
        collate_fn: Makes each batch of a list of samples, which `output` has arranged. It runs on
            the thread that asks for the batch.
        fields: The fields to load; None loads all.
        matrix: Adds "matrix": for each sample, 3 x 3 from stored to output coordinates.
        memory_format: "contiguous" or "channels_last". The shape is the same either way.
        num_workers: Threads that work for this loader at once; None is this process's share of the
            cores. With 0, each batch is made when it is asked for. Batches do not depend on it.
        prefetch_factor: Batches kept ready, whatever the number of workers.
        persistent_workers: Prefetches before and across epochs. False holds no batch buffers
            between epochs, and starts each with a wait.
        device: For `dlcache.torch.DataLoader`. Where every tensor of a batch goes, such as "cuda";
            or a dict of that by name, with the rest on the CPU.
        pin_memory: For `dlcache.torch.DataLoader`. Pins the tensors that stay on the CPU.
        distributed: Gives each rank of torch.distributed its own part of every global batch. All
            ranks must make the loader at the same point, which may be before the process group
            exists. `batch_size` is for one rank. A shuffled loader in a group needs True or False,
            unless Lightning or Accelerate divides it. A process that runs alone is the only rank.
        rank: With `world_size`, does the same without torch.distributed. An unset seed is then 0.
        world_size: The number of ranks.
    """

    # A plain function among the transforms is given this, unless the list says otherwise.
    _plain_form: Form = "numpy"

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        drop_last: bool = False,
        sampler: NativeSampler | Iterable[int] | None = None,
        batch_sampler: Iterable[Iterable[int]] | None = None,
        seed: int | None = None,
        transforms: Any = None,
        map: MapFunction | None = None,
        output: _output.Output | None = None,
        collate_fn: CollateFunction | None = None,
        fields: Sequence[str] | None = None,
        matrix: bool = False,
        memory_format: Any = "contiguous",
        num_workers: int | None = None,
        prefetch_factor: int | None = None,
        persistent_workers: bool = True,
        device: Any = None,
        pin_memory: bool | None = None,
        distributed: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        dataset = as_dataset(dataset)
        own = None if isinstance(sampler, NativeSampler) else sampler
        order = UserOrder.of(own, batch_sampler)
        described: Any = None if sampler is None else []
        numbers = NO_NUMBERS if order is None else order.read()
        if isinstance(sampler, NativeSampler):
            described, weights = sampler._describe()
            numbers = Numbers(weights)
        names = None if fields is None else _values.as_strings(fields, "fields")
        steps = self._resolve_steps(transforms, dataset, names, collate_fn)
        self._hooks = Hooks(steps, map, collate_fn, _output.checked_output(output))
        config = {
            "batch_size": batch_size,
            "shuffle": shuffle,
            "drop_last": drop_last,
            "batch_sampler": None if batch_sampler is None else [],
            "sampler": described,
            "matrix": matrix,
            "seed": seed,
            "fields": names,
            "memory_format": str(memory_format).removeprefix("torch.").removesuffix("_format"),
            "num_workers": num_workers,
            "prefetch_factor": prefetch_factor,
            "persistent_workers": persistent_workers,
            "device": "cpu" if device is None else device,
            "pin_memory": False if pin_memory is None else pin_memory,
            **_ranks.describe(distributed, rank, world_size, order),
        }
        self._start(self._join(config, dataset, numbers, order), dataset, numbers)

    @classmethod
    def from_config(
        cls: type[_Self],
        config: Mapping[str, Any],
        dataset: Dataset | None = None,
        *,
        map: MapFunction | None = None,
        collate_fn: CollateFunction | None = None,
        transforms: Any = None,
    ) -> _Self:
        """Rebuilds a loader from its `config()`, on the dataset named there unless one is given.

        A configuration holds no functions. If some steps ran in Python, pass all the `transforms`.
        """
        require_functions(config, map=map, collate_fn=collate_fn, transforms=transforms)
        dataset = None if dataset is None else as_dataset(dataset)
        loader = cls.__new__(cls)
        given = {k: v for k, v in config.items() if k not in ("map", "collate_fn", "output")}
        steps = _python_steps.Steps.of_described(given.get("transforms", []))
        if transforms is not None:
            if dataset is None:
                dataset = Dataset._of(_core.dataset_of(_values.to_json(given, cls.__name__)))
            steps = loader._resolve_steps(transforms, dataset, given.get("fields"), collate_fn)
        loader._hooks = Hooks(steps, map, collate_fn, _output.checked_output(config.get("output")))
        loader._start(loader._join(given, dataset, NO_NUMBERS, None), dataset, NO_NUMBERS)
        return loader

    def _resolve_steps(
        self, transforms: Any, dataset: Dataset, fields: list[str] | None, collate_fn: Any
    ) -> _python_steps.Steps:
        return _python_steps.resolve(
            transforms, dataset, fields, plain=self._plain_form, pickles=collate_fn is not None
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _NOT_ASSIGNABLE:
            raise AttributeError(f"a loader's {name} cannot be assigned. {_NOT_ASSIGNABLE[name]}")
        super().__setattr__(name, value)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a loader has threads and buffers, so it cannot be pickled or copied. Make it in the "
            "process that uses it, such as in Lightning's train_dataloader(). Its Dataset, "
            "config() and state_dict() can be pickled"
        )

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def batch_size(self) -> int | None:
        """None with a batch sampler."""
        return self._batch_size

    @property
    def collate_fn(self) -> CollateFunction | None:
        return self._hooks.collate_fn

    @property
    def _form(self) -> Form | None:
        return self._hooks.steps.form

    @property
    def num_workers(self) -> int:
        return int(self._settings()["num_workers"])

    @property
    def sampler(self) -> Any:
        """Has `set_epoch`, as torch's `DistributedSampler` does, and gives this rank's indices.

        It is the sampler that was passed, if that has a `set_epoch` of its own.
        """
        own = self._order and self._order.sampler
        return own if hasattr(own, "set_epoch") else LoaderSampler(self)

    @property
    def batch_sampler(self) -> Any:
        """The batch sampler that was passed, or else one that gives this rank's batches."""
        order = self._order
        return order.given if order and order.sampler is None else LoaderBatchSampler(self)

    def __len__(self) -> int:
        self._resolve_ranks()
        return self._core.size()

    def __iter__(self) -> Iterator[Any]:
        """A pass over the next epoch, or the one that `set_epoch` named. It ends no other pass."""
        self._resolve_ranks()
        self._ranks.require_choice()
        if not self._is_persistent and (given := self._hooks.steps.given) is not None:
            Loader.set_transforms(self, given)  # The program may have changed a step.
        return LoaderIterator(self)

    def peek(self) -> Any:
        """A copy of the batch that comes next, without advancing."""
        self._resolve_ranks()
        return self._fetch(None)

    def set_epoch(self, epoch: int) -> None:
        """Names the epoch that the next iteration runs, and tells a sampler that has `set_epoch`.

        Without it, epochs count up from 0.
        """
        epoch = operator.index(epoch)
        if not self._defer(functools.partial(Loader.set_epoch, epoch=epoch)):
            self._core.set_epoch(epoch)
            self._ranks.set_epoch_calls += 1
        if self._order:
            self._order.set_epoch(epoch)

    def set_transforms(self, transforms: Any) -> None:
        """Replaces the transforms, from the next batch on. Python steps get new workers."""
        steps = self._resolve_steps(transforms, self._dataset, self._names, self.collate_fn)
        hooks = dataclasses.replace(self._hooks, steps=steps)
        self._check_supported({}, hooks)
        self._start_steps(steps, now=False)
        self._hooks = hooks
        self._views = ViewArrays(self._core)
        self._box_formats.add(_values.box_format(steps.described))
        if steps.described:
            _frameworks.note_transformed(self._dataset)

    def steps(self) -> list[tuple[str, str]]:
        """The name of each step of the transforms, with where it runs: "native" or "python"."""
        return list(self._hooks.steps.listed)

    def state_dict(self) -> dict[str, Any]:
        """The loader's place in its run: a few numbers and names, which any rank can load."""
        self._resolve_ranks()
        state = dict(json.loads(self._core.state_dict()))
        if state["sampler_checksum"] is not None:
            state["sampler_rank"] = self._ranks.sampler_rank()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Has the next iteration go on from that place, with that seed. It ends any under way.

        The number of ranks may differ, if `batch_size` times that number is the same.
        """
        state = dict(state)
        if self._defer(functools.partial(Loader.load_state_dict, state=state)):
            return
        if len({state.get("sampler_rank"), self._ranks.sampler_rank()} - {None}) > 1:
            # This rank has a sampler of its own. The rank that saved the state compares its one.
            state["sampler_checksum"] = None
        self._core.load_state_dict(_values.to_json(state, "the state"))
        self._ranks.seed_is_drawn = False

    def stats(self, *, reset: bool = False) -> dict[str, Any]:
        """How long training has waited for batches and what for, with a "verdict" in words.

        `reset` starts the count afresh afterwards.
        """
        return dict(json.loads(self._core.stats(reset)))

    def config(self) -> dict[str, Any]:
        """The effective configuration, ready for JSON, with every automatic choice filled in."""
        if process_group():
            self._resolve_ranks()
        config = dict(json.loads(self._core.config(True))) | self._ranks.describe()
        if self._ranks.deferred:
            given = self._given.config
            config |= {key: given[key] for key in _ranks.IDLE if key in given}
        return config | self._hooks.describe()

    def close(self) -> None:
        """Stops the work and frees the buffers. Batches that are still held stay valid."""
        self._ranks.deferred = False
        self._is_closed = True
        self._workers.close()
        self._core.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    # What differs for torch.

    def _draw_seed(self) -> int:
        return int(np.random.randint(SEED_LIMIT))  # noqa: NPY002 (so that np.random.seed decides it)

    def _check_supported(self, config: Mapping[str, Any], hooks: Hooks) -> None:
        if str(config.get("device", "cpu")) != "cpu" or config.get("pin_memory"):
            raise ValueError("device and pin_memory need tensors. Use dlcache.torch.DataLoader")
        if hooks.ends_in_bfloat16:
            raise ValueError("NumPy has no bfloat16. Use dlcache.torch.DataLoader, or float16")


# This cannot wait for the first loader: in `accelerator.prepare(Loader(...))`, Python finds the
# method before it makes the argument.
_frameworks.adapt()
