"""Datasets whose samples are windows of large images, or clips of consecutive frames.

A view copies no data, and works wherever a `Dataset` does. It cannot be made from another view. A
loader draws a view's random choices again in each epoch, but `view[i]` always returns the same
sample.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dlcache import _values
from dlcache._concat import as_dataset
from dlcache._dataset import Dataset, core_of

__all__ = ["Clips", "RandomWindows", "Windows"]

_Size = int | Sequence[int]
_Fill = float | Sequence[float] | Mapping[str, float | Sequence[float]]


def _open(view: Dataset, dataset: Dataset, name: str, **options: Any) -> None:
    dataset = as_dataset(dataset)
    core = core_of(dataset)
    if "fill" in options and not isinstance(options["fill"], Mapping):
        images = [key for key, field in dataset.fields.items() if field.kind == "image"]
        options["fill"] = dict.fromkeys(images, options["fill"])
    if "fill" in options:
        options["fill"] = {
            key: ["nan" if x != x else x for x in np.ravel(np.array(values, object))]
            for key, values in options["fill"].items()
        }
    view._adopt(core.view(_values.to_json({"name": name, **options}, name)), dataset)


class Windows(Dataset):
    """A grid of windows that covers each scene (a large image), row by row.

    The last window of a row or column may extend past the scene's edge. A window has its scene's
    fields, cropped to it, and reads only the tiles that it touches.

    Each sample has two more fields. "scene" is the scene's index in `dataset`, and "origin" is the
    window's top and left in the scene. If the dataset already has a field of such a name, they are
    called "view_scene" and "view_origin".

    Args:
        dataset: The dataset of scenes.
        size: The height and width of a window, or one number for both.
        stride: The distance from one window to the next, in the same form. The default is `size`,
            so that windows do not overlap.
        fill: The value of image pixels beyond the scene's edge, in the stored units. It is a
            number, NaN, or one number for each channel. A dict such as `{"mask": 255}` sets it for
            each field, and can name masks too. Fields that it does not name are filled with 0.
    """

    def __init__(
        self, dataset: Dataset, size: _Size, stride: _Size | None = None, *, fill: _Fill = 0
    ) -> None:
        _open(self, dataset, "Windows", size=size, stride=stride, fill=fill)


class RandomWindows(Dataset):
    """Windows at random positions, which a loader draws again in each epoch.

    Every position in every scene is equally likely, so larger scenes get more windows. Samples have
    the fields "scene" and "origin", as those of `Windows` do.

    Args:
        dataset: The dataset of scenes.
        size: The height and width of a window, or one number for both.
        count: The number of windows in an epoch, over all scenes.
        overhang: How many pixels a window may extend past a scene's edge. A window always extends
            past a scene that is smaller than it.
        fill: The value of pixels beyond the scene's edge, in the same forms as for `Windows`.
    """

    def __init__(
        self, dataset: Dataset, size: _Size, count: int, *, overhang: int = 0, fill: _Fill = 0
    ) -> None:
        _open(self, dataset, "RandomWindows", size=size, count=count, overhang=overhang, fill=fill)


class Clips(Dataset):
    """Short clips of the frames of videos or other sequences.

    Each value gains a first axis for time, so a batch of images is B x S x C x H x W for clips of S
    frames. All frames of a clip get the same augmentation. Each sample also has the field "frame",
    which holds each frame's index in `dataset`.

    Args:
        dataset: The dataset of frames. The frames of each sequence must be consecutive samples, and
            must have the same size.
        length: The number of frames in a clip.
        stride: The number of frames from the start of one clip to the start of the next.
        dilation: The spacing of the frames within a clip, where 1 takes every frame. If you pass
            several values, each clip draws one that fits in its sequence.
        group: The name of the field, a number or a text, that identifies a frame's sequence.
            Consecutive samples with the same value form one sequence.
        reverse: The probability that a clip runs backwards.
        drift: Simulates camera motion, before the transforms. Each frame is cropped to a window
            that is this many pixels smaller at every edge. During the clip, the window moves in a
            straight line between two random positions.
        tracks: The names of keypoint or array fields that cover a whole sequence, with time as
            their first axis. The sequence's first frame holds the whole array, and each clip gets
            its own time steps from it.
        skip_short: Skips sequences that are shorter than a clip. By default they raise an error.
    """

    def __init__(
        self,
        dataset: Dataset,
        length: int = 8,
        *,
        stride: int = 1,
        dilation: int | Sequence[int] = 1,
        group: str = "video",
        reverse: float = 0.0,
        drift: int = 0,
        tracks: str | Sequence[str] = (),
        skip_short: bool = False,
    ) -> None:
        dilation = list(dilation) if isinstance(dilation, range) else dilation
        timing = {"length": length, "stride": stride, "dilation": dilation, "reverse": reverse}
        _open(
            self,
            dataset,
            "Clips",
            group=group,
            drift=drift,
            tracks=tracks,
            skip_short=skip_short,
            **timing,
        )
