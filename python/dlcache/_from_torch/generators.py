"""Notices draws from a program's random generators, and undoes those of a look at a sample."""

import contextlib
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from dlcache import _seeding
from dlcache._translation import library_of

GENERATORS = (
    random.Random,
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    torch.Generator,
)


def _numpy_state(state: Any) -> Any:
    if isinstance(state, dict):
        return [_numpy_state(member) for member in state.values()]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _state_of(generator: Any) -> Any:
    if isinstance(generator, torch.Generator):
        return generator.get_state().numpy().tobytes()
    if isinstance(generator, np.random.RandomState):
        return _numpy_state(generator.get_state(legacy=False))
    if isinstance(generator, random.SystemRandom):
        return None
    if isinstance(generator, random.Random):
        return generator.getstate()
    return _numpy_state(getattr(generator, "bit_generator", generator).state)


def states(own: Iterable[Any] = ()) -> list[Any]:
    """Returns a value that changes with any draw from the global generators, or from these."""
    of_numpy = _numpy_state(np.random.get_state(legacy=False))  # noqa: NPY002
    return [random.getstate(), of_numpy, *map(_state_of, (torch.default_generator, *own))]


def kept_by(dataset: Any) -> list[Any]:
    """Finds the generators of a dataset and its transforms, and those that its code names."""
    found = _seeding.own_generators([dataset, type(dataset).__getitem__])
    named = getattr(type(dataset).__getitem__, "__code__", None)
    for name in named.co_names if named else ():
        value = type(dataset).__getitem__.__globals__.get(name)
        found += [value.py_random] if library_of(value) == "albumentations" else []
    return found


def advance() -> None:
    """Draws from each global generator, as a random transform might."""
    random.random()
    np.random.random()  # noqa: NPY002
    torch.rand((), device="cpu")


@contextlib.contextmanager
def borrowed(seed: int | None = 0, own: Iterable[torch.Generator] = ()) -> Iterator[None]:
    """Seeds the global generators, and afterwards puts them and `own` back as they were."""
    of_torch = [(one, one.get_state()) for one in (torch.default_generator, *own)]
    of_python, of_numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002
        for generator, state in of_torch:
            generator.set_state(state)
