"""The arrays of a `MultiView`, which the native loader names "image.0", "image.1" and so on."""

from collections.abc import Mapping
from typing import Any

from dlcache import _core
from dlcache._plural import counted


class ViewArrays:
    """Converts between those names and a list under one name."""

    def __init__(self, core: _core.Loader) -> None:
        self._arrays = dict(core.view_arrays())
        self._fields = {part: name for name, parts in self._arrays.items() for part in parts}

    def field_of(self, array: str) -> str:
        """Returns "image" for "image.1", and any other name as it is."""
        return self._fields.get(array, array)

    def gather(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """Replaces the views' arrays by lists, with None for a view that lacks one."""
        for name, parts in self._arrays.items():
            if any(part in arrays for part in parts):
                arrays[name] = [arrays.pop(part, None) for part in parts]
        return arrays

    def scatter(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        """Undoes `gather` for what a map returns."""
        arrays = dict(sample)
        for name, parts in self._arrays.items():
            if isinstance(views := arrays.get(name), list | tuple):
                if len(views) != len(parts):
                    raise ValueError(
                        f"map received {counted(len(parts), 'view')} of {name!r}, but returned "
                        f"{len(views)}. It must return one value for each view"
                    )
                del arrays[name]
                arrays |= {part: view for part, view in zip(parts, views, strict=True) if part}
        return arrays
