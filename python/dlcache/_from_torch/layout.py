"""Says how a sample is put together from its image, its transforms' results and plain values."""

import copy
import dataclasses
import functools
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache._from_torch.forms import Form
from dlcache._from_torch.recording import Call
from dlcache._from_torch.structures import Place, encode, leaves, members, nodes, replaced, value_at
from dlcache._sources.values import is_picture

_IMAGE_DTYPES = ("uint8", "uint16", "int16", "float32")
_MASK_DTYPES = ("uint8", "uint16", "int16", "int32", "int64")
# It holds the place of a value in a skeleton. `default_collate` takes it for a number.
PLACEHOLDER = 0


class UnexplainedError(Exception):
    """Its text completes the sentence "The dataset ..."."""


class NoImageError(UnexplainedError):
    """This sample has no image to cache, though others of the dataset may."""


@dataclasses.dataclass(frozen=True)
class Link:
    """A value that belongs at `place`, in a sample or among the inputs of a call."""

    place: Place
    # This is "image" or "mask" for those as they were read, or the number of a call for its result.
    source: str | int
    # This is the value's place within that result.
    inner: Place = ()
    # If the dataset converts the value, these are its form before and after.
    conversion: tuple[Form, Form] | None = None
    # If that changes its values, this holds what each level of a byte becomes.
    table: bytes | None = None

    def levels(self) -> NDArray[Any] | None:
        if self.table is None or self.conversion is None:
            return None
        return np.frombuffer(self.table, self.conversion[1].dtype).copy()

    def take(self, sources: Mapping[str | int, Any]) -> Any:
        value = value_at(sources[self.source], self.inner)
        if self.conversion is None:
            return value
        before, after = self.conversion
        array, levels = before.to_array(value), self.levels()
        return after.restore(np.array(array) if levels is None else levels[array])


@dataclasses.dataclass(frozen=True)
class Layout:
    """What the samples of a dataset have in common."""

    # These are the forms of the image, and of the mask if there is one.
    forms: tuple[tuple[str, Form], ...]
    # Each call has the number of its transform, and the links among its inputs.
    calls: tuple[tuple[int, tuple[Link, ...]], ...]
    outputs: tuple[Link, ...]
    # The sample has Pillow images here that no transform made, as Hugging Face's keep their column.
    pictures: tuple[Place, ...] = ()

    def rebuild(
        self,
        rasters: Mapping[str, Any],
        arguments: Sequence[Any],
        rest: Any,
        respond: Callable[[Call], Any],
    ) -> Any:
        """Makes a sample from the skeletons of its calls' inputs and of itself."""
        sources: dict[str | int, Any] = dict(rasters.items())
        for number, ((transform, links), inputs) in enumerate(
            zip(self.calls, arguments, strict=True)
        ):
            sources[number] = respond(Call(transform, _fill(inputs, links, sources)))
        return _fill(rest, self.outputs, sources)


def _fill(skeleton: Any, links: Sequence[Link], sources: Mapping[str | int, Any]) -> Any:
    for link in links:
        # A transform may change its input in place, and another call may be given the same image.
        value = link.take(sources)
        is_shared = isinstance(link.source, str)
        skeleton = replaced(skeleton, link.place, _copied(value) if is_shared else value)
    return skeleton


def _copied(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else value.copy()


@dataclasses.dataclass(frozen=True)
class Pieces:
    """One sample, taken apart. `arguments` and `rest` are pickled skeletons."""

    layout: Layout
    rasters: dict[str, Any]
    arguments: bytes
    rest: bytes
    pictures: list[Any]

    def rebuild(self, respond: Callable[[Call], Any]) -> Any:
        skeletons = pickle.loads(self.arguments), pickle.loads(self.rest)
        sample = self.layout.rebuild(self.rasters, *skeletons, respond)
        for place, picture in zip(self.layout.pictures, self.pictures, strict=True):
            sample = replaced(sample, place, picture)
        return sample


def _conversion(marker: Any, value: Any) -> tuple[tuple[Form, Form], bytes | None] | None:
    """Finds the change of axes, dtype and levels that makes the value of the marker, if any."""
    before, after = Form.of(marker), Form.of(value)
    if before is None or after is None or before.size_of(marker) != after.size_of(value):
        return None
    given, made = before.to_array(marker), after.to_array(value)
    if given.shape != made.shape or after.dtype == "bfloat16":
        return None
    with np.errstate(invalid="ignore"):
        if np.array_equal(given.astype(made.dtype), made):
            return (before, after), None
    if given.dtype != np.uint8:
        return None
    table = np.zeros(256, made.dtype)
    table[given] = made
    return ((before, after), table.tobytes()) if np.array_equal(table[given], made) else None


class Tracer:
    """Answers the calls for one sample with markers, and then finds where those have gone."""

    def __init__(self, markers: Sequence[Any]) -> None:
        self._markers = markers
        # By identity, these are the objects that the dataset was given, and their sources.
        self._given: dict[int, tuple[int, Place, Any]] = {}
        self._rasters: dict[str, Any] = {}
        self._forms: dict[str, Form] = {}
        self._calls: list[tuple[int, tuple[Link, ...]]] = []
        self._arguments: list[Any] = []

    def respond(self, call: Call) -> Any:
        number = len(self._calls)
        if number == len(self._markers):
            raise UnexplainedError(
                "calls its transforms more often for some samples than for others"
            )
        links: list[Link] = []
        skeleton = self._trace(call.inputs, (), links, self._as_raster)
        self._arguments.append(pickle.loads(encode(skeleton)))
        self._calls.append((call.transform, tuple(links)))
        marker = copy.deepcopy(self._markers[number])
        for place, node in nodes(marker):
            if not (node is None or isinstance(node, bool) or (type(node) is tuple and not node)):
                self._given[id(node)] = number, place, node
        return marker

    def finish(self, sample: Any) -> Pieces:
        links: list[Link] = []
        pictures: dict[Place, Any] = {}
        has_arrays = any(not is_picture(v) and _is_image(Form.of(v)) for _, v in leaves(sample))

        def on_leaf(value: Any, place: Place) -> Link | None:
            if is_picture(value) and (self._calls or has_arrays):
                pictures[place] = value
                return None
            return None if self._calls else self._as_raster(value, place)

        rest = self._trace(sample, (), links, on_leaf)
        rest = functools.reduce(lambda r, place: replaced(r, place, PLACEHOLDER), pictures, rest)
        if "image" not in self._rasters:
            raise NoImageError("has no image that can be cached")
        forms, calls = tuple(self._forms.items()), tuple(self._calls)
        layout = Layout(forms, calls, tuple(links), tuple(pictures))
        skeletons = encode(self._arguments), encode(rest)
        return Pieces(layout, self._rasters, *skeletons, list(pictures.values()))

    def _trace(
        self,
        value: Any,
        place: Place,
        links: list[Link],
        on_leaf: Callable[[Any, Place], Link | None],
    ) -> Any:
        """Returns the value's skeleton, and adds a link for each placeholder in that."""
        link = self._as_result(value, place)
        if link is None and (inside := members(value)) is not None:
            for key, member in list(inside):
                if (traced := self._trace(member, (*place, key), links, on_leaf)) is not member:
                    value = replaced(value, (key,), traced)
            return value
        if link := link or on_leaf(value, place):
            links.append(link)
            return PLACEHOLDER
        return value

    def _as_result(self, value: Any, place: Place) -> Link | None:
        if id(value) in self._given:
            number, inner, _ = self._given[id(value)]
            if encode(value) == encode(value_at(self._markers[number], inner)):
                return Link(place, number, inner)
            if members(value) is not None:
                raise UnexplainedError("modifies the result of its transform")
        if not self._calls or Form.of(value) is None:
            return None
        for number, marker in enumerate(self._markers[: len(self._calls)]):
            for inner, leaf in leaves(marker):
                if found := _conversion(leaf, value):
                    return Link(place, number, inner, *found)
        return None

    def _as_raster(self, value: Any, place: Place) -> Link | None:
        """Takes the first image, and the first mask of its size. Others stay in the skeleton."""
        form = Form.of(value)
        if form is None:
            return None
        for name, known in self._rasters.items():
            if self._calls and form == self._forms[name] and _are_equal(form, known, value):
                return Link(place, name)
        name = "mask" if self._rasters else "image"
        if name in self._rasters or not (_is_image(form) if name == "image" else _is_mask(form)):
            return None
        if name == "mask":
            if form.size_of(value) != self._forms["image"].size_of(self._rasters["image"]):
                return None
            if form.dtype == "int64" and abs(form.to_array(value)).max() >= 2**31:
                return None
        self._rasters[name], self._forms[name] = _copied(value), form
        return Link(place, name)


def _is_image(form: Form | None) -> bool:
    return form is not None and form.dtype in _IMAGE_DTYPES


def _is_mask(form: Form) -> bool:
    return form.channels == 1 and form.dtype in _MASK_DTYPES


def _are_equal(form: Form, first: Any, second: Any) -> bool:
    return np.array_equal(form.to_array(first), form.to_array(second))
