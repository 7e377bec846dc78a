"""Takes each batch from the native loader, and finishes it on the thread that has asked for it."""

import contextlib
import itertools
import json
import logging
import time
from collections.abc import Iterator
from typing import Any

from dlcache import _core, _output, _python_steps, _seeding, _values
from dlcache._dataset import Dataset, as_string
from dlcache._hooks import Hooks
from dlcache._mapped import HostArrays, MappedSamples
from dlcache._multi_view import ViewArrays
from dlcache._python_steps.failures import user_exception

# Seconds for which training must be starved before that is logged.
_PATIENCE = 10.0


class BatchDelivery:
    """The base of `Loader`, which sets these attributes whenever it starts a native loader."""

    _core: _core.Loader
    _dataset: Dataset
    _hooks: Hooks
    _workers: _python_steps.Workers
    _views: ViewArrays
    _samples: MappedSamples
    # The loaded fields, and the kinds of those that are strings.
    _names: list[str]
    _strings: dict[str, str]
    _is_persistent: bool
    _is_closed = False

    def _settings(self) -> dict[str, Any]:
        """The configuration without the samplers, which may be large."""
        return dict(json.loads(self._core.config(False)))

    def _start_steps(self, steps: _python_steps.Steps, *, now: bool) -> None:
        """Gives the native loader these steps. `now` starts even workers that do not persist."""
        settings = self._settings() | ({"persistent_workers": True} if now else {})
        workers = _python_steps.Workers(steps.segments, settings)
        self._core.set_transforms(_values.to_json(steps.described, "transforms"), workers.core)
        self._workers.close()
        self._workers = workers

    @contextlib.contextmanager
    def _running_steps(self) -> Iterator[None]:
        """Replaces workers that have ended, and raises what a Python step raises as itself."""
        if self._hooks.steps.segments and not (self._workers.are_running or self._is_closed):
            self._start_steps(self._hooks.steps, now=True)
        try:
            yield
        except _core.StepFailure as failure:
            error = user_exception(failure, self._dataset, self._workers.close)
            raise error from error.__cause__

    def _fetch(self, iterator: int | None) -> Any:
        """An iterator's next batch, or None at its end. Without an iterator, it only peeks."""
        self._wait_for_device()
        with self._running_steps():
            delivery = self._core.fetch(iterator)
            if delivery is None:
                if not self._is_persistent:
                    self._workers.close()
                return None
            begun = time.perf_counter()
            batch = self._collate(*delivery)
        made = time.perf_counter()
        if self._hooks.collate_fn is None:
            batch = self._place(batch)
            for upload in delivery[2][0][1]:
                batch.update(self._receive(upload))
            batch = self._arrange(self._views.gather(batch))
        else:
            batch = self._place_collated(batch)
        upload_seconds = time.perf_counter() - made
        if iterator and (words := self._core.charge(made - begun, upload_seconds, _PATIENCE)):
            logging.getLogger("dlcache").warning(
                "dlcache: %s For details, call loader.stats().", words
            )
        return self._deliver(batch)

    def _collate(self, epoch: int, position: int, parts: list[tuple[HostArrays, Any]]) -> Any:
        """Returns the part of a batch that is on the host, or what `collate_fn` makes."""
        if (collate_fn := self._hooks.collate_fn) is not None:
            samples = self._samples.separately(epoch, position, parts, self._views, self._convert)
            with _seeding.seeded_globals(self._core.seed(), epoch, position):
                try:
                    batch = collate_fn(list(map(self._arrange, samples)))
                except StopIteration as error:
                    raise RuntimeError("collate_fn raised StopIteration") from error
            if batch is None:
                raise TypeError("collate_fn returned None, but it must return the batch")
            return batch
        arrays = parts[0][0]
        if self._hooks.map is not None:
            batch, arrays = self._samples.make(epoch, position, parts, self._views)
        else:
            batch = self._take_strings(arrays)
        self._note_buffers(arrays)
        return batch | self._convert(arrays)

    def _arrange(self, values: dict[str, Any]) -> Any:
        """Gives a batch or a sample the structure that the user has asked for."""
        if results := self._hooks.steps.results:
            values[results[0]] = results[1].unpack(values)
        return _output.arrange(values, self._hooks.output)

    def _deliver(self, batch: Any) -> Any:
        """A subclass may change each batch here, last of all."""
        return batch

    def _take_strings(self, arrays: HostArrays) -> dict[str, Any]:
        """Returns a batch that has every field but only its strings, and removes their arrays."""
        batch: dict[str, Any] = dict.fromkeys(self._names)
        for name, kind in self._strings.items():
            data, offsets = arrays.pop(name)[0], arrays.pop(f"{name}_offsets")[0]
            strings = [as_string(kind, data[a:b]) for a, b in itertools.pairwise(offsets)]
            batch[name] = self._dataset._by_sample(strings)
        return batch

    # What differs for torch.

    def _wait_for_device(self) -> None:
        """Runs before each batch is taken. Its time counts as the training step's."""

    def _place(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Pins or uploads the part of a batch that was made on the host."""
        return batch

    def _place_collated(self, batch: Any) -> Any:
        """Does the same for whatever `collate_fn` has returned."""
        return batch

    def _note_buffers(self, arrays: HostArrays) -> None:
        """Sees the arrays of each batch that the native loader has made on the host."""

    def _convert(self, arrays: HostArrays) -> dict[str, Any]:
        return {name: array for name, (array, _, _) in arrays.items()}

    def _receive(self, upload: Any) -> dict[str, Any]:
        raise AssertionError("only torch's loader takes a device")
