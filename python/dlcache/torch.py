"""Batches of torch tensors. This is the only module that imports torch."""

import warnings
import weakref
from collections.abc import Mapping
from typing import Any

import torch
import torch.version
from numpy.typing import NDArray

from dlcache import _core, _loader
from dlcache._dataset import Dataset
from dlcache._mapped import HostArrays, MapFunction

__all__ = ["DataLoader"]

# A smaller array is copied into pinned memory, which costs less than having it made there.
_SMALLEST_STOCKED = 128 << 10


def _device_name(device: Any) -> str:
    """As the native library takes it, with "cuda" standing for the current device."""
    if isinstance(device, bool) or not isinstance(device, str | int | torch.device | None):
        raise TypeError(f'device must be such as "cuda", or a dict of those, not {device!r:.80}')
    name = f"cuda:{device}" if isinstance(device, int) else str("cpu" if device is None else device)
    if name.startswith("cuda") and torch.version.cuda is None:
        raise _core.Error('this torch was built without CUDA. Install another, or use device="cpu"')
    if name == "cuda":
        return f"cuda:{torch.cuda.current_device() if torch.cuda.is_available() else 0}"
    return "cpu" if name == "cpu:0" else name


def _pinned_bytes(count: int) -> torch.Tensor:
    try:
        return torch.empty(count, dtype=torch.uint8, device="cpu", pin_memory=True)
    except RuntimeError as error:
        raise _core.Error(
            f"cannot pin {count / 1e6:.1f} MB for a batch. Lower batch_size or prefetch_factor, "
            f"keep fewer batches, or turn pin_memory off. torch says: {error}"
        ) from error


class DataLoader(_loader.Loader):
    """A `dlcache.Loader` whose batches hold tensors, and whose seed follows `torch.manual_seed`.

    A batch on a GPU is ready on the stream that is current when it is asked for, like the result of
    any torch operation.
    """

    def _start(
        self,
        config: dict[str, Any],
        dataset: Dataset | None,
        map: MapFunction | None,
        numbers: _loader.Numbers,
    ) -> None:
        device = config.get("device")
        if isinstance(device, Mapping):
            config["device"] = {name: _device_name(place) for name, place in device.items()}
        else:
            config["device"] = _device_name(device)
        if config.get("pin_memory") is True and not torch.cuda.is_available():
            warnings.warn("pin_memory has no effect, since torch finds no GPU", stacklevel=3)
            config["pin_memory"] = False
        super()._start(config, dataset, map, numbers)

        settled = self._settings()
        self._pin_memory: bool = settled["pin_memory"]
        self._device: str | dict[str, str] = settled["device"]
        self._stock_size = ((settled["prefetch_factor"] or 0) + 2) * len(settled["fields"])
        # The next batch is begun before this one has left a spare, so the first leaves one more.
        self._spares = 2
        if self._pin_memory or settled["device"] != "cpu":
            # At exit, the workers must stop before CUDA takes its memory away.
            weakref.finalize(self, self._core.close)

    def _draw_seed(self) -> int:
        return int(torch.randint(_loader.SEED_LIMIT, (), device="cpu"))

    def _check_supported(self, config: Mapping[str, Any], mapped: bool) -> None:
        if mapped and _loader.ends_in_bfloat16(config):
            raise ValueError("map is given NumPy arrays, and NumPy has no bfloat16. Use float16")

    def _place(self, batch: dict[str, Any]) -> dict[str, Any]:
        for name, array in batch.items():
            if not isinstance(array, list):
                device = (
                    self._device if isinstance(self._device, str) else self._device.get(name, "cpu")
                )
                tensor = torch.from_numpy(array)
                tensor = tensor.pin_memory() if self._pin_memory or device != "cpu" else tensor
                batch[name] = tensor.to(device, non_blocking=True)
        return batch

    def _to_batch(self, arrays: HostArrays) -> dict[str, Any]:
        batch = super()._to_batch(arrays)
        self._spares = 1
        return batch

    def _convert(self, array: NDArray[Any], bfloat16: bool, owner: Any) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        tensor = tensor.view(torch.bfloat16) if bfloat16 else tensor
        if not self._pin_memory:
            return tensor
        # torch guards a non-blocking copy only from memory that a tensor of its own holds.
        buffer = _pinned_bytes(array.nbytes) if owner is None else owner
        pinned = tensor.new_empty(0).set_(
            buffer.untyped_storage(), 0, tensor.shape, tensor.stride()
        )
        if owner is None:
            pinned.copy_(tensor)
        for _ in range(self._spares if array.nbytes >= _SMALLEST_STOCKED else 0):
            spare = _pinned_bytes(array.nbytes)  # A later batch is made right in it.
            self._core.stock(spare, spare.data_ptr(), array.nbytes, self._stock_size)
        return pinned

    def _receive(self, upload: _core.Upload) -> dict[str, Any]:
        device = torch.device("cuda", upload.device())
        tensors = {
            name: torch.empty_strided(shape, strides, dtype=getattr(torch, dtype), device=device)
            for name, dtype, shape, strides in upload.arrays()
        }
        stream = torch.cuda.current_stream(device).cuda_stream
        upload.deliver([tensor.data_ptr() for tensor in tensors.values()], stream)
        return tensors
