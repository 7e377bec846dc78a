"""The base class of transforms, and their classes, which are generated from the native catalog."""

import dataclasses
import enum
import json
from collections.abc import Mapping
from typing import Any

from dlcache import _core, _values
from dlcache.transforms._fill import split_dtype, split_fill


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@dataclasses.dataclass(frozen=True)
class Transform:
    """The base class of all transforms.

    A transform is immutable. Its constructor checks the parameters and expands their short forms,
    so `CenterCrop(224).size` is `(224, 224)`.
    """

    def __post_init__(self, *ignored: object) -> None:
        given = vars(self)
        if "fill" in given:
            fill, mask_fill = split_fill(given["fill"], given["mask_fill"], type(self).__name__)
            default = self.__dataclass_fields__["fill"].default
            object.__setattr__(self, "fill", default if fill is None else fill)
            object.__setattr__(self, "mask_fill", mask_fill)
        if isinstance(given.get("dtype"), Mapping):
            given["dtype"], given["mask_dtype"] = split_dtype(given["dtype"], given["mask_dtype"])
        if isinstance(given.get("format"), str):
            given["format"] = given["format"].lower()  # torchvision writes it in capitals.
        if type(self).__name__ == "MultiView" and isinstance(given["transforms"], list | tuple):
            given["transforms"] = [
                CLASSES["Compose"](view) if isinstance(view, list | tuple) else view
                for view in given["transforms"]
            ]
        described = _values.to_json(self._describe(), type(self).__name__)
        checked = json.loads(_core.check_transform(described))
        for member in dataclasses.fields(self):
            value = (
                list(getattr(self, member.name))
                if member.name == "transforms"
                else checked[member.name]
            )
            object.__setattr__(self, member.name, _as_tuples(value))

    def _describe(self) -> dict[str, Any]:
        described: dict[str, Any] = {"name": type(self).__name__}
        for member in dataclasses.fields(self):
            value = getattr(self, member.name)
            if member.name == "dtype" or (member.name == "mask_dtype" and value is not None):
                value = _values.dtype_name(value)
            elif member.name == "transforms":
                value = _describe_members(value)
            elif isinstance(value, enum.Enum):
                value = value.name.lower().replace("_", "-")
            described[member.name] = value
        return described


def _describe_members(steps: Any) -> list[dict[str, Any]]:
    """Describes nested transforms. One that is not native stands as an empty `Compose`."""
    if not isinstance(steps, list | tuple):
        raise TypeError(f"transforms must be a list or a tuple, not {steps!r:.80}")
    for step in steps:
        if not (isinstance(step, Transform) or callable(step)):
            raise TypeError(
                f"each item of transforms must be a transform or a callable, not {step!r:.80}"
            )
    return [
        step._describe() if isinstance(step, Transform) else {"name": "Compose", "transforms": []}
        for step in steps
    ]


def is_native(step: Any) -> bool:
    """Returns whether this is a dlcache transform that contains only dlcache transforms."""
    return isinstance(step, Transform) and all(map(is_native, getattr(step, "transforms", ())))


def _default_of(value: Any) -> Any:
    """Converts a native default: an empty list to None, and a list of one value to that value."""
    if isinstance(value, list) and len(value) < 2:
        return value[0] if value else None
    return _as_tuples(value)


def _make_class(name: str, doc: str, parameters: list[Any], defaults: dict[str, Any]) -> type:
    members: list[Any] = []
    for parameter, annotation, is_required, is_keyword_only in parameters:
        if parameter == "inplace":
            members.append((parameter, dataclasses.InitVar[bool], False))
            continue
        default = dataclasses.MISSING if is_required else _default_of(defaults[parameter])
        or_none = " | None" if default is None and not annotation.endswith("None") else ""
        member = dataclasses.field(default=default, kw_only=is_keyword_only)
        members.append((parameter, "Fill" if parameter == "fill" else annotation + or_none, member))
    made = dataclasses.make_dataclass(name, members, bases=(Transform,), frozen=True)
    made.__doc__, made.__module__ = doc.strip(), "dlcache.transforms"
    return made


# The class of each transform, by its name. The loader creates Callbacks for Python transforms.
CLASSES = {
    entry[0]: _make_class(*entry)
    for entry in json.loads(_core.describe_transforms())
    if entry[0] != "Callback"
}


def sometimes(p: float, step: Transform) -> list[Transform]:
    """Returns the shortest list of transforms that applies `step` with probability `p`."""
    return [] if p == 0 else [step if p == 1 else CLASSES["RandomApply"]([step], p)]
