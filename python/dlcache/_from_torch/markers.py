"""Small made-up results of a transform, by which its real results are traced into a sample."""

import copy
from typing import Any, Literal

import numpy as np
import torch

from dlcache._from_torch.forms import Form
from dlcache._from_torch.structures import leaves, nodes, replaced

# "noise" has every level of a byte. The others bring out work that depends on a result's values,
# size or length, such as dividing by its maximum or reading again if no box is left. "wide"
# has the integers, and "gaps" the floats, that mark missing values, which a dataset may replace.
Variant = Literal["noise", "dim", "blank", "empty", "wide", "gaps"]
VARIANTS: tuple[Variant, ...] = ("noise", "dim", "blank", "empty", "wide", "gaps")

_WIDE = (-1, -100, -9999, -32768, 256, 999, 32767, 65535)
_GAPS = (np.nan, np.inf, -np.inf, -9999, 65535)


def _values(shape: Any, is_float: bool, variant: Variant, rng: np.random.Generator) -> Any:
    levels = rng.permutation(int(np.prod(shape))).reshape(shape) % 256
    values = (levels - 100.25) * 3 if is_float else levels
    return values * 0 if variant == "blank" else values // 3 if variant == "dim" else values


def _leaf(value: Any, variant: Variant, rng: np.random.Generator) -> Any:
    if form := Form.of(value):
        sides = (24, 22) if variant in ("dim", "blank") else (18, 20)
        is_float = "float" in form.dtype
        values = _values((*sides, form.channels), is_float, variant, rng)
        if variant == ("gaps" if is_float else "wide"):
            values[0, :, 0] = np.resize(_GAPS if is_float else _WIDE, sides[1])
        return form.restore(values)
    if isinstance(value, torch.Tensor | np.ndarray):
        shape = tuple(value.shape)
        if shape:
            shape = (0 if variant == "empty" else max(shape[0], 1), *shape[1:])
        values = np.asarray(_values(shape, "float" in str(value.dtype), variant, rng) + 7)
        if isinstance(value, np.ndarray):
            return values.astype(value.dtype)
        made = torch.from_numpy(values).to(value.dtype).as_subclass(type(value))
        made.__dict__.update(vars(value))
        return made
    if isinstance(value, bool):
        return variant == "noise"
    if isinstance(value, int | float | str):
        return type(value)(rng.integers(1_000_000, 2_000_000))
    return copy.deepcopy(value)


def marker_for(result: Any, variant: Variant, number: int) -> Any:
    """Returns a value with the structure and the types of the result of the call of that number."""
    rng = np.random.default_rng([VARIANTS.index(variant), number])
    marker = result
    for place, value in leaves(result):
        marker = replaced(marker, place, _leaf(value, variant, rng))
    # The deepest lists come first, so that each place still exists.
    for place, value in reversed(list(nodes(marker))):
        if type(value) is list and not any(Form.of(leaf) for _, leaf in leaves(value)):
            marker = replaced(marker, place, [] if variant == "empty" else value or [number + 7])
    return marker
