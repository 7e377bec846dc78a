"""Loaders under Lightning's own Trainer. These tests hold on any number of ranks."""

import lightning
import pytest
import torch
import torchmetrics
from lightning.pytorch.callbacks import ModelCheckpoint
from ranks import (
    RANKS,
    image_folder,
    joined,
    labels_of,
    make,
    several_ranks,
    shared_folder,
    summary,
    unseed,
)
from torch.utils.data import SubsetRandomSampler

from dlcache.torch import from_torch

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.total = torchmetrics.SumMetric()
        self.seen, self.validated = [], []

    def training_step(self, batch, _):
        self.seen.append(summary(batch["image"], batch["label"]))
        return self.weight.sum()

    def on_validation_epoch_start(self):
        self.validated = []

    def validation_step(self, batch, _):
        labels = batch["label"]
        self.validated += summary(batch["image"], labels)[0]
        self.log("mean", labels.float().mean(), sync_dist=True, batch_size=len(labels))
        self.total.update(labels)
        self.log("total", self.total)

    def predict_step(self, batch, _):
        return summary(batch["image"], batch["label"])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def trainer_of(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    options = {"enable_checkpointing": "callbacks" in options, "devices": RANKS} | options
    return lightning.Trainer(accelerator="cpu", **quiet, **options)


def fit(trainer, model, train, validation, where, checkpoint=None):
    """`train` and `validation` make the loaders."""
    if where == "fit":
        return trainer.fit(model, train(), validation and validation(), ckpt_path=checkpoint)

    class Data(lightning.LightningDataModule):
        def train_dataloader(self):
            return train()

        def val_dataloader(self):
            return validation()

    if where == "data module":
        return trainer.fit(model, datamodule=Data(), ckpt_path=checkpoint)
    model.train_dataloader, model.val_dataloader = Data().train_dataloader, Data().val_dataloader
    return trainer.fit(model, ckpt_path=checkpoint)


@pytest.mark.parametrize("distributed", [None, True])
@pytest.mark.parametrize("where", ["fit", "hook", "data module"])
def test_the_ranks_share_each_epoch_and_validate_each_sample_once(photos, where, distributed):
    unseed(0)
    trainer, model = trainer_of(max_epochs=2), Recorder()
    fit(
        trainer,
        model,
        lambda: make(photos, 40, shuffle=True, distributed=distributed),
        lambda: make(photos, 21, distributed=distributed),
        where,
    )
    steps = 10 // RANKS
    first, second = (joined(labels_of(part)) for part in (model.seen[:steps], model.seen[steps:]))
    assert sorted(first) == sorted(second) == list(range(40))
    assert first != second
    assert sorted(joined(model.validated)) == list(range(21))
    assert trainer.callback_metrics == {"mean": pytest.approx(10), "total": 210}


@pytest.mark.parametrize("count", [17, 3])
def test_validating_and_predicting_take_each_sample_once(photos, count):
    trainer, model, loader = trainer_of(), Recorder(), make(photos, count)
    mean = (count - 1) / 2
    expected = {"mean": pytest.approx(mean), "total": mean * count}
    assert trainer.validate(model, loader, verbose=False) == [expected]
    assert sorted(joined(labels_of(trainer.predict(model, loader)))) == list(range(count))


@pytest.mark.parametrize(
    ("saving", "where", "validates"),
    [
        (saving, "fit", validates)
        for saving in (
            {"every_n_train_steps": 12},
            {"every_n_train_steps": 11},
            {"save_on_train_epoch_end": True},
            {},
        )
        for validates in (False, True)
    ]
    + [({"every_n_train_steps": 11}, where, True) for where in ("hook", "data module")],
)
def test_a_resumed_run_takes_the_batches_that_would_have_come(
    photos, tmp_path, saving, where, validates
):
    def run(number, checkpoint=None):
        """Three epochs of 12 batches."""
        # From a checkpoint between epochs, Lightning restores only the epoch, and not the seed.
        unseed(number if "every_n_train_steps" in saving else 0)
        saver = ModelCheckpoint(folder / str(number), "{step}", save_top_k=-1, **saving)
        trainer, model = trainer_of(max_epochs=3, callbacks=[saver]), Recorder()
        validation = (lambda: make(photos, 9)) if validates else None
        train = lambda: make(photos, 48, 4 // RANKS, shuffle=True)  # noqa: E731
        fit(trainer, model, train, validation, where, checkpoint)
        assert trainer.global_step == 36
        return model.seen

    folder = shared_folder(tmp_path)
    whole = run(0)
    for step in (k * saving.get("every_n_train_steps", 12) for k in (1, 2)):
        assert run(step, folder / "0" / f"step={step}.ckpt") == whole[step:]


@pytest.mark.parametrize(
    ("where", "order"),
    [("fit", {"shuffle": True}), ("data module", {"sampler": SubsetRandomSampler(range(24))})],
)
def test_converted_loaders_with_a_python_step(tmp_path, monkeypatch, where, order):
    class OfPairs(Recorder):
        def on_before_batch_transfer(self, batch, _):
            return dict(zip(["image", "label"], batch, strict=True))

    def train():
        return from_torch(torch.utils.data.DataLoader(image_folder(folder, 24, True), 4, **order))

    def validation():
        return from_torch(torch.utils.data.DataLoader(image_folder(folder, 21, False), 4))

    def run(number, checkpoint=None):
        unseed(number)
        saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=steps + 1)
        trainer, model = trainer_of(max_epochs=2, callbacks=[saver]), OfPairs()
        fit(trainer, model, train, validation, where, checkpoint)
        assert trainer.callback_metrics == {"mean": pytest.approx(10), "total": 210}
        return model.seen

    folder, steps = shared_folder(tmp_path), 6 // RANKS
    monkeypatch.setenv("DLCACHE_DIR", str(folder / "caches"))
    whole = run(0)
    assert sorted(joined(labels_of(whole[:steps]))) == list(range(24))
    assert run(1, folder / f"step={steps + 1}.ckpt") == whole[steps + 1 :]


def test_a_sampler_of_torchs_is_divided(photos):
    unseed(0)
    model = Recorder()
    trainer_of(max_epochs=1).fit(model, make(photos, 50, sampler=SubsetRandomSampler(range(21))))
    assert sorted(joined(labels_of(model.seen))) == list(range(21))


def test_one_loader_may_serve_training_and_validation(photos):
    model, loader = Recorder(), make(photos, 16)
    trainer_of(max_epochs=1).fit(model, loader, loader)
    assert sorted(joined(labels_of(model.seen))) == sorted(joined(model.validated)) == [*range(16)]


def test_the_transforms_cannot_be_dropped(photos):
    loader = make(photos, 8, shuffle=True)
    with pytest.raises(ValueError, match="Pass the dlcache loader itself to Lightning"):
        trainer_of(max_epochs=1).fit(Recorder(), torch.utils.data.DataLoader(loader.dataset))
    with pytest.raises(TypeError, match="cannot be used as a dataset"):
        trainer_of(max_epochs=1).fit(Recorder(), torch.utils.data.DataLoader(loader))
    with pytest.raises(ValueError, match="needs to subclass"):
        trainer_of(max_epochs=1, overfit_batches=1).fit(Recorder(), loader)


@several_ranks
@pytest.mark.parametrize("sampler", [None, range(5)])
def test_training_takes_equal_steps_through_a_fixed_order(photos, sampler):
    unseed(0)
    model = Recorder()
    trainer_of(max_epochs=1).fit(model, make(photos, 5, 1, sampler=sampler))
    assert len(model.seen) == 3
    assert set(joined(labels_of(model.seen))) == set(range(5))


@several_ranks
def test_training_is_shuffled_as_it_is_with_a_torch_loader(photos):
    model = Recorder()
    trainer_of(max_epochs=1).fit(model, make(photos, 40))
    assert labels_of(model.seen) != sorted(labels_of(model.seen))


@several_ranks
@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (21, {"shuffle": True}, "would count twice"),
        (1, {}, "too few samples"),
        (5, {"batch_size": 1}, "one step fewer"),
    ],
)
def test_validation_that_could_go_wrong_is_refused(photos, count, options, message):
    with pytest.raises(ValueError, match=message):
        trainer_of().validate(Recorder(), make(photos, count, **options))


@several_ranks
@pytest.mark.parametrize(
    ("count", "options"), [(1, {"distributed": False}), (5, {"batch_size": 1, "distributed": True})]
)
def test_the_remedies_give_the_right_mean(photos, count, options):
    [metrics] = trainer_of().validate(Recorder(), make(photos, count, **options), verbose=False)
    assert metrics["mean"] == pytest.approx((count - 1) / 2)


@several_ranks
def test_a_loader_is_not_divided_if_lightning_is_told_not_to(photos):
    trainer = trainer_of(max_epochs=1, use_distributed_sampler=False)
    with pytest.raises(ValueError, match="Pass distributed=True"):
        trainer.fit(Recorder(), make(photos, 16, shuffle=True))


@several_ranks
def test_a_divided_loader_is_never_taken_for_a_whole_one(photos):
    model, loader = Recorder(), make(photos, 21)
    trainer_of().validate(model, loader, verbose=False)
    with pytest.raises(ValueError, match="Lightning has divided this loader"):
        list(loader)
    assert labels_of(trainer_of(devices=1).predict(model, loader)) == list(range(21))
