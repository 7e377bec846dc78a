"""A script as users write it, with loaders from before the ranks exist: `PACKAGE CACHE`."""

import importlib
import json
import pathlib
import sys

import torch

import dlcache
from dlcache.torch import DataLoader

lightning = importlib.import_module(sys.argv[1])
report = {"trained": [], "validated": []}


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))

    def training_step(self, batch, _):
        report["trained"] += batch["label"].tolist()
        return self.weight.sum()

    def validation_step(self, batch, _):
        report["validated"] += [] if self.trainer.sanity_checking else batch["label"].tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


data = dlcache.Dataset(sys.argv[2])
train, validation = DataLoader(data, 4, shuffle=True), DataLoader(data, 4)
assert len(train) == 6
next(iter(train))
trainer = lightning.Trainer(accelerator="cpu", devices=2, max_epochs=1, logger=False)
trainer.fit(Model(), train, validation)
pathlib.Path(f"{trainer.global_rank}.json").write_text(json.dumps(report))
