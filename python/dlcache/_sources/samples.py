"""Takes apart the tuples and dicts that a Python dataset returns."""

import contextlib
import dataclasses
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._sources import values
from dlcache._sources.columns import Place, value_at


def plain(sample: Any) -> Any:
    """Returns a sample as a dict or a tuple. Named tuples and dataclasses keep their names."""
    if hasattr(sample, "_asdict"):
        return sample._asdict()
    if dataclasses.is_dataclass(sample) and not hasattr(sample, "shape"):
        return {field.name: getattr(sample, field.name) for field in dataclasses.fields(sample)}
    if isinstance(sample, Mapping) and not values.is_encoded_pair(sample):
        return sample
    return tuple(sample) if isinstance(sample, list | tuple) else (sample,)


def places_in(value: Any, place: Place = ()) -> Iterator[Place]:
    """Yields where each of a plain sample's values lies."""
    if isinstance(value, Mapping) and (not place or not values.is_encoded_pair(value)):
        for key, member in value.items():
            yield from places_in(member, (*place, key))
    elif isinstance(value, tuple) and (
        not place or not all(isinstance(one, numbers.Number | str | tuple | list) for one in value)
    ):
        for position, member in enumerate(value):
            yield from places_in(member, (*place, position))
    elif isinstance(value, list) and value and all(isinstance(one, Mapping) for one in value):
        yield from ((*place, key) for key in value[0])
    else:
        yield place


def shared_places(samples: Sequence[Any]) -> list[Place]:
    """A value that is None or an empty list may have members in another sample."""
    places = dict.fromkeys(place for sample in samples for place in places_in(sample))
    parents = {place[:length] for place in places for length in range(len(place))}
    return [place for place in places if place not in parents]


def name_at(place: Place) -> str:
    """Returns the key of a value in a dict, and nothing for one in a tuple."""
    return place[-1] if isinstance(place[-1], str) else ""


@dataclasses.dataclass(frozen=True)
class Seen:
    """The values that some samples have at one place. None of them is None."""

    place: Place
    values: list[Any]

    @classmethod
    def at(cls, probes: Sequence[Any], place: Place) -> "Seen":
        found = []
        for sample in probes:
            with contextlib.suppress(LookupError, TypeError):
                found.append(value_at(sample, place))
        return cls(place, [value for value in found if value is not None])

    @property
    def name(self) -> str:
        return name_at(self.place).lower()

    def arrays(self) -> list[NDArray[Any]]:
        """Returns nothing unless every value is a rectangular array of numbers."""
        with contextlib.suppress(ValueError, TypeError):
            arrays = [np.asarray(values.as_numpy(value)) for value in self.values]
            if all(array.dtype.kind in "biufc" for array in arrays):
                return arrays
        return []


def copied(value: Any) -> Any:
    """Returns a copy, since a dataset may reuse an array, list or image for its next sample."""
    if values.is_tensor(value):
        return value.detach().clone()  # A deep copy of a view would take all of its storage.
    if isinstance(value, Mapping):
        return {key: copied(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(copied, value))
    if isinstance(value, np.ndarray | bytearray) or values.is_picture(value):
        with contextlib.suppress(OSError, SyntaxError):  # A damaged picture is reported later.
            return value.copy()
    return value
