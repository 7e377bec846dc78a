"""torchvision's datasets whose samples are known to be an image and a target."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache._from_torch import generators
from dlcache._from_torch.caching import Contents
from dlcache._from_torch.chains import NotNativeError, chains_of
from dlcache._from_torch.forms import RGB_PICTURE, Form
from dlcache._from_torch.inference import comparable
from dlcache._from_torch.layout import PLACEHOLDER, Layout, Link, UnexplainedError
from dlcache._from_torch.part import Part
from dlcache._from_torch.recording import is_transform_pair, shallow_copy
from dlcache._sources.records import digest


def split_transforms(joint: Any) -> tuple[Any, Any]:
    """Returns the transform of the image and that of the target, from a dataset's `transforms`."""
    if joint is None:
        return None, None
    if not is_transform_pair(joint):
        raise NotNativeError("the dataset passes the target to its `transforms` too")
    return joint.transform, joint.target_transform


class PairPart(Part):
    """The targets are never cached, but taken from the dataset for each batch.

    `inner` is the dataset itself, or the one that `wrap_dataset_for_transforms_v2` was given.
    """

    _form = RGB_PICTURE

    def __init__(self, dataset: Any, inner: Any, rows: NDArray[np.int64]) -> None:
        super().__init__(dataset, rows)
        self._inner = inner
        self._target_transform: Any = None
        self.layout = Layout((("image", self._form),), (), (Link((0,), "image"),))
        try:
            self._take_apart()
        except NotNativeError as obstacle:
            self.obstacle = str(obstacle)

    @abc.abstractmethod
    def _target(self, row: int) -> Any: ...

    @abc.abstractmethod
    def _decoding(self, row: int, image: Any) -> dict[str, Any]:
        """Returns the attributes with which the dataset takes this image for that row."""

    def _transforms(self) -> tuple[Any, Any]:
        own = self._inner.transform, self._inner.target_transform
        if self.dataset is self._inner:
            return own
        if own != (None, None):
            raise NotNativeError("both the wrapper and the dataset inside it have transforms")
        return split_transforms(self.dataset.transforms)

    def _transformed_layout(self) -> Layout:
        return Layout((("image", self._form),), ((0, (Link((0, 0), "image"),)),), (Link((0,), 0),))

    def _take_apart(self) -> None:
        transform, self._target_transform = self._transforms()
        if transform is not None:
            self.layout = self._transformed_layout()
            self.results = [transform(self._first_image(int(self.rows[0])))]
        assert self.layout is not None
        arguments: list[Any] = [((PLACEHOLDER,), {})] * len(self.results)
        self.chains = chains_of(self.layout, [transform], arguments)
        if self._target_transform is not None:
            self._require_repeatable_targets()

    def _require_repeatable_targets(self) -> None:
        """The target's transform runs on the caller's thread, where nothing seeds it."""
        rows = self.rows[:: 1 + len(self.rows) // 32].tolist()
        before = generators.states()
        try:
            first, second = (comparable(self.rests(rows, {})) for _ in range(2))
        except UnexplainedError as error:
            raise NotNativeError(f"the dataset {error}") from None
        if first != second or generators.states() != before:
            raise NotNativeError("the dataset's target_transform is random")

    def _images(self, origin: Any, **details: Any) -> Contents:
        return Contents(
            type(self._inner).__name__,
            origin,
            len(self._inner),
            {"image": self._form},
            lambda row: {"image": self._first_image(row)},
            {},
            **details,
        )

    def _from_cache(self, row: int, position: int) -> Any:
        assert self.cache is not None
        return self._with_image(row, self._form.restore(self.cache.data.read(position, "image")))

    def _with_image(self, row: int, image: Any) -> Any:
        inner = shallow_copy(self._inner, **self._decoding(row, image))
        is_wrapped = self.dataset is not self._inner
        return (shallow_copy(self.dataset, _dataset=inner) if is_wrapped else inner)[row]

    def _example_rest(self) -> Any:
        return PLACEHOLDER, self._target(int(self.rows[0]))

    def rests(self, rows: Sequence[int], fields: dict[str, Sequence[Any]]) -> list[Any]:
        targets = map(self._target, rows)
        if self._target_transform is not None:
            targets = map(self._target_transform, targets)
        return [(PLACEHOLDER, target) for target in targets]


class CifarPart(PairPart):
    """Its images are one array, so a digest of that shows any change."""

    def __init__(self, dataset: Any, inner: Any, rows: NDArray[np.int64]) -> None:
        self._pixels = np.asarray(inner.data)
        self.reading = digest(self._pixels)
        super().__init__(dataset, inner, rows)

    @classmethod
    def takes(cls, dataset: Any) -> bool:
        """A program may have replaced the array by one that the dataset reads otherwise."""
        channels = (3,) if cls._form.axis else ()
        data = dataset.data
        is_bytes = str(getattr(data, "dtype", "")).endswith("uint8")
        return is_bytes and data.ndim >= 3 and tuple(data.shape[3:]) == channels

    def _target(self, row: int) -> Any:
        return self._inner.targets[row]

    def _first_image(self, row: int) -> Any:
        return self._form.restore(self._pixels[row])

    def _decoding(self, row: int, image: Any) -> dict[str, Any]:
        return {"data": {row: np.asarray(image)}}

    def _contents(self) -> Contents:
        return self._images(self.reading, version=self.reading)


class MnistPart(CifarPart):
    _form = Form("pil", "uint8", 1, None)

    def _target(self, row: int) -> Any:
        return int(self._inner.targets[row])

    def _decoding(self, row: int, image: Any) -> dict[str, Any]:
        return {"data": {row: torch.from_numpy(np.array(image))}}
