"""Nested dicts, lists and tuples, as samples and batches are made of."""

import copy
import io
import pickle
from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any

import torch

# The keys and positions that lead to a value.
Place = tuple[Any, ...]


def members(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """Returns the keys or positions of a container with their values, or None for a leaf."""
    if isinstance(value, list | tuple):
        return enumerate(value)
    return value.items() if isinstance(value, MutableMapping) else None


def nodes(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yields the value and everything in it, with each container before its members."""
    yield place, value
    for key, member in members(value) or ():
        yield from nodes(member, (*place, key))


def leaves(value: Any) -> list[tuple[Place, Any]]:
    return [(place, node) for place, node in nodes(value) if members(node) is None]


def value_at(value: Any, place: Place) -> Any:
    for key in place:
        value = value[key]
    return value


def replaced(value: Any, place: Place, new: Any) -> Any:
    """Returns a copy of the containers that lead to the place, with `new` there."""
    if not place:
        return new
    changed = list(value) if isinstance(value, tuple) else copy.copy(value)
    changed[place[0]] = replaced(value[place[0]], place[1:], new)
    if isinstance(value, tuple):
        return getattr(type(value), "_make", type(value))(changed)
    return changed


def _make_tensor(array: Any, dtype: torch.dtype, kind: type, attributes: dict[str, Any]) -> Any:
    tensor = torch.from_numpy(array).to(dtype, copy=True)
    if kind is not torch.Tensor:
        tensor = tensor.as_subclass(kind)
        tensor.__dict__.update(attributes)
    return tensor


class _ValuePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # torch's own pickle of a tensor holds its address, and all of the storage that it views.
        if isinstance(value, torch.Tensor):
            plain = value.as_subclass(torch.Tensor).detach().contiguous()
            array = (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy()
            return _make_tensor, (array, value.dtype, type(value), vars(value))
        return NotImplemented


def encode(value: Any) -> bytes:
    """Returns a pickle that is the same for equal values, so it also serves to compare them."""
    stream = io.BytesIO()
    pickler = _ValuePickler(stream, protocol=4)
    pickler.fast = True  # Otherwise the bytes would tell which equal members are one object.
    pickler.dump(value)
    return stream.getvalue()
