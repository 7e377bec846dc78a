"""Turns steps of torchvision, timm and Albumentations into native steps, where those are exact.

docs/reference/translation.md lists them. A library is imported only for a step that comes from it.
"""

import sys
from typing import Any

from dlcache import transforms as T

# Importing these enters their rules.
from dlcache._translation import (  # noqa: F401
    _albumentations_colour,
    _albumentations_containers,
    _albumentations_geometry,
    _timm,
    _torchvision_colour,
    _torchvision_forms,
    _torchvision_geometry,
)
from dlcache._translation._geometry_kept import keeps_geometry
from dlcache._translation._results import Container, Form, ImageState, Library, Translation
from dlcache._translation._rules import apply_rule, known_parameters
from dlcache._translation._stock import is_patched, library_of, unknown_parameters

__all__ = [
    "Container",
    "Form",
    "ImageState",
    "Library",
    "Translation",
    "keeps_geometry",
    "known_parameters",
    "library_of",
    "open_container",
    "translate",
]

# The native steps that leave the noise of an earlier erasing unclipped.
_KEEP_NOISE = (T.ToDtype, T.Normalize, T.SanitizeBoundingBoxes, T.ConvertBoundingBoxFormat)


def translate(step: Any, state: ImageState) -> Translation | None:
    """Returns the native form of a step that is no container, or None if it must run in Python.

    The caller binds the result, which checks the stored dtype and the order of the steps.
    """
    result = apply_rule(step, state)
    if isinstance(result, list):
        result = Translation(result, state.form)
    if not isinstance(result, Translation):
        return None
    if state.has_noise and not all(isinstance(one, _KEEP_NOISE) for one in result.steps):
        return None
    return result


def open_container(step: Any, state: ImageState) -> Container | None:
    """Returns the members of a step that does nothing but run them, or else None."""
    if type(step) is getattr(sys.modules.get("torch.nn"), "Sequential", None):
        is_plain = not is_patched(step) and not any(unknown_parameters(step, ["training"]))
        return Container("compose", list(step)) if is_plain else None
    result = apply_rule(step, state)
    return result if isinstance(result, Container) else None
