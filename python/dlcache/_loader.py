"""Batches of NumPy arrays."""

import itertools
import json
import logging
import operator
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, _ranks, _values
from dlcache._dataset import STRING_KINDS, Dataset, as_string, core_of
from dlcache._mapped import HostArrays, MapFunction, MappedSamples
from dlcache.samplers import BlockShuffle, Weighted
from dlcache.transforms._base import Transform, describe

_Self = TypeVar("_Self", bound="Loader")

# Any JSON reader holds a drawn seed exactly.
SEED_LIMIT = 2**53
# Seconds for which training must be starved before that is logged.
_PATIENCE = 10.0


def _list_indices(sampler: Iterable[int]) -> NDArray[np.int64]:
    if isinstance(sampler, Iterator):
        raise TypeError("sampler is read again for each epoch, so it cannot be an iterator")
    try:
        if not hasattr(sampler, "__array__"):
            return np.fromiter(map(operator.index, sampler), np.int64)
        indices = np.asarray(sampler)
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise TypeError(f"it holds {indices.dtype} in the shape {indices.shape}")
        return np.ascontiguousarray(indices, np.int64)
    except (TypeError, OverflowError) as error:
        raise TypeError(
            f"sampler must be one of dlcache.samplers or a sequence of integers: {error}"
        ) from None


def _list_batches(batch_sampler: Iterable[Iterable[int]]) -> list[list[int]]:
    if isinstance(batch_sampler, Iterator):
        raise TypeError("batch_sampler is read again for each epoch, so it cannot be an iterator")
    try:
        return [[operator.index(index) for index in batch] for batch in batch_sampler]
    except TypeError as error:
        raise TypeError(f"batch_sampler must give sequences of integers: {error}") from None


def ends_in_bfloat16(config: Mapping[str, Any]) -> bool:
    casts = _values.find_steps(config.get("transforms"), "ToDtype")
    return bool(casts) and casts[-1].get("dtype") == "bfloat16"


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
            ranks must then make the loader at the same point. `batch_size` is for one rank.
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
        sampler: Weighted | BlockShuffle | Iterable[int] | None = None,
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
        indices: Iterable[int] | None = None
        described: Any = None
        numbers: NDArray[Any] | None = None
        if isinstance(sampler, Weighted | BlockShuffle):
            described, numbers = sampler._describe()
        elif sampler is not None:
            indices, described, numbers = sampler, [], _list_indices(sampler)
        config = {
            "batch_size": batch_size,
            "shuffle": shuffle,
            "drop_last": drop_last,
            "batch_sampler": None if batch_sampler is None else _list_batches(batch_sampler),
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
            **_ranks.describe(
                distributed, rank, world_size, batch_sampler if indices is None else indices
            ),
        }
        self._start(config, dataset, map, numbers)
        self._sampler, self._batch_sampler = indices, batch_sampler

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
        loader._start({k: v for k, v in config.items() if k != "map"}, dataset, map)
        return loader

    def _start(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        map: MapFunction | None,
        numbers: NDArray[Any] | None = None,
    ) -> None:
        """`numbers` are the sampler's indices or weights, which would be slow as JSON."""
        seed = config.get("seed")
        if seed is None and config.get("world_size", 1) == 1:
            config["seed"] = self._draw_seed()
        self._distributed = config.get("distributed") is True
        if self._distributed:
            common = {key: config.get(key) for key in ("batch_size", "shuffle", "drop_last")}
            common["dataset"] = None if dataset is None else dataset._described["identity"]
            common["sampler's checksum"] = zlib.crc32(
                b"" if numbers is None else numbers.tobytes(),
                zlib.crc32(json.dumps(config.get("sampler"), default=int).encode()),
            )
            config |= _ranks.agree(seed, config.get("seed") or 0, common)
        if map is not None and not callable(map):
            raise TypeError(f"map must be a function of a sample and an rng, not {map!r:.80}")
        self._sampler = self._batch_sampler = None
        self._check_supported(config, map is not None)
        self._core = _core.Loader(
            _values.to_json(config, type(self).__name__),
            None if dataset is None else core_of(dataset),
            numbers,
            map is not None,
        )
        self._dataset = Dataset._of(self._core.dataset()) if dataset is None else dataset
        settled = self._settings()
        self._mapped = map and MappedSamples(map, self._core, self._dataset)
        schema = self._dataset.fields
        kinds = {name: schema[name].kind for name in settled["fields"]}
        self._strings = {name: kind for name, kind in kinds.items() if kind in STRING_KINDS}
        self._names = list(kinds)
        self._batch_size: int | None = settled["batch_size"]
        if config.get("batch_sampler") is not None:
            self._batch_size = None
        self._epochs_started = 0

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

    def __len__(self) -> int:
        return self._core.size()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Ends any earlier iteration, and starts the next epoch or the one `set_epoch` named."""
        if self._batch_sampler is not None:
            self._core.set_batch_sampler(json.dumps(_list_batches(self._batch_sampler)))
        if self._sampler is not None:
            self._core.set_sampler(_list_indices(self._sampler))
        self._core.start_epoch()
        self._epochs_started += 1
        return _Epoch(self)

    def peek(self) -> dict[str, Any]:
        """A copy of the batch that comes next, without advancing."""
        return self._fetch(advance=False) or {}

    def set_epoch(self, epoch: int) -> None:
        """Names the epoch that the next iteration runs. Without it, epochs count up from 0."""
        self._core.set_epoch(operator.index(epoch))

    def set_transforms(self, transforms: Sequence[Transform] | None) -> None:
        """Replaces the transforms, from the next batch on."""
        described = describe(transforms)
        self._check_supported({"transforms": described}, self._mapped is not None)
        self._core.set_transforms(_values.to_json(described, "transforms"))
        if self._mapped:
            self._mapped.follow()

    def state_dict(self) -> dict[str, Any]:
        """The loader's place in its run: a few numbers and names, the same on all ranks."""
        return dict(json.loads(self._core.state_dict()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Has the next iteration go on from that place, with that seed.

        The number of ranks may differ, if `batch_size` times that number is the same.
        """
        self._core.load_state_dict(_values.to_json(dict(state), "the state"))
        if self._mapped:
            self._mapped.follow()

    def stats(self, *, reset: bool = False) -> dict[str, Any]:
        """How long training has waited for batches and what for, with a "verdict" in words.

        `reset` starts the count afresh afterwards.
        """
        return dict(json.loads(self._core.stats(reset)))

    def config(self) -> dict[str, Any]:
        """The effective configuration, ready for JSON, with every automatic choice filled in."""
        config = dict(json.loads(self._core.config(True))) | {"distributed": self._distributed}
        return config | {"map": True} if self._mapped else config

    def close(self) -> None:
        """Stops the work and frees the buffers. Batches that are still held stay valid."""
        self._core.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _settings(self) -> dict[str, Any]:
        """The configuration without the samplers, which may be large."""
        return dict(json.loads(self._core.config(False)))

    def _fetch(self, advance: bool) -> dict[str, Any] | None:
        delivery = self._core.fetch(advance)
        if delivery is None:
            return None
        epoch, position, parts = delivery
        begun = time.perf_counter()
        if self._mapped:
            batch = self._mapped.make(epoch, position, parts)
            made = time.perf_counter()
            batch = self._place(batch)
        else:
            arrays, uploads = parts[0]
            batch = self._to_batch(arrays)
            made = time.perf_counter()
            for upload in uploads:
                batch.update(self._receive(upload))
        upload_seconds = time.perf_counter() - made
        if advance and (words := self._core.charge(made - begun, upload_seconds, _PATIENCE)):
            logging.getLogger("dlcache").warning("dlcache: %s See loader.stats().", words)
        return batch

    def _to_batch(self, arrays: HostArrays) -> dict[str, Any]:
        batch: dict[str, Any] = dict.fromkeys(self._names)
        for name, kind in self._strings.items():
            data, offsets = arrays.pop(name)[0], arrays.pop(f"{name}_offsets")[0]
            strings = [as_string(kind, data[a:b]) for a, b in itertools.pairwise(offsets)]
            batch[name] = self._dataset._by_sample(strings)
        for name, (array, bfloat16, owner) in arrays.items():
            batch[name] = self._convert(array, bfloat16, owner)
        return batch

    # What differs for torch.

    def _draw_seed(self) -> int:
        return int(np.random.randint(SEED_LIMIT))  # noqa: NPY002 (so that np.random.seed decides it)

    def _check_supported(self, config: Mapping[str, Any], mapped: bool) -> None:
        if str(config.get("device", "cpu")) != "cpu" or config.get("pin_memory"):
            raise ValueError("device and pin_memory need tensors. Use dlcache.torch.DataLoader")
        if ends_in_bfloat16(config):
            raise ValueError("NumPy has no bfloat16. Use dlcache.torch.DataLoader, or float16")

    def _place(self, batch: dict[str, Any]) -> dict[str, Any]:
        """For a batch that was collated after a map."""
        return batch

    def _convert(self, array: NDArray[Any], bfloat16: bool, owner: Any) -> Any:
        return array

    def _receive(self, upload: _core.Upload) -> dict[str, Any]:
        raise AssertionError("only torch's loader takes a device")


class _Epoch:
    """Not a generator, so that it can go on after a batch has raised."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._number = loader._epochs_started

    def __iter__(self) -> "_Epoch":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> dict[str, Any]:
        loader = self._loader
        batch = loader._fetch(advance=True) if loader._epochs_started == self._number else None
        if batch is None:
            raise StopIteration
        return batch
