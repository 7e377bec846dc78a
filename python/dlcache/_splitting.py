"""Dividing a dataset's indices into parts at random.

A seed must give the same parts in all releases, of NumPy too. So nothing here uses NumPy's
generators, or a sum of floats whose rounding depends on the processor.
"""

import itertools
import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._plural import counted

Integers = NDArray[np.int64]


def part_sizes(lengths: Sequence[float], total: int) -> list[int]:
    """Takes counts, or fractions, which it rounds as torch's `random_split` does."""
    given = list(lengths) if np.ndim(lengths) == 1 else []
    if not given or not all(isinstance(x, numbers.Real) and not isinstance(x, bool) for x in given):
        raise TypeError(f"lengths must be a list such as [0.8, 0.2], not {lengths!r:.80}")
    are_counts = all(float(x).is_integer() for x in given) and sum(given) == total
    if not all(x >= 0 for x in given) or not (are_counts or abs(sum(given) - 1) < 1e-6):
        raise ValueError(
            f"lengths must be fractions that add up to 1, or counts that add up to {total}, "
            f"not {lengths!r:.80}"
        )
    if are_counts:
        return [int(x) for x in given]
    sizes = [math.floor(total * float(x)) for x in given]
    wanted = [part for part, x in enumerate(given) if x > 0]
    rest = total - sum(sizes)
    for part in itertools.islice(itertools.cycle(wanted), abs(rest)):
        sizes[part] += 1 if rest > 0 else -1
    if any(sizes[part] <= 0 for part in wanted):
        raise ValueError(
            f"splitting {counted(total, 'sample')} by {lengths!r:.80} would leave a subset empty. "
            "Use larger fractions, or pass counts"
        )
    return sizes


def number_values(values: Any, total: int, what: str) -> Integers:
    """Numbers each sample's value or row of values, in the order in which they first appear."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.empty(())
    if array.shape[:1] != (total,) or array.ndim > 2:
        raise ValueError(
            f"{what} must have one value or one row for each sample, or be the name of such a "
            f"field. The dataset has {counted(total, 'sample')}"
        )
    if array.dtype.kind == "f":
        if what == "stratify" and (np.nan_to_num(array) % 1).any():
            raise ValueError(
                "stratify needs classes, but its values are not whole numbers. Put them in bins "
                "first, for example with np.digitize"
            )
        array = np.where(np.isnan(array), np.inf, array)  # NaN would not equal itself.
    items = array.tolist() if array.ndim == 1 else map(tuple, array.tolist())
    known: dict[Any, int] = {}
    return np.fromiter((known.setdefault(item, len(known)) for item in items), np.int64, total)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, which is a bijection."""
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values


def _permutation(count: int, seed: int, stream: int) -> Integers:
    start = _mix(_mix(np.array([seed], np.uint64)) + np.uint64(stream))
    steps = np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.argsort(_mix(start + steps)).astype(np.int64)


def _deal_evenly(order: Integers, sizes: list[int]) -> Integers:
    """Returns each sample's part. Each part takes evenly spaced places of those that are left."""
    parts = np.zeros(len(order), np.int64)
    for part in sorted(range(len(sizes)), key=sizes.__getitem__):
        places = (2 * np.arange(sizes[part]) + 1) * len(order) // max(2 * sizes[part], 1)
        parts[order[places]] = part
        order = np.delete(order, places)
    return parts


def _deal_groups(groups: Integers, classes: Integers, sizes: list[int], seed: int) -> Integers:
    """Returns each sample's part. Each group goes to the part that most lacks its classes."""
    totals, count = np.bincount(classes).tolist(), int(groups.max()) + 1
    wanted = [part for part, size in enumerate(sizes) if size]
    if count < len(wanted):
        raise ValueError(
            f"cannot split {counted(count, 'group')} into {len(wanted)} subsets, because each "
            "subset needs at least one group"
        )
    contents: list[list[tuple[int, int]]] = [[] for _ in range(count)]
    pairs, counts = np.unique(groups * len(totals) + classes, return_counts=True)
    for pair, samples in zip(pairs.tolist(), counts.tolist(), strict=True):
        contents[pair // len(totals)].append((pair % len(totals), samples))

    # The share of each class that each part still lacks.
    lacking = [[size / len(groups)] * len(totals) for size in sizes]
    empty, parts = list(wanted), np.zeros(count, np.int64)
    for done, group in enumerate(_permutation(count, seed, 2).tolist()):
        choices = empty if len(empty) == count - done else wanted
        needs = [
            math.fsum(lacking[part][label] * n / totals[label] for label, n in contents[group])
            for part in choices
        ]
        parts[group] = part = choices[needs.index(max(needs))]
        empty = [other for other in empty if other != part]
        for label, samples in contents[group]:
            lacking[part][label] -= samples / totals[label]
    return parts[groups]


def split_indices(
    sizes: list[int], seed: int, classes: Integers | None, groups: Integers | None
) -> list[Integers]:
    """Returns each part's indices, in ascending order."""
    seed, total = operator.index(seed), sum(sizes)
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2^64 - 1, not {seed}")
    classes = np.zeros(total, np.int64) if classes is None else classes
    if groups is not None and total:
        parts = _deal_groups(groups, classes, sizes, seed)
    else:
        # The classes follow each other in a random order, and so do the samples of each.
        order = _permutation(total, seed, 0)
        places = _permutation(int(classes.max(initial=0)) + 1, seed, 1)[classes[order]]
        parts = _deal_evenly(order[np.argsort(places, kind="stable")], sizes)
    return [np.flatnonzero(parts == part).astype(np.int64) for part in range(len(sizes))]
