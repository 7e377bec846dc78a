"""For tests that hold on any number of ranks. tests/integrations/frameworks runs them on two."""

import os
import pathlib
import tempfile

import numpy as np
import torch
import torch.distributed as dist
from PIL import Image
from samples import noise
from torch.utils.data import Subset
from torchvision import transforms as V
from torchvision.datasets import ImageFolder

from dlcache import transforms as T
from dlcache.torch import DataLoader

RANKS, RANK = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
STEPS = [T.RandomCrop(8), T.ToDtype("float32", scale=True)]


def of_all_ranks(own):
    everyone = [own] * RANKS
    if RANKS > 1:
        dist.all_gather_object(everyone, own)
    return everyone


def joined(own):
    """The items of all ranks' lists."""
    return [item for items in of_all_ranks(own) for item in items]


def shared_folder(tmp_path):
    """Rank 0's folder for this test."""
    if RANKS > 1 and not dist.is_initialized():
        dist.init_process_group("gloo")
    return pathlib.Path(of_all_ranks(tempfile.mkdtemp(dir=tmp_path))[0])


def unseed(run):
    """Gives torch's generator another state in each run and on each rank."""
    torch.manual_seed(100 * run + RANK)


def make(data, count, batch_size=4, **options):
    """A loader of the first samples of `photos`, whose labels are their indices."""
    return DataLoader(data.subset(range(count)), batch_size, **{"transforms": STEPS} | options)


def jitter(image):
    """A step that runs in Python, with a random draw."""
    return image * torch.rand(())


def image_folder(folder, count, is_random):
    """Sample i has the label i. Rank 0 writes the files."""
    if RANK == 0 and not (folder / "images").exists():
        rng = np.random.default_rng(0)
        for label in range(50):
            (folder / f"images/{label:02}").mkdir(parents=True)
            Image.fromarray(noise(rng, (12, 12, 3))).save(folder / f"images/{label:02}/a.png")
    of_all_ranks(None)
    steps = (
        [V.RandomCrop(8), V.ToTensor(), jitter] if is_random else [V.CenterCrop(8), V.ToTensor()]
    )
    return Subset(ImageFolder(folder / "images", V.Compose(steps)), range(count))


def summary(images, labels):
    """Equal summaries mean equal samples and equal crops."""
    assert images.shape[1:] == (3, 8, 8)
    return labels.tolist(), images.sum((1, 2, 3)).tolist()


def labels_of(summaries):
    return [label for labels, _ in summaries for label in labels]


def several_ranks(test):
    """Marks a test that pytest collects only on several ranks."""
    test.__test__ = RANKS > 1
    return test
