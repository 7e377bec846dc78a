"""The loader that yields batches of NumPy arrays, and that torch's loader extends."""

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
        "Create a new loader instead",
    ),
}


class Loader(LoaderStartup):
    """Loads batches of NumPy arrays from a `Dataset`, without importing torch.

    `dlcache.torch.DataLoader` takes the same arguments, and yields tensors.

    Each loop over the loader runs the next epoch, and `len(loader)` is the number of batches in an
    epoch on this rank. By default a batch is a dict with an entry for each field. It also has
    "index", the samples' indices in the dataset. Images are B x C x H x W. You may keep or modify a
    batch, since the loader never overwrites it.

    Batches are made ahead of time, on a pool of native threads that all loaders of the process
    share. A loader can be used in a `with` block, which closes it at the end.

    Args:
        dataset: The `Dataset` to load. torch's `Subset` or `ConcatDataset` of such datasets works
            too.
        batch_size: The number of samples in a batch, on each rank.
        shuffle: Shuffles the samples again for each epoch.
        drop_last: Skips an epoch's last batch if it is not full. It is an error if that leaves no
            batch.
        sampler: The order of the samples, in place of `shuffle`. It is one of `dlcache.samplers`,
            one of torch's samplers, or a sequence of indices. The last two are read again for each
            epoch.
        batch_sampler: An iterable that yields the indices of each batch, in place of `batch_size`,
            `shuffle`, `drop_last` and `sampler`. It is read when the loader is created, and again
            at the start of each epoch.
        seed: Decides the order of the samples and every random draw. By default it is drawn from
            NumPy's global generator, or from torch's for `dlcache.torch.DataLoader`.
        transforms: One transform, a list or a `Compose`. They apply to all fields of a sample
            together, so boxes and masks follow the image. `dlcache.transforms` run natively. So do
            the transforms of torchvision, timm and Albumentations that have an exact native
            equivalent. Other transforms and plain functions run in Python worker processes.
        map: A function `map(sample, rng)` that is called on each sample after the transforms, on
            the thread that requests the batch. `sample` is a dict of NumPy values, shaped as a
            `Dataset` returns them, and `rng` is a seeded NumPy generator. It returns the dict to
            batch, or None to replace the sample with another.
        output: The structure of a batch. Names such as `("image", "label")` make it a tuple, and a
            single name makes it that array alone. A dict such as `{"pixel_values": "image"}` makes
            it a dict with your own keys.
        collate_fn: A function that makes a batch from a list of samples, each of which has the
            structure that `output` sets. It runs on the thread that requests the batch.
        fields: The names of the fields to load. The default is all of them.
        matrix: Adds the entry "matrix" to each batch. It holds a 3 x 3 matrix for each sample,
            which maps coordinates in the stored image to coordinates in the transformed image.
            `dlcache.detection.to_original` needs it.
        memory_format: "contiguous", or "channels_last", which is faster. torch's constants of those
            names work too. Images have the shape B x C x H x W either way.
        num_workers: The maximum number of threads that work for this loader at once. The default is
            the number of usable cores, divided among the node's ranks. With 0, the calling thread
            makes each batch when you request it. The batches do not depend on this number.
        prefetch_factor: The number of batches that are kept ready in total, not for each worker.
            The default is 4, or more if the workers need more to stay busy, or fewer if the batches
            would exceed 1 GB. The default is chosen again when the batches change in size.
        persistent_workers: Whether the loader prefetches before the first epoch and across epochs.
            With False it holds no batch buffers between epochs, and each epoch starts with a wait.
        device: Only for `dlcache.torch.DataLoader`. The device to which every tensor of a batch
            goes, such as "cuda" for the current GPU. A dict such as `{"image": "cuda:0"}` moves
            only the tensors that it names. The default is the CPU.
        pin_memory: Only for `dlcache.torch.DataLoader`. Puts the tensors that stay on the CPU in
            pinned memory. It is off by default, and `device` does not need it. Without a GPU it
            only issues a warning, as in torch.
        distributed: True divides each global batch among the ranks of `torch.distributed`, and
            False gives every rank all the data. All ranks must create their distributed loaders in
            the same order, before or after the process group. In a group of several ranks, a
            shuffled loader must set this argument, unless Lightning, Accelerate or Transformers
            divides it. A process that runs alone counts as the only rank.
        rank: This process's rank, for dividing the batches without `torch.distributed`. Pass it
            with `world_size`, in place of `distributed`. With several ranks, `seed` then defaults
            to 0.
        world_size: The number of ranks. Pass it together with `rank`.

    Raises:
        TypeError: An argument has the wrong type.
        ValueError: An argument has a wrong value, or does not suit the dataset.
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
        """Creates a loader from a configuration.

        A configuration cannot hold Python functions or a subset's indices, so pass those again.

        Args:
            config: The result of `config()`, or a dict with only some of its keys.
            dataset: The dataset to load. The default is the one that the configuration names. It is
                required if that was a subset.
            map: The original loader's `map`. It is required if there was one.
            collate_fn: The original loader's `collate_fn`. It is required if there was one.
            transforms: Replaces all of the configuration's transforms. It is required if any of
                them ran in Python.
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
            "a loader cannot be pickled or copied, because it owns threads and buffers. Create it "
            "in the process that uses it, for example in Lightning's train_dataloader(). You can "
            "pickle its Dataset, config() and state_dict()"
        )

    @property
    def dataset(self) -> Dataset:
        """The dataset that the loader reads."""
        return self._dataset

    @property
    def batch_size(self) -> int | None:
        """The number of samples in a batch, or None if the loader has a `batch_sampler`."""
        return self._batch_size

    @property
    def collate_fn(self) -> CollateFunction | None:
        """The `collate_fn` that was passed, or None."""
        return self._hooks.collate_fn

    @property
    def num_workers(self) -> int:
        """The number of workers, with the default filled in."""
        return int(self._settings()["num_workers"])

    @property
    def sampler(self) -> Any:
        """A sampler that yields this rank's indices for the next epoch.

        `loader.sampler.set_epoch(n)` works as it does with torch's `DistributedSampler`. If you
        passed a sampler that has its own `set_epoch`, this is that sampler.
        """
        own = self._order and self._order.sampler
        return own if hasattr(own, "set_epoch") else LoaderSampler(self)

    @property
    def batch_sampler(self) -> Any:
        """The batch sampler that was passed, or else one that yields this rank's batches."""
        order = self._order
        return order.given if order and order.sampler is None else LoaderBatchSampler(self)

    def __len__(self) -> int:
        """Returns the number of batches in an epoch on this rank."""
        self._resolve_ranks()
        return self._core.size()

    def __iter__(self) -> Iterator[Any]:
        """Returns an iterator over the next epoch. Other iterators of the loader keep working."""
        self._resolve_ranks()
        self._ranks.require_choice()
        if not self._is_persistent and (given := self._hooks.steps.given) is not None:
            Loader.set_transforms(self, given)  # The program may have changed a step.
        return LoaderIterator(self)

    def peek(self) -> Any:
        """Returns a copy of the next batch, without advancing the loader.

        With a sampler or batch sampler of your own, a call between epochs uses the indices that
        were last read from it.
        """
        self._resolve_ranks()
        return self._fetch(None)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch that the next loop over the loader runs.

        You rarely need this, because the loader counts epochs from 0 by itself. If your sampler has
        a `set_epoch` method, that is called too.

        Args:
            epoch: The epoch's number, from 0.
        """
        epoch = operator.index(epoch)
        if not self._defer(functools.partial(Loader.set_epoch, epoch=epoch)):
            self._core.set_epoch(epoch)
            self._ranks.set_epoch_calls += 1
        if self._order:
            self._order.set_epoch(epoch)

    def set_transforms(self, transforms: Any) -> None:
        """Replaces the transforms, starting with the next batch.

        Use it to change the augmentation during training, for example to turn mosaics off for the
        last epochs. Python transforms get new worker processes. Assigning to `loader.transforms`
        raises `AttributeError`.

        Args:
            transforms: The new transforms, in any form that the constructor accepts.
        """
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
        """Returns the name of each transform, paired with where it runs, "native" or "python"."""
        return list(self._hooks.steps.listed)

    def state_dict(self) -> dict[str, Any]:
        """Returns the loader's position in training, to save in a checkpoint.

        Returns:
            A small dict of numbers and names, which any rank can load. Its "epoch" is the epoch at
            which training resumes. The other keys are internal.
        """
        self._resolve_ranks()
        state = dict(json.loads(self._core.state_dict()))
        if state["sampler_checksum"] is not None:
            state["sampler_rank"] = self._ranks.sampler_rank()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores a saved position and seed, so that the next loop continues from there.

        That loop yields exactly the batches that were still to come. Any iterator that is in
        progress ends. Inside an epoch, the number of ranks may differ from the saved one if
        `batch_size` times that number stays the same.

        Args:
            state: The result of `state_dict()`.

        Raises:
            ValueError: The state is for another cache, split, subset or kind of order.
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
        """Reports how long training has waited for batches, and why.

        Args:
            reset: Resets the counters after reading them.

        Returns:
            A dict whose "verdict" explains the result in words and suggests what to change.
            "bottleneck" names the cause, or is "none". "batches", "samples" and "bytes_read" count
            the work so far. "wait" describes the waits for batches, and "seconds" has the time
            spent in each stage.
        """
        return dict(json.loads(self._core.stats(reset)))

    def config(self) -> dict[str, Any]:
        """Returns the loader's configuration as a JSON-serialisable dict.

        Every automatic choice, such as the seed and the number of workers, is filled in.
        `from_config` and the command's `--config` option accept the result.
        """
        if process_group():
            self._resolve_ranks()
        config = dict(json.loads(self._core.config(True))) | self._ranks.describe()
        if self._ranks.deferred:
            given = self._given.config
            config |= {key: given[key] for key in _ranks.IDLE if key in given}
        return config | self._hooks.describe()

    def close(self) -> None:
        """Stops the workers and frees the loader's buffers. Batches that you hold stay valid."""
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
            raise ValueError(
                "dlcache.Loader yields NumPy arrays, so it does not support device or pin_memory. "
                "Use dlcache.torch.DataLoader"
            )
        if hooks.ends_in_bfloat16:
            raise ValueError(
                "dlcache.Loader yields NumPy arrays, and NumPy has no bfloat16. Use "
                "dlcache.torch.DataLoader, or convert to float16"
            )


# This cannot wait for the first loader: in `accelerator.prepare(Loader(...))`, Python finds the
# method before it makes the argument.
_frameworks.adapt()
