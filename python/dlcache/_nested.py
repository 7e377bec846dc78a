"""Walks the tuples, lists and dicts that hold a sample's or a batch's values."""

import copy
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any


def map_leaves(value: Any, change: Callable[[Any], Any], *, tuples: type = tuple) -> Any:
    """Returns the same structure with each value changed. A plain tuple becomes `tuples`."""

    def walk(member: Any) -> Any:
        return map_leaves(member, change, tuples=tuples)

    if isinstance(value, Mapping):
        mapped = copy.copy(value) if isinstance(value, MutableMapping) else {}
        for key, member in value.items():
            mapped[key] = walk(member)
        return mapped
    if isinstance(value, tuple):
        make = getattr(value, "_make", tuples)
        return make(map(walk, value))
    return list(map(walk, value)) if isinstance(value, list) else change(value)
