"""Seeds the random generators that users' code draws from, so that its results can be repeated."""

import contextlib
import functools
import gc
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from dlcache._user_code import is_users, names_in

# ruff: noqa: NPY002 (users' code draws from the legacy generator)

_Result = TypeVar("_Result")

# The search for a step's own generators goes this deep, and skips collections longer than this.
_MAX_DEPTH, _MAX_MEMBERS = 12, 256
# These refer to nothing but the few objects that they wrap.
_HOLDERS = (
    types.CellType, types.MethodType, types.BuiltinMethodType, functools.partial, staticmethod,
    classmethod, property,
)  # fmt: skip
_LIBRARIES = ("torch", "cv2", "albumentations")


def _seed_globals(seed: int) -> None:
    """NumPy and torch would make the same numbers of the same 32 bits, so each gets one half."""
    random.seed(seed)
    np.random.seed(seed >> 32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed & 0xFFFFFFFF)


@contextlib.contextmanager
def restored_globals(own: Iterable[Any] = ()) -> Iterator[None]:
    """On exit, restores Python's, NumPy's and torch's generators, and the torch ones in `own`."""
    torch = sys.modules.get("torch")
    of_torch = [(one, one.get_state()) for one in (torch.default_generator, *own)] if torch else []
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        for generator, state in of_torch:
            generator.set_state(state)


@contextlib.contextmanager
def seeded_globals(*key: int) -> Iterator[None]:
    """Seeds Python's, NumPy's and torch's generators from `key`, and restores them afterwards."""
    with restored_globals():
        _seed_globals(int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0]))
        yield


def _read_by(function: types.FunctionType) -> list[Any]:
    found = [*(function.__closure__ or ()), function.__defaults__, function.__kwdefaults__]
    if is_users(function.__globals__.get("__name__")):
        names = names_in(function.__code__)
        for value in map(function.__globals__.get, names):
            is_module = isinstance(value, types.ModuleType) and is_users(value.__name__)
            found += map(vars(value).get, names) if is_module else [value]
    return found


def _members(value: Any) -> list[Any]:
    """Returns what a step can reach through this object, short of whole modules."""
    if isinstance(value, types.FunctionType):
        return _read_by(value)
    if isinstance(value, type):
        own = (kind for kind in value.__mro__ if is_users(kind.__module__))
        return [member for kind in own for member in vars(kind).values()]
    if isinstance(value, dict | list | tuple):
        members = value.values() if isinstance(value, dict) else value
        return list(members) if len(value) <= _MAX_MEMBERS else []
    if isinstance(value, _HOLDERS):
        return gc.get_referents(value)
    if isinstance(value, types.ModuleType):
        return []
    named = dict(getattr(value, "__dict__", {}))
    if any(kind.__module__.startswith("albumentations.") for kind in type(value).__mro__):
        named |= {"random_generator": None, "py_random": None}  # A worker replaces these.
    slots = gc.get_referents(value) if hasattr(type(value), "__slots__") else []
    return [*named.values(), *(slot for slot in slots if type(slot) is not dict), type(value)]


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

    def __init__(self) -> None:
        # For each group of steps that has run, the generators that they keep.
        self._own: dict[int, list[Any]] = {}
        self._current: list[Any] = []
        self._libraries: list[str] = []
        self._seed = 0
        self._notice_imports()

    def run(self, steps: Any, seed: int, work: Callable[[], _Result]) -> _Result:
        """Seeds the generators and does the work, which calls these steps.

        A first call may import a library or make a generator, which then draws without the seed.
        The work is done again if so.
        """
        is_first = id(steps) not in self._own
        if is_first:
            self._own[id(steps)] = own_generators(steps)
        while True:
            self._current = self._own[id(steps)]
            self.seed(seed)
            result = work()
            if is_first:
                self._own[id(steps)], is_first = own_generators(steps), False
            if not self._notice_imports() and self._current == self._own[id(steps)]:
                return result

    def _notice_imports(self) -> bool:
        """Returns whether a library has been imported since the last call."""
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

    @functools.cached_property
    def _generator(self) -> np.random.Generator:
        """Making it takes longer than all the other seeding, so it waits until a step draws."""
        return np.random.default_rng(self._seed)

    def seed(self, seed: int) -> None:
        _seed_globals(seed)
        if "cv2" in self._libraries:
            sys.modules["cv2"].setRNGSeed(random.getrandbits(31))
        self._seed = seed
        vars(self).pop("_generator", None)
        for generator in self._current:
            _seed_own(generator, random.getrandbits(32))
