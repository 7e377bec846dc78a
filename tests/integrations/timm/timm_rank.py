"""One rank. It compares its loaders with timm's, and lists what it has loaded."""

import json
import sys
from pathlib import Path
from unittest import mock

import pytest
import timm.data
import torch
import torch.distributed as dist
import torch.distributed.nn  # See the Slurm example.
from torchvision.datasets import ImageFolder

from dlcache.integrations.timm import create_loader

dist.init_process_group("gloo")
rank, root = dist.get_rank(), sys.argv[1]
torch.manual_seed(rank)
USUAL = {"input_size": 32, "batch_size": 4, "device": torch.device("cpu"), "num_workers": 0}


def make(function, split, kind=timm.data.ImageDataset, **options):
    dataset = kind(f"{root}/{split}")
    return function(dataset, is_training=split == "train", distributed=True, **USUAL, **options)


def labels(loader):
    return [label for _, batch in loader for label in batch.tolist()]


for kind in (timm.data.ImageDataset, ImageFolder):
    for repeats in (0, 3):
        functions = create_loader, timm.data.create_loader
        ours, stock = (make(f, "train", kind, num_aug_repeats=repeats) for f in functions)
        for epoch in (0, 5):
            ours.sampler.set_epoch(epoch)
            stock.sampler.set_epoch(epoch)
            assert len(ours) == len(stock) == 6
            assert list(ours.sampler) == list(stock.sampler)
            assert labels(ours) == labels(stock)

    # Both ranks resume from the state that rank 0 saves inside an epoch.
    first, second = (make(create_loader, "train", kind, re_prob=0.5) for _ in range(2))
    first.sampler.set_epoch(2)
    batches = iter(first)
    next(batches), next(batches)
    state = [first.state_dict()]
    dist.broadcast_object_list(state)
    second.load_state_dict(state[0])
    torch.testing.assert_close(list(second), list(batches), rtol=0, atol=0)

    validation = make(create_loader, "validation", kind)
    seen = {"averaged": [image.sum().item() for images, _ in validation for image in images]}
    limit = validation.sampler.num_valid_samples
    sums = [image.sum().item() for images, _ in validation for image in images]
    assert (len(sums), len(validation)) == (6, 2)
    seen |= {"counted": sums[:limit], "seed": first.config()["seed"]}
    Path(f"{kind.__name__}-{rank}.json").write_text(json.dumps(seen))

# A framework would divide timm's loader, and cannot divide this one.
dataset = timm.data.ImageDataset(f"{root}/train")
whole = create_loader(dataset, is_training=True, use_prefetcher=False, **USUAL)
assert len(labels(whole)) == 44
sys.modules["accelerate"] = mock.Mock()
with pytest.raises(ValueError, match="with distributed=True"):
    iter(whole)
dist.destroy_process_group()
