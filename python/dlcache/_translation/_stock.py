"""Tells whether a step is just as its library defines it, and imports no library to do so."""

import inspect
import sys
from collections.abc import Collection, Iterator
from typing import Any

from dlcache._translation._results import Library

# The modules that define each library's steps. The first match counts.
_MODULES: dict[str, Library] = {
    "torchvision.transforms.v2.": "torchvision.v2",
    "torchvision.transforms.": "torchvision",
    "timm.data.": "timm",
    "albumentations.": "albumentations",
}
# The packages whose code the methods of those steps consist of, decorators included.
_AUTHORS = ("torchvision", "torch", "timm", "albumentations", "albucore")


def _library_of_class(cls: type) -> Library | None:
    module = str(cls.__module__)
    return next((name for start, name in _MODULES.items() if module.startswith(start)), None)


def library_of(step: Any) -> Library | None:
    """Returns the library that defines the step's class, or else the nearest of its bases."""
    return next(filter(None, map(_library_of_class, type(step).__mro__)), None)


def stock_class(step: Any) -> tuple[Library, str] | None:
    """Returns the library and the name of the step's class, if the step runs only their code."""
    cls = type(step)
    library = _library_of_class(cls)
    if library is None or getattr(sys.modules.get(cls.__module__), cls.__name__, None) is not cls:
        return None
    return None if is_patched(step) else (library, cls.__name__)


def is_patched(step: Any) -> bool:
    """Whether the step has a hook, or a method that was replaced on it or on one of its classes."""
    own = getattr(step, "__dict__", {})
    if own.get("_forward_hooks") or own.get("_forward_pre_hooks"):
        return True
    if any(inspect.isroutine(getattr(type(step), name, None)) for name in own):
        return True
    return any(
        _is_foreign(getattr(member, "__func__", member))
        for cls in type(step).__mro__
        if _library_of_class(cls)
        for member in vars(cls).values()
    )


def _is_foreign(member: Any) -> bool:
    if not callable(member) or isinstance(member, type):
        return False
    # A wrapper can copy the name and the module of a function, but not its globals.
    module = member.__globals__.get("__name__", "") if inspect.isfunction(member) else ""
    return module.partition(".")[0] not in _AUTHORS


def unknown_parameters(step: Any, known: Collection[str]) -> Iterator[str]:
    """Yields the parameters of a function or an object that are not among `known`.

    An object's parameters are those of its constructor and its public attributes.
    """
    is_function = inspect.isroutine(step)
    signature = inspect.signature(step if is_function else step.__init__)
    names = [
        name
        for name, parameter in signature.parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    names += [] if is_function else [name for name in vars(step) if not name.startswith("_")]
    return (name for name in names if name not in known)
