"""Loaders that stand in for those of PIPs and PIPs++, on the cache of compile_odyssey.py.

Workers assemble, crop and recolour the clips. A `map` function then picks each clip's tracks, and
asks for another clip if too few are good, so `gotit` is always true.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from occluders import Clip, Occluders, values_at

import dlcache
from dlcache import transforms as T
from dlcache import views
from dlcache.torch import DataLoader

Sample = dict[str, NDArray[Any]]

# How many pixels an augmented clip may drift within its frames, in either direction.
DRIFT = 12


class Batches:
    """Yields (sample, gotit). A thread prepares the next batch while the current one trains."""

    def __init__(
        self,
        clips: dlcache.Dataset,
        finish: Callable[[Clip, np.random.Generator], Sample | None],
        **options: Any,
    ) -> None:
        def step(sample: Sample, rng: np.random.Generator) -> Sample | None:
            points, visible = sample["tracks"][..., :2] - 0.5, sample["tracks"][..., 2] > 0
            return finish(
                Clip(sample["image"], sample["mask"], points, visible, sample["valid"]), rng
            )

        self.loader = DataLoader(clips, map=step, memory_format="channels_last", **options)

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[tuple[dict[str, torch.Tensor], torch.Tensor]]:
        batches = iter(self.loader)
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(lambda: next(batches, None))
            while batch := coming.result():
                coming = thread.submit(lambda: next(batches, None))
                yield batch, torch.ones(len(batch.pop("index")), dtype=torch.bool)


def pips2(
    frames: dlcache.Dataset,
    batch_size: int = 2,
    *,
    S: int = 38,
    N: int = 64,
    crop_size: tuple[int, int] = (512, 896),
    strides: Sequence[int] = (1, 2),
    use_augs: bool = True,
    **options: Any,
) -> Batches:
    """For both trainers of PIPs++. `options` are those of `dlcache.torch.DataLoader`."""

    def finish(clip: Clip, rng: np.random.Generator) -> Sample | None:
        if use_augs and rng.random() < 0.2:
            erase(clip, 0.2, (20, 300), rng)
        clip.visible &= clip.within(1)
        clip.valid &= clip.within(-65)
        good = clip.visible & clip.valid
        clip.keep(good[0] & good[1] & (good.sum(0) >= max(S**0.5, 2)))
        clip.keep(is_smooth(clip.points / max(crop_size)) & ~is_on_an_edge(clip))
        if clip.points.shape[1] < N:
            return None
        motion = (clip.points[-1] - clip.points[0]) / (S - 1)
        clip.keep(far_apart(np.hstack([clip.points[0], motion]), N, rng))
        points = clip.points.clip(-64, np.array(crop_size[::-1], np.float32) + 64)
        tracks = np.dstack([points, clip.visible, clip.valid])
        return {
            "rgbs": np.moveaxis(clip.images, -1, 1),
            "masks": clip.masks[:, None],
            "trajs": points,
            "visibs": tracks[..., 2],
            "valids": tracks[..., 3],
            "track_g": tracks,
        }

    plain = T.RandomChoice([crop(crop_size), T.Resize(crop_size, antialias=False)])
    colours = [
        T.RandomApply([T.GaussianNoise(sigma=(0.012, 0.028))], 0.2),
        T.RandomApply([T.MotionBlur()], 0.2),
        T.RandomApply([T.ColorJitter(0.2, 0.2)], 0.5),
        T.RandomApply([T.RandomHSV(0.11, 0.12, 0.08)], 0.3),
    ]
    steps = [T.RandomChoice([zoom(crop_size, 0.4), plain], [0.7, 0.3]), T.RandomApply(colours, 0.8)]
    moving: dict[str, Any] = {"reverse": 0.5, "drift": DRIFT} if use_augs else {}
    clips = views.Clips(
        frames, S, stride=2, dilation=strides, tracks=["tracks", "valid"], skip_short=True, **moving
    )
    options.setdefault("transforms", steps if use_augs else [plain])
    return Batches(clips, finish, batch_size=batch_size, **options)


def pips(
    frames: dlcache.Dataset,
    batch_size: int = 4,
    *,
    S: int = 8,
    N: int = 768,
    crop_size: tuple[int, int] = (384, 512),
    occluders: int = 12,
    use_augs: bool = True,
    **options: Any,
) -> Batches:
    """For train.py of PIPs. `options` are those of `dlcache.torch.DataLoader`."""
    others = Occluders(frames, S)

    def finish(clip: Clip, rng: np.random.Generator) -> Sample | None:
        clip.keep(clip.visible[0])
        layers = others.add(clip, occluders, rng)
        if use_augs:
            erase(clip, 0.9, (2, 100), rng)
        clip.visible &= clip.within(0)
        clip.keep(clip.valid.all(0) & clip.visible[0] & clip.visible[1:].any(0))
        if clip.points.shape[1] < N:
            return None
        clip.keep(rng.choice(clip.points.shape[1], N, replace=False))
        return {
            "rgbs": np.moveaxis(clip.images, -1, 1),
            "occs": layers[:, None],
            "masks": clip.masks[:, None].astype(np.float32),
            "trajs": clip.points,
            "visibles": clip.visible.astype(np.float32),
            "valids": clip.valid.astype(np.float32),
        }

    steps = [
        zoom(crop_size, 0.1),
        T.RandomApply([T.ColorJitter(0.2, 0.2, 0.2, 0.08)]),
        T.RandomApply([T.GaussianBlur(11)]),
    ]
    clips = views.Clips(
        frames, S, drift=DRIFT * use_augs, tracks=["tracks", "valid"], skip_short=True
    )
    options.setdefault("transforms", steps if use_augs else [crop(crop_size)])
    return Batches(clips, finish, batch_size=batch_size, **options)


def crop(size: tuple[int, int]) -> T.RandomCrop:
    return T.RandomCrop(size, pad_if_needed=True)


def zoom(size: tuple[int, int], least: float) -> T.Compose:
    """Crops the frames to at least the fraction `least` of their area, and then flips them."""
    shape = size[1] / size[0]
    part = T.RandomResizedCrop(size, (least, 1), (shape * 0.8, shape * 1.25), antialias=False)
    return T.Compose(
        [part, T.RandomHorizontalFlip(flip_index=()), T.RandomVerticalFlip(flip_index=())]
    )


def erase(clip: Clip, chance: float, sides: tuple[int, int], rng: np.random.Generator) -> None:
    """Fills up to ten rectangles with their mean colour, in any frame but the first."""
    size = np.array(clip.masks.shape[:0:-1])
    for t in 1 + np.flatnonzero(rng.random(len(clip.images) - 1) < chance):
        for _ in range(rng.integers(1, 11)):
            middle, reach = rng.integers(0, size), rng.integers(*sides, 2) // 2
            low, high = (middle - reach).clip(0), middle + reach
            patch = clip.images[t, low[1] : high[1], low[0] : high[0]]
            patch[:] = cv2.mean(patch)[:3]
            clip.visible[t] &= ~((clip.points[t] >= low - 0.5) & (clip.points[t] < high - 0.5)).all(
                -1
            )


def is_smooth(points: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether speed, acceleration and jerk stay within the limits of PIPs++."""
    smooth = np.ones(points.shape[1], bool)
    for limit in (0.4, 0.3, 0.1):
        points = np.diff(points, axis=0)
        smooth &= (np.linalg.norm(points, axis=-1) < limit).all(0)
    return smooth


def is_on_an_edge(clip: Clip) -> NDArray[np.bool_]:
    """Whether two objects meet where a track starts. 0 is a hole in the mask, and no object."""
    around = np.indices((5, 5)).reshape(2, -1).T - 2
    numbers = values_at(clip.masks[0], clip.points[0, :, None] + around)
    return np.asarray(((numbers != numbers.max(1, keepdims=True)) & (numbers != 0)).any(1))


def far_apart(places: NDArray[Any], count: int, rng: np.random.Generator) -> NDArray[Any]:
    """Farthest-point sampling, in a random order."""
    chosen, gaps = [rng.integers(len(places))], np.full(len(places), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, np.square(places - places[chosen[-1]]).sum(1))
        gaps[chosen[-1]] = -1
        chosen.append(gaps.argmax())
    return rng.permutation(chosen)
