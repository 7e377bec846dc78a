"""Entries that the package itself puts into a list of transforms."""

import dataclasses
from collections.abc import Callable
from typing import Any

from dlcache._translation import Form


@dataclasses.dataclass(frozen=True)
class StartsAs:
    """Says in which form the next step expects the image."""

    form: Form


@dataclasses.dataclass(frozen=True)
class WholeSample:
    """A last step, whose result takes the place of the images.

    The function is given the loaded images, masks and labels as arrays, with "index".
    """

    function: Callable[[dict[str, Any]], Any]
    name: str = "the transform"
