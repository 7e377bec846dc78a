"""Ultralytics' trainers and ours, on the smallest of models."""

import json
from pathlib import Path

import pytest
import torch
from ultralytics.models import yolo

from dlcache.integrations import ultralytics as ours

# By task: Ultralytics' trainer, ours, and the head of the model.
TASKS = {
    "detect": (yolo.detect.DetectionTrainer, ours.DetectionTrainer, "Detect", []),
    "segment": (yolo.segment.SegmentationTrainer, ours.SegmentationTrainer, "Segment", [8, 8]),
    "pose": (yolo.pose.PoseTrainer, ours.PoseTrainer, "Pose", ["kpt_shape"]),
    "obb": (yolo.obb.OBBTrainer, ours.OBBTrainer, "OBB", [1]),
    "classify": (yolo.classify.ClassificationTrainer, ours.ClassificationTrainer, "Classify", []),
}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def model_file(task):
    head, arguments = TASKS[task][2:]
    model = {
        "nc": 3,
        "kpt_shape": [4, 3],
        "backbone": [[-1, 1, "Conv", [8, 3, 2]]] * 4,
        "head": [[-1 if task == "classify" else [2, 3], 1, head, ["nc", *arguments]]],
    }
    path = Path(f"tiny-{task}.yaml").absolute()
    path.write_text(json.dumps(model))
    return str(path)


def settings(data, **changes):
    usual = {"imgsz": 64, "batch": 8, "device": "cpu", "plots": False, "pretrained": False}
    return {"data": data, "project": str(Path("runs").absolute()), **usual, **changes}


def trainer(task, data, cached, **changes):
    """Ready to make loaders."""
    kind = TASKS[task][1] if cached else TASKS[task][0]
    made = kind(overrides=settings(data, model=model_file(task), **changes))
    made.setup_model()
    return made


def loader(task, data, cached, mode="train", **changes):
    made = trainer(task, data, cached, **changes)
    return made.get_dataloader(made.data[mode], made.args.batch, rank=-1, mode=mode)


def both(task, data, mode="train", **changes):
    """Ours, and Ultralytics'."""
    return [loader(task, data, cached, mode, **changes) for cached in (True, False)]
