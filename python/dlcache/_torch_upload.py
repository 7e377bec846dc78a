"""The two ways in which a batch reaches a GPU: dlcache's own CUDA code, and torch's copies."""

import collections
import contextlib
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch
import torch.version

from dlcache import _core
from dlcache._plural import counted
from dlcache._torch_memory import empty_on_gpu

_Result = TypeVar("_Result")

# With uploads through torch, the host runs at most this many batches ahead of a GPU.
_MAX_BATCHES_AHEAD = 4


def resolve_device(device: Any) -> str:
    """Returns the name that the native library takes. "cuda" stands for the current device."""
    if isinstance(device, bool) or not isinstance(device, str | int | torch.device | None):
        raise TypeError(
            'device must be a device such as "cuda", or a dict from names to devices, not '
            f"{device!r:.80}"
        )
    name = f"cuda:{device}" if isinstance(device, int) else str("cpu" if device is None else device)
    gpu = gpu_index(name)
    if name != "cuda" and gpu is None:
        return "cpu" if name == "cpu:0" else name
    if torch.version.cuda is None and torch.version.hip is None:
        raise _core.Error(
            "the installed torch was built without CUDA. Install a CUDA build of torch, or pass "
            'device="cpu"'
        )
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (gpu or 0) >= count:
        raise _core.Error(
            f"cannot use {name}: torch sees {counted(count, 'GPU')}. Check the driver and "
            'CUDA_VISIBLE_DEVICES, or pass device="cpu"'
        )
    return f"cuda:{torch.cuda.current_device() if gpu is None else gpu}"


def gpu_index(device: str) -> int | None:
    """Returns the N of "cuda:N", or None for any other name."""
    match = re.fullmatch(r"cuda:([0-9]+)", device)
    return int(match[1]) if match else None


def torch_upload_reason(gpus: Iterable[int]) -> str | None:
    """Returns why torch must upload the batches for these GPUs, or None if dlcache can."""
    if torch.version.hip is not None:
        return "the installed torch is built for ROCm, and dlcache has kernels only for CUDA"
    for gpu in gpus:
        try:
            reason = _retry_if_full(gpu, functools.partial(_core.torch_upload_reason, gpu))
        except _core.OutOfGpuMemory as error:
            reason = str(error)
        if reason is not None:
            return reason
    return None


def _retry_if_full(gpu: int, action: Callable[[], _Result]) -> _Result:
    """dlcache allocates outside torch's allocator, whose cache may hold all the free memory."""
    with contextlib.suppress(_core.OutOfGpuMemory):
        return action()
    # The attempt's tensors are gone by now. Each would hold the cached segment it was cut from.
    with torch.cuda.device(gpu):
        torch.cuda.empty_cache()
    return action()


def receive(upload: _core.Upload) -> dict[str, torch.Tensor]:
    """Has dlcache's kernels fill new tensors, on the GPU's current stream."""
    return _retry_if_full(upload.device(), functools.partial(_deliver, upload))


def _deliver(upload: _core.Upload) -> dict[str, torch.Tensor]:
    gpu = upload.device()
    with torch.cuda.device(gpu):
        tensors = {
            name: empty_on_gpu(shape, strides, getattr(torch, dtype), gpu)
            for name, dtype, shape, strides in upload.arrays()
        }
        stream = torch.cuda.current_stream(gpu).cuda_stream
    upload.deliver([tensor.data_ptr() for tensor in tensors.values()], stream)
    return tensors


@functools.cache
def _side_stream(gpu: int) -> torch.cuda.Stream:
    """All loaders share it, since torch reuses cached memory only on the stream that had it."""
    return torch.cuda.Stream(gpu)  # type: ignore[no-untyped-call]


class TorchUploader:
    """Copies pinned tensors to one GPU on a side stream, while earlier steps still compute."""

    def __init__(self, gpu: int) -> None:
        self._gpu = gpu
        self._stream = _side_stream(gpu)
        # For each recent batch, an event that the GPU reaches when the batch's step can begin.
        self._arrivals: collections.deque[Any] = collections.deque(maxlen=_MAX_BATCHES_AHEAD)

    def wait_for_room(self) -> None:
        """Blocks while the GPU is too far behind, since each batch that waits holds its memory."""
        with torch.cuda.device(self._gpu):
            if torch.cuda.is_current_stream_capturing():
                raise _core.Error(
                    "a CUDA graph cannot capture a loader. Fetch the batch outside the capture, "
                    "and copy it into the graph's input"
                )
        if len(self._arrivals) == _MAX_BATCHES_AHEAD:
            self._arrivals[0].synchronize()

    def upload(self, pinned: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """Returns copies with the same strides, which are ready on the GPU's current stream."""
        uploaded = {}
        # Leaving a stream's context selects the device that was current, and makes a CUDA context
        # there. Leaving a device's context does not, so it goes outside.
        with torch.cuda.device(self._gpu):
            current = torch.cuda.current_stream(self._gpu)
            with torch.cuda.stream(self._stream):
                # Memory from the current stream's pool could still be in use by an earlier step.
                for name, tensor in pinned.items():
                    copy = empty_on_gpu(tensor.shape, tensor.stride(), tensor.dtype, self._gpu)
                    uploaded[name] = copy.copy_(tensor, non_blocking=True)
            current.wait_stream(self._stream)
            for copy in uploaded.values():
                # Otherwise the next upload could reuse a dropped batch that a step still reads.
                copy.record_stream(current)
            self._arrivals.append(current.record_event())
        return uploaded
