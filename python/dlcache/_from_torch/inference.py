"""Learns a dataset's layout from a few samples, and checks it against the real `__getitem__`."""

import collections
import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dlcache import _core
from dlcache._from_torch.forms import Form
from dlcache._from_torch.layout import Layout, NoImageError, Pieces, Tracer, UnexplainedError
from dlcache._from_torch.markers import VARIANTS, marker_for
from dlcache._from_torch.recording import Call, Recording
from dlcache._from_torch.structures import encode, leaves, replaced
from dlcache._sources import link
from dlcache._sources.records import digest

# Each probe is read this many times more, to notice a dataset that is random.
_REPEATS = 2


class RandomDatasetError(_core.Error):
    def __init__(self, dataset: Any, row: int, part: str = "") -> None:
        super().__init__(
            f"the {type(dataset).__name__} is random outside its transforms: "
            f"{part or 'the content'} changes each time sample {row} is read. A cache would store "
            "one random result and repeat it in every epoch. Move the random operations of "
            "`__getitem__` into the dataset's `transform` attribute, as in `self.transform = "
            "Compose(...)`. dlcache does not look for transforms in methods or global variables. "
            "For a Hugging Face dataset, move the random operations into a Compose that its "
            "`with_transform` function calls"
        )


def comparable(value: Any) -> str:
    """Returns a digest in which an image counts only by its form and its values."""
    for place, leaf in leaves(value):
        if form := Form.of(leaf):
            value = replaced(value, place, (repr(form), digest(form.to_array(leaf))))
    try:
        return digest(encode(value))
    except Exception as error:
        raise UnexplainedError(
            f"produces a value that cannot be stored in a cache ({error})"
        ) from None


@dataclasses.dataclass
class _Probe:
    """A reading of one sample with its real transforms."""

    row: int
    # Each call has the number of its transform, and a digest of its inputs.
    calls: list[tuple[int, str]] = dataclasses.field(default_factory=list)
    results: list[Any] = dataclasses.field(default_factory=list)
    sample: str = ""
    # Whether a transform was given an image or a mask of floats.
    has_floats: bool = False

    @classmethod
    def read(cls, recording: Recording, row: int) -> "_Probe":
        probe = cls(row)

        def respond(call: Call) -> Any:
            probe.calls.append((call.transform, comparable(call.inputs)))
            forms = (Form.of(leaf) for _, leaf in leaves(call.inputs))
            probe.has_floats |= any(form and "float" in form.dtype for form in forms)
            result = recording.transforms[call.transform](*call.inputs[0], **call.inputs[1])
            probe.results.append(copy.deepcopy(result))
            return result

        probe.sample = comparable(recording.read(row, respond))
        return probe

    def difference(self, read: Callable[[Callable[[Call], Any]], Any]) -> str | None:
        """Reads with the same results of the transforms, and says what comes out otherwise."""
        expected = iter(zip(self.calls, self.results, strict=True))

        def respond(call: Call) -> Any:
            known, result = next(expected, (None, None))
            if known != (call.transform, comparable(call.inputs)):
                raise _OtherCallError
            return copy.deepcopy(result)

        try:
            sample = read(respond)
        except _OtherCallError:
            return "the input of the transform"
        is_same = comparable(sample) == self.sample
        if next(expected, None) is None:
            return None if is_same else "the returned value"
        if is_same:
            raise UnexplainedError("does not call its transform every time a sample is read")
        return "the number of calls to the transform"


class _OtherCallError(Exception):
    """A dataset has called a transform otherwise than when it was first read."""


@dataclasses.dataclass(frozen=True)
class Inferred:
    layout: Layout
    # These are the real results of the calls for one sample, and the markers for them.
    results: list[Any]
    markers: list[Any]
    only_images: bool
    # These are the transforms by their numbers, and those that run as a part of the dataset.
    transforms: list[Any]
    passed: list[Any]
    example: Pieces


def take_apart(recording: Recording, row: int, markers: Sequence[Any]) -> Pieces:
    tracer = Tracer(markers)
    sample = recording.read(row, tracer.respond)
    if recording.has_drawn:
        raise UnexplainedError("uses a random generator outside its transforms")
    if recording.has_accessed:
        raise UnexplainedError("does more with its transform than call it")
    return tracer.finish(sample)


def infer(dataset: Any, rows: Sequence[int]) -> Inferred:
    """Raises UnexplainedError if only the dataset's own `__getitem__` can make its samples."""
    # The second attempt serves a random `target_transform`.
    for only_images in (True, False):
        recording = Recording(dataset, only_images)
        probes = [_Probe.read(recording, row) for row in rows]
        found = _find_randomness(recording, probes)
        if found is None or not recording.passed:
            break
    if found is not None:
        raise RandomDatasetError(dataset, *found)
    if getattr(dataset, "__getitems__", None):
        _check_batches(dataset, recording, probes)
    explained = []
    for probe in probes:
        try:
            explained.append((probe, *_explain(recording, probe, thorough=False)))
        except NoImageError:
            # An odd sample, such as one with a palette, is read from the dataset.
            if probe is probes[-1] and not explained:
                raise
    usual = collections.Counter(pieces.layout for _, _, pieces in explained).most_common(1)[0][0]
    probe, markers, pieces = next(entry for entry in explained if entry[2].layout == usual)
    _explain(recording, probe, thorough=True)
    return Inferred(
        usual, probe.results, markers, only_images, recording.transforms, recording.passed, pieces
    )


def _find_randomness(recording: Recording, probes: Sequence[_Probe]) -> tuple[int, str] | None:
    for probe in list(probes) * _REPEATS:
        if part := probe.difference(lambda respond: recording.read(probe.row, respond)):  # noqa: B023
            return probe.row, part
    return None


def _check_batches(dataset: Any, recording: Recording, probes: Sequence[_Probe]) -> None:
    """A dataset with `__getitems__` is given whole batches, and may pad or mix their samples."""
    results = collections.defaultdict(list)
    for probe in probes:
        for call, result in zip(probe.calls, probe.results, strict=True):
            results[call].append(result)

    def respond(call: Call) -> Any:
        waiting = results[call.transform, comparable(call.inputs)]
        if not waiting:
            raise _OtherCallError
        return copy.deepcopy(waiting.pop(0))

    try:
        samples = recording.read_together([probe.row for probe in probes], respond)
    except _OtherCallError:
        samples = None
    if not isinstance(samples, list) or list(map(comparable, samples)) != [
        probe.sample for probe in probes
    ]:
        raise _core.Error(
            f"a sample of the {type(dataset).__name__} depends on the other samples of its batch, "
            "but dlcache loads each sample separately. Move any work on whole batches, such as "
            "padding or mixing, into `collate_fn`"
        )


def _explain(recording: Recording, probe: _Probe, thorough: bool) -> tuple[list[Any], Pieces]:
    def markers_of(variant: Any) -> list[Any]:
        return [marker_for(result, variant, n) for n, result in enumerate(probe.results)]

    try:
        markers = markers_of("noise")
        pieces = take_apart(recording, probe.row, markers)
        is_right = probe.difference(pieces.rebuild) is None
        for variant in VARIANTS[1:] if thorough and markers else ():
            if is_right and (variant != "gaps" or probe.has_floats):
                with np.errstate(all="ignore"):
                    is_right = _holds_for(recording, probe.row, pieces, markers_of(variant))
    except UnexplainedError:
        raise
    except Exception as error:
        # The real results have raised nothing, so the dataset has looked into a marker.
        if link.is_system_fault(error):
            raise
        is_right = False
    if not is_right:
        raise UnexplainedError(
            "computes something from its transform's result, beyond a simple conversion"
        )
    return markers, pieces


def _holds_for(recording: Recording, row: int, pieces: Pieces, markers: Sequence[Any]) -> bool:
    probe = _Probe(row)

    def respond(call: Call) -> Any:
        probe.calls.append((call.transform, comparable(call.inputs)))
        probe.results.append(markers[len(probe.results)])
        return copy.deepcopy(probe.results[-1])

    probe.sample = comparable(pieces.rebuild(respond))
    return probe.difference(lambda respond: recording.read(row, respond)) is None
