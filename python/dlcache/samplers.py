"""Orders other than a full shuffle, for a loader's `sampler=`."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlcache import _core, _values

__all__ = ["BlockShuffle", "GroupByAspect", "RepeatedAugmentation", "Weighted"]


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


@dataclasses.dataclass(frozen=True)
class RepeatedAugmentation:
    """Shuffles, and gives each sample several times in a row, as timm's RepeatAugSampler does.

    Each repeat has its own random draws, and the repeats of a sample go to different ranks. By
    default an epoch is as long as a plain shuffle's, so it shows 1 / `repeats` of the samples.

    Args:
        repeats: How often a sample comes. With 2.5, half come twice and half three times.
        count: Samples in an epoch, over all ranks and with the repeats. None is the size of the
            dataset. From 256 samples on, timm's is `len(dataset) // 256 * 256`.
    """

    repeats: float = 3
    count: int | None = None

    def __post_init__(self) -> None:
        _check(self)

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "RepeatedAugmentation", "repeats": self.repeats, "count": self.count}, None


@dataclasses.dataclass(frozen=True)
class GroupByAspect:
    """Shuffles into batches whose images have similar aspect ratios, and so need little padding.

    Every sample comes once in an epoch. Where a group does not fill its last batch, the next group
    does. The shapes are those of the stored images, and no pixels are read to find them.

    Args:
        k: As in torchvision's `create_aspect_ratio_groups`, the groups are divided at 2k + 1 ratios
            of width to height, from 1/2 to 2. With 0, they are portrait and landscape.
        field: The image or mask to measure. None is the first image, or else the first mask.
    """

    k: int = 3
    field: str | None = None

    def __post_init__(self) -> None:
        _check(self)

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "GroupByAspect", "k": self.k, "field": self.field}, None


NativeSampler = Weighted | BlockShuffle | RepeatedAugmentation | GroupByAspect


def _check(sampler: NativeSampler) -> None:
    described, numbers = sampler._describe()
    _core.check_sampler(_values.to_json(described, described["name"]), numbers)
