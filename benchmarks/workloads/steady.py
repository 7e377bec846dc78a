"""A small pose project, trained for many short epochs by a step that only sleeps."""

import time
from typing import Any

import numpy as np

from benchmarks import caches, inputs
from benchmarks.workload import Contender, Context, Measures, Target, Workload
from benchmarks.workloads.pose import frames

TRAINING, VALIDATION, EPOCHS = 1225, 65, 50
BATCH = 32


def run_epoch(loader: Any, step: float) -> list[float]:
    """The wait for each batch, and for the end. The first includes starting the epoch."""
    waits, asked = [], time.perf_counter()
    for _ in loader:
        waits.append(time.perf_counter() - asked)
        time.sleep(step)
        asked = time.perf_counter()
    return [*waits, time.perf_counter() - asked]


def train(context: Context) -> Measures:
    import dlcache
    from dlcache import presets
    from dlcache.torch import DataLoader

    whole = dlcache.Dataset(caches.cache_path(context, "raw"))

    def open_loaders() -> list[Any]:
        def part(count: int) -> dlcache.Dataset:
            return whole.subset(np.arange(count) % len(whole))

        steps = presets.deeplabcut(frames.CROP, hist_eq=True)
        return [
            DataLoader(part(TRAINING), BATCH, shuffle=True, transforms=steps),
            DataLoader(part(VALIDATION), transforms=presets.deeplabcut(train=False)),
        ]

    def half_capacity(loader: Any) -> float:
        with loader:
            run_epoch(loader, 0)
            return 2 * sum(run_epoch(loader, 0) + run_epoch(loader, 0)) / (2 * len(loader))

    steps = [half_capacity(loader) for loader in open_loaders()]
    start = time.perf_counter()
    loaders = open_loaders()
    waits = [
        wait
        for _ in range(EPOCHS)
        for loader, step in zip(loaders, steps, strict=True)
        for wait in run_epoch(loader, step)
    ]
    return {
        "waiting_percent": 100 * sum(waits) / (time.perf_counter() - start),
        "worst_wait_ms": 1000 * max(waits),
        "step_ms": 1000 * steps[0],
        "validation_step_ms": 1000 * steps[1],
    }


WORKLOAD = Workload(
    f"The pipeline of `pose` on {TRAINING} frames at batch {BATCH}, and then {VALIDATION} whole "
    f"frames at batch 1, {EPOCHS} times. Each step sleeps twice as long as its loader needs.",
    "a DeepLabCut project with its frames",
    inputs.find_poses,
    frames.prepare,
    [Contender("dlcache", train, once=True)],
    [Target("dlcache", "waiting_percent", at_most=1)],
    folder="pose",
)
