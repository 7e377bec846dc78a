"""The table in which each of a library's classes has a rule that gives its native form."""

from collections.abc import Callable
from typing import Any, TypeVar

from dlcache._translation._results import Container, ImageState, Library, Translation
from dlcache._translation._stock import stock_class, unknown_parameters
from dlcache.transforms import Transform

# A list of native steps leaves the image's form as it is.
Result = list[Transform] | Translation | Container
_Rule = TypeVar("_Rule", bound=Callable[[Any, ImageState], Result])

_TABLE: dict[tuple[Library, str], tuple[Callable[[Any, ImageState], Result], set[str]]] = {}


def require(condition: object) -> None:
    """Ends a rule, and so leaves the step to Python, unless the condition holds."""
    if not condition:
        raise ValueError("the step has no native form")


class Rules:
    """Makes the decorators that enter rules for the classes of some libraries.

    Args:
        libraries: The libraries, such as both versions of torchvision.
        shared: The attributes that any of their steps may have, with spaces between them.
    """

    def __init__(self, *libraries: Library, shared: str = "") -> None:
        self._libraries = libraries
        self._shared = shared

    def __call__(self, classes: str, parameters: str = "") -> Callable[[_Rule], _Rule]:
        """`parameters` are all that the rule translates, checks, or knows to have no effect."""

        def enter(rule: _Rule) -> _Rule:
            known = {*parameters.split(), *self._shared.split()}
            for library in self._libraries:
                _TABLE.update({(library, name): (rule, known) for name in classes.split()})
            return rule

        return enter


def known_parameters(step: Any) -> set[str] | None:
    """Returns the parameters that the rule for a step knows, or None if it has no rule."""
    key = stock_class(step)
    return _TABLE[key][1] if key in _TABLE else None


def apply_rule(step: Any, state: ImageState) -> Result | None:
    """Returns the native form of a step, or None if it has none."""
    key = stock_class(step)
    if key not in _TABLE:
        return None
    rule, known = _TABLE[key]
    if any(unknown_parameters(step, known)):
        return None
    try:
        return rule(step, state)
    except (ValueError, TypeError, AttributeError, LookupError):
        # The rule or a native class refused a value, or this release keeps it somewhere else.
        return None
