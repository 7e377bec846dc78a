"""The Python code that a loader runs, in its worker processes and on the caller's thread."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from dlcache import _values
from dlcache._mapped import MapFunction
from dlcache._output import Output
from dlcache._python_steps import Steps

CollateFunction = Callable[[list[Any]], Any]


@dataclasses.dataclass(frozen=True)
class Hooks:
    """These are the parts of a loader that its native configuration does not hold."""

    steps: Steps
    map: MapFunction | None
    collate_fn: CollateFunction | None
    output: Output | None

    def __post_init__(self) -> None:
        if self.map is not None and not callable(self.map):
            raise TypeError(
                f"map must be a function that takes (sample, rng), not {self.map!r:.80}"
            )
        if self.collate_fn is not None and not callable(self.collate_fn):
            raise TypeError(f"collate_fn must be a function, not {self.collate_fn!r:.80}")
        if self.map is not None and self.steps.results:
            raise ValueError(
                "map needs each sample's image, but the last Python transform returns something "
                "other than an image. Remove map, and do its work in that transform"
            )

    @property
    def collation(self) -> str:
        """Who puts a batch's samples together, in the native loader's words."""
        if self.map is not None:
            return "after_map"
        return "by_workers" if self.collate_fn is None else "by_caller"

    @property
    def ends_in_bfloat16(self) -> bool:
        results = self.steps.results
        if results is not None:
            return "bfloat16" in results[1].dtypes
        return _values.ends_in_bfloat16({"transforms": self.steps.described})

    def describe(self) -> dict[str, Any]:
        """Returns their entries in a configuration, which only notes that there is a function."""
        entries = {
            "map": self.map is not None,
            "collate_fn": self.collate_fn is not None,
            "output": self.output,
        }
        return {key: value for key, value in entries.items() if value}


def require_functions(config: Mapping[str, Any], **given: Any) -> None:
    """Refuses to rebuild a loader without a function that its configuration has noted."""
    has_steps = bool(_values.find_steps(config.get("transforms"), "Callback"))
    for name, value in given.items():
        if value is None and (has_steps if name == "transforms" else config.get(name)):
            what = "Python transforms" if name == "transforms" else f"{name} function"
            raise ValueError(
                f"a configuration cannot store the original loader's {what}. Pass {name}= to "
                "from_config()"
            )
