"""For tests that hold on any number of ranks. tests/integrations/frameworks runs them on two."""

import os
import pathlib
import tempfile

import torch
import torch.distributed as dist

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
