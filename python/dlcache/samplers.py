"""Sample orders other than a plain shuffle. Pass one to a loader as `sampler=`.

Each order depends only on the loader's seed, the epoch and the options, so it resumes exactly and
can be divided among ranks.
"""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dlcache import _core, _values

__all__ = ["BlockShuffle", "GroupByAspect", "RepeatedAugmentation", "Weighted"]


class Weighted:
    """Draws samples with replacement, like torch's `WeightedRandomSampler`.

    Args:
        weights: One weight for each sample of the dataset. A sample's probability is proportional
            to its weight, so the weights need not add up to 1.
        count: The number of draws in an epoch, over all ranks. The default is the number of
            weights.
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
    """Shuffles in an order that needs only long, sequential reads.

    Use it for data that does not fit in RAM, if the storage is slow at scattered reads or the
    transforms make mosaics. Every sample appears once in an epoch.

    The sampler shuffles blocks of neighbouring samples, takes up to `mix` blocks at a time as a
    group, and shuffles the samples within each group. The loader reads a whole group ahead of its
    use. Transforms that mix samples take the other samples from the same group.

    Args:
        block: The number of samples in a block. Larger blocks need fewer seeks. Aim for 10 MB or
            more in a block.
        mix: The maximum number of blocks in a group. More blocks shuffle better, but two groups
            must fit in memory at a time.
    """

    block: int = 4096
    mix: int = 64

    def __post_init__(self) -> None:
        _check(self)

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "BlockShuffle", "block": self.block, "mix": self.mix}, None


@dataclasses.dataclass(frozen=True)
class RepeatedAugmentation:
    """Shuffles the samples and yields each one several times, like timm's `RepeatAugSampler`.

    Each repeat is augmented independently, and the repeats of a sample are spread over the ranks.
    By default an epoch is as long as the dataset, so with three repeats it covers a third of the
    samples.

    Args:
        repeats: How many times a sample appears. With 2.5, half of the samples appear twice and
            half appear three times.
        count: The length of an epoch in samples, including repeats and over all ranks. The default
            is the length of the dataset. To match timm on a dataset of 256 samples or more, pass
            `len(dataset) // 256 * 256`.
    """

    repeats: float = 3
    count: int | None = None

    def __post_init__(self) -> None:
        _check(self)

    def _describe(self) -> tuple[dict[str, Any], NDArray[Any] | None]:
        return {"name": "RepeatedAugmentation", "repeats": self.repeats, "count": self.count}, None


@dataclasses.dataclass(frozen=True)
class GroupByAspect:
    """Shuffles into batches of images with similar aspect ratios, which need little padding.

    Every sample appears once in an epoch. If a group does not fill its last batch, samples of the
    next wider group complete it. The sampler takes the shapes of the stored images from the cache's
    index, and reads no pixels.

    Args:
        k: Sets the number of groups, as in torchvision's `create_aspect_ratio_groups`. The groups
            are separated at 2k + 1 ratios of width to height, from 1/2 to 2. With 0, the groups are
            portrait and landscape.
        field: The name of the image or mask to measure. The default is the dataset's first image,
            or its first mask if it has no image.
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
