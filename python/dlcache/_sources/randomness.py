"""Detects a dataset with random augmentation, since a cache would freeze one random result."""

import pickle
import random
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dlcache import _core

# This many repeats miss a transform of probability 0.5 once in 65,536 datasets.
_REPEATS = 16
# A dataset that draws random numbers may augment only rarely, so it is tried for longer.
_MAX_REPEATS, _MAX_SECONDS = 1000, 3
_RANDOM_STEP = re.compile(r"\b(Rand[A-Z]\w+|Random\w+|ColorJitter|\w+Augment\w*|AugMix)\(")
_ADVICE = (
    "A cache would freeze one random result and repeat it in every epoch. Pass the dataset to "
    "dlcache.build without its random transforms, and pass those to the loader as `transforms`"
)


def changed_sample_error(index: int) -> _core.Error:
    return _core.Error(f"sample {index} of the dataset changes each time it is read. {_ADVICE}")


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
    """Looks for random transforms by name, since an iterable may be readable only once."""
    for name in ("transform", "transforms"):
        if found := _RANDOM_STEP.search(repr(getattr(iterable, name, None))):
            raise _core.Error(f"the dataset's {name} includes {found[1]}. {_ADVICE}")
