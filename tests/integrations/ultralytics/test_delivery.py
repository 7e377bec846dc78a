"""How batches reach the trainer: on its GPU, and through independent iterators."""

import collections

import pytest
import simulated_cuda
import torch
import trainers

FALLBACK = {"bgr": 0.5}


def open_loader(task, data, mode, device="cpu", workers=0, **changes):
    trainer = trainers.trainer(task, data, True, **changes)
    trainer.device, trainer.args.workers = torch.device(device), workers
    return trainer.get_dataloader(trainer.data[mode], 8 if mode == "train" else 2, -1, mode)


@pytest.mark.parametrize("mode", ["train", "val"])
@pytest.mark.parametrize("task", trainers.TASKS)
def test_every_tensor_is_uploaded_a_batch_ahead(sets, task, mode, monkeypatch):
    expected = list(open_loader(task, sets(task), mode))
    trainer = trainers.trainer(task, sets(task), True)
    trainer.device = torch.device("cuda", 1)
    cuda = simulated_cuda.install(monkeypatch)
    loader = trainer.get_dataloader(trainer.data[mode], 8 if mode == "train" else 2, -1, mode)
    simulated_cuda.assert_uploaded(loader, expected, cuda)
    assert loader._native.config()["pin_memory"]


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("kind", ["rare steps", "fallback"])
def test_images_that_python_changes_are_uploaded_too(sets, kind, monkeypatch):
    def changes():
        if kind == "fallback":
            return FALLBACK
        albumentations = pytest.importorskip("albumentations")
        return {"augmentations": [albumentations.ToGray(p=0.02) for _ in range(20)]}

    expected = list(open_loader("detect", sets("detect"), "train", **changes()))
    trainer = trainers.trainer("detect", sets("detect"), True, **changes())
    trainer.device = torch.device("cuda", 1)
    cuda = simulated_cuda.install(monkeypatch)
    loader = trainer.get_dataloader(trainer.data["train"], 8, -1, "train")
    simulated_cuda.assert_uploaded(loader, expected, cuda)
    assert (loader.stats() is None) == (kind == "fallback")


@trainers.needs_gpu
@pytest.mark.parametrize("mode", ["train", "val"])
@pytest.mark.parametrize("task", trainers.TASKS)
def test_batches_that_are_dropped_on_a_busy_gpu_equal_the_cpus(sets, task, mode):
    def tensors(batch):
        return {name: value.clone() for name, value in batch.items() if torch.is_tensor(value)}

    copies = []
    for batch in open_loader(task, sets(task), mode, "cuda:0", workers=2):
        torch.cuda._sleep(40_000_000)
        copies.append(tensors(batch))
    assert all(value.is_cuda for batch in copies for value in batch.values())
    expected = list(map(tensors, open_loader(task, sets(task), mode)))
    torch.testing.assert_close(copies, expected, rtol=0, atol=0, check_device=False)


def files(batches):
    return collections.Counter(file for batch in batches for file in batch["im_file"])


@pytest.mark.parametrize(("changes", "workers"), [({}, 0), (FALLBACK, 0), (FALLBACK, 1)])
def test_looks_and_other_iterators_leave_an_epoch_whole(sets, changes, workers):
    loader = open_loader("detect", sets("detect"), "train", workers=workers, **changes)
    everything = collections.Counter(loader.dataset.im_files)
    next(iter(loader))
    assert files(loader) == everything
    assert files(batch for batch in loader if next(iter(loader))) == everything
    assert [*map(files, zip(*zip(loader, loader, strict=True), strict=True))] == [everything] * 2


def test_an_iterator_outlives_a_change_that_another_one_notices(sets):
    loader = open_loader("detect", sets("detect"), "train")
    batches = iter(loader)
    first = next(batches)
    loader.dataset.labels[1]["cls"][:] += 1
    loader.dataset.transforms.insert(-1, lambda sample: sample)
    next(iter(loader))
    assert loader.stats() is None
    assert files([first, *batches]) == collections.Counter(loader.dataset.im_files)


def test_only_the_trainer_advances_a_ranks_sampler(sets, monkeypatch):
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 1)
    trainer = trainers.trainer("detect", sets("detect"), True)
    loader = trainer.get_dataloader(trainer.data["train"], 8, 1, "train")
    for epoch in (0, 0, 1, 5):
        loader.sampler.set_epoch(epoch)
        expected = [loader.dataset.im_files[index] for index in loader.sampler]
        next(iter(loader))
        assert list(files(loader)) == list(files(loader)) == expected
        assert loader.sampler.epoch == epoch


def test_a_loader_that_is_opened_again_goes_on_to_new_draws(sets):
    loader = open_loader("detect", sets("detect"), "train")
    epochs = []
    for _ in range(2):
        loader.close()
        loader.generator.manual_seed(0)
        epochs.append(list(loader))
    assert list(files(epochs[0])) == list(files(epochs[1]))
    assert not torch.equal(epochs[0][0]["img"], epochs[1][0]["img"])


def test_a_fallbacks_workers_see_the_mosaic_close(sets):
    trainer = trainers.trainer("detect", sets("detect"), True, **FALLBACK)
    trainer.args.workers = 1
    loader = trainer.train_loader = trainer.get_dataloader(trainer.data["train"], 8, -1, "train")

    def most_instances():
        return max(batch["batch_idx"].long().bincount().max() for batch in loader)

    assert most_instances() > 4
    trainer._close_dataloader_mosaic()
    loader.reset()
    assert most_instances() == 4
