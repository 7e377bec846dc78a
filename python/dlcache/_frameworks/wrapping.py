"""Wrapping a framework's method, and refusing what would drop a loader's transforms."""

import functools
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from dlcache._frameworks import is_transformed
from dlcache._loader import Loader


def wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a method by one that calls `wrapper` with the original and then the arguments."""
    original = getattr(owner, name, None)
    if original is None:
        warnings.warn(
            f"this release of {owner.__module__.partition('.')[0]} has no {owner.__name__}.{name}, "
            "so it cannot divide a dlcache loader among ranks, or resume one. Install a release "
            "that dlcache's manual lists under Trainers",
            stacklevel=1,
        )
        return
    setattr(owner, name, _wrapped(original, wrapper))


def wrap_function(original: Callable[..., Any], wrapper: Callable[..., Any]) -> None:
    """Does the same for a function, in every module that has imported it under any name."""
    wrapped = _wrapped(original, wrapper)
    for module in list(sys.modules.values()):
        # A lazy module loads when it is asked for any attribute, so this goes round that.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            names.update({name: wrapped for name, one in names.copy().items() if one is original})


def _wrapped(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    return wrapped


def check_dataset(dataset: Any, remedy: str) -> None:
    """Raises if a torch DataLoader around this would not give what a loader of dlcache does."""
    if isinstance(dataset, Loader):
        raise TypeError(f"a dlcache loader is no dataset, since it makes whole batches. {remedy}")
    if is_transformed(dataset):
        raise ValueError(
            "this dataset belongs to a dlcache loader that has transforms, and torch's DataLoader "
            f"would give its samples without them. {remedy}. If you do want them as they are "
            "stored, open the cache as another Dataset"
        )
