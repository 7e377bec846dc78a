"""Notices a dataset that augments, whose first random draw a cache would keep for good."""

import pickle
import random
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dlcache import _core

# This many repeats miss a step of probability 0.5 once in 65,536 datasets.
_REPEATS = 16
# A dataset that draws random numbers may apply its step rarely, so it is tried for longer.
_MAX_REPEATS, _MAX_SECONDS = 1000, 3
_RANDOM_STEP = re.compile(r"\b(Rand[A-Z]\w+|Random\w+|ColorJitter|\w+Augment\w*|AugMix)\(")
_ADVICE = (
    "A cache would keep one random draw for good. Give dlcache.build the dataset without its "
    "random "
    "transforms, and pass those to the loader as `transforms`"
)


def changed_sample_error(index: int) -> _core.Error:
    return _core.Error(
        f"sample {index} of the dataset differs from one reading to the next. {_ADVICE}"
    )


def _global_state() -> bytes:
    torch = sys.modules.get("torch")
    of_torch = torch.get_rng_state().numpy().tobytes() if torch else b""
    return pickle.dumps((random.getstate(), np.random.get_state(), of_torch))  # noqa: NPY002


def check_repeatable(digests: Sequence[tuple[int, str]], digest_of: Callable[[int], str]) -> None:
    """Reads samples again, and compares each with its digest from the first reading."""
    state, end = _global_state(), time.monotonic() + _MAX_SECONDS
    for repeat in range(_MAX_REPEATS):
        if repeat == _REPEATS and _global_state() == state:
            return
        if repeat >= _REPEATS and time.monotonic() > end:
            return
        index, first = digests[repeat % len(digests)]
        if digest_of(index) != first:
            raise changed_sample_error(index)


def check_transforms(iterable: Any) -> None:
    """An iterable may give its samples only once, so only its usual attributes can tell."""
    for name in ("transform", "transforms"):
        if found := _RANDOM_STEP.search(repr(getattr(iterable, name, None))):
            raise _core.Error(f"the dataset's {name} has {found[1]}. {_ADVICE}")
