"""Scales images to float32 on the CPU, where fresh pages cost far more than the arithmetic."""

import weakref

import numpy as np
import torch
from numpy.typing import NDArray

_spare: list[NDArray[np.float32]] = []


def _keep(memory: NDArray[np.float32]) -> None:
    _spare[:] = [*_spare[-1:], memory]


def scaled(images: torch.Tensor) -> torch.Tensor:
    """`images.float() / 255`. Its memory is used again only when the last view of it is gone."""
    memory = _spare.pop() if _spare else None
    if memory is None or memory.shape != images.shape:
        memory = np.empty(images.shape, np.float32)
    lent = memory.view()
    weakref.finalize(lent, _keep, memory)
    floats = torch.from_numpy(lent)
    for plane, source in zip(floats.flatten(0, 1), images.flatten(0, 1), strict=True):
        plane.copy_(source).div_(255)  # While the plane is in the processor's cache.
    return floats
