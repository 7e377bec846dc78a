"""Entries that the package itself puts into a list of transforms."""

import dataclasses
from collections.abc import Callable
from typing import Any

from dlcache._translation import Form


@dataclasses.dataclass(frozen=True)
class StartsAs:
    """Declares the form in which the next transform expects the image."""

    form: Form


@dataclasses.dataclass(frozen=True)
class WholeSample:
    """A final transform, whose result replaces the images.

    The function receives a dict of the loaded images, masks and labels as arrays, and "index".
    """

    function: Callable[[dict[str, Any]], Any]
    name: str = "the transform"
