"""What all transforms share, and those that hold others."""

import dataclasses
import enum
import json
from collections.abc import Sequence
from typing import Any

from dlcache import _core, _values
from dlcache.transforms._fill import split_fill

Size = int | Sequence[int]
Numbers = float | Sequence[float]
Interpolation = str | enum.Enum


@dataclasses.dataclass(frozen=True)
class Transform:
    """The base of all transforms. Their parameters are checked and expanded when they are made."""

    def __post_init__(self) -> None:
        given = vars(self)
        if "fill" in given:
            fill, mask_fill = split_fill(given["fill"], given["mask_fill"], type(self).__name__)
            default = self.__dataclass_fields__["fill"].default
            object.__setattr__(self, "fill", default if fill is None else fill)
            object.__setattr__(self, "mask_fill", mask_fill)
        described = _values.to_json(self._describe(), type(self).__name__)
        checked = json.loads(_core.check_transform(described))
        for member in dataclasses.fields(self):
            value = (
                list(getattr(self, member.name))
                if member.name == "transforms"
                else checked[member.name]
            )
            object.__setattr__(self, member.name, tuple(value) if type(value) is list else value)

    def _describe(self) -> dict[str, Any]:
        described: dict[str, Any] = {"name": type(self).__name__}
        for member in dataclasses.fields(self):
            value = getattr(self, member.name)
            if member.name == "dtype":
                value = _values.dtype_name(value)
            elif member.name == "transforms":
                value = describe(value)
            elif isinstance(value, enum.Enum):
                value = value.name.lower().replace("_", "-")
            described[member.name] = value
        return described


def describe(transforms: Sequence[Transform] | None) -> list[dict[str, Any]]:
    steps = () if transforms is None else transforms
    if not isinstance(steps, list | tuple):
        raise TypeError(f"transforms must be a list of dlcache.transforms, not {steps!r:.80}")
    for step in steps:
        if not isinstance(step, Transform):
            raise TypeError(f"transforms must come from dlcache.transforms; {step!r:.80} does not")
    return [step._describe() for step in steps]


@dataclasses.dataclass(frozen=True)
class Compose(Transform):
    """Runs the transforms in order, as one."""

    transforms: Sequence[Transform]


@dataclasses.dataclass(frozen=True)
class RandomApply(Transform):
    """Runs all the transforms with probability `p`, and otherwise none."""

    transforms: Sequence[Transform]
    p: float = 0.5


@dataclasses.dataclass(frozen=True)
class RandomChoice(Transform):
    """Runs one of the transforms. `p` has a weight for each."""

    transforms: Sequence[Transform]
    p: Sequence[float] | None = None


def sometimes(p: float, step: Transform) -> list[Transform]:
    """The fewest steps that run this one with probability `p`."""
    return [] if p == 0 else [step if p == 1 else RandomApply([step], p)]
