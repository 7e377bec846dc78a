"""Notices draws from a program's random generators, and undoes those of a look at a sample."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch

from dlcache import _seeding

GENERATORS = (
    random.Random,
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    torch.Generator,
)
_HIDDEN_SOURCES = ((random, "_urandom"), (random.Random, "random"), (random.Random, "getrandbits"))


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
    return _seeding.own_generators([dataset, type(dataset).__getitem__])


@contextlib.contextmanager
def noticing_hidden_draws(on_draw: Callable[[], None]) -> Iterator[None]:
    """Reports this thread's use of generators that no search finds.

    Those are any `random.Random`, of which each step of Albumentations has one, and the system's
    entropy, which seeds a new generator such as `np.random.default_rng()`.
    """
    thread = threading.get_ident()

    def watched(draw: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if threading.get_ident() == thread:
                on_draw()
            return draw(*arguments)

        return call

    with contextlib.ExitStack() as stack:
        for owner, name in _HIDDEN_SOURCES:
            draw = getattr(owner, name)
            stack.callback(setattr, owner, name, draw)
            setattr(owner, name, watched(draw))
        yield


def advance() -> None:
    """Draws from each global generator, as a random transform might."""
    random.random()
    np.random.random()  # noqa: NPY002
    torch.rand((), device="cpu")


@contextlib.contextmanager
def borrowed(seed: int | None = 0, own: Iterable[torch.Generator] = ()) -> Iterator[None]:
    """Seeds the global generators, and afterwards puts them and `own` back as they were."""
    with _seeding.restored_globals(own):
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
        yield
