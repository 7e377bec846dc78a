"""Compiles a folder of images, compares the loader's speed with torch's, and trains from the cache.

Without a folder, it generates a small dataset of shapes to classify.
"""

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from shapes import draw_shapes
from torch import nn
from torchvision.transforms import v2

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader

BATCH = 64
STEPS = 400


class ImageFiles(torch.utils.data.Dataset[dict[str, Any]]):
    """The same samples for torch's DataLoader, decoded from their files on every read."""

    def __init__(self, source: Path, data: dlcache.Dataset) -> None:
        self.paths = [source / str(data.key(i)) for i in range(len(data))]
        steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()]
        self.transform = v2.Compose(steps)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"image": self.transform(Image.open(self.paths[index]).convert("RGB"))}


def forever(loader: Iterable[Any]) -> Iterable[Any]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def images_per_second(loader: Iterable[Any]) -> float:
    batches = iter(forever(loader))
    next(batches)
    count, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < 4:
        count += len(next(batches)["image"])
    return count / seconds


def compare_speeds(source: Path, data: dlcache.Dataset) -> None:
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    with DataLoader(data, BATCH, shuffle=True, transforms=steps) as loader:
        workers, ours = loader.num_workers, images_per_second(loader)
    files = ImageFiles(source, data)
    stock = images_per_second(
        torch.utils.data.DataLoader(
            files, BATCH, True, num_workers=workers, persistent_workers=True
        )
    )
    print(f"\nA random crop to 224 px and a flip, with num_workers={workers}:")
    print(f"  torch DataLoader {stock:9,.0f} images/s")
    print(f"  dlcache          {ours:9,.0f} images/s, {ours / stock:.0f} times as fast\n")


def small_network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise([3, 16, 32, 64, 64]):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(training: dlcache.Dataset, held_out: dlcache.Dataset) -> None:
    to_float = [T.ToDtype(torch.float32, scale=True), T.Normalize(0.45, 0.25)]
    augment = [T.RandomResizedCrop(48, scale=(0.6, 1)), T.RandomHorizontalFlip(), *to_float]
    loader = DataLoader(training, BATCH, shuffle=True, transforms=augment)
    validation = DataLoader(held_out, BATCH, transforms=[T.Resize(52), T.CenterCrop(48), *to_float])

    model = small_network(len(training.classes))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, STEPS)
    for step, batch in zip(range(1, STEPS + 1), forever(loader), strict=False):
        loss = nn.functional.cross_entropy(model(batch["image"]), batch["label"])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {STEPS}: loss {loss.item():.3f}")

    model.eval()
    with torch.no_grad():
        right = sum(int((model(b["image"]).argmax(1) == b["label"]).sum()) for b in validation)
    print(f"Accuracy {right / len(held_out):.1%} on {len(held_out)} held-out images", end=" ")
    print(f"of {len(training.classes)} classes")


def run(source: Path, cache: Path) -> None:
    built = dlcache.build(source, cache, short_side=256, dtype="uint8")
    if len(built["classes"]) < 2 or built["splits"].get("train", 0) < 2:
        sys.exit("The demo needs training images in two or more class folders.")
    training = dlcache.Dataset(cache, "train")
    compare_speeds(source, training)
    if "val" in training.splits:
        train(training, dlcache.Dataset(cache, "val"))
    else:
        held_out = math.ceil(len(training) / 5)
        train(*training.split([len(training) - held_out, held_out]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", help="a folder of images, laid out as CLASS/IMAGE or SPLIT/CLASS/IMAGE"
    )
    folder = parser.parse_args().folder
    torch.manual_seed(0)
    # The cache goes in the current folder, because /tmp is often small.
    with tempfile.TemporaryDirectory(prefix=".demo-", dir=os.getcwd()) as work:
        source = Path(folder).expanduser() if folder else draw_shapes(Path(work) / "shapes")
        try:
            run(source, Path(work) / "demo.dlcache")
        except dlcache.Error as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
