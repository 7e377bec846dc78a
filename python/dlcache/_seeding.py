"""Seeds the random generators that users' code draws from, so that its results can be repeated."""

import contextlib
import functools
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

# ruff: noqa: NPY002 (users' code draws from the legacy generator)

# The search for a step's own generators goes this deep, and skips collections longer than this.
_MAX_DEPTH, _MAX_MEMBERS = 8, 256
_LIBRARIES = ("torch", "cv2", "albumentations")


def _seed_globals(seed: int) -> None:
    """NumPy and torch would make the same numbers of the same 32 bits, so each gets one half."""
    random.seed(seed)
    np.random.seed(seed >> 32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed & 0xFFFFFFFF)


@contextlib.contextmanager
def seeded_globals(*key: int) -> Iterator[None]:
    """Seeds Python's, NumPy's and torch's generators from `key`, and restores them afterwards."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    _seed_globals(int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0]))
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])


def _members(value: Any) -> list[Any]:
    """Returns what a step can reach through this object, short of whole modules and classes."""
    if isinstance(value, dict | list | tuple):
        members = value.values() if isinstance(value, dict) else value
        return list(members) if len(value) <= _MAX_MEMBERS else []
    if isinstance(value, types.FunctionType):
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        return [*named, *(value.__closure__ or ()), value.__defaults__]
    if isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):
            return [value.cell_contents]
    if isinstance(value, types.MethodType | types.BuiltinMethodType):
        return [value.__self__, getattr(value, "__func__", None)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    package = str(type(value).__module__).partition(".")[0]
    if isinstance(value, types.ModuleType | type) or package == "albumentations":
        return []
    methods = [vars(type(value)).get(name) for name in ("__call__", "forward", "transform")]
    return [*getattr(value, "__dict__", {}).values(), *methods]


def own_generators(steps: Any) -> list[Any]:
    """Finds the generators that steps keep. Each worker would otherwise repeat the same draws."""
    torch = sys.modules.get("torch")
    kinds = (random.Random, np.random.Generator, np.random.RandomState)
    seen: dict[int, Any] = {}
    found, level = [], [steps]
    for _ in range(_MAX_DEPTH):
        fresh = {id(value): value for value in level if id(value) not in seen}
        seen |= fresh
        level = []
        for value in fresh.values():
            with contextlib.suppress(Exception):  # A proxy may raise whatever is asked of it.
                if isinstance(value, kinds) or (torch and isinstance(value, torch.Generator)):
                    found.append(value)
                else:
                    level += _members(value)
    return found


def _seed_own(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    elif isinstance(generator, random.Random | np.random.RandomState):
        generator.seed(seed)
    else:
        generator.manual_seed(seed)


class WorkerSeeds:
    """Seeds all generators of a worker process. It changes Albumentations' classes for good."""

    def __init__(self, steps: Any) -> None:
        self._own = own_generators(steps)
        self._libraries: list[str] = []
        self._generator = np.random.default_rng(0)
        self.notice_imports()

    def notice_imports(self) -> bool:
        """Returns whether a library has been imported since, which then drew without a seed."""
        fresh = [n for n in _LIBRARIES if n in sys.modules and n not in self._libraries]
        self._libraries += fresh
        if "torch" in fresh:
            sys.modules["torch"].set_num_threads(1)
        if "cv2" in fresh:
            sys.modules["cv2"].setNumThreads(1)
        if "albumentations" in fresh:
            self._share_with_albumentations()
        return bool(fresh)

    def _share_with_albumentations(self) -> None:
        """Each of its steps has generators of its own, and a step may hide inside any function."""
        module = sys.modules["albumentations"]
        for base in (module.BasicTransform, module.BaseCompose):
            base.random_generator = property(lambda _: self._generator, lambda *_: None)
            base.py_random = property(lambda _: random, lambda *_: None)

    def seed(self, seed: int) -> None:
        _seed_globals(seed)
        if "cv2" in self._libraries:
            sys.modules["cv2"].setRNGSeed(random.getrandbits(31))
        if "albumentations" in self._libraries:
            self._generator = np.random.default_rng(seed)
        for generator in self._own:
            _seed_own(generator, random.getrandbits(32))
