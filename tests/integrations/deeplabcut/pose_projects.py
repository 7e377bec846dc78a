"""DeepLabCut projects, generated or copied, and the two ways of loading them."""

import os
import shutil
from pathlib import Path

import cv2
import deeplabcut
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from deeplabcut.pose_estimation_pytorch import DLCLoader, build_transforms
from deeplabcut.pose_estimation_pytorch.models import PoseModel

from dlcache.integrations.deeplabcut._frames import open_splits
from dlcache.integrations.deeplabcut._options import Options
from dlcache.integrations.deeplabcut._stage import Stage

PARTS = ["nose", "left", "right", "tail"]
ANIMALS = ["a", "b", "c"]
CORNERS = ["near", "far"]
CROP = {"data.train.crop_sampling.width": 96, "data.train.crop_sampling.height": 64}


def make(folder, name, net_type):
    """`name` is "single", "multi", or a folder of DLCACHE_TEST_DATA."""
    is_conditional = net_type.startswith("ctd")
    if name in ("single", "multi"):
        # Top-down models take neither unique bodyparts nor identities.
        is_top_down = is_conditional or net_type.startswith("top_down")
        settings = _generate(folder, name == "multi", [] if is_top_down else CORNERS)
    else:
        source = Path(os.environ.get("DLCACHE_TEST_DATA") or pytest.skip("no real data"), name)
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o700)
        settings = yaml.safe_load((folder / "config.yaml").read_text())
        settings = {k: v for k, v in settings.items() if k != "video_sets_original"}
    videos = {
        f"{video.name}.avi": {"crop": "0, 9, 0, 9"} for video in folder.glob("labeled-data/*")
    }
    settings |= {"project_path": str(folder), "video_sets": videos, "TrainingFraction": [0.75]}
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump(settings | {"engine": "pytorch"}))
    if not any(folder.glob("labeled-data/*/*.h5")):
        deeplabcut.convertcsv2h5(str(config), userfeedback=False)
    np.random.seed(0)  # noqa: NPY002 (DeepLabCut draws the split from it)
    options = {"ctd_conditions": folder / "labeled-data/video/CollectedData_me.h5"}
    deeplabcut.create_training_dataset(
        str(config), net_type=net_type, userfeedback=False, **(options if is_conditional else {})
    )
    return config


def _generate(folder, multi, unique):
    """Frames of two sizes, with missing points, absent animals and points on the last pixel."""
    rng = np.random.default_rng(0)
    frames = folder / "labeled-data/video"
    frames.mkdir(parents=True)
    rows = {}
    for number in range(24):
        height, width = (150, 210) if number % 3 else (171, 190)
        image = cv2.resize(rng.integers(20, 200, (5, 6, 3), np.uint8), (width, height))
        centres = rng.uniform(0.2, 0.8, (len(ANIMALS) if multi else 1, 1, 2)) * (width, height)
        points = centres + rng.uniform(-25, 25, (len(centres), len(PARTS), 2))
        points[rng.random(points.shape[:2]) < 0.25] = np.nan
        if multi:
            points[rng.random(len(points)) < 0.25] = np.nan
        points[0, 0] = (width - 0.2, 40) if number % 5 == 0 else centres[0, 0]
        points = points.reshape(-1, 2)
        if multi:
            corners = rng.uniform(10, 140, (len(unique), 2))
            corners[rng.random(len(corners)) < 0.4] = np.nan
            points = np.concatenate([points, corners])
        for x, y in points[np.isfinite(points[:, 0])]:
            cv2.circle(image, (round(x), round(y)), 4, (255, 255, 255), -1)
        cv2.imwrite(str(frames / f"img{number:02}.png"), image)
        rows["labeled-data", "video", f"img{number:02}.png"] = points.ravel()
    owners = [(animal, part) for animal in ANIMALS for part in PARTS]
    owners = owners + [("single", corner) for corner in unique] if multi else zip(PARTS)
    columns = pd.MultiIndex.from_tuples(
        [("me", *owner, axis) for owner in owners for axis in "xy"],
        names=["scorer", *["individuals"][:multi], "bodyparts", "coords"],
    )
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows)), columns)
    table.to_hdf(frames / "CollectedData_me.h5", key="df_with_missing")
    settings = {"Task": "t", "scorer": "me", "date": "Jan1", "iteration": 0, "bodyparts": PARTS}
    if multi:
        settings |= {
            "multianimalproject": True,
            "identity": bool(unique),
            "bodyparts": "MULTI!",
            "individuals": ANIMALS,
            "multianimalbodyparts": PARTS,
            "uniquebodyparts": unique,
        }
    return settings


def open_stage(config, updates=None, **options):
    """The updates stay in memory."""
    project = DLCLoader(config, shuffle=1)
    project.update_model_cfg(updates or {}, save_config=False)
    splits = open_splits(project)
    return Stage(project, splits, project.pose_task, project.model_cfg, Options(**options))


def random_model(stage):
    torch.manual_seed(0)
    return PoseModel.build(stage.config["model"])


def stock_batches(stage, mode):
    """As DeepLabCut's `train` makes them."""
    is_train = mode == "train"
    transform = build_transforms(stage.config["data"]["train" if is_train else "inference"])
    dataset = stage.project.create_dataset(transform, mode, stage.task)
    batch_size = stage.config["train_settings"]["batch_size"] if is_train else 1
    return torch.utils.data.DataLoader(dataset, batch_size, shuffle=is_train)


def flat(batch, prefix=""):
    """Its values, by their paths. The workers' maps are left out."""
    values = {}
    for key, value in batch.items():
        if key != "dlcache_targets":
            is_nested = isinstance(value, dict) and value
            values |= flat(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return values


def layout(batch):
    return {
        key: (value.shape, value.dtype) if torch.is_tensor(value) else (len(value), type(value))
        for key, value in flat(batch).items()
    }
