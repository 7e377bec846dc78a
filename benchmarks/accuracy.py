"""Trains a small YOLO from random weights, with Ultralytics' loader and with ours, and compares.

    python -m benchmarks.accuracy data.yaml

Ultralytics writes its label caches beside the dataset.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any


def train(arguments: argparse.Namespace, seed: int, cached: bool) -> tuple[float, float]:
    """The last epoch's mAP50, and that of the same weights in a run with the other loader."""
    from ultralytics.models.yolo.detect import DetectionTrainer as Stock

    from dlcache.integrations.ultralytics import DetectionTrainer as Cached

    settings = {
        "model": "yolov8n.yaml",
        "data": str(arguments.data.resolve()),
        "imgsz": arguments.size,
        "epochs": arguments.epochs,
        "close_mosaic": arguments.epochs // 5,
        "nbs": 16,
        "seed": seed,
        "cache": "ram",
        "pretrained": False,
        "val": False,
        "plots": False,
        "project": os.environ["DLCACHE_DIR"],
    }
    own, other = (Cached, Stock) if cached else (Stock, Cached)
    trainer: Any = own(overrides=settings.copy())
    trainer.train()
    second: Any = other(overrides=settings.copy())
    second.setup_model()
    validator, scores = trainer.validator, []
    for loader in (trainer.test_loader, second.get_dataloader(second.data["val"], 32, -1, "val")):
        validator.dataloader = loader
        scores.append(float(validator(model=trainer.last)["metrics/mAP50(B)"]))
    return scores[0], scores[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("data", type=Path, help="a YOLO data.yaml")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--size", type=int, default=96)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(DLCACHE_DIR=work, YOLO_OFFLINE="true", YOLO_VERBOSE="false")
        for seed in arguments.seeds:
            for name, cached in (("Ultralytics", False), ("dlcache", True)):
                own, other = train(arguments, seed, cached)
                print(f"seed {seed}, {name}: mAP50 {own:.4f}; by the other loader {other:.4f}")


if __name__ == "__main__":
    main()
