"""Consecutive Python transforms, which a worker runs in one call."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._plural import counted
from dlcache._python_steps import forms
from dlcache._python_steps.calls import Call, Sample, name_of
from dlcache._python_steps.markers import WholeSample
from dlcache._python_steps.results import Results
from dlcache.fields import Field

# A name, the values, and the name of their dtype.
NamedArray = tuple[str, NDArray[Any], str]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """What a segment returns, as observed on one sample."""

    # The format of each image. It is None if one of them is not an image.
    images: list[forms.ImageFormat] | None
    # If the result is not an image, this is its structure, or the reason it cannot be batched.
    results: Results | str | None
    widens_masks: bool


class ProbeFinishedError(Exception):
    """Carries the Outcome back from a worker. Raising it also cancels the probe's batch."""


@dataclasses.dataclass(frozen=True)
class Segment:
    calls: tuple[Call, ...]
    fields: Mapping[str, Field]
    # The channels of the images that it is given, and whether a collate_fn takes its results.
    channels: int
    pickles: bool
    # It is None until a probe has found it.
    outcome: Outcome | None = None

    @property
    def _moves_pixels(self) -> bool:
        return any(call.moves_pixels for call in self.calls)

    def describe(self) -> dict[str, Any]:
        """Returns the native Callback."""
        images = self.outcome and self.outcome.images
        results = self.outcome and self.outcome.results
        return {
            "name": "Callback",
            "label": "passing samples to Python",
            "moves_pixels": self._moves_pixels,
            "channels_first": self.calls[0].form == "tensor",
            "dtypes": [image.dtype for image in images or ()],
            "channels": [image.channels for image in images or ()],
            "results": results.dtypes if isinstance(results, Results) else ["uint8"] * (not images),
        }

    def run(
        self, arrays: list[NamedArray], index: int, reseed: Callable[[int], None]
    ) -> tuple[list[NamedArray], list[tuple[str, float]]]:
        """Returns the arrays that have changed, and the seconds that each step took."""
        sample = {name: self._own_copy(name, array, dtype) for name, array, dtype in arrays}
        sample["index"] = index
        changed: Sample = {}
        times = []
        for call in self.calls:
            begun = time.perf_counter()
            try:
                changed |= call(sample | changed, reseed)
            except Exception as error:
                vars(error)["_dlcache_step"] = name_of(call.step)
                raise
            times.append((call.label, time.perf_counter() - begun))
        if self.outcome is None:
            raise ProbeFinishedError(self._find_outcome(changed))
        if isinstance(self.outcome.results, Results):
            return self.outcome.results.pack(changed[self.calls[0].images[0]]), times
        return [
            self._as_stored(name, value, sample[name]) for name, value in changed.items()
        ], times

    def _own_copy(self, name: str, array: NDArray[Any], dtype: str) -> Any:
        """The array lies in shared memory, which the next sample overwrites."""
        form = self.calls[0].form if name in self.calls[0].images else None
        if form == "pil":
            return forms.to_pillow(array)
        if form != "tensor":
            return array.copy()
        import torch

        tensor = torch.from_numpy(array.copy())
        return tensor.view(torch.bfloat16) if dtype == "bfloat16" else tensor

    def _find_outcome(self, changed: Sample) -> Outcome:
        names = self.calls[0].images
        widens = any(
            self.fields[name].kind == "mask" and value.dtype == np.int64
            for name, value in changed.items()
        )
        if not isinstance(self.calls[-1].step, WholeSample):
            found = [forms.format_of(changed[name], self.channels) for name in names]
            if all(found):
                return Outcome([image for image in found if image], None, widens)
            if len(names) > 1 or any(call.with_labels for call in self.calls):
                returned = forms.describe_value(changed[names[found.index(None)]])
                why = (
                    f"it returned {returned}, but it must return an image when masks, labels or "
                    "other images are loaded too"
                )
                return Outcome(None, why, widens)
        try:
            return Outcome(None, Results.of(changed[names[0]], pickled=self.pickles), widens)
        except TypeError as error:
            return Outcome(None, str(error), widens)

    def _as_stored(self, name: str, value: Any, given: Any) -> NamedArray:
        if name in self.calls[0].images:
            assert self.outcome is not None
            expected = (self.outcome.images or [])[self.calls[0].images.index(name)]
            if forms.format_of(value, self.channels) != expected:
                raise TypeError(
                    f"{name_of(self.calls[-1].step)} returned {forms.describe_value(value)}, but "
                    f"for the dataset's first sample it returned a {expected.form} image of "
                    f"{expected.dtype} with {counted(expected.channels, 'channel')}. It must "
                    "return the same type, dtype and number of channels for every sample"
                )
            return name, forms.as_array(value), expected.dtype
        array = np.asarray(value).astype(given.dtype, copy=False)
        if given.dtype.kind != "f" and not np.array_equal(array, value):
            raise TypeError(
                f"the Python transforms returned values for {name!r} that its dtype, "
                f"{given.dtype}, cannot hold. To change the field's dtype or meaning, use map="
            )
        return name, array, given.dtype.name
