"""torchvision's ImageFolder and CocoDetection, whose pixels depend on nothing but their files."""

import abc
import os
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._from_torch import generators
from dlcache._from_torch.caching import Contents
from dlcache._from_torch.chains import NotNativeError, chains_of
from dlcache._from_torch.forms import RGB_PICTURE
from dlcache._from_torch.inference import comparable
from dlcache._from_torch.layout import PLACEHOLDER, Layout, Link, UnexplainedError
from dlcache._from_torch.part import Part
from dlcache._from_torch.recording import is_transform_pair, shallow_copy

_FORMS = (("image", RGB_PICTURE),)
TRANSFORMED = Layout(_FORMS, ((0, (Link((0, 0), "image"),)),), (Link((0,), 0),))
_UNTRANSFORMED = Layout(_FORMS, (), (Link((0,), "image"),))


class FilePart(Part):
    """`inner` is the dataset itself, or the one that `wrap_dataset_for_transforms_v2` was given."""

    def __init__(self, dataset: Any, inner: Any, rows: NDArray[np.int64]) -> None:
        super().__init__(dataset, rows)
        self._inner = inner
        self._files = self.reading = self._list_files()
        self._target_transform: Any = None
        self.layout = _UNTRANSFORMED
        try:
            self._take_apart()
        except NotNativeError as obstacle:
            self.obstacle = str(obstacle)

    @abc.abstractmethod
    def _list_files(self) -> list[str]: ...

    @abc.abstractmethod
    def _target(self, row: int) -> Any: ...

    @abc.abstractmethod
    def _pair(self) -> tuple[Any, Any]:
        """Returns the transform of the image and that of the target."""

    @abc.abstractmethod
    def _decoding(self, image: Any) -> dict[str, Any]:
        """Returns the attributes with which the dataset takes this image in place of a file."""

    def _take_apart(self) -> None:
        transform, self._target_transform = self._pair()
        row = int(self.rows[0])
        if transform is not None:
            self.layout, self.results = TRANSFORMED, [transform(self._first_image(row))]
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
            raise NotNativeError(f"it {error}") from None
        if first != second or generators.states() != before:
            raise NotNativeError("its target_transform is random")

    def _split(self, joint: Any) -> tuple[Any, Any]:
        if joint is None:
            return None, None
        if not is_transform_pair(joint):
            raise NotNativeError("its `transforms` is given the target too")
        return joint.transform, joint.target_transform

    def _first_image(self, row: int) -> Any:
        from PIL import Image

        with open(self._files[row], "rb") as file:
            return Image.open(file).convert("RGB")

    def _contents(self) -> Contents:
        import PIL.ImageFile

        decoder = PIL.__version__, PIL.ImageFile.LOAD_TRUNCATED_IMAGES
        return Contents(
            "torch-" + type(self._inner).__name__.encode("ascii", "ignore").decode().lower()[:40],
            [os.path.abspath(self._inner.root), *decoder],
            len(self._files),
            dict(_FORMS),
            lambda row: {"image": self._first_image(row)},
            {},
            self._files.__getitem__,
        )

    def _from_cache(self, row: int, position: int) -> Any:
        assert self.cache is not None
        return self._with_image(row, RGB_PICTURE.restore(self.cache.data.read(position, "image")))

    def _with_image(self, row: int, image: Any) -> Any:
        inner = shallow_copy(self._inner, **self._decoding(image))
        is_wrapped = self.dataset is not self._inner
        return (shallow_copy(self.dataset, _dataset=inner) if is_wrapped else inner)[row]

    def _example_rest(self) -> Any:
        return PLACEHOLDER, self._target(int(self.rows[0]))

    def rests(self, rows: Sequence[int], fields: dict[str, Sequence[Any]]) -> list[Any]:
        targets = map(self._target, rows)
        if self._target_transform is not None:
            targets = map(self._target_transform, targets)
        return [(PLACEHOLDER, target) for target in targets]


class FolderPart(FilePart):
    def _list_files(self) -> list[str]:
        return [os.fsdecode(file) for file, _ in self._inner.samples]

    def _target(self, row: int) -> Any:
        return self._inner.samples[row][1]

    def _pair(self) -> tuple[Any, Any]:
        own = self._inner.transform, self._inner.target_transform
        if self.dataset is self._inner:
            return own
        if own != (None, None):
            raise NotNativeError("both it and the dataset that it wraps have transforms")
        return self._split(self.dataset.transforms)

    def _decoding(self, image: Any) -> dict[str, Any]:
        return {"loader": lambda file: image}


class CocoPart(FilePart):
    def _list_files(self) -> list[str]:
        root, images = self._inner.root, self._inner.coco.imgs
        return [os.path.join(root, images[number]["file_name"]) for number in self._inner.ids]

    def _target(self, row: int) -> Any:
        return self._own_annotations(self._inner.ids[row])

    def _own_annotations(self, number: int) -> Any:
        """Returns a copy, since a transform or a collate_fn may change it."""
        return pickle.loads(pickle.dumps(self._inner._load_target(number)))

    def _pair(self) -> tuple[Any, Any]:
        return self._split(self._inner.transforms)

    def _decoding(self, image: Any) -> dict[str, Any]:
        return {"_load_image": lambda number: image, "_load_target": self._own_annotations}

    def _has_plain_labels(self) -> bool:
        return False
