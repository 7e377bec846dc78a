"""Batches what the last transform returns instead of an image, such as a pair of crops."""

import dataclasses
import io
import itertools
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._nested import map_leaves
from dlcache._python_steps import forms
from dlcache._sources.values import is_tensor


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """torch would write an archive of the tensor's whole storage, which is far slower."""
        if is_tensor(value) and type(value).__name__ == "Tensor":
            import torch

            if value.dtype != torch.bfloat16:
                return torch.from_numpy, (value.detach().numpy(),)
        return NotImplemented


def _as_array(leaf: Any) -> tuple[NDArray[Any], str]:
    """Returns the values, and the name of their dtype. bfloat16 travels as int16."""
    if is_tensor(leaf) and str(leaf.dtype) == "torch.bfloat16":
        import torch

        return leaf.detach().view(torch.int16).numpy(), "bfloat16"
    if is_tensor(leaf):
        leaf = leaf.detach().numpy()
    if not isinstance(leaf, np.ndarray | np.generic | int | float) or (
        np.asarray(leaf).dtype.kind not in "biufc"
    ):
        raise TypeError(
            f"the last transform returned {forms.describe_value(leaf)}, which cannot be batched. "
            "Make it return an image, or tensors, arrays and numbers. For anything else, pass a "
            "collate_fn"
        )
    return np.asarray(leaf), np.asarray(leaf).dtype.name


@dataclasses.dataclass(frozen=True)
class Results:
    """The structure that every sample's result has."""

    # The result with each array replaced by its number. It is None if results are pickled.
    skeleton: Any
    dtypes: list[str]

    @classmethod
    def of(cls, result: Any, *, pickled: bool) -> "Results":
        if pickled:
            return cls(None, ["uint8"])
        skeleton, arrays = _flatten(result)
        return cls(skeleton, [dtype for _, dtype in arrays])

    @property
    def names(self) -> list[str]:
        return [f"result_{number}" for number in range(len(self.dtypes))]

    def pack(self, result: Any) -> list[tuple[str, NDArray[Any], str]]:
        """Returns the name, the values and the dtype of each array that stands for the result."""
        if self.skeleton is None:
            stream = io.BytesIO()
            _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(result)
            return [(self.names[0], np.frombuffer(stream.getbuffer(), np.uint8), "uint8")]
        skeleton, arrays = _flatten(result)
        if skeleton != self.skeleton or [dtype for _, dtype in arrays] != self.dtypes:
            raise TypeError(
                "the last transform returned a different structure or different dtypes than it did "
                "for the dataset's first sample, so the results cannot be batched. Pass a "
                "collate_fn"
            )
        return [(name, *array) for name, array in zip(self.names, arrays, strict=True)]

    def unpack(self, values: dict[str, Any]) -> Any:
        """Takes the arrays out of a batch, or out of one sample if they are pickled."""
        arrays = [values.pop(name) for name in self.names]
        if self.skeleton is None:
            return pickle.loads(np.asarray(arrays[0]).data)
        return map_leaves(self.skeleton, arrays.__getitem__)


def _flatten(result: Any) -> tuple[Any, list[tuple[NDArray[Any], str]]]:
    """Tuples become lists, as they do in torch's default_collate."""
    arrays, numbers = [], itertools.count()

    def take(leaf: Any) -> int:
        arrays.append(_as_array(leaf))
        return next(numbers)

    return map_leaves(result, take, tuples=list), arrays
