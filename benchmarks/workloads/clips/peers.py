"""The same clips from the JPEGs, in torch's loader."""

import random
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Context, Measures, time_stock_loader
from benchmarks.workloads.clips import videos
from benchmarks.workloads.clips.videos import BATCH, CROP, LENGTH


def with_opencv(file: str) -> Any:
    import cv2

    cv2.setNumThreads(0)  # The workers fill the cores already.
    frame: Any = cv2.imread(file, cv2.IMREAD_COLOR_RGB)
    return frame.transpose(2, 0, 1)


def with_pillow(file: str) -> Any:
    from PIL import Image

    return np.asarray(Image.open(file)).transpose(2, 0, 1)


def with_torchvision(file: str) -> Any:
    from torchvision import io

    return io.decode_jpeg(io.read_file(file), io.ImageReadMode.RGB).numpy()


# Each gives channels, height and width, in whatever order it has them in memory.
DECODERS = {"opencv": with_opencv, "pillow": with_pillow, "torchvision": with_torchvision}


class Clips:
    def __init__(self, folder: Path, decoder: str) -> None:
        self.decode = DECODERS[decoder]
        sequences = [sorted(map(str, video.iterdir())) for video in sorted(folder.iterdir())]
        self.clips = [
            frames[start : start + LENGTH]
            for frames in sequences
            for start in range(len(frames) - LENGTH + 1)
        ]

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> tuple[Any]:
        frames = [self.decode(file) for file in self.clips[index]]
        y, x = (random.randint(0, frames[0].shape[1 + axis] - CROP[axis]) for axis in (0, 1))
        clip = np.empty((LENGTH, 3, *CROP), np.uint8)
        for out, frame in zip(clip, frames, strict=True):
            out[:] = frame[:, y : y + CROP[0], x : x + CROP[1]]
        return (clip,)


def stock(context: Context, decoder: str, extra_workers: int) -> Measures:
    folder = videos.repeated(context)
    workers = context.threads + extra_workers
    return time_stock_loader(
        context, folder, Clips(folder, decoder), workers, batch_size=BATCH, shuffle=True
    )
