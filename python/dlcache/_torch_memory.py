"""Pinned and GPU memory from torch's allocators.

In deterministic mode, `torch.empty` and its relatives fill what they allocate, which takes
milliseconds for a batch. Resizing an empty storage uses the same allocator and fills nothing.
"""

import math
from collections.abc import Collection, Sequence

import torch

from dlcache import _core
from dlcache._mapped import HostArrays

# A smaller array is copied into pinned memory, which costs less than having it made there.
_SMALLEST_POOLED = 128 << 10


def empty_on_gpu(
    shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype, gpu: int
) -> torch.Tensor:
    """Allocates a tensor on the GPU's current stream. The strides must leave no gaps."""
    device = torch.device("cuda", gpu)
    if not torch.are_deterministic_algorithms_enabled():
        # This takes less than half the time of the resizing below.
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)
    tensor = torch.empty(0, dtype=dtype, device=device)
    storage = tensor.untyped_storage()
    storage.resize_(math.prod(shape) * tensor.element_size())
    return tensor.set_(storage, 0, shape, strides)


def pin(tensor: torch.Tensor) -> torch.Tensor:
    """Returns the tensor itself if it is pinned, and otherwise a pinned copy."""
    try:
        return tensor.pin_memory()
    except RuntimeError as error:
        raise _cannot_pin(tensor.numel() * tensor.element_size(), error) from error


def _pinned_storage(size: int) -> torch.UntypedStorage:
    try:
        storage = torch.empty(0, dtype=torch.uint8, device="cpu", pin_memory=True).untyped_storage()
        storage.resize_(size)
    except RuntimeError as error:
        raise _cannot_pin(size, error) from error
    return storage


def _cannot_pin(size: int, error: RuntimeError) -> _core.Error:
    return _core.Error(
        f"cannot pin {size / 1e6:.1f} MB of memory for a batch. Lower batch_size or "
        "prefetch_factor, keep fewer batches, or raise this job's memory limit. torch reported: "
        f"{error}"
    )


class PinnedPool:
    """Keeps a native loader supplied with pinned buffers, in which its workers make the batches.

    Each buffer that leaves with a batch is replaced by one of the same size. Each array that found
    no buffer adds one. So the pool grows until it serves all batches in the making, whatever their
    sizes and however many there are, and then stays as it is. Sizes are powers of two, since
    torch's allocator rounds up to those anyway. A buffer that two epochs did not need is dropped.
    """

    def __init__(self) -> None:
        self._names: set[str] = set()

    def refill(
        self,
        core: _core.Loader,
        arrays: HostArrays,
        wanted: Collection[str],
        batches_per_epoch: int,
    ) -> None:
        """Takes the arrays of a delivered batch, and the names of those that must be pinned."""
        for name, (array, _, owner) in arrays.items():
            if owner is not None:
                size = owner.nbytes()
            elif array.nbytes >= _SMALLEST_POOLED and name in wanted:
                size = 1 << (array.nbytes - 1).bit_length()
            else:
                continue
            self._names.add(name)
            storage = _pinned_storage(size)
            core.add_pinned(
                storage, storage.data_ptr(), size, 2 * batches_per_epoch * len(self._names)
            )
