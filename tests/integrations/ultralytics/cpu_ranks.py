"""`dlcache yolo` with two ranks on gloo, each of which lists the samples that it is given.

Ultralytics starts ranks only for several GPUs. This module replaces the places where it names one,
and leaves it to write the ranks' script and to launch them. They import this module to unpickle
its callback.
"""

import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from ultralytics.engine import trainer as engine
from ultralytics.utils.callbacks.base import default_callbacks

from dlcache import __main__

RANK = int(os.environ.get("RANK", -1))
stock_init, stock_wrapper = engine.BaseTrainer.__init__, torch.nn.parallel.DistributedDataParallel


def init(self, *arguments, **options):
    stock_init(self, *arguments, **options)
    self.world_size, self.ddp = 2, RANK == -1


class Wrapper(stock_wrapper):
    def __init__(self, model, device_ids, **options):
        super().__init__(model, **options)


def report(trainer):
    """After the ranks have gathered their predictions on the first."""
    checker = trainer.validator
    facts = {
        "loaders": [type(x).__module__ for x in (trainer.train_loader, trainer.test_loader)],
        "given": sum(len(batch["img"]) for batch in trainer.test_loader),
        "counted": sum(map(len, checker.targets)),
    }
    Path(f"{RANK}-{trainer.epoch}.json").write_text(json.dumps(facts))


engine.BaseTrainer.__init__ = init
engine.BaseTrainer._setup_ddp = lambda self: dist.init_process_group("gloo")
torch.nn.parallel.DistributedDataParallel = Wrapper
engine.BaseTrainer.final_eval = lambda self: None  # It loads the best checkpoint onto a GPU.


def main():
    default_callbacks["on_fit_epoch_end"].append(report)
    __main__.main()
