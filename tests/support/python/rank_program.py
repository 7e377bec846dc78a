"""What each rank does under torchrun: `rank_program.py CACHE FOLDER`. It reports to the folder."""

import json
import os
import pathlib
import sys
import warnings
import weakref
from unittest import mock

import torch
import torch.distributed as dist
import torch.distributed.nn  # See the Slurm example.

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader


def indices(loader):
    return [index for batch in loader for index in batch["index"].tolist()]


def refusal(call):
    try:
        call()
    except ValueError as error:
        return str(error)
    return None


def make_early(cache):
    """Loaders from before the process group, each with a seed of this process's own."""
    torch.manual_seed(int(os.environ["RANK"]))
    data = dlcache.Dataset(cache)
    options = {"batch_size": 4, "shuffle": True, "fields": ["label"]}
    early = {
        "divided": DataLoader(data, **options, distributed=True),
        "unset": DataLoader(data, **options),
        "whole": DataLoader(data, **options, distributed=False),
        "own seed": DataLoader(data, **options, distributed=True, seed=int(os.environ["RANK"])),
        "used": DataLoader(data, **options, distributed=True),
    }
    early["divided"].set_epoch(4)
    with mock.patch.dict(os.environ, WORLD_SIZE="1"):  # As under torch.multiprocessing.spawn.
        len(early["used"])
    return early


def use_early(early, rank):
    if rank == 1:
        next(iter(early["divided"]))  # The first use waits for no other rank.
    if rank == 0:
        len(early["own seed"])
    dist.barrier()
    return {
        "epoch": early["divided"].state_dict()["epoch"],
        "divided": indices(early["divided"]),
        "whole": indices(early["whole"]),
        "unset": refusal(lambda: iter(early["unset"])),
        "used": refusal(lambda: iter(early["used"])),
        "own seed": refusal(lambda: iter(early["own seed"])),
    }


def drift(data, rank):
    """What comes of one rank using a loader on its own."""

    def two_named_epochs(loader):
        for epoch in range(2):
            loader.set_epoch(epoch)
            list(loader)

    def epoch_after(alone, then=lambda loader: None, **order):
        order = order or {"shuffle": True, "distributed": True}
        loader = DataLoader(data, 4, fields=["label"], seed=1, **order)
        if rank == 0:
            alone(loader)
        dist.barrier()
        then(loader)
        seen = []
        message = refusal(lambda: seen.extend(indices(loader)))
        dist.barrier()
        return message or seen

    return {
        "look": epoch_after(lambda loader: next(iter(loader))),
        "epoch": epoch_after(list),
        "epoch, then no collectives": epoch_after(list, two_named_epochs),
        "sampler": epoch_after(list, sampler=torch.utils.data.DistributedSampler(data)),
        "sampler, look": epoch_after(
            lambda loader: next(iter(loader)), sampler=torch.utils.data.DistributedSampler(data)
        ),
        "epoch, then set_epoch": epoch_after(list, lambda loader: loader.set_epoch(0)),
        "seed": epoch_after(
            lambda loader: loader.load_state_dict(loader.state_dict() | {"seed": 2})
        ),
    }


def main(cache, folder):
    early = make_early(cache)
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(100 + rank)  # As trainers do.
    data = dlcache.Dataset(dlcache.stage(cache, folder / "local"))
    steps = [T.RandomResizedCrop(8), T.ToDtype("float32", scale=True)]
    train = DataLoader(data, 12 // ranks, shuffle=True, transforms=steps, distributed=True)
    report = {"config": train.config(), "steps": []}
    if (folder / "state.json").exists():
        train.load_state_dict(json.loads((folder / "state.json").read_text()))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 1))
    for batch in train:
        model(batch["image"]).mean().backward()  # It hangs unless all ranks take each step.
        report["steps"].append([batch["index"].tolist(), batch["image"].sum((1, 2, 3)).tolist()])
        if len(report["steps"]) == 2:
            report["state"] = train.state_dict()

    report["validated"] = []
    for batch in DataLoader(data.subset(range(49)), 8, fields=["label"], distributed=True):
        dist.all_reduce(torch.zeros(1))  # So does this.
        report["validated"] += batch["index"].tolist()
    report["early"], report["drift"] = use_early(early, rank), drift(data, rank)
    report["rebuilt_rank"] = DataLoader.from_config(train.config() | {"rank": 0}).config()["rank"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        DataLoader(data, distributed=False)
        DataLoader(data, sampler=torch.utils.data.DistributedSampler(data))
        DataLoader(data)
    report["warnings"] = [(warning.filename, str(warning.message)) for warning in caught]
    report["refusals"] = []
    for dataset, options in [
        (data, {"seed": rank}),
        (data, {"sampler": [rank]}),
        (data.subset([rank]), {}),
        (data, {"sampler": torch.utils.data.DistributedSampler(data)}),
    ]:
        try:
            DataLoader(dataset, distributed=True, **options)
        except ValueError as error:
            report["refusals"].append(str(error))
    (folder / f"{rank}-of-{ranks}.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]))
    group = weakref.ref(dist.group.WORLD)
    dist.destroy_process_group()
    assert group() is None, "gloo's threads would run on, and could abort the exit"
