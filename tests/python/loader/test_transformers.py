"""Loaders under Transformers' own Trainer. These tests hold on any number of ranks."""

import datasets
import pytest
import torch
import transformers
from ranks import (
    RANKS,
    image_folder,
    joined,
    labels_of,
    make,
    of_all_ranks,
    several_ranks,
    shared_folder,
    summary,
    unseed,
)
from torch.utils.data import SubsetRandomSampler

from dlcache import transforms as T
from dlcache.integrations.transformers import Trainer
from dlcache.torch import from_torch

CENTRE = [T.CenterCrop(8), T.ToDtype("float32", scale=True)]


def recording_model():
    def record(model, _, inputs):
        if model.training:
            model.seen.append(summary(inputs["pixel_values"], inputs["labels"]))

    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 8, "patch_size": 4}
    counts = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_labels": 50}
    config = transformers.ViTConfig(**sizes, **counts, initializer_range=0.5)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.ViTForImageClassification(config)
    model.seen = []
    model.register_forward_pre_hook(record, with_kwargs=True)
    return model


class WithOwnLoaders(transformers.Trainer):
    """The usual way to give Trainer a loader."""

    def get_train_dataloader(self):
        return self.train_dataset

    def get_eval_dataloader(self, eval_dataset=None):
        return self.eval_dataset if eval_dataset is None else eval_dataset

    def get_test_dataloader(self, test_dataset):
        return test_dataset


def loader_of(photos, count, batch_size=4, **options):
    output = {"pixel_values": "image", "labels": "label"}
    return make(photos, count, batch_size, output=output, **options)


def trainer_of(folder, kind=transformers.Trainer, arguments=None, **options):
    args = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        ddp_backend="gloo" if RANKS > 1 else None,
        report_to=[],
        disable_tqdm=True,
        **arguments or {},
    )
    return kind(recording_model(), args, **options)


@pytest.mark.parametrize(
    ("kind", "order", "accumulation"),
    [
        (transformers.Trainer, {"shuffle": True}, 1),
        (WithOwnLoaders, {"sampler": SubsetRandomSampler(range(35))}, 2),
    ],
)
def test_a_resumed_run_takes_the_batches_that_would_have_come(
    photos, tmp_path, kind, order, accumulation
):
    def train(run, checkpoint=None):
        unseed(run)
        arguments = {"num_train_epochs": 2, "gradient_accumulation_steps": accumulation}
        arguments |= {"eval_strategy": "steps", "eval_steps": 4}
        arguments |= {"save_strategy": "no"} if checkpoint else {"save_steps": 1}
        loaders = {"train_dataset": loader_of(photos, 35, **order)}
        loaders["eval_dataset"] = loader_of(photos, 7, transforms=CENTRE)
        trainer = trainer_of(folder, kind, arguments, **loaders)
        trainer.train(checkpoint)
        return trainer.model.seen

    folder = shared_folder(tmp_path)
    whole = train(0)
    batches = -(-35 // (4 * RANKS))
    assert len(whole) == 2 * batches
    assert whole[:batches] != whole[batches:]
    assert set(joined(labels_of(whole[:batches]))) == set(range(35))
    steps = -(-batches // accumulation)
    for step in steps - 1, steps, steps + 1:
        done = step // steps * batches + step % steps * accumulation
        assert train(step, str(folder / f"checkpoint-{step}")) == whole[done:]


@pytest.mark.parametrize("kind", [transformers.Trainer, WithOwnLoaders])
@pytest.mark.parametrize(
    ("count", "batch_size", "shuffle"),
    [(21, 4, False), (21, 4, True), (16, 4, False), (3, 4, False), (1, 4, False), (5, 1, False)],
)
def test_each_sample_counts_once_in_the_metrics_and_the_loss(
    photos, tmp_path, kind, count, batch_size, shuffle
):
    def metrics(result):
        return {"labels": sorted(result.label_ids.tolist())}

    loader = loader_of(photos, count, batch_size, shuffle=shuffle, transforms=CENTRE)
    trainer = trainer_of(tmp_path, kind, eval_dataset=loader, compute_metrics=metrics)
    everything = make(photos, count, count, transforms=CENTRE, distributed=False).peek()
    with torch.no_grad():
        logits = trainer.model.eval()(everything["image"]).logits
    loss = torch.nn.functional.cross_entropy(logits, everything["label"]).item()

    result = trainer.evaluate()
    assert result["eval_labels"] == list(range(count))
    assert result["eval_loss"] == pytest.approx(loss, rel=1e-5)
    predicted = trainer.predict(loader)
    assert shuffle or predicted.label_ids.tolist() == list(range(count))
    torch.testing.assert_close(torch.tensor(predicted.predictions), logits[predicted.label_ids])
    assert trainer.args.per_device_eval_batch_size == 8


def collate(samples):
    images, labels = torch.utils.data.default_collate(samples)
    return {"pixel_values": images, "labels": labels}


@pytest.mark.parametrize("kind", [Trainer, transformers.Trainer], ids=["ours", "stock"])
def test_ordinary_datasets_with_a_python_step(tmp_path, monkeypatch, capsys, kind):
    """Our Trainer converts them, and the stock one is given converted loaders."""

    def train(run, checkpoint=None):
        unseed(run)
        arguments = {"num_train_epochs": 2, "eval_strategy": "epoch"}
        arguments |= {"save_strategy": "no"} if checkpoint else {"save_steps": steps + 1}
        data = {"train_dataset": image_folder(folder, 45, True), "eval_dataset": validation}
        for name, dataset in data.items() if kind is not Trainer else ():
            loader = torch.utils.data.DataLoader(dataset, 8, "train" in name, collate_fn=collate)
            data[name] = from_torch(loader)
        trainer = trainer_of(folder, kind, arguments, data_collator=collate, **data)
        trainer.train(checkpoint)
        return trainer

    folder, steps = shared_folder(tmp_path), 6 // RANKS
    monkeypatch.setenv("DLCACHE_DIR", str(folder / "caches"))
    validation = image_folder(folder, 21, False)
    trainer = train(0)
    assert capsys.readouterr().err.count("dlcache: Subset of") == 2
    whole = trainer.model.seen
    assert (len(whole), set(joined(labels_of(whole[:steps])))) == (2 * steps, set(range(45)))
    assert train(1, str(folder / f"checkpoint-{steps + 1}")).model.seen == whole[steps + 1 :]

    with torch.no_grad():
        expected = trainer.model.eval()(**collate(list(validation)))
    assert trainer.evaluate()["eval_loss"] == pytest.approx(expected.loss.item(), rel=1e-5)
    predicted = trainer.predict(trainer.eval_dataset).predictions
    torch.testing.assert_close(torch.tensor(predicted), expected.logits)


def test_hugging_face_datasets_as_in_the_tutorial(tmp_path, monkeypatch):
    def transform(examples):
        return {"pixel_values": [steps(i) for i in examples["image"]], "label": examples["label"]}

    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    images = image_folder(shared_folder(tmp_path), 21, False).dataset
    files, labels = zip(*images.samples[:21], strict=True)
    rows = datasets.Dataset.from_dict({"image": files, "label": labels})
    rows, steps = rows.cast_column("image", datasets.Image()), images.transform
    arguments = {"remove_unused_columns": False}
    found, expected = (
        trainer_of(tmp_path, kind, arguments).predict(rows.with_transform(transform))
        for kind in (Trainer, transformers.Trainer)
    )
    torch.testing.assert_close(found[:2], expected[:2])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ({"per_device_train_batch_size": 16}, {}, "remove per_device_train_batch_size"),
        ({"auto_find_batch_size": True}, {}, "Set auto_find_batch_size=False"),
        ({"dataloader_drop_last": True}, {}, "drop_last=True"),
        ({"train_sampling_strategy": "sequential"}, {}, "train_sampling_strategy has no effect"),
        ({}, {"data_collator": list}, "as collate_fn"),
    ],
)
def test_an_argument_that_a_loader_would_ignore_is_refused(
    photos, tmp_path, arguments, options, message
):
    loader = loader_of(photos, 8)
    trainer = trainer_of(tmp_path, arguments=arguments, train_dataset=loader, **options)
    with pytest.raises(ValueError, match=message):
        trainer.train()


def test_the_transforms_cannot_be_dropped(photos, tmp_path):
    dataset = loader_of(photos, 8).dataset
    trainer = trainer_of(tmp_path, train_dataset=dataset, eval_dataset=dataset)
    for use in trainer.train, trainer.evaluate, lambda: trainer.predict(dataset):
        with pytest.raises(ValueError, match="Pass the dlcache loader itself to Trainer"):
            use()


@several_ranks
def test_ranks_with_loaders_of_their_own_train_on_other_batches(photos, tmp_path):
    loader = loader_of(photos, 16, shuffle=True, distributed=False)
    arguments = {"num_train_epochs": 1, "save_strategy": "no"}
    trainer = trainer_of(tmp_path, arguments=arguments, train_dataset=loader)
    trainer.train()
    first, second = of_all_ranks(labels_of(trainer.model.seen))
    assert sorted(first) == sorted(second) == list(range(16))
    assert first != second


@several_ranks
def test_a_loader_that_would_count_samples_twice_is_refused(photos, tmp_path):
    with pytest.raises(ValueError, match="could count twice"):
        trainer_of(tmp_path).evaluate(loader_of(photos, 8, distributed=False))
