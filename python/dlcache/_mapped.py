"""Batches whose samples pass through a user's `map` or `collate_fn`.

The workers deliver each sample as a batch of its own. Those functions run on the thread that asks
for the batch. Without a `collate_fn`, the native collator then puts the samples together.
"""

import itertools
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, _values
from dlcache._dataset import CHANNEL_KINDS, STRING_KINDS, Dataset, as_string
from dlcache._multi_view import ViewArrays
from dlcache._notes import add_note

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
            f"map received {name!r} with the shape {given} and returned {shape}, which looks like "
            "channels x height x width. Return images as height x width x channels, because the "
            "loader moves the channels first itself. To keep another layout, return the image "
            "under a new key"
        )


def _require_new_size(
    name: str, size: NDArray[Any], shapes: Mapping[str, tuple[int, ...]], result: Mapping[str, Any]
) -> None:
    """Refuses a result whose image has another size, while PadBatch's record of it is the same."""
    view = name.removeprefix("image_size")
    for image, shape in shapes.items():
        resized = image in result and np.shape(result[image])[:-1] != shape[:-1]
        if resized and image.endswith(view) and np.array_equal(result.get(name, ()), size):
            raise ValueError(
                f"map changed the size of {image!r} after PadBatch, but did not update {name!r}. "
                'Return the new "image_size" and "pixel_mask" too, or resize before PadBatch'
            )


class MappedSamples:
    """One thread uses it at a time."""

    def __init__(self, function: MapFunction | None, core: _core.Loader, dataset: Dataset) -> None:
        self._function, self._core, self._schema = function, core, dataset.fields
        self._dataset = dataset
        self._images = {name for name, field in self._schema.items() if field.kind in CHANNEL_KINDS}

    def make(
        self, epoch: int, first: int, parts: list[tuple[HostArrays, Any]], views: ViewArrays
    ) -> tuple[dict[str, Any], HostArrays]:
        """Maps and collates the samples at an epoch's positions from `first` on.

        Returns a batch that has every key but only its strings, and the arrays for the other keys.
        """
        mapped = self._map_all(epoch, first, parts, views)
        return self._collate([sample for _, sample in mapped], [index for index, _ in mapped])

    def separately(
        self,
        epoch: int,
        first: int,
        parts: list[tuple[HostArrays, Any]],
        views: ViewArrays,
        convert: Callable[[HostArrays], dict[str, Any]],
    ) -> list[dict[str, Any]]:
        """Returns those samples for a `collate_fn`, with images as channels x height x width.

        `convert` makes tensors. An int64, such as a label, becomes an int, as in torch's datasets.
        """
        halves = {name for name, (_, is_bfloat16, _) in parts[0][0].items() if is_bfloat16}

        def finish(name: str, value: Any) -> Any:
            if isinstance(value, np.integer) and value.dtype == np.int64:
                return int(value)
            if isinstance(value, list) and name in self._schema:  # The frames of a clip.
                return [finish(name, frame) for frame in value]
            if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biufc":
                return value
            array = np.asarray(value)
            if views.field_of(name) in self._images:
                array = np.moveaxis(array, -1, -3)
            if self._function is not None:
                array = np.require(array, requirements=["C", "W"])
            return convert({name: (array, name in halves, None)})[name]

        return [
            views.gather({name: finish(name, value) for name, value in sample.items()})
            for _, sample in self._map_all(epoch, first, parts, views)
        ]

    def _map_all(
        self, epoch: int, first: int, parts: list[tuple[HostArrays, Any]], views: ViewArrays
    ) -> list[tuple[int, Mapping[str, Any]]]:
        self._views = views
        offsets = self._offsets_of(parts[0][0])
        seed = self._core.seed()
        return [
            self._map(self._as_sample(arrays, offsets), seed, epoch, first + i)
            for i, (arrays, _) in enumerate(parts)
        ]

    def _offsets_of(self, names: Collection[str]) -> dict[str, str]:
        """For each name, the offsets that a batch joins its values by, or "" if it stacks them."""
        return dict(zip(names, self._core.offsets_of(list(names)), strict=True))

    def _as_sample(self, held: HostArrays, offsets: Mapping[str, str]) -> dict[str, Any]:
        """Turns a batch of one sample into the sample, shaped as a Dataset gives it."""
        sample: dict[str, Any] = {}
        for name, (array, _, _) in held.items():
            kind = self._schema[name].kind if name in self._schema else None
            if offsets[name]:
                bounds = itertools.pairwise(held[offsets[name]][0])
                parts: list[Any] = [array[start:stop] for start, stop in bounds]
                if kind in STRING_KINDS:
                    parts = [as_string(kind, part) for part in parts]
                sample[name] = self._dataset._by_sample(parts)[0]
            elif self._views.field_of(name) in self._images:
                sample[name] = np.moveaxis(array[0], -3, -1)
            elif name not in offsets.values():
                sample[name] = array[0]
        return sample

    def _map(
        self, sample: dict[str, Any], seed: int, epoch: int, position: int
    ) -> tuple[int, Mapping[str, Any]]:
        """Returns the index of the sample that the function accepted, and its result."""
        if self._function is None:
            return int(sample["index"]), sample
        for attempt in range(_ATTEMPTS):
            rng = np.random.default_rng([seed, epoch, position, attempt])
            if attempt == 1:
                self._require_independent_samples()
            if attempt:
                arrays, _ = self._core.redraw(epoch, position, attempt)
                sample = self._as_sample(arrays, self._offsets_of(arrays))
            index = sample["index"]
            shapes = {
                name: value.shape
                for name, value in sample.items()
                if self._views.field_of(name) in self._images
            }
            sizes = {name: np.copy(sample[name]) for name in self._sizes_among(sample)}
            try:
                result = self._function(self._views.gather(sample), rng)
            except StopIteration as error:
                raise RuntimeError("map raised StopIteration") from error
            except Exception as error:
                note = f"map raised this for sample {index} ({self._dataset.key(int(index))!r})"
                add_note(error, note)
                raise
            if result is not None:
                if not isinstance(result, Mapping):
                    raise TypeError(f"map must return a dict or None, not {result!r:.80}")
                result = self._views.scatter(result)
                for name, shape in shapes.items():
                    _require_channels_last(name, shape, result.get(name))
                for name, size in sizes.items():
                    _require_new_size(name, size, shapes, result)
                return int(index), {"index": index, **result}
        raise _core.Error(
            f"map returned None for {_ATTEMPTS} samples in a row. Check that it returns the "
            "sample, since None asks for a replacement"
        )

    def _sizes_among(self, names: Collection[str]) -> list[str]:
        """Returns the names of PadBatch's arrays of sizes."""
        if "image_size" in self._schema:
            return []
        return [name for name in names if self._views.field_of(name) == "image_size"]

    def _require_independent_samples(self) -> None:
        steps = json.loads(self._core.config(False))["transforms"]
        for name in ("MixBatch", "PadBatch", "ResizeBatch"):
            if _values.find_steps(steps, name):
                raise ValueError(
                    f"map returned None, but the sample cannot be replaced, because {name} has "
                    "already processed the batch as a whole. Remove such samples beforehand with "
                    "dataset.subset()"
                )

    def _collate(
        self, samples: list[Mapping[str, Any]], indices: list[int]
    ) -> tuple[dict[str, Any], HostArrays]:
        if any(sample.keys() != samples[0].keys() for sample in samples):
            raise ValueError("map must return the same keys for every sample")
        # The collator names its arrays by strings, and a map may use any key.
        keys = {key if isinstance(key, str) else repr([key]): key for key in samples[0]}
        batch: dict[str, Any] = {}
        arrays = []
        for name, offsets in self._offsets_of(keys).items():
            values = [sample[keys[name]] for sample in samples]
            is_string_field = name in self._schema and self._schema[name].kind in STRING_KINDS
            if isinstance(values[0], str | bytes) or (is_string_field and self._dataset._frames):
                batch[keys[name]] = values
                continue
            batch |= dict.fromkeys([offsets, keys[name]] if offsets else [keys[name]])
            try:
                arrays.append((name, self._as_arrays(name, values, joined=bool(offsets))))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"cannot batch the {name!r} values that map returned: {error}"
                ) from None
        try:
            collated, _ = self._core.collate(arrays, indices)
        except _core.Error as error:
            raise ValueError(f"cannot batch the samples that map returned: {error}") from None
        return batch, {keys.get(name, name): held for name, held in collated.items()}

    def _as_arrays(self, name: str, values: list[Any], *, joined: bool) -> list[NDArray[Any]]:
        """Converts one key's values to dense arrays of the dtype that holds them all."""
        if joined and self._dataset._frames:
            values = list(itertools.chain(*values))
        # An empty list says nothing of the dtype, or of the other axes.
        deciding = [value for value in values if len(value)] if joined else values
        if not deciding and name in self._schema and not isinstance(values[0], np.ndarray):
            field = self._schema[name]
            values = [np.empty([length or 0 for length in field.shape], field.dtype)] * len(values)
        dtype = np.result_type(*{np.asarray(value).dtype for value in deciding or values[:1]})
        if dtype.kind not in "biufc" or dtype.char in "gG":
            raise TypeError("they must be numbers, arrays of numbers or strings")
        return [np.asarray(value).astype(dtype, order="C", copy=False) for value in values]
