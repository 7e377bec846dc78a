"""Wrapping a framework's method, and refusing what would drop a loader's transforms."""

import functools
import operator
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from dlcache._frameworks import is_transformed
from dlcache._loader import Loader


def wrap(module: ModuleType, path: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function or a method by one that calls `wrapper` with it and then the arguments.

    `path` is "function" or "Class.method".
    """
    try:
        original = operator.attrgetter(path)(module)
    except AttributeError:
        warnings.warn(
            f"this version of {module.__name__} has no {path}, so it may fail to shard a dlcache "
            "loader across ranks, or to resume one. Install the tested version, which dlcache's "
            "manual lists under 'Frameworks and trainers'",
            stacklevel=1,
        )
        return

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    owner, _, name = path.rpartition(".")
    if owner:
        setattr(getattr(module, owner), name, wrapped)
    else:
        _replace_everywhere(original, wrapped)


def _replace_everywhere(original: object, wrapped: object) -> None:
    """Other modules, and the program itself, may have imported a function under any name."""
    for module in list(sys.modules.values()):
        # A lazy module loads when it is asked for any attribute, so this goes round that.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            names.update({name: wrapped for name, one in names.copy().items() if one is original})


def check_dataset(dataset: Any, remedy: str) -> None:
    """Raises if a torch DataLoader around this would not give what a loader of dlcache does."""
    if isinstance(dataset, Loader):
        raise TypeError(
            "a dlcache loader cannot be used as a dataset, because it yields whole batches. "
            f"{remedy}"
        )
    if is_transformed(dataset):
        raise ValueError(
            "this dataset belongs to a dlcache loader that has transforms, and torch's DataLoader "
            f"would return its samples without applying them. {remedy}. If you do want the "
            "untransformed samples, open the cache again as a separate dlcache.Dataset"
        )
