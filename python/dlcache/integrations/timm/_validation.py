"""Divides a validation set among the ranks so that timm's scripts report the right metrics."""

import math
from collections.abc import Iterator


class ValidationSampler:
    """timm's `OrderedDistributedSampler`, with padding that leaves the metrics right.

    Rank r takes the samples r, r + ranks and so on, and starts again at the end of the dataset. All
    ranks take equally many, since a script may average over the ranks at every step.

    timm stops at the first multiple of the ranks, so its first samples come twice. A program that
    asks for `num_valid_samples` discards those repeats, and gets the same here. Any other program
    would count them, so it gets whole passes over the dataset until the ranks come out even. Every
    sample then has the same weight, and a mean is that of counting each once.
    """

    def __init__(self, samples: int, rank: int, ranks: int) -> None:
        self._samples, self.rank, self.num_replicas = samples, rank, ranks
        self._discards_repeats = False

    @property
    def num_valid_samples(self) -> int:
        """The number of this rank's samples that come before the first repeat."""
        self._discards_repeats = True
        return len(range(self.rank, self._samples, self.num_replicas))

    def __len__(self) -> int:
        if self._discards_repeats:
            return math.ceil(self._samples / self.num_replicas)
        return math.lcm(self._samples, self.num_replicas) // self.num_replicas

    def __iter__(self) -> Iterator[int]:
        places = range(self.rank, len(self) * self.num_replicas, self.num_replicas)
        return (place % self._samples for place in places)
