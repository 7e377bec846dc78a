"""What each rank does under torchrun: `rank_program.py CACHE FOLDER`. It reports to the folder."""

import json
import pathlib
import sys
import warnings
import weakref

import torch
import torch.distributed as dist
import torch.distributed.nn  # See the Slurm example.

import dlcache
from dlcache import transforms as T
from dlcache.torch import DataLoader


def main(cache, folder):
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

    validation = DataLoader(data, 8, fields=["label"], distributed=True)
    report["validated"] = [index for batch in validation for index in batch["index"].tolist()]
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
