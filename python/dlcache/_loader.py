"""Batches of NumPy arrays."""

import functools
import itertools
import json
import logging
import operator
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from dlcache import _core, _ranks, _values
from dlcache._dataset import STRING_KINDS, Dataset, as_string, core_of
from dlcache._iterator import LoaderIterator
from dlcache._mapped import HostArrays, MapFunction, MappedSamples
from dlcache._multi_view import ViewArrays
from dlcache._order import NO_NUMBERS, LoaderBatchSampler, LoaderSampler, Numbers, UserOrder
from dlcache._process_group import process_group
from dlcache.samplers import NativeSampler
from dlcache.transforms._base import Transform, describe

_Self = TypeVar("_Self", bound="Loader")

# Any JSON reader holds a drawn seed exactly.
SEED_LIMIT = 2**53
# Seconds for which training must be starved before that is logged.
_PATIENCE = 10.0
# Assigning one of these attributes, as one might in torch, would have no effect.
_NOT_ASSIGNABLE = {
    **dict.fromkeys(("transform", "transforms"), "Call set_transforms() instead"),
    **dict.fromkeys(
        ("batch_sampler", "collate_fn", "drop_last", "map", "sampler", "shuffle"),
        "Make another loader instead",
    ),
}


class Loader:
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
        transforms: A list from `dlcache.transforms`, applied to all fields at once.
        map: `map(sample, rng)` runs on each transformed sample, shaped as a `Dataset` gives it. It
            returns a dict to collate, or None to have another sample drawn.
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
            exists. `batch_size` is for one rank. A shuffled loader in a group needs True or False.
        rank: With `world_size`, does the same without torch.distributed. An unset seed is then 0.
        world_size: The number of ranks.
    """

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
        transforms: Sequence[Transform] | None = None,
        map: MapFunction | None = None,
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
        core_of(dataset)
        own = None if isinstance(sampler, NativeSampler) else sampler
        order = UserOrder.of(own, batch_sampler)
        described: Any = None if sampler is None else []
        numbers = NO_NUMBERS if order is None else order.read()
        if isinstance(sampler, NativeSampler):
            described, weights = sampler._describe()
            numbers = Numbers(weights)
        config = {
            "batch_size": batch_size,
            "shuffle": shuffle,
            "drop_last": drop_last,
            "batch_sampler": None if batch_sampler is None else [],
            "sampler": described,
            "matrix": matrix,
            "seed": seed,
            "transforms": describe(transforms),
            "fields": None if fields is None else _values.as_strings(fields, "fields"),
            "memory_format": str(memory_format).removeprefix("torch.").removesuffix("_format"),
            "num_workers": num_workers,
            "prefetch_factor": prefetch_factor,
            "persistent_workers": persistent_workers,
            "device": "cpu" if device is None else device,
            "pin_memory": False if pin_memory is None else pin_memory,
            **_ranks.describe(distributed, rank, world_size, order),
        }
        self._start(self._join(config, dataset, map, numbers, order), dataset, map, numbers)

    @classmethod
    def from_config(
        cls: type[_Self],
        config: Mapping[str, Any],
        dataset: Dataset | None = None,
        *,
        map: MapFunction | None = None,
    ) -> _Self:
        """Rebuilds a loader from its `config()`, on the dataset named there unless one is given."""
        if config.get("map") and map is None:
            raise ValueError("a configuration cannot hold its map function. Pass it as map=")
        loader = cls.__new__(cls)
        given = {key: value for key, value in config.items() if key != "map"}
        loader._start(loader._join(given, dataset, map, NO_NUMBERS, None), dataset, map, NO_NUMBERS)
        return loader

    def _join(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        map: MapFunction | None,
        numbers: Numbers,
        order: UserOrder | None,
    ) -> dict[str, Any]:
        """Returns the configuration to start with, which has the seed and the ranks filled in."""
        self._order = order
        self._ranks = _ranks.Ranks(config, dataset, numbers, order)
        if config.get("seed") is None and config.get("world_size", 1) == 1:
            config["seed"] = self._draw_seed()
        config["distributed"] = config.get("distributed") or False
        # Until the ranks are known: what to start with then, and the calls to repeat afterwards.
        self._deferred: tuple[dict[str, Any], MapFunction | None, Numbers] | None = None
        self._deferred_calls: list[Callable[[Loader], None]] = []
        if not self._ranks.deferred:
            return config | self._ranks.agree(config.get("seed"))
        # Meanwhile, an idle loader checks the options. It leaves the GPUs alone, since this
        # process may not have chosen its own yet.
        self._check_supported(config, map is not None)
        self._deferred = config, map, numbers
        return config | _ranks.IDLE

    def _resolve_ranks(self) -> None:
        """Finishes a loader that was made before its process group."""
        if self._deferred is None:
            return
        config, map, numbers = self._deferred
        idle = self._core
        self._start(config | self._ranks.agree(config.get("seed")), self._dataset, map, numbers)
        idle.close()
        self._deferred = None
        while self._deferred_calls:
            self._deferred_calls.pop(0)(self)

    def _defer(self, call: Callable[["Loader"], None]) -> bool:
        """Keeps a call for later if the ranks cannot be known yet, and says whether it did."""
        if self._deferred is not None and not process_group():
            self._deferred_calls.append(call)
            return True
        self._resolve_ranks()
        return False

    def _start(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        map: MapFunction | None,
        numbers: Numbers,
    ) -> None:
        if map is not None and not callable(map):
            raise TypeError(f"map must be a function of a sample and an rng, not {map!r:.80}")
        self._check_supported(config, map is not None)
        self._core = _core.Loader(
            _values.to_json(config, type(self).__name__),
            None if dataset is None else core_of(dataset),
            numbers.values,
            numbers.sizes,
            "by_workers" if map is None else "after_map",
            None,
        )
        self._dataset = Dataset._of(self._core.dataset()) if dataset is None else dataset
        resolved = self._settings()
        self._views = ViewArrays(self._core)
        self._mapped = map and MappedSamples(map, self._core, self._dataset)
        schema = self._dataset.fields
        kinds = {name: schema[name].kind for name in resolved["fields"]}
        self._strings = {name: kind for name, kind in kinds.items() if kind in STRING_KINDS}
        self._names = list(kinds)
        # Those of all batches so far, for `dlcache.detection`.
        self._box_formats = {_values.box_format(resolved["transforms"])}
        self._batch_size: int | None = resolved["batch_size"]
        if config.get("batch_sampler") is not None:
            self._batch_size = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _NOT_ASSIGNABLE:
            raise AttributeError(f"a loader's {name} cannot be assigned. {_NOT_ASSIGNABLE[name]}")
        super().__setattr__(name, value)

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def batch_size(self) -> int | None:
        """None with a batch sampler."""
        return self._batch_size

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

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A pass over the next epoch, or the one that `set_epoch` named. It ends no other pass."""
        self._resolve_ranks()
        self._ranks.require_choice()
        return LoaderIterator(self)

    def peek(self) -> dict[str, Any]:
        """A copy of the batch that comes next, without advancing."""
        self._resolve_ranks()
        return self._fetch(None) or {}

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

    def set_transforms(self, transforms: Sequence[Transform] | None) -> None:
        """Replaces the transforms, from the next batch on."""
        described = describe(transforms)
        self._check_supported({"transforms": described}, self._mapped is not None)
        self._core.set_transforms(_values.to_json(described, "transforms"), None)
        self._views = ViewArrays(self._core)
        self._box_formats.add(_values.box_format(described))
        if self._deferred is not None:
            self._deferred[0]["transforms"] = described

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
        if self._deferred is not None:
            given = self._deferred[0]
            config |= {key: given[key] for key in _ranks.IDLE if key in given}
        return config | {"map": True} if self._mapped else config

    def close(self) -> None:
        """Stops the work and frees the buffers. Batches that are still held stay valid."""
        self._deferred = None
        self._core.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _settings(self) -> dict[str, Any]:
        """The configuration without the samplers, which may be large."""
        return dict(json.loads(self._core.config(False)))

    def _fetch(self, iterator: int | None) -> dict[str, Any] | None:
        """An iterator's next batch, or None at its end. Without an iterator, it only peeks."""
        self._wait_for_device()
        delivery = self._core.fetch(iterator)
        if delivery is None:
            return None
        epoch, position, parts = delivery
        begun = time.perf_counter()
        arrays, uploads = parts[0]
        if self._mapped:
            batch, arrays = self._mapped.make(epoch, position, parts, self._views)
        else:
            batch = self._take_strings(arrays)
        batch |= self._convert(arrays)
        made = time.perf_counter()
        batch = self._place(batch)
        for upload in uploads:
            batch.update(self._receive(upload))
        upload_seconds = time.perf_counter() - made
        if iterator and (words := self._core.charge(made - begun, upload_seconds, _PATIENCE)):
            logging.getLogger("dlcache").warning("dlcache: %s See loader.stats().", words)
        return self._views.gather(batch)

    def _take_strings(self, arrays: HostArrays) -> dict[str, Any]:
        """Returns a batch that has every field but only its strings, and removes their arrays."""
        batch: dict[str, Any] = dict.fromkeys(self._names)
        for name, kind in self._strings.items():
            data, offsets = arrays.pop(name)[0], arrays.pop(f"{name}_offsets")[0]
            strings = [as_string(kind, data[a:b]) for a, b in itertools.pairwise(offsets)]
            batch[name] = self._dataset._by_sample(strings)
        return batch

    # What differs for torch.

    def _draw_seed(self) -> int:
        return int(np.random.randint(SEED_LIMIT))  # noqa: NPY002 (so that np.random.seed decides it)

    def _check_supported(self, config: Mapping[str, Any], mapped: bool) -> None:
        if str(config.get("device", "cpu")) != "cpu" or config.get("pin_memory"):
            raise ValueError("device and pin_memory need tensors. Use dlcache.torch.DataLoader")
        if _values.ends_in_bfloat16(config):
            raise ValueError("NumPy has no bfloat16. Use dlcache.torch.DataLoader, or float16")

    def _wait_for_device(self) -> None:
        """Runs before each batch is taken. Its time counts as the training step's."""

    def _place(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Pins or uploads the part of a batch that was made on the host."""
        return batch

    def _convert(self, arrays: HostArrays) -> dict[str, Any]:
        return {name: array for name, (array, _, _) in arrays.items()}

    def _receive(self, upload: _core.Upload) -> dict[str, Any]:
        raise AssertionError("only torch's loader takes a device")
