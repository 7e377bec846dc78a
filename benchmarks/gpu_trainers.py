"""Trains a real model on a GPU in a trainer's own loop, and reports its speed and the GPU's use.

Run it in the trainer's environment, once with dlcache's loader and once with --stock.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from benchmarks import inputs
from benchmarks.workload import Context, TimeIsUpError
from benchmarks.workloads import deeplabcut, ultralytics
from benchmarks.workloads.detect import photos

# This is Ultralytics' default. dlcache's trainers for Ultralytics ignore it, and use all cores.
WORKERS = 8
GPU_USE = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]


class Timer:
    """Times the steps of `batch` samples that follow `untimed` steps, and then ends the run."""

    def __init__(self, seconds: float, batch: int, untimed: int) -> None:
        self._seconds, self.batch, self.steps = seconds, batch, -untimed
        self.result: dict[str, float] = {}

    def count(self, *unused: Any) -> None:
        self.steps += 1
        if self.steps == 0:
            torch.cuda.synchronize()
            self._sampler = subprocess.Popen([*GPU_USE, "--loop-ms=100"], stdout=subprocess.PIPE)
            self._start = time.perf_counter()
        elif self.steps > 0 and time.perf_counter() - self._start > self._seconds:
            torch.cuda.synchronize()
            elapsed = time.perf_counter() - self._start
            self._sampler.terminate()
            self.result = {
                "steps": self.steps,
                "images_per_second": self.steps * self.batch / elapsed,
                "gpu_use_percent": statistics.mean(
                    map(int, self._sampler.communicate()[0].split())
                ),
            }
            raise TimeIsUpError


def train_ultralytics(context: Context, stock: bool) -> dict[str, float]:
    """YOLO11n with the default settings, and with the stock loader's images in RAM."""
    ultralytics.stay_offline(context.work)
    from ultralytics.models import YOLO

    from dlcache.integrations.ultralytics import DetectionTrainer

    photos.prepare(context)
    timer = Timer(context.seconds, batch=64, untimed=80)
    model = YOLO("yolo11n.yaml")
    starts, ends = [], []
    model.add_callback("on_train_batch_start", lambda _: starts.append(time.perf_counter()))
    model.add_callback("on_train_batch_end", lambda _: ends.append(time.perf_counter()))
    model.add_callback("on_train_batch_end", timer.count)
    with contextlib.suppress(TimeIsUpError):
        model.train(
            trainer=None if stock else DetectionTrainer,
            batch=timer.batch,
            workers=context.threads,
            device=0,
            **ultralytics.settings(context, context.work),
        )
    # Between two steps, the trainer takes a batch from its loader, or starts another epoch.
    gaps = [start - end for start, end in zip(starts[1:], ends[:-1], strict=True)]
    return timer.result | {"between_steps_ms": 1000 * statistics.mean(gaps[-timer.steps :])}


def train_deeplabcut(context: Context, stock: bool) -> dict[str, float]:
    """DEKR-W48 on 1,225 frames, with the augmentation of the `deeplabcut` workload."""
    from deeplabcut import create_training_dataset, pose_estimation_pytorch
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from dlcache.integrations.deeplabcut import train_network

    project = context.work / "project"
    deeplabcut.make_project(context, project, 1225)
    config = project / "config.yaml"
    create_training_dataset(str(config), net_type="dekr_w48", userfeedback=False)
    # Without a snapshot, DeepLabCut would download the backbone's weights.
    settings = pose_estimation_pytorch.DLCLoader(config, shuffle=1).model_cfg["model"]
    weights = pose_estimation_pytorch.models.PoseModel.build(settings).state_dict()
    torch.save({"model": weights}, project / "random.pt")

    timer = Timer(context.seconds, batch=16, untimed=4)
    register_optimizer_step_post_hook(timer.count)
    workers = {"train_settings.dataloader_workers": context.threads}
    with contextlib.suppress(TimeIsUpError):
        (pose_estimation_pytorch.train_network if stock else train_network)(
            config,
            batch_size=timer.batch,
            device="cuda:0",
            snapshot_path=project / "random.pt",
            pytorch_cfg_updates=deeplabcut.SETTINGS | workers,
        )
    return timer.result


TRAINERS = {
    "ultralytics": (inputs.find_boxes, train_ultralytics),
    "deeplabcut": (inputs.find_poses, train_deeplabcut),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer", choices=TRAINERS)
    parser.add_argument("data", type=Path, help="a folder of datasets")
    parser.add_argument("--stock", action="store_true", help="use the trainer's own loader")
    parser.add_argument("--seconds", type=float, default=20, help="the time to measure for")
    arguments = parser.parse_args()
    find, train = TRAINERS[arguments.trainer]
    if (data := find(arguments.data.resolve())) is None:
        parser.error(f"{arguments.data} holds no dataset for {arguments.trainer}")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", DLCACHE_DIR=str(work / "caches"))
        result = train(Context(data, work, work, WORKERS, arguments.seconds), arguments.stock)
    print(json.dumps({"trainer": arguments.trainer, "stock": arguments.stock, **result}))


if __name__ == "__main__":
    main()
