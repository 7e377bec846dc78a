"""The native loader runs the dataset's transforms, and its batches get the samples' structure."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import default_collate

from dlcache import _python_steps
from dlcache import transforms as T
from dlcache._concat import concat
from dlcache._dataset import Dataset
from dlcache._from_torch.chains import Chain, NotNativeError
from dlcache._from_torch.fingerprint import fingerprint
from dlcache._from_torch.forms import Form
from dlcache._from_torch.layout import PLACEHOLDER, Link
from dlcache._from_torch.part import Part
from dlcache._from_torch.parts import Parts
from dlcache._from_torch.route import Route
from dlcache._from_torch.structures import Place, leaves, replaced, value_at


@dataclasses.dataclass(frozen=True)
class _Output:
    """One value that the native loader makes, and its place in a sample."""

    place: Place
    # These lead to it in a native batch: the field, any view, and any place in a step's result.
    source: Place
    # This is None for a result that is no image, which stays as the last step made it.
    form: Form | None
    levels: torch.Tensor | None = None

    def of_batch(self, batch: dict[str, Any]) -> Any:
        value = value_at(batch, self.source)
        if self.form is None:
            return value
        if self.levels is not None:
            value = self.levels.to(value.device)[value.int()]
        return self.form.arrange(value.unsqueeze(-3) if self.source[0] == "mask" else value)

    def of_sample(self, sample: dict[str, Any]) -> Any:
        value = self.of_batch(sample)
        return value if self.form is None else self.form.wrap(value.contiguous())


def _require_alike(parts: Sequence[Part]) -> None:
    def described(part: Part) -> Any:
        steps = [chain.transforms for chain in part.chains]
        forms = [Form.of(leaf) for _, leaf in leaves(part.results)]
        return part.extra_fields, part.layout, forms, fingerprint(steps)

    if any(described(part) != described(parts[0]) for part in parts[1:]):
        raise NotNativeError("the datasets in the ConcatDataset have different transforms")


def _joined(parts: Parts) -> Dataset:
    """Returns the cached samples in the order of the original dataset."""
    caches = [part.cache for part in parts.parts if part.cache is not None]
    positions = np.empty_like(parts.rows)
    starts = itertools.accumulate((len(cache.data) for cache in caches), initial=0)
    for number, (cache, start) in enumerate(zip(caches, starts, strict=False)):
        own = parts.numbers == number
        positions[own] = start + cache.positions(parts.rows[own])
    data = caches[0].data if len(caches) == 1 else concat([c.data for c in caches], renumber=[])
    return data if np.array_equal(positions, np.arange(len(data))) else data.subset(positions)


def _is_scaling(link: Link) -> bool:
    levels = link.levels()
    return (
        levels is not None and levels.dtype == np.float32 and np.allclose(levels * 255, range(256))
    )


class NativeRoute(Route):
    """It raises NotNativeError if the samples have to be made in Python."""

    def __init__(self, parts: Parts, collate_fn: Callable[[list[Any]], Any]) -> None:
        super().__init__(parts, collate_fn)
        for part in parts.parts:
            part.require_native(has_collate_fn=self.collate is not None)
        _require_alike(parts.parts)
        part = self._part = parts.parts[0]
        assert part.layout is not None
        forms = dict(part.layout.forms)
        if len(part.chains) > 1 and "mask" in forms:
            raise NotNativeError("the dataset makes several views of both the image and the mask")
        self.data, self.fields = _joined(parts), [*forms, *part.extra_fields]
        lists = [chain.transforms for chain in part.chains]
        given: list[Any] = [_python_steps.StartsAs(forms["image"].kind)]
        given += lists[0] if len(lists) == 1 else [T.MultiView(lists)]
        # The dataset's own division by 255 is much quicker as a last native step.
        of_image = [link for link in part.layout.outputs if link.inner in ((), ("image",))]
        self._is_scaled = len(of_image) == 1 and _is_scaling(of_image[0])
        given += [T.ToDtype("float32", scale=True)] if self._is_scaled else []
        try:
            self.steps = _python_steps.resolve(
                given, self.data, self.fields, plain="pil", pickles=self.collate is not None
            )
        except (ValueError, TypeError) as error:
            raise NotNativeError(
                f"the native loader rejects the dataset's transforms ({error})"
            ) from None
        # These are the containers of a result that a sample has whole, with placeholders.
        self._containers: list[tuple[Place, Any]] = []
        self._outputs = [one for link in part.layout.outputs for one in self._outputs_of(link)]

    def _outputs_of(self, link: Link) -> Iterator[_Output]:
        assert self._part.layout is not None
        if isinstance(link.source, str):
            yield _Output(link.place, (link.source,), dict(self._part.layout.forms)[link.source])
            return
        chain = next(chain for chain in self._part.chains if chain.last_call == link.source)
        example = value_at(self._part.results[link.source], link.inner)
        if any(link.inner[: len(place)] == place for place in chain.results):
            yield self._output_of(link, chain, example)
            return
        skeleton = example
        for inner, leaf in leaves(example):
            member = Link((*link.place, *inner), link.source, (*link.inner, *inner))
            if member.inner not in chain.results:
                raise NotNativeError(
                    "the transform returns other values besides an image and a mask"
                )
            skeleton = replaced(skeleton, inner, PLACEHOLDER)
            yield self._output_of(member, chain, leaf)
        self._containers.append((link.place, skeleton))

    def _output_of(self, link: Link, chain: Chain, example: Any) -> _Output:
        start = next(place for place in chain.results if link.inner[: len(place)] == place)
        name, within = chain.results[start], link.inner[len(start) :]
        chains = self._part.chains
        source = (name, chains.index(chain)) if len(chains) > 1 else (name,)
        if name == "image" and self.steps.results is not None:
            if link.conversion is not None:
                raise NotNativeError(
                    "the dataset converts a result of the transform that is not an image"
                )
            return _Output(link.place, (*source, *within), None)
        form = Form.of(example) if link.conversion is None else link.conversion[1]
        if within or form is None:
            raise NotNativeError(
                "the result of the transform is too small to be recognised as an image"
            )
        levels = None if self._is_scaled and name == "image" else link.levels()
        return _Output(
            link.place, source, form, None if levels is None else torch.from_numpy(levels)
        )

    def _rests(self, indices: list[int], loaded: dict[str, Sequence[Any]]) -> list[Any]:
        if len(self.parts.parts) == 1:
            rests = self._part.rests(self.parts.rows[indices].tolist(), loaded)
        else:
            rests = [
                part.rests([row], {name: values[at : at + 1] for name, values in loaded.items()})[0]
                for at, (part, row) in enumerate(map(self.parts.locate, indices))
            ]
        for place, skeleton in self._containers:
            rests = [replaced(rest, place, skeleton) for rest in rests]
        return rests

    def _samples(self, loaded: Sequence[dict[str, Any]]) -> list[Any]:
        columns: dict[str, Any] = {name: [one[name] for one in loaded] for name in self.fields}
        samples = self._rests([one["index"] for one in loaded], columns)
        for output in self._outputs:
            samples = [
                replaced(sample, output.place, output.of_sample(one))
                for sample, one in zip(samples, loaded, strict=True)
            ]
        return samples

    def finish(self, batch: dict[str, Any], place: Callable[[Any], Any]) -> Any:
        extra = {name: batch[name] for name in self._part.extra_fields}
        collated = place(default_collate(self._rests(batch["index"].tolist(), extra)))
        for output in self._outputs:
            value = output.of_batch(batch)
            is_placed = output.form is not None and value is value_at(batch, output.source)
            collated = replaced(collated, output.place, value if is_placed else place(value))
        return collated

    def placement(self, device: Any) -> Any:
        if self.collate is not None or device is None:
            return device
        # The indices stay on the CPU, since the other values are looked up by them.
        names = {output.source[0] for output in self._outputs if output.form is not None}
        return dict.fromkeys(sorted(names), device) or None

    def describe(self) -> list[str]:
        listed = self.steps.listed[: -1 if self._is_scaled else None]
        names = {
            where: ", ".join(dict.fromkeys(name for name, place in listed if place == where))
            for where in ("native", "python")
        }
        return [
            f"Native transforms: {names['native'] or 'none'}.",
            f"Python transforms: {names['python'] or 'none'}.",
        ]
