"""Batches for a top-down model, whose samples are crops around single animals."""

import dataclasses
from typing import Any

import numpy as np
import torch
from deeplabcut.pose_estimation_pytorch.data.utils import out_of_bounds_keypoints
from numpy.typing import NDArray

from dlcache import transforms as T
from dlcache.integrations._notices import NotNativeError
from dlcache.integrations.deeplabcut._frames import Frame, Split
from dlcache.integrations.deeplabcut._native import NativeBatches
from dlcache.integrations.deeplabcut._recipe import translate

_OF_ANIMALS = ("keypoints", "boxes", "identities", "categories", "is_crowd")


def _by_animal(split: Split) -> tuple[Split, list[int]]:
    """Returns a split with a sample for each animal, and each animal's number within its frame."""
    rows, numbers, frames = [], [], []
    for row, frame in enumerate(split.frames):
        for number in np.flatnonzero((frame.boxes[:, 2:] > frame.boxes[:, :2]).all(1)).tolist():
            own = {name: getattr(frame, name)[number : number + 1] for name in _OF_ANIMALS}
            rows.append(row)
            numbers.append(number)
            frames.append(dataclasses.replace(frame, **own))
    parameters = dataclasses.replace(split.parameters, individuals=split.parameters.individuals[:1])
    return Split(frames, split.data.subset(rows), parameters), numbers


class TopDownBatches(NativeBatches):
    """Stands in for `stock`, DeepLabCut's dataset. Raises NotNativeError if it would differ."""

    def __init__(self, stock: Any, whole: Split, device: str, **options: Any) -> None:
        split, numbers = _by_animal(whole)
        parameters = split.parameters
        listed = sorted(annotation["image_id"] for annotation in stock.annotations)
        if parameters.num_unique_bpts or listed != sorted(frame.image_id for frame in split.frames):
            raise NotNativeError("a top-down sample that is not an animal with a visible point")
        recipe = translate(stock.transform, split, top_down=True)
        if recipe.crops or recipe.padding is not None:
            setting = "crop_sampling" if recipe.crops else "auto_padding"
            raise NotNativeError(f"`{setting}` before a top-down crop")
        flips = [step for step in recipe.steps if isinstance(step, T.RandomHorizontalFlip)]
        self._twins = np.ravel([flip.flip_index or () for flip in flips]).astype(int)
        crop = T.CropToBox(
            parameters.top_down_crop_size[::-1],
            parameters.top_down_crop_margin,
            context=parameters.top_down_crop_with_context,
            window_field="window",
        )
        rows = T.PadInstances(1, keep_lost=True)
        super().__init__(
            split,
            ["image"],
            device,
            transforms=[*recipe.steps, T.SelectInstance(numbers), crop, rows],
            fields=["image", "boxes", "window"],
            matrix=True,
            **options,
        )

    def _convert(self, batch: dict[str, Any]) -> dict[str, Any]:
        frames, size = self._frames(batch), self._split.parameters.top_down_crop_size
        windows = batch["window"].numpy().astype(np.float64)[:, None]
        offsets, scales = windows[..., :2], (windows[..., 2:] - windows[..., :2]) / size
        keypoints = self._before_crop(frames, batch["matrix"].numpy(), offsets, scales)
        keypoints[..., :2] = (keypoints[..., :2] - offsets) / scales
        # DeepLabCut gives this test the width in place of the height, and so must its stand-in.
        keypoints[out_of_bounds_keypoints(keypoints, size), 2] = 0

        # The box had whole pixels of the frame, which rounding brings back.
        corners = np.rint(batch["boxes"].numpy() * np.tile(scales, 2))
        boxes = np.concatenate([corners[..., :2], corners[..., 2:] - corners[..., :2]], -1)
        boxes = np.clip(np.trunc(boxes / np.tile(scales, 2)), 0, size[0] - 1).astype(np.float32)
        if (lost := ~corners.any((1, 2))).any():
            keypoints[lost, :, :2] += offsets[lost]
            keypoints[lost, :, 2] = offsets[lost] = 0
            batch["image"][torch.from_numpy(lost)] = 0
        labels = {
            "keypoints": keypoints[:, None].astype(np.float32),
            "keypoints_unique": np.zeros((len(frames), 0), np.float32),
            "area": np.maximum(boxes[..., 2:], 1).prod(-1),
            "boxes": boxes,
        }
        return self._assemble(frames, batch["image"], labels) | {
            "offsets": torch.from_numpy(offsets[:, 0].astype(np.int64)),
            "scales": torch.from_numpy(scales[:, 0]),
        }

    def _before_crop(
        self,
        frames: list[Frame],
        matrices: NDArray[Any],
        offsets: NDArray[Any],
        scales: NDArray[Any],
    ) -> NDArray[np.float64]:
        """Returns each sample's points in its augmented frame.

        Native labels will not do, since DeepLabCut's crop scales points about another origin than
        it scales pixels, and hides them by another rule.
        """
        points = np.concatenate([frame.keypoints for frame in frames], dtype=np.float64)
        linear, shifts = matrices[:, :2, :2], matrices[:, None, :2, 2]
        if len(self._twins):
            mirrored = np.linalg.det(linear) < 0
            points[mirrored] = points[mirrored][:, self._twins]
        moved = (points[..., :2] + 0.5) @ linear.transpose(0, 2, 1) + shifts
        # The matrix is float32, and its error must not put a point on the frame's edge outside.
        points[..., :2] = np.round(moved * scales + offsets - 0.5, 3)
        for own, frame in zip(points, frames, strict=True):
            own[out_of_bounds_keypoints(own, frame.size), 2] = 0
        return points
