"""torchvision's ImageFolder and CocoDetection, whose pixels depend on nothing but their files."""

import abc
import os
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dlcache._from_torch.caching import Contents
from dlcache._from_torch.pair_datasets import PairPart, split_transforms


class FilePart(PairPart):
    def __init__(self, dataset: Any, inner: Any, rows: NDArray[np.int64]) -> None:
        self._files = self.reading = self._list_files(inner)
        super().__init__(dataset, inner, rows)

    @abc.abstractmethod
    def _list_files(self, inner: Any) -> list[str]: ...

    def _first_image(self, row: int) -> Any:
        from PIL import Image

        with open(self._files[row], "rb") as file:
            return Image.open(file).convert("RGB")

    def _contents(self) -> Contents:
        import PIL.ImageFile

        decoder = PIL.__version__, PIL.ImageFile.LOAD_TRUNCATED_IMAGES
        origin = [os.path.abspath(self._inner.root), *decoder]
        return self._images(origin, file_of=self._files.__getitem__)


class FolderPart(FilePart):
    def _list_files(self, inner: Any) -> list[str]:
        return [os.fsdecode(file) for file, _ in inner.samples]

    def _target(self, row: int) -> Any:
        return self._inner.samples[row][1]

    def _decoding(self, row: int, image: Any) -> dict[str, Any]:
        return {"loader": lambda file: image}


class CocoPart(FilePart):
    def _list_files(self, inner: Any) -> list[str]:
        images = inner.coco.imgs
        return [os.path.join(inner.root, images[number]["file_name"]) for number in inner.ids]

    def _target(self, row: int) -> Any:
        return self._own_annotations(self._inner.ids[row])

    def _own_annotations(self, number: int) -> Any:
        """Returns a copy, since a transform or a collate_fn may change it."""
        return pickle.loads(pickle.dumps(self._inner._load_target(number)))

    def _transforms(self) -> tuple[Any, Any]:
        return split_transforms(self._inner.transforms)

    def _decoding(self, row: int, image: Any) -> dict[str, Any]:
        return {"_load_image": lambda number: image, "_load_target": self._own_annotations}

    def _has_plain_labels(self) -> bool:
        return False
