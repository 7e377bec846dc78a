"""What Ultralytics and YOLOv5 share. Their datasets hold BGR images, and labels from 0 to 1."""

import dataclasses
import inspect
import os
import random
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dlcache import fields
from dlcache import transforms as T
from dlcache._dataset import Dataset
from dlcache.integrations import _automatic, _versions
from dlcache.integrations._notices import NotNativeError
from dlcache.presets._trainers import yolo_warp

# What both trainers add, each to one image in a hundred, if Albumentations is installed.
_RARE_STEPS = ("Blur", "MedianBlur", "ToGray", "CLAHE")
_RARE = 0.02
# The field with the height and width of each sample's batch, if training is rectangular.
RECT_SHAPE = "rect_shape"


def swap_red_and_blue(image: NDArray[Any]) -> NDArray[Any]:
    import cv2  # Several times as fast as NumPy at this, and both trainers need it.

    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.shape[2] == 3 else image


def cache_for(
    name: str,
    place: Any,
    settings: Any,
    schema: Mapping[str, fields.Field],
    files: Sequence[str],
    load: Callable[[int], Mapping[str, Any]],
    depends: Callable[[int], Any],
    *,
    exact: bool,
    cheap: Callable[[int], Mapping[str, Any]] = lambda number: {},
) -> Dataset:
    """`place` is the path of the images, or a list of those. Each place and `settings` has a cache.

    Both trainers read an image from a .npy file beside it, if there is one. `cheap` gives the
    fields that can change without the image being loaded again.
    """

    def item(number: int, file: str) -> _automatic.Item:
        read = [file, os.path.splitext(file)[0] + ".npy"]
        return _automatic.Item(file, read, lambda: load(number), cheap(number), depends(number))

    places = [os.path.abspath(path) for path in (place if isinstance(place, list) else [place])]
    items = [item(number, file) for number, file in enumerate(files)]
    return _automatic.ensure(name, [places, settings], schema, items, exact=exact)


def source_of(*code: Any) -> int:
    """A checksum of the trainer's functions or modules, which people edit."""
    return zlib.crc32("".join(map(inspect.getsource, code)).encode())


def checksum(files: Sequence[str], labels: Iterable[NDArray[Any]]) -> int:
    """Quick enough for each epoch, and valid within one process."""
    total = hash(tuple(files)) % 2**32
    for array in labels:
        total = zlib.crc32(array.tobytes() + b",", total)
    return total


@dataclasses.dataclass(frozen=True)
class Instances:
    """One image's labels. Boxes are centres and sizes."""

    classes: NDArray[Any]
    boxes: NDArray[Any]
    outlines: Sequence[NDArray[Any]] = ()
    keypoints: NDArray[Any] | None = None

    def in_pixels(self, height: int, width: int) -> dict[str, Any]:
        size = np.array([width, height], np.float32)
        # Ultralytics 8.4.180 accepts a slightly negative size, and its warp then drops that box.
        centres, halves = self.boxes[:, :2] * size, np.maximum(self.boxes[:, 2:], 0) * size / 2
        vertices = [
            np.column_stack([outline * size, np.full((len(outline), 2), (number, 0))])
            for number, outline in enumerate(self.outlines)
        ]
        values = {
            "classes": self.classes.reshape(-1, 1),
            "boxes": np.hstack([centres - halves, centres + halves]),
            "polygons": np.concatenate([np.empty((0, 4)), *vertices]),
        }
        if self.keypoints is not None:
            values["keypoints"] = self.keypoints * (width, height, 1)
        return values


def training_cache(
    name: str,
    dataset: Any,
    place: Any,
    settings: Any,
    instances: Callable[[int], Instances],
    *,
    channels: int = 3,
    keypoints: int = 0,
    rect_shapes: NDArray[Any] | None = None,
) -> Dataset:
    """The images as `dataset.load_image` gives them. From then on, that reads the cache."""
    dataset.ims = _NoImages()
    code = source_of(dataset.load_image)
    schema = {
        "image": fields.Image(channels=channels),
        # Of the file, and of the image.
        "sizes": fields.Array("int64", (2, 2)),
        "classes": fields.Array("float32", (None, 1), per_instance=True),
        "boxes": fields.Boxes(),
        "polygons": fields.Polygons(),
    } | ({"keypoints": fields.Keypoints((None, keypoints))} if keypoints else {})
    if rect_shapes is not None:
        schema[RECT_SHAPE] = fields.Target((2,))

    def load(number: int) -> dict[str, Any]:
        image, original, size = dataset.load_image(number)
        labels = instances(number).in_pixels(*size)
        return {"image": swap_red_and_blue(image), "sizes": (original, size), **labels}

    def depends(number: int) -> Any:
        return vars(instances(number)), code

    def shape(number: int) -> dict[str, Any]:
        return {} if rect_shapes is None else {RECT_SHAPE: rect_shapes[number].astype(np.float32)}

    files, exact = dataset.im_files, not dataset.augment
    data = cache_for(name, place, settings, schema, files, load, depends, exact=exact, cheap=shape)
    sizes = data.column("sizes").tolist()
    dataset.ims = CachedImages(data)
    dataset.im_hw0, dataset.im_hw = ([tuple(pair[i]) for pair in sizes] for i in (0, 1))
    return data


class _NoImages:
    """Is a dataset's list of decoded images while a cache is written, and keeps none of them."""

    def __getitem__(self, index: int) -> None:
        return None

    def __setitem__(self, index: int, image: Any) -> None:
        pass


class CachedImages:
    """Takes the place of the list in which a trainer's dataset holds decoded images."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return swap_red_and_blue(self._data.read(index, "image"))


def warp(
    size: int,
    degrees: float,
    translate: float,
    scale: float | Sequence[float],
    shear: float,
    perspective: float,
    *,
    rect: bool = False,
) -> list[T.Transform]:
    """From the trainers' settings, which may have either sign.

    With `rect`, each sample's output has the size in its field RECT_SHAPE.
    """
    low, high = scale if isinstance(scale, Sequence) else (1 - scale, 1 + scale)
    # The trainers show what lies beyond the horizon upside down, and the native warp does not show
    # it. Of that part, a mosaic's corner lands nearest to the output.
    if perspective and low < (2 * abs(perspective) * size - 1) * (0.5 + translate):
        raise NotNativeError("a `perspective` that is strong enough to turn the image upside down")
    output = RECT_SHAPE if rect else size
    return yolo_warp(output, abs(degrees), translate, (low, high), abs(shear), abs(perspective))


def rare_steps(composed: Any) -> list[Any]:
    """From a trainer's Albumentations pipeline, which may be None.

    The steps themselves are run, so all their parameters take effect.
    """
    if composed is None:
        return []
    known = (*_versions.ALBUMENTATIONS_COMMON, *_versions.ALBUMENTATIONS_COMPOSE)
    _versions.require_known(composed, known, p=1)
    steps = [step for step in composed.transforms if step.p > 0]
    for step in steps:
        if type(step).__name__ not in _RARE_STEPS or step.p > _RARE:
            raise NotNativeError(f"Albumentations' {type(step).__name__}")
    if getattr(composed, "seed", 0) is None:
        composed.set_random_seed(torch.initial_seed())
    return steps


def apply_rare_steps(steps: Sequence[Any], images: torch.Tensor) -> None:
    """Changes a few of a batch's images in place."""
    import cv2

    for planes in images.numpy() if steps and images.shape[1] in (1, 3) else ():
        if drawn := [step for step in steps if random.random() < step.p]:
            image = cv2.merge(list(planes[::-1])).reshape(*planes.shape[1:], -1)
            for step in drawn:
                image = step(image=image, force_apply=True)["image"]
            np.stack(cv2.split(image)[::-1], out=planes)


def image_files(batch: Mapping[str, Any], dataset: Any) -> tuple[str, ...]:
    return tuple(dataset.im_files[i] for i in batch["index"].tolist())


def image_numbers(batch: Mapping[str, Any]) -> NDArray[np.int64]:
    """For each instance of a native batch, its image's place in the batch."""
    counts = np.diff(batch["instance_offsets"].numpy())
    return np.repeat(np.arange(len(counts)), counts)


def relative_boxes(batch: Mapping[str, Any]) -> NDArray[np.float32]:
    """Centres and sizes, as shares of the image."""
    height, width = batch["image"].shape[2:]
    boxes = batch["boxes"].numpy() / np.array([width, height] * 2, np.float32)
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
