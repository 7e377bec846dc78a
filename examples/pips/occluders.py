"""Cuts objects out of other clips and pastes them over a clip, as in FlyingThings++."""

import dataclasses
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import dlcache

# The fractions of a frame that an occluder may cover.
SMALLEST, LARGEST = 0.002, 0.25
# Clips that are searched for each occluder.
ATTEMPTS = 10


@dataclasses.dataclass
class Clip:
    """Time is the first axis of every array. Pixel centres are at integer coordinates."""

    images: NDArray[np.uint8]
    masks: NDArray[np.uint8]
    points: NDArray[np.floating[Any]]
    visible: NDArray[np.bool_]
    valid: NDArray[np.bool_]

    def keep(self, tracks: NDArray[Any]) -> None:
        self.points = self.points[:, tracks]
        self.visible, self.valid = self.visible[:, tracks], self.valid[:, tracks]

    def within(self, margin: float) -> NDArray[np.bool_]:
        """Returns whether each point is at least `margin` inside the outermost pixel centres."""
        last = np.array(self.masks.shape[:0:-1]) - 1
        return np.asarray(((self.points >= margin) & (self.points <= last - margin)).all(-1))


def values_at(plane: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """Returns the value of the pixel nearest to each point, or 0 for a point outside."""
    size = np.array(plane.shape[::-1])
    pixels = np.rint(points.clip(-1, size)).astype(int)
    x, y = np.moveaxis(pixels.clip(0, size - 1), -1, 0)
    return np.asarray(plane[y, x] * ((pixels >= 0) & (pixels < size)).all(-1))


class Occluders:
    """Reads other clips' masks, and only the part of their images that an object covers."""

    def __init__(self, frames: dlcache.Dataset, length: int) -> None:
        self._frames, self._length = frames, length
        video = frames.column("video")
        self._firsts = np.flatnonzero(np.diff(video, prepend=-1))
        self._starts = np.flatnonzero(video[: len(video) - length + 1] == video[length - 1 :])

    def add(self, clip: Clip, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Pastes occluders, hides the points beneath them, and adds the occluders' own points.

        Returns how many occluders cover each pixel.
        """
        layers = np.zeros(clip.masks.shape, np.float32)
        for _ in range(count):
            if chosen := self._choose(layers[0].size, rng):
                self._paste(clip, layers, *chosen, rng)
        return layers

    def _choose(self, area: int, rng: np.random.Generator) -> tuple[int, int] | None:
        """Returns the first frame of a random clip, and the number of an object in it."""
        for start in rng.choice(self._starts, ATTEMPTS):
            mask = self._frames.read(start, "mask")
            shares = np.bincount(mask[::2, ::2].ravel()) * 4 / area
            objects = np.flatnonzero((shares[1:] >= SMALLEST) & (shares[1:] <= LARGEST)) + 1
            if len(objects):
                return int(start), int(rng.choice(objects))
        return None

    def _paste(
        self, clip: Clip, layers: NDArray[Any], start: int, number: int, rng: np.random.Generator
    ) -> None:
        frames = self._frames
        shapes = [(frames.read(start + t, "mask") == number) for t in range(self._length)]
        first = self._firsts[np.searchsorted(self._firsts, start, "right") - 1]
        times = slice(start - first, start - first + self._length)
        tracks, valid = frames.read(first, "tracks", times), frames.read(first, "valid", times)
        own = values_at(shapes[0], tracks[0, :, :2] - 0.5) & (tracks[0, :, 2] > 0)
        points, valid = tracks[:, own, :2] - 0.5, valid[:, own]
        visible = tracks[:, own, 2] > 0

        # The object's middle starts anywhere in the picture.
        size = np.array(layers.shape[:0:-1])
        box = np.array(cv2.boundingRect(shapes[0].view(np.uint8)))
        shift = rng.integers(0, size) - box[:2] - box[2:] // 2
        for t, shape in enumerate(shapes):
            clip.visible[t] &= ~values_at(shape, clip.points[t] - shift)
            visible[t] &= values_at(shape, points[t])
            # With one more pixel all round, for the soft edge.
            box = np.array(cv2.boundingRect(shape.view(np.uint8)))
            low = np.maximum(box[:2] - 1, 0).clip(-shift)
            high = np.minimum(box[:2] + box[2:] + 1, shape.shape[::-1]).clip(None, size - shift)
            if (high <= low).any():
                continue
            there = slice(low[1], high[1]), slice(low[0], high[0])
            (left, top), (right, bottom) = low + shift, high + shift
            here = t, slice(top, bottom), slice(left, right)
            cover = shape[there].astype(np.float32)
            soft = cv2.GaussianBlur(cover, (3, 3), 0)
            pixels = frames.read(start + t, "image", there)
            clip.images[here] = cv2.blendLinear(pixels, clip.images[here], soft, 1 - soft)
            layers[here] += cover
        clip.points = np.hstack([clip.points, (points + shift).astype(np.float32)])
        clip.visible, clip.valid = (
            np.hstack([clip.visible, visible]),
            np.hstack([clip.valid, valid]),
        )
