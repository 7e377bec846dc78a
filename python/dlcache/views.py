"""Datasets whose samples are windows of another's images, or clips of its frames.

A view stands wherever a `Dataset` does. What it draws at random, a loader draws anew in each epoch;
indexing it always gives the same.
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
    """A grid of windows that covers each scene, row by row. The last of each may overhang.

    A sample also has "scene", its index in the dataset, and "origin", its top and left there.

    Args:
        dataset: The scenes.
        size: Height and width, or one number for both.
        stride: From one window to the next, in the same form. None is the size.
        fill: The stored value of images beyond a scene's edge: a number, or one for each band. Or
            a dict of that by field, which may name masks too. Any other field has 0.
    """

    def __init__(
        self, dataset: Dataset, size: _Size, stride: _Size | None = None, *, fill: _Fill = 0
    ) -> None:
        _open(self, dataset, "Windows", size=size, stride=stride, fill=fill)


class RandomWindows(Dataset):
    """Windows anywhere, with every place in every scene equally likely.

    Args:
        dataset: The scenes.
        size: Height and width, or one number for both.
        count: Windows in an epoch, over all scenes.
        overhang: How many pixels a window may reach past an edge.
        fill: As for `Windows`, whose "scene" and "origin" a sample has too.
    """

    def __init__(
        self, dataset: Dataset, size: _Size, count: int, *, overhang: int = 0, fill: _Fill = 0
    ) -> None:
        _open(self, dataset, "RandomWindows", size=size, count=count, overhang=overhang, fill=fill)


class Clips(Dataset):
    """Runs of frames, with one draw of the transforms for all. Values gain a first axis for time.

    A sample also has "frame", each frame's index in the dataset.

    Args:
        dataset: The frames, sequence by sequence.
        length: Frames in a clip.
        stride: Frames from the start of one clip to that of the next.
        dilation: Frames from one of a clip to the next. Of several, one that fits is drawn.
        group: A sequence is a run of samples with one value in this field.
        reverse: The probability that a clip runs backwards.
        drift: Takes this many pixels off each edge, and lets what is left glide within the frame.
        tracks: Keypoints or arrays that a sequence's first sample holds for all its frames, with
            time as their first axis. They are sliced to the clip.
        skip_short: Leaves out sequences that are shorter than a clip, which are otherwise an error.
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
