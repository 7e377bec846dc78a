"""A project's frames in a cache, with their labels as DeepLabCut reads them."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from deeplabcut.pose_estimation_pytorch import Task
from deeplabcut.pose_estimation_pytorch.data.image import load_image
from deeplabcut.pose_estimation_pytorch.data.utils import out_of_bounds_keypoints
from numpy.typing import NDArray

import dlcache
from dlcache import fields
from dlcache.integrations import _automatic

# DeepLabCut centres pixel i on i, and a cache on i + 0.5.
HALF_PIXEL = np.array([0.5, 0.5, 0], np.float32)


@dataclasses.dataclass(frozen=True)
class Frame:
    """One row of the project's table, in DeepLabCut's coordinates."""

    path: str
    image_id: int
    size: tuple[int, int]
    unique_keypoints: NDArray[np.float32]
    # For each animal that has a visible point. Boxes are x1, y1, x2, y2.
    keypoints: NDArray[np.float32]
    boxes: NDArray[np.float32]
    identities: NDArray[np.int64]
    categories: NDArray[np.int64]
    is_crowd: NDArray[np.int64]


@dataclasses.dataclass(frozen=True)
class Split:
    """Sample i of `data` is `frames[i]`."""

    frames: list[Frame]
    data: dlcache.Dataset
    # DeepLabCut's PoseDatasetParameters.
    parameters: Any


def open_splits(project: Any) -> dict[str, Split]:
    """The "train" and "test" frames of one of DeepLabCut's loaders. Shuffles share a cache."""
    parameters = project.get_dataset_parameters()
    listed = {}
    for mode in ("train", "test"):
        dataset = project.create_dataset(None, mode, Task.BOTTOM_UP)
        listed[mode] = [_read_frame(dataset, i) for i in range(len(dataset))]
    places = sorted(
        (frame.path, mode, i) for mode in listed for i, frame in enumerate(listed[mode])
    )
    schema = {
        "image": fields.Image(),
        "keypoints": fields.Keypoints((None, parameters.num_joints)),
        "boxes": fields.Boxes(),
        "identities": fields.Label(per_instance=True),
        # A top-down crop writes its place here.
        "window": fields.Target((4,)),
    }
    if parameters.num_unique_bpts:
        schema["unique_keypoints"] = fields.Keypoints(
            (parameters.num_unique_bpts,), per_instance=False
        )
    data = _automatic.ensure(
        "deeplabcut",
        [str(project.project_root.resolve()), project.model_cfg["data"]["bbox_margin"]],
        schema,
        [_item(listed[mode][i]) for _, mode, i in places],
        exact=True,  # Any frame may be another shuffle's test frame.
    )
    rows = {(mode, i): row for row, (_, mode, i) in enumerate(places)}
    return {
        mode: Split(frames, data.subset([rows[mode, i] for i in range(len(frames))]), parameters)
        for mode, frames in listed.items()
    }


def _read_frame(dataset: Any, index: int) -> Frame:
    image = dataset.images[index]
    size = int(image["height"]), int(image["width"])
    annotations = [dataset.annotations[i] for i in dataset.annotation_idx_map[image["id"]]]
    keypoints, unique, boxes, rest = dataset.extract_keypoints_and_bboxes(annotations, (*size, 3))

    def within_frame(points: NDArray[Any]) -> NDArray[np.float32]:
        kept = points.astype(np.float32)
        kept[out_of_bounds_keypoints(points, size), 2] = 0
        return kept

    return Frame(
        image["file_name"],
        image["id"],
        size,
        within_frame(unique),
        within_frame(keypoints),
        np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(np.float32),
        np.asarray(rest.get("individual_id", [-1] * len(boxes)), np.int64),
        np.asarray(rest["category_id"], np.int64),
        np.asarray(rest["iscrowd"], np.int64),
    )


def _item(frame: Frame) -> _automatic.Item:
    def stored(points: NDArray[np.float32]) -> NDArray[np.float32]:
        """A visible point in the frame's last half pixel stays inside it."""
        moved: NDArray[np.float32] = points + HALF_PIXEL
        visible = points[..., 2] > 0
        moved[visible, :2] = np.minimum(moved[visible, :2], frame.size[::-1])
        return moved

    labels = {
        "keypoints": stored(frame.keypoints),
        "boxes": frame.boxes,
        "identities": frame.identities,
        "window": np.zeros(4, np.float32),
    }
    if len(frame.unique_keypoints):
        labels["unique_keypoints"] = stored(frame.unique_keypoints)
    path = Path(frame.path).resolve()
    load = functools.partial(_load, frame)
    return _automatic.Item(f"{path.parent.name}/{path.name}", [path], load, labels, str(path))


def _load(frame: Frame) -> dict[str, Any]:
    try:
        return {"image": load_image(frame.path)}
    except cv2.error:
        raise dlcache.Error(
            f"OpenCV cannot read the frame {frame.path!r}. Extract it again, or remove its labels "
            "and create the training dataset again"
        ) from None
