"""Saving and resuming a loader under Lightning's own Trainer."""

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from dlcache import transforms as T
from dlcache.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.seen = []

    def training_step(self, batch, _):
        self.seen.append((self.current_epoch, batch["index"].tolist(), batch["image"].sum().item()))
        return self.weight.sum()

    def validation_step(self, batch, _):
        return None

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(data, folder, saving, validates, checkpoint=None):
    """Three epochs of 12 batches. Returns the batches that it took."""
    # From a checkpoint between epochs, Lightning restores only the epoch, and not the seed.
    torch.manual_seed(0)
    model = Recorder()
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=3,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        callbacks=[ModelCheckpoint(folder, "{step}", save_top_k=-1, **saving)],
    )
    train = DataLoader(data.subset(range(48)), 4, shuffle=True, transforms=[T.RandomCrop(8)])
    validation = DataLoader(data, 25, fields=["label"]) if validates else None
    trainer.fit(model, train, validation, ckpt_path=checkpoint)
    assert trainer.global_step == 36
    return model.seen


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize(
    "saving",
    [
        {"every_n_train_steps": 12},
        {"every_n_train_steps": 11},
        {"save_on_train_epoch_end": True},
        {},
    ],
)
def test_a_resumed_run_takes_the_batches_that_would_have_come(photos, tmp_path, saving, validates):
    whole = fit(photos, tmp_path / "whole", saving, validates)
    for step in (k * saving.get("every_n_train_steps", 12) for k in (1, 2)):
        checkpoint = tmp_path / "whole" / f"step={step}.ckpt"
        assert fit(photos, tmp_path / str(step), saving, validates, checkpoint) == whole[step:]
