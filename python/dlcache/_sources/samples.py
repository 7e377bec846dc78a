"""Takes apart the tuples and dicts that a Python dataset gives."""

import dataclasses
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dlcache._sources import values
from dlcache._sources.columns import Place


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
