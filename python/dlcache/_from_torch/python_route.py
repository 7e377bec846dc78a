"""Worker processes make each whole sample with the dataset's own code."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from dlcache import _python_steps, fields
from dlcache._dataset import Dataset
from dlcache._from_torch import generators
from dlcache._from_torch.parts import Parts
from dlcache._from_torch.recording import read_aside
from dlcache._from_torch.route import Route
from dlcache._from_torch.structures import members, nodes
from dlcache._sources import link, values
from dlcache._sources.columns import Column
from dlcache._sources.records import Group, Records
from dlcache.integrations import _automatic


class _OnePixel(Records):
    def read(self, index: int, only_light: bool) -> link.Message:
        value, blob = values.encode_value(self.columns[0], np.zeros((1, 1, 1), np.uint8))
        return {"values": [value]}, [blob]


def _indices(count: int) -> Dataset:
    """Returns samples of one pixel, since the workers read the caches themselves."""
    field = fields.Image(channels=1)
    records = _OnePixel("a pixel", [Column("image", (), field)], [Group("", 1, version="1")])
    data = _automatic.ensure_records(
        "torch-indices", "", {"image": field}, 1, lambda _: {}, lambda *_: records, "raw"
    )
    return data.subset(np.zeros(count, np.int64))


def _is_numeric(sample: Any) -> bool:
    """Whether the native loader can collate it as `default_collate` would."""
    return all(
        type(node) in (dict, list, tuple) and len(node) > 0
        if members(node) is not None
        else isinstance(node, torch.Tensor | int | float)
        or (isinstance(node, np.ndarray | np.generic) and node.dtype.kind in "biuf")
        for _, node in nodes(sample)
    )


class _Reader:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        # The workers seed the generators that they find near a step.
        self.generators = [g for part in parts.parts for g in generators.kept_by(part.dataset)]

    def __call__(self, loaded: dict[str, Any]) -> Any:
        part, row = self._parts.locate(loaded["index"])
        return part.sample(row)


class PythonRoute(Route):
    def __init__(self, parts: Parts, collate_fn: Callable[[list[Any]], Any], reason: str) -> None:
        super().__init__(parts, collate_fn)
        self._reason = reason
        self.data, self.fields = _indices(len(parts.rows)), ["image"]
        with generators.borrowed():
            if not all(
                _is_numeric(read_aside(part.dataset, int(part.rows[0]))) for part in parts.parts
            ):
                self.collate = self._collate
        step = _python_steps.WholeSample(_Reader(parts), type(parts.dataset).__name__)
        self.steps = _python_steps.resolve(
            [step], self.data, self.fields, plain="pil", pickles=self.collate is not None
        )

    def _samples(self, loaded: Sequence[dict[str, Any]]) -> list[Any]:
        places = [self.parts.locate(one["index"]) for one in loaded]
        return [
            part.with_pictures(row, one["image"]) if part.is_cached(row) else one["image"]
            for (part, row), one in zip(places, loaded, strict=True)
        ]

    def finish(self, batch: dict[str, Any], place: Callable[[Any], Any]) -> Any:
        return batch["image"]

    def placement(self, device: Any) -> Any:
        return device

    def describe(self) -> list[str]:
        if any(part.cache for part in self.parts.parts):
            return [f"All transforms run in Python, on cached images, because {self._reason}."]
        return [f"Nothing is cached and all transforms run in Python, because {self._reason}."]
