"""Keeps an integration to the releases and the transforms of its trainer that it understands."""

import inspect
import re
from collections.abc import Iterable
from typing import Any

from dlcache._translation._albumentations_arguments import SHARED
from dlcache._translation._stock import unknown_parameters
from dlcache.integrations._notices import NotNativeError

# What every Albumentations transform or pipeline may hold, besides the parameters of its own kind.
ALBUMENTATIONS_COMMON = (*SHARED, "additional_targets", "always_apply")
ALBUMENTATIONS_COMPOSE = ("transforms", "bbox_params", "keypoint_params", "mask_interpolation")


def require_version(trainer: str, installed: str, oldest: str) -> None:
    """Raises ImportError if the installed release of `trainer` is older than `oldest`."""
    if _release(installed) < _release(oldest):
        raise ImportError(
            f"dlcache needs {trainer} {oldest} or later, but {trainer} {installed} is installed. "
            f"Upgrade {trainer}"
        )


def _release(version: str) -> list[int]:
    """For example, [3, 0, 0] for "3.0.0rc13"."""
    return [int(number) for number in re.split(r"[^\d.]", version)[0].split(".") if number]


def require_known(step: Any, handled: Iterable[str] = (), /, **assumed: Any) -> None:
    """Raises NotNativeError if a trainer's transform has a parameter that dlcache would ignore.

    A later release may add a parameter, and nothing tells which of its values is harmless.

    Args:
        step: A function, or an object. An object's parameters are those of its constructor and
            its public attributes.
        handled: The parameters that the caller translates, or knows to have no effect.
        assumed: The parameters for which the native form fits only the given value.
    """
    title = (step if inspect.isroutine(step) else type(step)).__name__
    if unknown := next(unknown_parameters(step, {*handled, *assumed}), None):
        raise NotNativeError(f"the parameter `{unknown}` of {title}")
    for name, value in assumed.items():
        given = getattr(step, name, value)
        if given is not value and (value is None or given != value):
            raise NotNativeError(f"{title} with {name}={given!r:.80}")
