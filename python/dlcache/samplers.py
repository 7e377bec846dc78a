"""Orders other than a full shuffle, for a loader's `sampler=`."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlcache import _core, _values

__all__ = ["BlockShuffle", "Weighted"]


class Weighted:
    """Draws with replacement, each sample in proportion to its weight.

    Args:
        weights: One for each sample of the dataset. They need not add up to 1.
        count: Draws in an epoch, over all ranks. None is as many as there are weights.
    """

    def __init__(self, weights: ArrayLike, count: int | None = None) -> None:
        given = np.asarray(weights)
        if given.ndim != 1 or given.dtype.kind not in "biuf":
            raise TypeError(f"weights must be a sequence of numbers, not {weights!r:.80}")
        self._weights = np.array(given, np.float64)
        self._count = count
        _check(self)

    def __repr__(self) -> str:
        return f"Weighted(<{len(self._weights)} weights>, count={self._count})"

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "Weighted", "weights": [], "count": self._count}, self._weights


@dataclasses.dataclass(frozen=True)
class BlockShuffle:
    """For storage on which scattered reads are slow, and for mosaics that are not held in RAM.

    Shuffles blocks of neighbouring samples, and then the samples of each group of blocks. A group
    is read whole, ahead of its use, and the samples that are mixed into one come from its group.

    Args:
        block: Samples in a block. Larger blocks mean fewer seeks.
        mix: The most blocks in a group. More mix better; two groups are in memory at a time.
    """

    block: int = 4096
    mix: int = 64

    def __post_init__(self) -> None:
        _check(self)

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "BlockShuffle", "block": self.block, "mix": self.mix}, None


def _check(sampler: Weighted | BlockShuffle) -> None:
    described, numbers = sampler._describe()
    _core.check_sampler(_values.to_json(described, described["name"]), numbers)
