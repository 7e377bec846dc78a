"""A native dataset as plain data, from which another process opens the same versions of caches."""

import json
from typing import Any

from dlcache import _core

# How the dataset was made, the arguments of that, and the rows if it is a subset.
Recipe = tuple[str, tuple[Any, ...], Any]


def to_recipe(core: _core.Dataset) -> Recipe:
    described, rows = json.loads(core.describe()), core.subset_rows()
    options = json.dumps(described["options"])
    if parts := core.parts():
        return "concat", ([to_recipe(part) for part in parts], options), rows
    if described["view"]:
        return "view", (to_recipe(core.beneath()), json.dumps(described["view"])), rows
    return "open", (core.path(), options, core.manifest()), rows


def from_recipe(recipe: Recipe, opened: dict[Any, _core.Dataset]) -> _core.Dataset:
    """`opened` collects the caches, so that several subsets of one open it only once."""
    kind, arguments, rows = recipe
    if kind == "concat":
        parts = [from_recipe(part, opened) for part in arguments[0]]
        core = _core.Dataset.concat(parts, arguments[1])
    elif kind == "view":
        core = from_recipe(arguments[0], opened).view(arguments[1])
    else:
        if arguments not in opened:
            opened[arguments] = _core.Dataset.open(*arguments)
        core = opened[arguments]
    return core if rows is None else core.with_rows(rows)


def find_caches(core: _core.Dataset) -> list[_core.Dataset]:
    """Returns the datasets of single caches that this one reads, in order."""
    if parts := core.parts():
        return [found for part in parts for found in find_caches(part)]
    return find_caches(core.beneath()) if core.is_view() else [core]
