"""Batches from the native loader, in the form that DeepLabCut's runners take."""

import abc
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache import transforms as T
from dlcache.integrations.deeplabcut._frames import HALF_PIXEL, Frame, Split
from dlcache.integrations.deeplabcut._recipe import Recipe
from dlcache.integrations.deeplabcut._targets import PREPARED
from dlcache.torch import DataLoader

_Labels = dict[str, NDArray[Any]]


class NativeBatches(abc.ABC):
    """`uploaded` names the arrays that go to the device. The options are a dlcache loader's."""

    def __init__(self, split: Split, uploaded: Sequence[str], device: str, **options: Any) -> None:
        self._split = split
        self._animals: int = split.parameters.max_num_animals
        # An image logger looks here for a frame to follow.
        self.dataset = [{"path": frame.path} for frame in split.frames]
        self._loader = DataLoader(
            split.data,
            device=dict.fromkeys(uploaded, device) if device.startswith("cuda") else None,
            distributed=False,
            **options,
        )

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._convert, self._loader)

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def config(self) -> dict[str, Any]:
        config = self._loader.config()
        return {"native": True} | config

    def verdict(self) -> str:
        return str(self._loader.stats()["verdict"])

    def close(self) -> None:
        self._loader.close()

    @abc.abstractmethod
    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        """From a native batch to DeepLabCut's."""

    def _frames(self, batch: dict[str, Any]) -> list[Frame]:
        return [self._split.frames[index] for index in batch["index"].tolist()]

    def _stack(self, frames: list[Frame], name: str, fill: int) -> NDArray[Any]:
        values = [getattr(frame, name) for frame in frames]
        stacked = np.full((len(frames), self._animals, *values[0].shape[1:]), fill, values[0].dtype)
        for rows, value in zip(stacked, values, strict=True):
            rows[: len(value)] = value
        return stacked

    def _assemble(
        self, frames: list[Frame], images: torch.Tensor, labels: _Labels
    ) -> dict[str, Any]:
        """`labels` has the keypoints, keypoints_unique, area and boxes."""
        with_centres = self._split.parameters.with_center_keypoints
        labels = labels | {
            "with_center_keypoints": np.full(len(frames), with_centres),
            "is_crowd": self._stack(frames, "is_crowd", 0),
            "labels": self._stack(frames, "categories", -1),
            "individual_ids": self._stack(frames, "identities", -1),
        }
        if with_centres:
            labels["keypoints"] = _with_centres(labels["keypoints"])
        return {
            "image": images,
            "image_id": torch.tensor([frame.image_id for frame in frames]),
            "path": [frame.path for frame in frames],
            "original_size": torch.tensor([(*frame.size, 3) for frame in frames]),
            "offsets": torch.zeros((len(frames), 2), dtype=torch.int64),
            "scales": torch.ones((len(frames), 2), dtype=torch.float64),
            "annotations": {name: torch.from_numpy(values) for name, values in labels.items()},
            "context": {},
        }


class BottomUpBatches(NativeBatches):
    """`targets` are rendered by the workers, and give the arrays called `maps`."""

    def __init__(
        self,
        split: Split,
        recipe: Recipe,
        targets: Sequence[T.RenderKeypoints],
        maps: Sequence[str],
        device: str,
        **options: Any,
    ) -> None:
        self._recipe, self._maps = recipe, maps
        self._moved = ["keypoints", "boxes"] if recipe.moves_labels else []
        if recipe.moves_labels and split.parameters.num_unique_bpts:
            self._moved.append("unique_keypoints")
        animals = split.parameters.max_num_animals
        rows = [T.PadInstances(animals, keep_lost=True)] if recipe.moves_labels else []
        super().__init__(
            split,
            ["image", *maps],
            device,
            transforms=[*recipe.steps, *rows, *targets],
            fields=["image", *self._moved, *(["identities"] if targets else [])],
            **options,
        )

    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        frames = self._frames(batch)
        images, shifts = self._cut_padding(batch["image"])
        converted = self._assemble(frames, images, self._annotations(batch, frames, shifts))
        if self._maps:
            converted["annotations"][PREPARED] = {name: batch[name] for name in self._maps}
        return converted

    def _cut_padding(self, images: torch.Tensor) -> tuple[torch.Tensor, NDArray[np.float32]]:
        """Also gives how far that padding moves each sample, in x and y."""
        shifts = np.zeros((len(images), 2), np.float32)
        if self._recipe.padding is None:
            return images, shifts
        rows, columns = self._recipe.margins
        height, width = images.shape[2] - 2 * rows, images.shape[3] - 2 * columns
        padded = []
        for i, image in enumerate(images):
            drawn = self._recipe.padding.update_params({}, image=np.empty((height, width, 0)))
            shifts[i] = drawn["pad_left"], drawn["pad_top"]
            down = slice(rows - drawn["pad_top"], rows + height + drawn["pad_bottom"])
            across = slice(columns - drawn["pad_left"], columns + width + drawn["pad_right"])
            padded.append(image[:, down, across])
        return torch.stack(padded), shifts

    def _geometry(self, batch: dict[str, Any], frames: list[Frame]) -> _Labels:
        """In DeepLabCut's coordinates, before the last padding. Spare rows hold anything."""
        labels = {
            "keypoints": self._stack(frames, "keypoints", 0),
            "boxes": self._stack(frames, "boxes", 0),
            "unique_keypoints": np.stack([frame.unique_keypoints for frame in frames]),
        }
        margins = np.array(self._recipe.margins[::-1], np.float32)
        for name in self._moved:
            values = batch[name].numpy()
            if name == "boxes":
                labels[name] = values - np.tile(margins, 2)
                continue
            points = labels[name] = values - HALF_PIXEL
            points[..., :2] -= margins
            if self._recipe.crops and self._recipe.size:
                outside = (points[..., :2] < 0) | (points[..., :2] >= self._recipe.size[::-1])
                points[outside.any(-1) & (points[..., 2] <= 0), :2] = np.nan
        return labels

    def _annotations(
        self, batch: dict[str, Any], frames: list[Frame], shifts: NDArray[np.float32]
    ) -> _Labels:
        labels = self._geometry(batch, frames)
        keypoints, unique, boxes = labels["keypoints"], labels["unique_keypoints"], labels["boxes"]
        keypoints[..., :2] += shifts[:, None, None]
        unique[..., :2] += shifts[:, None]
        boxes[..., 2:] -= boxes[..., :2]
        boxes[..., :2] += shifts[:, None]
        boxes[(boxes[..., 2:] <= 0).any(-1)] = 0
        area = np.maximum(boxes[..., 2], 1) * np.maximum(boxes[..., 3], 1)
        spare = np.arange(self._animals) >= [[len(frame.boxes)] for frame in frames]
        keypoints[spare] = area[spare] = 0
        return {
            "keypoints": keypoints,
            "keypoints_unique": unique if unique.size else np.zeros((len(frames), 0), np.float32),
            "area": area,
            "boxes": boxes,
        }


def _with_centres(keypoints: NDArray[np.float32]) -> NDArray[np.float32]:
    """Gives each animal one more point: the mean of its visible ones."""
    visible = keypoints[..., 2:] > 0
    count = visible.sum(-2, keepdims=True)
    total = np.where(visible, keypoints[..., :2], 0).sum(-2, np.float64, keepdims=True)
    centres = np.concatenate([total / np.maximum(count, 1), 2 * (count > 0)], -1)
    return np.concatenate([keypoints, centres.astype(np.float32)], -2)
