"""The loader that `from_torch` returns."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from dlcache import _python_steps, _torch_memory
from dlcache._from_torch import generators, order
from dlcache._from_torch.chains import NotNativeError
from dlcache._from_torch.native_route import NativeRoute
from dlcache._from_torch.part import Storage
from dlcache._from_torch.parts import Parts
from dlcache._from_torch.python_route import PythonRoute
from dlcache._from_torch.route import Route
from dlcache._iterator import LoaderIterator
from dlcache._nested import map_leaves
from dlcache._plural import counted
from dlcache._torch_upload import gpu_index, resolve_device
from dlcache.torch import DataLoader

# A converted loader has these attributes of the original too.
_KEPT = (
    "drop_last", "generator", "in_order", "persistent_workers", "pin_memory", "pin_memory_device",
    "prefetch_factor", "timeout", "worker_init_fn",
)  # fmt: skip


class ConvertedLoader(DataLoader):
    """Yields the batches of a torch DataLoader. `dlcache.torch.from_torch` makes it."""

    # Like the original, it gives each rank all of the data unless something divides it.
    _needs_choice = False
    _notice = ""
    # This is the sampler's length when the last loop started.
    _read_length: int | None = None

    def __init__(self, original: Any, storage: Storage, device: Any, **options: Any) -> None:
        if isinstance(device, Mapping):
            raise TypeError(
                "from_torch moves every tensor of a batch to the same device, so `device` must be "
                "one device, such as 'cuda', and not a dict"
            )
        self._original, self._storage, self._device = original, storage, device
        order.check_loader(original)
        own = order.generators_of(original)
        with generators.borrowed(None, own):
            ordering = order.order_options(original)
        self._route = self._plan(None)
        self._drawn_seed = order.draw_seed(original) if options["seed"] is None else 0
        # The native loader reads the sampler before the first epoch too, unlike the original.
        with generators.borrowed(None, own):
            super().__init__(
                self._route.data,
                fields=self._route.fields,
                collate_fn=self._route.collate,
                device=self._route.placement(device),
                pin_memory=bool(original.pin_memory) and torch.cuda.is_available(),
                **ordering,
                **options,
            )
        if self._order is not None:
            self._order.follows = False
        self._read_length = self._sampler_length()
        self._announce()

    def _plan(self, earlier: Parts | None) -> Route:
        original = self._original
        parts = Parts.of(original.dataset, self._storage, earlier)
        route: Route
        try:
            route = NativeRoute(parts, original.collate_fn)
        except NotNativeError as reason:
            route = PythonRoute(parts, original.collate_fn, str(reason))
        route.parts = parts.settled()
        return route

    def _announce(self) -> None:
        original, route = self._original, self._route
        name = f"{type(original.dataset).__name__} of {counted(len(route.data), 'sample')}."
        sentences = [f"dlcache: {name}", *route.describe()]
        if original.collate_fn is not torch.utils.data.default_collate:
            sentences.append("collate_fn runs on the training thread, not in the workers.")
        if original.worker_init_fn is not None:
            sentences.append("worker_init_fn is not called, because dlcache seeds each sample.")
        sentences += dict.fromkeys(
            f"The images are cached {part.cache.size.describe()} in {str(part.cache.data.path)!r}."
            for part in route.parts.parts
            if part.cache is not None
        )
        if (notice := "\n  ".join(sentences)) != self._notice:
            self._notice = notice
            print(notice, file=sys.stderr)

    def __getattr__(self, name: str) -> Any:
        if name in _KEPT:
            return getattr(self._original, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def dataset(self) -> Any:
        """The original dataset. Changes to it apply from the next loop over the loader."""
        return self._original.dataset

    @property
    def collate_fn(self) -> Any:
        return self._original.collate_fn

    @property
    def sampler(self) -> Any:
        """A sampler of the program's own is returned itself, until a framework divides that."""
        own = self._order and self._order.sampler
        return super().sampler if own is None or self._ranks.division else own

    def set_transforms(self, transforms: Any) -> None:
        raise TypeError(
            "set_transforms does not apply to a loader from from_torch, which runs its dataset's "
            "transforms. Assign them instead, as in `loader.dataset.transform = ...`. The change "
            "takes effect in the next loop over the loader"
        )

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The cache may differ from the saved one, as when the transforms need larger images."""
        if not self._defer(lambda loader: loader.load_state_dict(state)):
            self._follow_dataset()
            self._resume(state)

    def _resume(self, state: Mapping[str, Any]) -> None:
        own = self.state_dict()
        super().load_state_dict({**state, "cache_id": own["cache_id"], "dataset": own["dataset"]})

    def __len__(self) -> int:
        if len(self.dataset) != len(self._route.data):
            self._follow_dataset()
        length = super().__len__()
        # The sampler is read only when an epoch starts, but may have got another length by now.
        if self._sampler_length() != self._read_length and self._settings()["world_size"] == 1:
            return len(self._original)
        return length

    def _sampler_length(self) -> int | None:
        with contextlib.suppress(TypeError, NotImplementedError):
            return None if self.batch_size is None else len(self._original.batch_sampler.sampler)
        return None

    def __iter__(self) -> Iterator[Any]:
        self._follow_dataset()
        self._read_length = self._sampler_length()
        return super().__iter__()

    def peek(self) -> Any:
        self._follow_dataset()
        return super().peek()

    def _follow_dataset(self) -> None:
        """Takes the dataset apart again if the program has changed it or its transforms."""
        earlier = self._route
        if self._is_closed or not earlier.parts.has_changed():
            return
        self._resolve_ranks()
        route = self._plan(earlier.parts)
        state, epoch = self.state_dict(), LoaderIterator(self).starting_epoch() or 0
        self._restart_on(route)
        if state["batches"] > 0 and state["epoch"] == epoch:
            self._resume(state)
        else:
            self._core.set_epoch(epoch)
        self._announce()

    def _restart_on(self, route: Route) -> None:
        """The new native loader has the old one's order, ranks and seed."""
        settings, numbers = self._settings(), self._given.numbers
        kept = {name: settings[name] for name in ("rank", "world_size", "seed", "shuffle")}
        if self.batch_size is not None:
            kept["batch_size"] = self.batch_size
        if self._order is not None:
            if self._order is not self._ranks.given_order:  # A framework pads the plain order.
                self._order.sampler = self._order.given = range(len(route.data))
                kept["sampler"] = []
            with generators.borrowed(None, order.generators_of(self._original)):
                numbers = self._order.read(settings["seed"])
        self._route, self._dataset = route, route.data
        self._hooks = dataclasses.replace(self._hooks, steps=route.steps, collate_fn=route.collate)
        self._given.config.update(
            fields=route.fields, device=route.placement(self._device) or "cpu"
        )
        self._restart(kept, numbers)

    def _draw_seed(self) -> int:
        return self._drawn_seed

    def _resolve_steps(self, *ignored: Any) -> _python_steps.Steps:
        return self._route.steps

    def _deliver(self, batch: Any) -> Any:
        route = self._route
        return batch if route.collate is not None else route.finish(batch, self._place_rest)

    def _place_rest(self, values: Any) -> Any:
        """Pins or uploads the tensors that the native loader has not made."""
        if self._device is None and not self._placement.pin_memory:
            return values
        gpus = self._placement.gpus
        gpu = gpus[0] if gpus else gpu_index(resolve_device(self._device))

        def place(value: Any) -> Any:
            if not isinstance(value, torch.Tensor) or value.device.type != "cpu":
                return value
            if gpu is None:
                return _torch_memory.pin(value) if self._placement.pin_memory else value
            with torch.cuda.device(gpu):
                pinned = _torch_memory.pin(value.contiguous())
                there = _torch_memory.empty_on_gpu(pinned.shape, pinned.stride(), value.dtype, gpu)
                return there.copy_(pinned, non_blocking=True)

        return map_leaves(values, place)
