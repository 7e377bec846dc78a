"""Loaders that yield torch tensors.

`DataLoader` loads a cache that you have built. `from_torch` converts an existing torch
`DataLoader`, and builds the cache for you. Importing `dlcache` alone does not import torch.
"""

import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from dlcache import _core, _loader, _torch_memory, _torch_upload, _values
from dlcache._dataset import Dataset
from dlcache._hooks import Hooks
from dlcache._mapped import HostArrays
from dlcache._multi_view import ViewArrays
from dlcache._nested import map_leaves
from dlcache._order import Numbers

__all__ = ["DataLoader", "from_torch"]


def _map_devices(device: Any, change: Callable[[Any], str]) -> str | dict[str, str]:
    """Applies `change` to a device, or to each device of a dict."""
    if isinstance(device, Mapping):
        return {name: change(place) for name, place in device.items()}
    return change(device)


def _as_tensor(array: NDArray[Any], bfloat16: bool, owner: Any) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    tensor = tensor.view(torch.bfloat16) if bfloat16 else tensor
    if owner is None:
        return tensor
    # torch guards a non-blocking copy only from memory that a storage of its own holds.
    return tensor.new_empty(0).set_(owner, 0, tensor.shape, tensor.stride())


class _Placement:
    """Where the tensors of a batch go, and whether dlcache or torch takes them there."""

    def __init__(self, config: Mapping[str, Any], hooks: Hooks) -> None:
        self.device = _map_devices(config.get("device"), _torch_upload.resolve_device)
        self.pin_memory = config.get("pin_memory", False)
        if self.pin_memory is True and not torch.cuda.is_available():
            warnings.warn("pin_memory has no effect, because torch finds no GPU", stacklevel=4)
            self.pin_memory = False

        places = [self.device] if isinstance(self.device, str) else self.device.values()
        self.gpus = sorted({i for i in map(_torch_upload.gpu_index, places) if i is not None})
        self.reason: str | None = None
        if self.gpus and hooks.collate_fn is not None:
            self.reason = "the loader has a collate_fn, which makes the batches on the CPU"
        elif self.gpus and hooks.map is not None:
            self.reason = "the loader has a map function, which changes the samples on the CPU"
        elif self.gpus:
            self.reason = _torch_upload.torch_upload_reason(self.gpus)
        # By device name. It is empty unless torch uploads.
        self.uploaders = {
            f"cuda:{gpu}": _torch_upload.TorchUploader(gpu) for gpu in self.gpus if self.reason
        }

    def native_options(self) -> dict[str, Any]:
        """If torch uploads, the native loader makes the whole batch in pinned host memory."""
        return {
            "device": _map_devices(self.device, lambda d: "cpu" if d in self.uploaders else d),
            "pin_memory": bool(self.uploaders) if self.pin_memory is False else self.pin_memory,
        }

    def describe(self) -> dict[str, Any]:
        """Returns the entries of the configuration that the native loader does not know."""
        if not self.gpus:
            return {}
        return {
            "device": _map_devices(self.device, str),
            "pin_memory": self.pin_memory,
            "upload": "torch" if self.uploaders else "native",
            "upload_reason": self.reason,
        }

    def device_of(self, name: str, views: ViewArrays) -> str:
        if isinstance(self.device, str):
            return self.device
        return self.device.get(name, self.device.get(views.field_of(name), "cpu"))

    def pins(self, name: str, views: ViewArrays) -> bool:
        return bool(self.pin_memory) or self.device_of(name, views) in self.uploaders


class DataLoader(_loader.Loader):
    """Loads batches of torch tensors from a `dlcache.Dataset`.

    It takes all the arguments of `dlcache.Loader` and has all its methods, which are described
    there. It differs from that class in these ways:

    - Batches hold tensors instead of NumPy arrays.
    - `device` and `pin_memory` are available, and so is the dtype bfloat16.
    - If you pass no `seed`, it is drawn from torch's global generator, so `torch.manual_seed` makes
      a run repeatable.
    - A plain function at the start of the transforms receives a PIL image, as it does in
      torchvision.

    A batch on a GPU is ready on the stream that is current when you request it, like the result of
    any torch operation.
    """

    _plain_form = "pil"
    _close_at_exit: "weakref.finalize[[], DataLoader] | None" = None

    def config(self) -> dict[str, Any]:
        """Returns the loader's configuration, as `dlcache.Loader.config` does.

        If the loader delivers to a GPU, the key "upload" says what copies the batches there:
        "native" for dlcache's own CUDA code, or "torch". In the second case, "upload_reason" says
        why. `from_config` ignores both keys and chooses again.
        """
        return super().config() | self._placement.describe()

    def _start(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        numbers: Numbers,
    ) -> None:
        placement = _Placement(config, self._hooks)
        super()._start(config | placement.native_options(), dataset, numbers)
        self._placement = placement
        self._pins = bool(placement.pin_memory or placement.uploaders)
        self._pinned_pool = _torch_memory.PinnedPool()
        if self._close_at_exit is not None:
            self._close_at_exit.detach()  # It would keep the native loader of an earlier start.
        if placement.pin_memory or placement.gpus:
            # At exit, the workers must stop before CUDA takes its memory away.
            self._close_at_exit = weakref.finalize(self, self._core.close)

    def _draw_seed(self) -> int:
        return int(torch.randint(_loader.SEED_LIMIT, (), device="cpu"))

    def _check_supported(self, config: Mapping[str, Any], hooks: Hooks) -> None:
        if hooks.collate_fn is not None and isinstance(config.get("device"), Mapping):
            raise ValueError("with a collate_fn, device must be a single device, not a dict")
        if hooks.map is not None and hooks.ends_in_bfloat16:
            raise ValueError(
                "map receives NumPy arrays, and NumPy has no bfloat16. Convert to float16 instead"
            )

    def _wait_for_device(self) -> None:
        for uploader in self._placement.uploaders.values():
            uploader.wait_for_room()

    def _note_buffers(self, arrays: HostArrays) -> None:
        if self._pins:
            wanted = [name for name in arrays if self._placement.pins(name, self._views)]
            self._pinned_pool.refill(self._core, arrays, wanted, len(self))

    def _convert(self, arrays: HostArrays) -> dict[str, Any]:
        return {name: _as_tensor(*held) for name, held in arrays.items()}

    def _place(self, batch: dict[str, Any]) -> dict[str, Any]:
        if not self._pins:
            return batch
        placement = self._placement
        pinned = {
            name: _torch_memory.pin(value)
            for name, value in batch.items()
            if isinstance(value, torch.Tensor) and placement.pins(name, self._views)
        }
        batch |= pinned
        for device, uploader in placement.uploaders.items():
            bound = {
                k: v for k, v in pinned.items() if placement.device_of(k, self._views) == device
            }
            batch |= uploader.upload(bound)
        return batch

    def _place_collated(self, batch: Any) -> Any:
        if not self._pins:
            return batch
        device = self._placement.device

        def place(value: Any) -> Any:
            """As in torch, an object of the user's takes part through the methods of a tensor."""
            if isinstance(value, torch.Tensor):
                value = _torch_memory.pin(value) if value.device.type == "cpu" else value
                return value.to(str(device), non_blocking=True) if device != "cpu" else value
            value = value.pin_memory() if hasattr(value, "pin_memory") else value
            return value.to(device) if device != "cpu" and hasattr(value, "to") else value

        return map_leaves(batch, place)

    def _receive(self, upload: _core.Upload) -> dict[str, Any]:
        return _torch_upload.receive(upload)


def from_torch(
    loader: "torch.utils.data.DataLoader[Any]",
    *,
    device: Any = None,
    short_side: int | None = None,
    codec: _values.Codec | None = None,
    seed: int | None = None,
    memory_format: Any = "contiguous",
    num_workers: int | None = None,
    prefetch_factor: int | None = None,
    persistent_workers: bool = True,
    distributed: bool | None = None,
    rank: int | None = None,
    world_size: int | None = None,
) -> DataLoader:
    """Converts a torch `DataLoader` into a loader that reads from a cache.

    The first run compiles the dataset into a cache, and later runs update the cache if the data has
    changed. Caches are kept in `~/.cache/dlcache`, or in the folder that the environment variable
    `DLCACHE_DIR` names.

    The new loader keeps the original's batch size, sampler, `drop_last`, `collate_fn` and
    `pin_memory`, but not its worker settings. Its `dataset` is the original dataset. If you change
    that dataset or its transforms, the change applies from the next loop over the loader.

    Args:
        loader: A torch `DataLoader` of a map-style dataset. All of the dataset's randomness must be
            in its transforms.
        device: The device to which every tensor of a batch goes, such as "cuda". The default is the
            CPU.
        short_side: Shrinks larger images to this short side in the cache. By default, images are
            stored just large enough that the transforms lose no detail. It is rejected if the
            labels may depend on the images' size.
        codec: How pixels are stored. The default is "raw" if that fits the RAM budget and the disk,
            and otherwise "packed".
        seed: Decides the order of the samples and every random draw. By default it is drawn from
            the original loader's `generator`, or else from torch's global generator.
        memory_format: "contiguous" or "channels_last", as for `dlcache.Loader`.
        num_workers: The number of workers, as for `dlcache.Loader`.
        prefetch_factor: The number of batches that are kept ready, as for `dlcache.Loader`.
        persistent_workers: Whether to prefetch across epochs, as for `dlcache.Loader`.
        distributed: True divides the batches among the ranks. By default each rank gets what the
            original loader would yield there, unless a framework such as Lightning divides the
            loader.
        rank: This process's rank, for dividing the batches without `torch.distributed`.
        world_size: The number of ranks. Pass it together with `rank`.

    Returns:
        A loader whose batches have the structure, dtypes and distributions of the original's.
    """
    # That module subclasses DataLoader, so it cannot be imported before this one.
    from dlcache._from_torch.loader import ConvertedLoader
    from dlcache._from_torch.part import Storage

    return ConvertedLoader(
        loader,
        Storage(short_side, codec),
        device,
        seed=seed,
        memory_format=memory_format,
        num_workers=num_workers,
        prefetch_factor=prefetch_factor,
        persistent_workers=persistent_workers,
        distributed=distributed,
        rank=rank,
        world_size=world_size,
    )
