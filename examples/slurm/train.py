"""Trains a small classifier under srun, from a copy of the cache on each node.

Running it again resumes from its checkpoint, on any number of tasks that divides the batch size.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist

# DDP imports this, and if a process group exists by then, the module never releases it. gloo's
# threads then outlive destroy_process_group(), and occasionally crash the process as it exits.
import torch.distributed.nn

import dlcache
from dlcache import presets
from dlcache.torch import DataLoader


def make_model(classes: int) -> torch.nn.Module:
    return torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 8, stride=8),
        torch.nn.ReLU(),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(16, classes),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="the cache, on a filesystem that the nodes share")
    parser.add_argument("run", type=Path, help="a folder for the checkpoint")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument(
        "--batch-size", type=int, default=48, help="the total batch size over all tasks"
    )
    parser.add_argument("--save-every", type=int, default=100, help="steps between checkpoints")
    arguments = parser.parse_args()

    rank, ranks = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["SLURM_LOCALID"]) % torch.cuda.device_count())
    dist.init_process_group("nccl" if device == "cuda" else "gloo", rank=rank, world_size=ranks)

    data = dlcache.Dataset(dlcache.stage(arguments.cache, tempfile.gettempdir()))
    loader = DataLoader(
        data,
        arguments.batch_size // ranks,
        shuffle=True,
        transforms=presets.imagenet(224),
        device=device,
        distributed=True,
    )
    model = torch.nn.parallel.DistributedDataParallel(make_model(len(data.classes)).to(device))
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)

    checkpoint = arguments.run / "checkpoint.pt"
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])

    def save() -> None:
        if rank == 0:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"loader": loader.state_dict()}, checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)

    for epoch in range(loader.state_dict()["epoch"], arguments.epochs):
        for step, batch in enumerate(loader, 1):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(batch["image"]), batch["label"])
            torch.autograd.backward(loss)
            optimizer.step()
            if step % arguments.save_every == 0:
                save()
        save()
        if rank == 0:
            stats = loader.stats(reset=True)
            print(f"epoch {epoch}, {stats['batches']} steps. {stats['verdict']}", flush=True)


if __name__ == "__main__":
    main()
    dist.destroy_process_group()  # This follows main(), because its model also holds the group.
