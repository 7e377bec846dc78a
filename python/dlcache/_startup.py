"""Starts a loader's native loader, and starts it again when the ranks become known."""

import abc
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dlcache import _core, _frameworks, _output, _python_steps, _ranks, _values
from dlcache._dataset import STRING_KINDS, Dataset, core_of
from dlcache._delivery import BatchDelivery
from dlcache._hooks import Hooks
from dlcache._mapped import MappedSamples
from dlcache._multi_view import ViewArrays
from dlcache._order import Numbers, UserOrder
from dlcache._process_group import process_group


class _Given(NamedTuple):
    """The options and the order from which a loader restarts once its ranks are known."""

    config: dict[str, Any]
    numbers: Numbers


class LoaderStartup(BatchDelivery):
    """The base of `Loader`, which sets `_hooks` and then calls `_join` and `_start`.

    A distributed loader may be created before its process group exists. It then runs an idle native
    loader, and replaces that with the real one at its first use.
    """

    # Whether `distributed` must be set in a process group, unless a framework divides the loader.
    _needs_choice = True

    @abc.abstractmethod
    def _draw_seed(self) -> int:
        """Returns the seed for a loader that was created without one."""

    @abc.abstractmethod
    def _check_supported(self, config: Mapping[str, Any], hooks: Hooks) -> None:
        """Raises if this kind of loader cannot deliver such batches."""

    def _join(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        numbers: Numbers,
        order: UserOrder | None,
    ) -> dict[str, Any]:
        """Returns the configuration to start with, which has the seed and the ranks filled in."""
        self._order = order
        self._ranks = _ranks.Ranks(config, dataset, numbers, order, self._needs_choice)
        if config.get("seed") is None and config.get("world_size", 1) == 1:
            config["seed"] = self._draw_seed()
        config["distributed"] = config.get("distributed") or False
        self._given = _Given(config, numbers)
        # The calls to repeat once the ranks are known.
        self._deferred_calls: list[Callable[[Any], None]] = []
        if not self._ranks.deferred:
            return config | self._ranks.agree(config.get("seed"))
        # Meanwhile, an idle loader checks the options. It leaves the GPUs alone, since this
        # process may not have chosen its own yet.
        self._check_supported(config, self._hooks)
        return config | _ranks.IDLE

    def _resolve_ranks(self) -> None:
        """Finishes a loader that was made before its process group."""
        if not self._ranks.is_pending():
            return
        self._restart(self._ranks.agree(self._given.config.get("seed")), self._given.numbers)
        self._ranks.deferred = False
        while self._deferred_calls:
            self._deferred_calls.pop(0)(self)

    def _restart(self, changes: Mapping[str, Any], numbers: Numbers) -> None:
        """Replaces the native loader by one at epoch 0, with these members of its configuration."""
        workers, core = self._workers, self._core
        self._start(self._given.config | dict(changes), self._dataset, numbers)
        workers.close()
        core.close()

    def _defer(self, call: Callable[[Any], None]) -> bool:
        """Keeps a call for later if the ranks cannot be known yet, and says whether it did."""
        if self._ranks.deferred and not process_group():
            self._deferred_calls.append(call)
            return True
        self._resolve_ranks()
        return False

    def _start(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        numbers: Numbers,
    ) -> None:
        hooks = self._hooks
        self._check_supported(config, hooks)
        config = config | {"transforms": hooks.steps.described}
        self._is_persistent = config.get("persistent_workers") is not False
        self._workers = _python_steps.Workers(hooks.steps.segments, config)
        self._core = _core.Loader(
            _values.to_json(config, type(self).__name__),
            None if dataset is None else core_of(dataset),
            numbers.values,
            numbers.sizes,
            hooks.collation,
            self._workers.core,
        )
        self._dataset = Dataset._of(self._core.dataset()) if dataset is None else dataset
        resolved = self._settings()
        if resolved["transforms"] or hooks.map:
            _frameworks.note_transformed(self._dataset)
        self._views = ViewArrays(self._core)
        self._samples = MappedSamples(hooks.map, self._core, self._dataset)
        schema = self._dataset.fields
        kinds = {name: schema[name].kind for name in resolved["fields"]}
        self._strings = {name: kind for name, kind in kinds.items() if kind in STRING_KINDS}
        self._names = list(kinds)
        # Those of all batches so far, for `dlcache.detection`.
        self._box_formats = {_values.box_format(resolved["transforms"])}
        self._batch_size: int | None = resolved["batch_size"]
        if config.get("batch_sampler") is not None:
            self._batch_size = None
        if hooks.map is None:
            arrays = map(self._views.field_of, self._core.array_names())
            _output.require_names(hooks.output, dict.fromkeys([*self._names, *arrays]))
