"""One rank. It finds the trainer by name, as Ultralytics' DDP does, and lists what it loads."""

import json
import pickle
import sys
from pathlib import Path

import torch.distributed as dist
import torch.distributed.nn  # noqa: F401 - See the Slurm example.

from dlcache.integrations.ultralytics import ClassificationTrainer

dist.init_process_group("gloo")
rank = dist.get_rank()
kind = pickle.loads(b"cdlcache.integrations.ultralytics\nDetectionTrainer\n.")
trainer = kind(overrides=json.loads(sys.argv[1]))
trainer.setup_model()
train, val = (trainer.get_dataloader(trainer.data[m], 4, rank, m) for m in ("train", "val"))
seen = {"val": [file for batch in val for file in batch["im_file"]]}
for epoch in (0, 1):
    train.sampler.set_epoch(epoch)
    seen[f"epoch {epoch}"] = [file for batch in train for file in batch["im_file"]]
classifier = ClassificationTrainer(overrides=json.loads(sys.argv[2]))
classifier.setup_model()
val = classifier.get_dataloader(classifier.data["val"], 4, rank, "val")
seen["classified"] = [image.sum().item() for batch in val for image in batch["img"]]
Path(f"{rank}.json").write_text(json.dumps(seen | {"seed": train._native.config()["seed"]}))
dist.destroy_process_group()
