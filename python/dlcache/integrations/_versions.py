"""Keeps an integration to the releases and the transforms of its trainer that it understands."""

import inspect
import re
from collections.abc import Iterable
from typing import Any

from dlcache.integrations._notices import NotNativeError

# What every Albumentations transform or pipeline may hold, besides the parameters of its own kind.
ALBUMENTATIONS_COMMON = (
    "additional_targets", "always_apply", "applied_in_replay", "check_each_transform",
    "deterministic", "invalid_args", "is_check_args", "is_check_shapes", "main_compose", "p",
    "params", "processors", "py_random", "random_generator", "replay_mode", "save_applied_params",
    "save_key", "seed", "strict",
)  # fmt: skip
ALBUMENTATIONS_COMPOSE = ("transforms", "bbox_params", "keypoint_params", "mask_interpolation")


def require_version(trainer: str, installed: str, oldest: str) -> None:
    """Raises ImportError if the installed release of `trainer` is older than `oldest`."""
    if _release(installed) < _release(oldest):
        raise ImportError(
            f"dlcache serves {trainer} {oldest} and later, but {trainer} {installed} is installed. "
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
    is_function = inspect.isroutine(step)
    title = (step if is_function else type(step)).__name__
    signature = inspect.signature(step if is_function else step.__init__)
    names = [
        name
        for name, parameter in signature.parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    names += [] if is_function else [name for name in vars(step) if not name.startswith("_")]
    known = {*handled, *assumed}
    for name in names:
        if name not in known:
            raise NotNativeError(f"the parameter `{name}` of {title}")
    for name, value in assumed.items():
        given = getattr(step, name, value)
        if given is not value and (value is None or given != value):
            raise NotNativeError(f"{title} with {name}={given!r:.80}")
