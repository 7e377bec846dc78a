"""Ultralytics' own training loop around a model that costs next to nothing."""

import contextlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.workload import Contender, Context, Measures, Target, TimeIsUpError, Workload
from benchmarks.workloads.detect import photos
from benchmarks.workloads.detect.photos import BATCH, SIZE

MODEL = {"nc": 1, "backbone": [[-1, 1, "Conv", [8, 3, 2]]], "head": [[[0], 1, "Detect", ["nc"]]]}


def stay_offline(folder: Path) -> None:
    """Call it before importing Ultralytics, which would fetch a font and edit the user's files."""
    import matplotlib

    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(folder))
    (folder / "Ultralytics").mkdir()
    font = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    shutil.copyfile(font, folder / "Ultralytics/Arial.ttf")


def settings(context: Context, folder: Path) -> dict[str, Any]:
    """Returns the settings of a run on the repeated photos that only trains, in `folder`."""
    source = photos.repeated(context)
    data = inputs.read_settings(source / "data.yaml")
    data |= {"train": str(source / "images"), "val": str(context.work / "originals/images")}
    (folder / "data.yaml").write_text(json.dumps(data))
    return {
        "data": str(folder / "data.yaml"),
        "project": str(folder),
        "imgsz": SIZE,
        "cache": "ram",
        "epochs": 1000,
        "val": False,
        "save": False,
        "plots": False,
    }


def train(context: Context, cached: bool, casts: bool, extra_workers: int = 0) -> Measures:
    with tempfile.TemporaryDirectory() as folder:
        stay_offline(Path(folder))
        os.environ["DLCACHE_DIR"] = str(context.work / "trainer")
        trainer = make_trainer(context, Path(folder), cached, casts)
        trainer.args.workers = context.threads + extra_workers  # Without a GPU it would take none.
        return time_steps(trainer, context.seconds)


def make_trainer(context: Context, folder: Path, cached: bool, casts: bool) -> Any:
    from ultralytics.models.yolo.detect import DetectionTrainer as Stock
    from ultralytics.nn.tasks import DetectionModel

    from dlcache.integrations.ultralytics import DetectionTrainer as Cached

    class Model(DetectionModel):
        criterion = None

        def loss(self, batch: dict[str, Any], preds: Any = None) -> Any:
            """Reads a byte of every page of the images, and the boxes."""
            seen = batch["img"].flatten()[::4096].float().mean() + batch["bboxes"].mean()
            loss = 0 * seen * next(self.parameters()).sum()
            return loss, {"loss": loss.detach()}

    base: Any = Cached if cached else Stock

    class Trainer(base):  # type: ignore[misc]
        def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
            return Model(cfg, nc=self.data["nc"], verbose=False)  # type: ignore[no-untyped-call]

        def preprocess_batch(self, batch: dict[str, Any]) -> Any:
            return super().preprocess_batch(batch) if casts else batch

    (folder / "model.yaml").write_text(json.dumps(MODEL))
    own = {"model": str(folder / "model.yaml"), "batch": BATCH, "device": "cpu"}
    return Trainer(overrides=settings(context, folder) | own)


def time_steps(trainer: Any, seconds: float) -> Measures:
    """The first third of the run warms up, and empties what was prefetched."""
    steps: list[float] = []

    def count(_: Any) -> None:
        steps.append(time.perf_counter())
        if steps[-1] - steps[0] > 1.5 * seconds:
            raise TimeIsUpError

    trainer.add_callback("on_train_batch_end", count)
    with contextlib.suppress(TimeIsUpError):
        trainer.train()
    if getattr(trainer.train_loader, "stats", dict)() is None:
        raise RuntimeError("dlcache fell back to the trainer's transforms")
    if trainer.train_loader.dataset.cache != "ram":
        raise RuntimeError("Ultralytics found too little memory to cache the images")
    timed = [moment for moment in steps if moment - steps[0] > seconds / 2]
    return {"rate": BATCH * (len(timed) - 1) / (timed[-1] - timed[0])}


def contenders(suffix: str, casts: bool) -> list[Contender]:
    stock = [{"cached": False, "casts": casts, "extra_workers": n} for n in (0, 1)]
    ours = [{"cached": True, "casts": casts}]
    return [
        Contender(f"dlcache{suffix}", train, ours, environment="ultralytics"),
        Contender(f"cache=ram{suffix}", train, stock, environment="ultralytics"),
    ]


CAST = ", casting on the CPU"

WORKLOAD = Workload(
    "DetectionTrainer's loop on the photos of `detect`, with its default settings and a model that "
    "only touches the batch. The loop turns each batch to float32 on the model's device: it is "
    "timed without that step, which a GPU does, and with it on the loader's own cores.",
    "a YOLO data.yaml with boxes",
    inputs.find_boxes,
    photos.prepare,
    [*contenders("", casts=False), *contenders(CAST, casts=True)],
    [
        Target("dlcache", baseline="cache=ram", at_least=5),
        Target(f"dlcache{CAST}", baseline=f"cache=ram{CAST}", at_least=5),
    ],
    folder="detect",
)
