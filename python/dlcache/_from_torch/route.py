"""What a converted loader gives the native one, and how it finishes that one's batches."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

from torch.utils.data import default_collate

from dlcache._dataset import Dataset
from dlcache._from_torch.parts import Parts
from dlcache._python_steps import Steps


class Route(abc.ABC):
    """Sample i of `data` stands for sample i of the original dataset."""

    data: Dataset
    fields: list[str]
    steps: Steps
    # If this is set, the native loader gives it single samples, and it makes the batch.
    collate: Callable[[list[Any]], Any] | None = None

    def __init__(self, parts: Parts, collate_fn: Callable[[list[Any]], Any]) -> None:
        self.parts = parts
        self._collate_fn = collate_fn
        if collate_fn is not default_collate:
            self.collate = self._collate

    def _collate(self, samples: list[Any]) -> Any:
        return self._collate_fn(self._samples(samples))

    @abc.abstractmethod
    def _samples(self, loaded: Sequence[dict[str, Any]]) -> list[Any]:
        """Returns the samples as the original dataset would give them."""

    @abc.abstractmethod
    def finish(self, batch: dict[str, Any], place: Callable[[Any], Any]) -> Any:
        """Without `collate`, this turns a native batch into the one of `default_collate`.

        `place` pins or uploads the tensors that are made on the CPU here.
        """

    @abc.abstractmethod
    def placement(self, device: Any) -> Any:
        """Returns the native loader's `device`. What that leaves on the CPU is moved afterwards."""

    @abc.abstractmethod
    def describe(self) -> list[str]:
        """Returns sentences that say what runs where."""
