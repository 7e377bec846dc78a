"""What from_torch keeps of a loader: its order, its seeding, and following its dataset."""

import dataclasses
import itertools
import json
import multiprocessing
import random
import warnings

import numpy as np
import pytest
import torch
import torch.distributed as dist
from simulated_torch import places, simulated_cuda
from torch.utils import data as stock
from torch_loaders import assert_same, check, converted, photo, write_photos
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder

from dlcache.torch import from_torch


def resized(side):
    return v1.Compose([v1.Resize((side, side)), v1.ToTensor()])


def cropped(side):
    return v1.Compose([v1.RandomResizedCrop(side, (0.5, 1)), v1.ToTensor()])


def numbered(root, transform):
    """Each sample's label is its index."""
    dataset = ImageFolder(root, transform)
    dataset.samples = [(file, number) for number, (file, _) in enumerate(dataset.samples)]
    return dataset


def order_of(loader):
    return [labels.tolist() for _, labels in loader]


def test_the_batch_size_and_the_samplers_are_kept(root):
    dataset = numbered(root, resized(8))
    loader = check(dataset, batch_size=3, drop_last=True)
    assert (loader.batch_size, loader.drop_last, len(loader.sampler)) == (3, True, 9)
    check(dataset, sampler=[9, 0, 0, 4, 2])
    check(dataset, batch_size=1, batch_sampler=[[1], [7, 2, 3], [0, 1]])

    def weighted():
        generator = torch.Generator().manual_seed(1)
        sampler = stock.WeightedRandomSampler(range(10), 14, generator=generator)
        return stock.DataLoader(dataset, 4, sampler=sampler)

    ours, original = from_torch(source := weighted(), seed=0), weighted()
    assert ours.sampler is source.sampler
    assert [order_of(ours) for _ in range(3)] == [order_of(original) for _ in range(3)]


def test_manual_seed_or_the_generator_decides_the_batches_with_or_without_a_cache(root):
    def run(seed, generator=None):
        torch.manual_seed(seed)
        random.seed(0)
        loader, _ = converted(numbered(root, cropped(8)), 10, shuffle=True, generator=generator)
        assert random.random() == random.Random(0).random()
        return [*loader, *loader]

    first = run(0)
    assert sorted(first[0][1].tolist()) == list(range(10))
    assert not torch.equal(first[0][1], first[1][1])
    assert_same(run(0), first)
    assert not torch.equal(run(1)[0][1], first[0][1])
    assert_same(run(2, torch.Generator().manual_seed(5)), run(3, torch.Generator().manual_seed(5)))


def test_a_shuffled_epoch_resumes_exactly_after_the_transform_has_grown(root):
    first, _ = converted(numbered(root, cropped(8)), 2, shuffle=True)
    list(first)
    first.dataset.transform = cropped(16)
    batches = iter(first)
    next(batches), next(batches)
    state = json.loads(json.dumps(first.state_dict()))
    second, _ = converted(numbered(root, cropped(8)), 2, shuffle=True)
    second.load_state_dict(state)
    second.dataset.transform = cropped(16)
    assert state["epoch"] == 1
    assert_same([*second, *second], [*batches, *first])


@dataclasses.dataclass(slots=True)
class Shift:
    amount: float

    def __call__(self, image):
        return image + self.amount


def test_a_new_or_changed_transform_applies_from_the_next_epoch(root):
    dataset = ImageFolder(root, resized(8))
    loader, original = converted(dataset)
    list(loader)
    dataset.transform = resized(20)
    assert_same(list(loader), list(original), atol=1e-6)
    dataset.transform.transforms[0].size = (30, 40)
    assert_same(list(loader), list(original), atol=1e-6)
    gain = [2]
    dataset.transform.transforms.append(lambda image: image * gain[0])
    assert_same(list(loader), list(original), atol=1e-6)
    gain[0] = 3
    assert_same(list(loader), list(original), atol=1e-6)
    dataset.transform.transforms.append(shift := Shift(1))
    assert_same(list(loader), list(original), atol=1e-6)
    shift.amount = 2
    assert_same(list(loader), list(original), atol=1e-6)
    assert loader.state_dict()["epoch"] == 7
    with pytest.raises(TypeError, match=r"loader.dataset.transform = "):
        loader.set_transforms([])


def test_the_stored_size_grows_only_when_it_must(root, caches):
    loader, _ = converted(ImageFolder(root, cropped(16)))
    for side, count in [(8, 1), (16, 1), (100, 2), (200, 2)]:
        loader.dataset.transform = cropped(side)
        assert next(iter(loader))[0].shape == (4, 3, side, side)
        assert len(list(caches.iterdir())) == count


def test_changed_samples_labels_and_indices_are_followed(root):
    dataset = ImageFolder(root, resized(8))
    subset = stock.Subset(dataset, [0, 1, 2])
    loader, original = converted(subset)
    list(loader)
    subset.indices += [9, 8, 7]
    dataset.samples[1] = dataset.samples[5][0], 77
    assert len(loader) == 2
    assert_same(list(loader), list(original), atol=1e-6)


SETTINGS = {"offset": 0}


class Stateful(stock.Dataset):
    def __init__(self):
        self.transform, self.targets = resized(8), np.zeros(10, int)

    def __len__(self):
        return 10

    def __getitem__(self, index):
        return self.transform(photo(index + SETTINGS["offset"])), self.targets[index]


def test_a_dataset_of_the_programs_own_is_read_again_only_if_its_samples_change(monkeypatch, capfd):
    loader, original = converted(dataset := Stateful())
    capfd.readouterr()
    dataset[0]
    dataset.transform.transforms.append(v1.Normalize(0.5, 0.5))
    assert_same(list(loader), list(original), atol=1e-6)
    assert "writing" not in capfd.readouterr().err
    dataset.targets[5] = 1
    assert_same(list(loader), list(original), atol=1e-6)
    monkeypatch.setitem(SETTINGS, "offset", 3)
    assert_same(list(loader), list(original), atol=1e-6)


def test_an_iterator_from_before_a_change_says_that_it_has_ended(root):
    loader, _ = converted(ImageFolder(root, resized(8)))
    earlier = iter(loader)
    next(earlier)
    loader.dataset.transform = resized(9)
    next(iter(loader))
    with pytest.raises(RuntimeError, match="has changed"):
        next(earlier)


def test_worker_init_fn_may_seed_but_not_change_the_dataset(root, capfd):
    dataset = ImageFolder(root, resized(8))
    converted(dataset, num_workers=1, worker_init_fn=lambda worker: random.seed(worker))
    assert "worker_init_fn is not called" in capfd.readouterr().err
    with pytest.raises(ValueError, match="worker_init_fn changes the dataset"):
        converted(
            dataset,
            num_workers=1,
            worker_init_fn=lambda _: stock.get_worker_info().dataset.samples.pop(),
        )


def test_loaders_that_cannot_be_served_are_refused(root):
    class Stream(stock.IterableDataset):
        def __iter__(self):
            yield 0

    class Repeating(stock.DataLoader):
        def __iter__(self):
            return itertools.cycle(super().__iter__())

    class Endless(stock.Sampler):
        def __iter__(self):
            return itertools.cycle(range(10))

        def __len__(self):
            return 10

    dataset = ImageFolder(root, resized(8))
    for loader, error, words in [
        (dataset, TypeError, "takes a torch DataLoader"),
        (stock.DataLoader(Stream()), TypeError, r"IterableDataset.*dlcache\.build"),
        (stock.DataLoader(dataset, None), ValueError, "batch_size=None"),
        (Repeating(dataset), TypeError, "overrides how a DataLoader iterates"),
        (stock.DataLoader(dataset, sampler=Endless()), ValueError, "does not seem to end"),
        (stock.DataLoader(stock.Subset(dataset, [])), ValueError, "no samples"),
    ]:
        with pytest.raises(error, match=words):
            from_torch(loader)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it simulates the GPU")
def test_every_tensor_goes_to_the_device(root, monkeypatch):
    monkeypatch.setenv("DLCACHE_UPLOAD", "torch")
    dataset = ImageFolder(root, resized(8), torch.tensor)
    with simulated_cuda(monkeypatch):
        loader, original = converted(dataset, options={"device": "cuda"})
        batches = list(loader)
        assert_same(batches, list(original), atol=1e-6)
        assert set(places(dict(enumerate(batches[0]))).values()) == {"cuda:1"}


def run_rank(folder, rank):
    warnings.filterwarnings("error", message=".*distributed.*")
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    dataset = numbered(folder / "photos", v1.ToTensor())

    def run(convert):
        sampler = stock.DistributedSampler(dataset)
        train = convert(stock.DataLoader(dataset, 2, sampler=sampler))
        validation = convert(stock.DataLoader(dataset, 4))
        orders = [order_of(train), order_of(train)]
        for epoch in (1, 2):
            train.sampler.set_epoch(epoch)
            orders += [order_of(train), order_of(validation)]
            orders += [order_of(validation)] if rank == 0 else []
        return orders

    assert run(from_torch) == run(lambda loader: loader)
    divided = from_torch(stock.DataLoader(dataset, 2, shuffle=True), distributed=True)
    orders = [None, None]
    dist.all_gather_object(orders, order_of(divided))
    assert sorted(np.concatenate(orders[0] + orders[1])) == list(range(10))
    dist.destroy_process_group()


def test_two_ranks_get_what_the_original_gives_them(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    write_photos(tmp_path / "photos", size=(9, 9))
    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=run_rank, args=(tmp_path, rank)) for rank in range(2)]
    try:
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join(120)
        assert [rank.exitcode for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
