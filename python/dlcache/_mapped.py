"""Batches whose samples pass through a user's Python function.

The native loader keeps a batch's samples apart. The function runs on the thread that asks for the
batch, which is collated here.
"""

import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, _values
from dlcache._dataset import STRING_KINDS, Dataset, as_string

MapFunction = Callable[[dict[str, Any], np.random.Generator], Mapping[str, Any] | None]

# By name: an array, whether it stands for bfloat16, and the owner of its pinned memory.
HostArrays = dict[str, tuple[NDArray[Any], bool, Any]]

_ATTEMPTS = 100


def _require_channels_last(name: str, given: tuple[int, ...], image: Any) -> None:
    """Refuses an image that a map was given in one shape, and returned with its channels first."""
    shape = tuple(getattr(image, "shape", ()))
    if len(shape) != len(given) or shape[:-1] == given[:-1]:
        return
    # A clip has its frames first, and its channels may have moved before or after that axis.
    moved_whole = shape[-3:] == (given[-1], *given[-3:-1])
    if moved_whole or (
        shape[-1] != given[-1]
        and (given[-1] in shape[:-2] or shape[-2:] == given[-3:-1] or shape[-3] < min(shape[-2:]))
    ):
        raise ValueError(
            f"map was given {name!r} in the shape {given} and returned {shape}, which looks like "
            "channels x height x width. An image must stay height x width x channels, since the "
            "loader puts the channels first. To keep another layout, return it under a new key"
        )


class MappedSamples:
    """One thread uses it at a time."""

    def __init__(self, function: MapFunction, core: _core.Loader, dataset: Dataset) -> None:
        self._function, self._core, self._schema = function, core, dataset.fields
        self._dataset = dataset
        self._images = [name for name, field in self._schema.items() if field.kind == "image"]
        self.follow()

    def follow(self) -> None:
        """Takes over new transforms, or a new seed."""
        self._config = json.loads(self._core.config(False))

    def make(self, epoch: int, first: int, parts: list[tuple[HostArrays, Any]]) -> dict[str, Any]:
        """From the samples of an epoch's positions, from `first` on."""
        samples = [self._as_sample(arrays) for arrays, _ in parts]
        return self._collate([self._map(s, epoch, first + i) for i, s in enumerate(samples)])

    def _as_sample(self, held: HostArrays) -> dict[str, Any]:
        """Shaped as a Dataset gives it."""
        sample: dict[str, Any] = {}
        for name, (array, _, _) in held.items():
            kind = self._schema[name].kind if name in self._schema else None
            if companion := self._offsets_of(name):
                parts: list[Any] = [array[a:b] for a, b in itertools.pairwise(held[companion][0])]
                if kind in STRING_KINDS:
                    parts = [as_string(kind, part) for part in parts]
                sample[name] = self._dataset._by_sample(parts)[0]
            elif kind == "image":
                sample[name] = np.moveaxis(array[0], -3, -1)
            elif kind or not name.endswith("_offsets"):
                sample[name] = array[0]
        return sample

    def _map(self, sample: dict[str, Any], epoch: int, position: int) -> Mapping[str, Any]:
        for attempt in range(_ATTEMPTS):
            rng = np.random.default_rng([self._config["seed"], epoch, position, attempt])
            if attempt:
                sample = self._as_sample(self._core.redraw(epoch, position, attempt)[0])
            index = sample["index"]
            shapes = {name: sample[name].shape for name in self._images if name in sample}
            try:
                result = self._function(sample, rng)
            except StopIteration as error:
                raise RuntimeError("map raised StopIteration") from error
            except Exception as error:
                # As add_note does, from Python 3.11 on.
                note = f"map was given sample {index} ({self._dataset.key(int(index))!r})"
                vars(error).setdefault("__notes__", []).append(note)
                raise
            if result is not None:
                if not isinstance(result, Mapping):
                    raise TypeError(f"map must return a dict or None, not {result!r:.80}")
                for name, shape in shapes.items():
                    _require_channels_last(name, shape, result.get(name))
                return {"index": index, **result}
        raise _core.Error(
            f"map returned None for {_ATTEMPTS} samples in a row. Does it return the sample?"
        )

    def _offsets_of(self, name: str) -> str | None:
        """Their name, if a batch concatenates this field."""
        field = self._schema.get(name)
        if name == "instance_masks" if field is None else field.per_instance:
            return (
                None
                if _values.find_steps(self._config["transforms"], "PadInstances")
                else "instance_offsets"
            )
        if field is None or field.kind in ("image", "mask") or field.shape[:1] != (None,):
            return None
        if name in self._dataset._tracks:
            return None
        return f"{name}_offsets"

    def _collate(self, samples: list[Mapping[str, Any]]) -> dict[str, Any]:
        if any(sample.keys() != samples[0].keys() for sample in samples):
            raise ValueError("map must return the same keys for every sample")
        batch: dict[str, Any] = {}
        for name in samples[0]:
            values = [sample[name] for sample in samples]
            try:
                batch[name] = (
                    values
                    if isinstance(values[0], str | bytes)
                    or (
                        name in self._schema
                        and self._schema[name].kind in STRING_KINDS
                        and self._dataset._frames
                    )
                    else self._join(name, values, batch)
                )
            except (TypeError, ValueError) as error:
                raise ValueError(f"cannot batch the {name!r} that map returned: {error}") from None
        return batch

    def _join(self, name: str, values: list[Any], batch: dict[str, Any]) -> NDArray[Any]:
        if companion := self._offsets_of(name):
            values = list(itertools.chain(*values)) if self._dataset._frames else values
            offsets = np.cumsum([0, *map(len, values)])
            if not np.array_equal(batch.setdefault(companion, offsets), offsets):
                raise ValueError("it has another number of instances than the other fields")
            if rows := [value for value in values if len(value)]:
                return np.concatenate(rows)
            field = self._schema.get(name)
            if field is None or isinstance(values[0], np.ndarray):
                return np.asarray(values[0])
            return np.empty([length or 0 for length in field.shape], field.dtype)
        stacked = np.ascontiguousarray(np.stack(values))
        if stacked.dtype.kind not in "biufc":
            raise TypeError("it is not numbers or a string")
        if name not in self._schema or self._schema[name].kind != "image":
            return stacked
        if stacked.ndim != (5 if self._dataset._frames else 4):
            raise ValueError("an image must stay height x width x channels")
        images = np.moveaxis(stacked, -1, -3)
        return images if self._config["memory_format"] == "channels_last" else images.copy()
