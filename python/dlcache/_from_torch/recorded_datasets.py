"""Any other dataset. Nothing shows whether its samples have changed, so each run reads them all."""

import contextlib
import functools
import os
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache import _core, fields
from dlcache._from_torch import inference
from dlcache._from_torch.caching import Contents
from dlcache._from_torch.chains import NotNativeError, chains_of
from dlcache._from_torch.fingerprint import fingerprint
from dlcache._from_torch.inference import RandomDatasetError, comparable
from dlcache._from_torch.layout import Pieces, UnexplainedError
from dlcache._from_torch.lazy_picture import lazy_picture
from dlcache._from_torch.markers import marker_for
from dlcache._from_torch.part import Part
from dlcache._from_torch.recording import Call, Recording, Substitution
from dlcache._from_torch.structures import leaves, replaced

_PROBES = 6
# One sample in this many is read twice, to notice a random step that is rarely applied.
_RECHECKED = 97


def _digest(pieces: Pieces) -> str:
    return comparable([pieces.rasters, pieces.arguments, pieces.rest])


class RecordedPart(Part):
    extra_fields = ("rest",)

    def __init__(self, dataset: Any, rows: NDArray[np.int64]) -> None:
        super().__init__(dataset, rows)
        # A forked process makes its own, since a dataset may open a file when it is first read.
        self._recording: tuple[int, Recording] | None = None
        probes = rows[np.unique(np.linspace(0, len(rows) - 1, _PROBES).astype(int))].tolist()
        try:
            found = self._inferred = inference.infer(dataset, probes)
        except UnexplainedError as error:
            self.obstacle = f"the dataset {error}"
            return
        except _core.Error:
            raise
        except Exception:
            for row in probes:
                self._check_readable(row)
            self.obstacle = "the dataset does more with its transform than call it"
            return
        self.layout, self.results = found.layout, found.results
        self._other_markers = [marker_for(one, "blank", n) for n, one in enumerate(found.results)]
        self._independent: set[str] = set()
        self._sentinels = self._read_sentinels()
        without_transforms = Substitution(lambda transform: None).in_dataset(dataset)
        self.reading = fingerprint([without_transforms, found.passed]), self.layout, self._sentinels
        arguments = pickle.loads(found.example.arguments)
        try:
            self.chains = chains_of(self.layout, found.transforms, arguments)
        except NotNativeError as obstacle:
            self.obstacle = str(obstacle)

    def _take_apart(self, row: int, markers: Sequence[Any] = ()) -> Pieces:
        if self._recording is None or self._recording[0] != os.getpid():
            self._recording = os.getpid(), Recording(self.dataset, self._inferred.only_images)
        return inference.take_apart(self._recording[1], row, markers or self._inferred.markers)

    def _read_sentinels(self) -> list[str]:
        """Returns digests of the first and the last sample, which also name the cache."""
        digests = []
        for row in (0, len(self.dataset) - 1):
            # A subset may leave this sample out because it cannot be read.
            with contextlib.suppress(Exception):
                digests.append(_digest(self._take_apart(row)))
        self._recording = None
        return digests

    def has_changed(self) -> bool:
        return self.layout is not None and self._read_sentinels() != self._sentinels

    def open_cache(self, *arguments: Any) -> None:
        super().open_cache(*arguments)
        self._recording = None

    def _load(self, row: int) -> dict[str, Any]:
        pieces = self._take_apart(row)
        if pieces.layout != self.layout:
            raise UnexplainedError("has samples with different structures")
        if row % _RECHECKED == _RECHECKED - 1 and _digest(self._take_apart(row)) != _digest(pieces):
            raise RandomDatasetError(self.dataset, row)
        self._require_independent(row, pieces)
        return {**pieces.rasters, "arguments": pieces.arguments, "rest": pieces.rest}

    def _require_independent(self, row: int, pieces: Pieces) -> None:
        """Raises if a value to cache comes from a transform's result, as a mask's area might.

        A dataset may compute one for only a few samples. So a sample is read again with other
        markers, unless it has the numbers of one that has passed. Texts and its index do not count.
        """
        values = leaves([pickle.loads(pieces.arguments), pickle.loads(pieces.rest)])
        numbers = comparable(
            [None if type(v) is str or (type(v) is int and v == row) else v for _, v in values]
        )
        if not self._other_markers or numbers in self._independent:
            return
        other = self._take_apart(row, self._other_markers)
        if (other.arguments, other.rest) != (pieces.arguments, pieces.rest):
            raise UnexplainedError(
                "computes something from its transform's result, beyond a simple conversion"
            )
        self._independent.add(numbers)

    def _contents(self) -> Contents:
        assert self.layout is not None
        return Contents(
            self.name,
            [self.name, len(self.dataset), self._sentinels],
            len(self.dataset),
            dict(self.layout.forms),
            self._load,
            {"arguments": fields.Bytes(), "rest": fields.Bytes()},
        )

    def _run(self, call: Call) -> Any:
        return self._inferred.transforms[call.transform](*call.inputs[0], **call.inputs[1])

    def _from_cache(self, row: int, position: int) -> Any:
        assert self.cache is not None
        assert self.layout is not None
        read = functools.partial(self.cache.data.read, position)
        rasters = {name: form.restore(read(name)) for name, form in self.layout.forms}
        arguments, rest = pickle.loads(read("arguments")), pickle.loads(read("rest"))
        return self.layout.rebuild(rasters, arguments, rest, self._run)

    def with_pictures(self, row: int, sample: Any) -> Any:
        for number, place in enumerate(self.layout.pictures if self.layout else ()):
            sample = replaced(sample, place, lazy_picture(self._picture_reader(row, number)))
        return sample

    def _picture_reader(self, row: int, number: int) -> Callable[[], Any]:
        return lambda: self._take_apart(row).pictures[number]

    def _first_image(self, row: int) -> Any:
        return self._take_apart(row).rasters["image"]

    def _with_image(self, row: int, image: Any) -> Any:
        pieces = self._take_apart(row)
        pieces.rasters["image"] = image
        return pieces.rebuild(self._run)

    def _example_rest(self) -> Any:
        return pickle.loads(self._inferred.example.rest)

    def rests(self, rows: Sequence[int], fields: dict[str, Sequence[Any]]) -> list[Any]:
        return list(map(self.with_pictures, rows, map(pickle.loads, fields["rest"])))
