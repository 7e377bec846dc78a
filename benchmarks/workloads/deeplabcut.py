"""DeepLabCut's own training loop around a DEKR model that costs next to nothing."""

import contextlib
import os
import shutil
import time
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.workload import (
    Contender,
    Context,
    Measures,
    Target,
    TimeIsUpError,
    Workload,
    made,
    warm,
)

FRAMES, CROP, BATCH = 400, 736, 32
# Steps of the stock loop take seconds, so a run times at least this many.
TIMED_STEPS = 5
SETTINGS = {
    "data.train.crop_sampling.height": CROP,
    "data.train.crop_sampling.width": CROP,
    "data.train.hist_eq": True,
    "runner.eval_interval": 10**6,
}


def make_project(context: Context, folder: Path, count: int = FRAMES) -> None:
    """The input's first table, with its frames repeated under new names."""
    import pandas as pd
    import yaml

    source = min(context.data.parent.glob("labeled-data/*/CollectedData_*.csv"))
    settings = inputs.read_settings(context.data)
    header = [0, 1, 2, 3] if settings.get("multianimalproject") else [0, 1, 2]
    split_paths = source.read_text().splitlines()[-1].startswith("labeled-data,")
    table = pd.read_csv(source, header=header, index_col=[0, 1, 2] if split_paths else 0)
    names = [row[-1] if split_paths else Path(row.replace("\\", "/")).name for row in table.index]
    frames = folder / "labeled-data/video"
    frames.mkdir(parents=True)
    rows = []
    for number in range(count):
        name = names[number % len(names)]
        if number < len(names):
            shutil.copyfile(source.parent / name, frames / name)
        (frames / f"{number}-{name}").hardlink_to(frames / name)
        rows.append(("labeled-data", "video", f"{number}-{name}"))
    table = table.iloc[[number % len(names) for number in range(count)]]
    table.index = pd.MultiIndex.from_tuples(rows)
    table.to_hdf(frames / source.with_suffix(".h5").name, key="df_with_missing")
    settings.pop("video_sets_original", None)
    settings |= {
        "project_path": str(context.work / "project"),
        "video_sets": {"video.avi": {"crop": "0, 1, 0, 1"}},
        "TrainingFraction": [0.96],
        "engine": "pytorch",
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))


def register_model(steps: list[float], seconds: float, untimed: int) -> None:
    """A backbone, a head and a criterion, which read a value of every page of what they get."""
    import torch
    from deeplabcut.pose_estimation_pytorch import models

    def touch(values: torch.Tensor) -> torch.Tensor:
        return values.flatten()[::1024].sum()

    @models.BACKBONES.register_module
    class IdleBackbone(models.backbones.BaseBackbone):  # type: ignore[misc]
        def __init__(self, **unused: Any) -> None:
            super().__init__(stride=4)
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def forward(self, images: torch.Tensor) -> Any:
            if self.training:
                steps.append(time.perf_counter())
            timed = [moment for moment in steps[untimed:] if moment - steps[0] > seconds / 2]
            if len(timed) > TIMED_STEPS and timed[-1] - timed[0] > seconds:
                steps[:] = timed
                raise TimeIsUpError
            return 0 * self.weight * touch(images), images.shape

    @models.HEADS.register_module
    class IdleHead(models.heads.BaseHead):  # type: ignore[misc]
        def __init__(self, **config: Any) -> None:
            parts = ("predictor", "target_generator", "criterion", "aggregator")
            super().__init__(1, *(config[part] for part in parts))

        def forward(self, features: Any) -> Any:
            self.seen, (count, _, height, width) = features
            plane = torch.empty(()).expand(count, 1, height // 4, width // 4)
            return {"heatmap": plane, "offset": plane}

        def get_loss(self, outputs: Any, targets: Any) -> Any:
            read = sum(touch(values) for maps in targets.values() for values in maps.values())
            return {"total_loss": self.seen + read}


def train(context: Context, cached: bool, workers: int | None = None) -> Measures:
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", DLCACHE_DIR=str(context.work / "trainer"))
    import deeplabcut
    import torch

    from dlcache.integrations.deeplabcut import train_network

    torch.set_num_threads(1)  # Its other threads would only spin.
    project = made(context.work / "project", lambda folder: make_project(context, folder))
    config = str(project / "config.yaml")
    if not any(project.glob("dlc-models-pytorch/**/pytorch_config.yaml")):
        deeplabcut.create_training_dataset(config, net_type="dekr_w48", userfeedback=False)
    warm(context.work / "trainer" if cached else context.data.parent)
    steps: list[float] = []
    # The first run has only just written its cache, and an epoch reads all of it.
    register_model(steps, context.seconds, untimed=2 * FRAMES // BATCH if cached else 2)
    updates = SETTINGS | {
        "model.backbone.type": "IdleBackbone",
        "model.heads.bodypart.type": "IdleHead",
        "train_settings.dataloader_workers": workers or 0,
    }
    with contextlib.suppress(TimeIsUpError):
        (train_network if cached else deeplabcut.train_network)(
            config,
            epochs=10**5,
            save_epochs=10**6,
            batch_size=BATCH,
            device="cpu",
            pytorch_cfg_updates=updates,
        )
    return {"rate": BATCH * (len(steps) - 1) / (steps[-1] - steps[0])}


WORKLOAD = Workload(
    f"train_network on {FRAMES} frames with DEKR's settings, crops of {CROP}, equalisation and "
    f"batch {BATCH}. The targets are real; the model and its loss only touch the batch and them.",
    "a DeepLabCut project with its frames",
    inputs.find_poses,
    lambda context: None,  # It takes DeepLabCut, so the first contender does it.
    [
        Contender("dlcache", train, [{"cached": True}], environment="deeplabcut"),
        Contender(
            "stock",
            train,
            [{"cached": False, "workers": n} for n in (1, 2, 3)],
            environment="deeplabcut",
        ),
    ],
    [Target("dlcache", baseline="stock", at_least=15)],
)
