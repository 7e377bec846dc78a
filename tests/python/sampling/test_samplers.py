import json
import pickle

import numpy as np
import pytest
import torch
from samples import contents, image_dataset

import dlcache
from dlcache import samplers
from dlcache import transforms as T

SIZE = 60


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Every pixel of sample i is i."""
    images = [np.full((4, 4, 3), i, np.uint8) for i in range(SIZE)]
    return image_dataset(tmp_path_factory.mktemp("numbered"), images)


def indices(loader):
    return [int(index) for batch in loader for index in batch["index"]]


@pytest.mark.parametrize("kind", [list, tuple, np.array, torch.tensor, lambda x: np.uint8(x)[::-1]])
def test_any_sequence_of_integers_is_an_order(numbered, kind):
    order = kind([5, 3, 3, 59, 0])
    loader = dlcache.Loader(numbered, 2, sampler=order)
    assert len(loader) == 3
    assert indices(loader) == indices(loader) == [int(i) for i in order]
    assert len(dlcache.Loader(numbered, 2, sampler=order, drop_last=True)) == 2


def test_a_sampler_of_torchs_is_read_again_for_each_epoch(numbered):
    sampler = torch.utils.data.DistributedSampler(range(SIZE), num_replicas=2, rank=1)
    loader = dlcache.Loader(numbered, 7, sampler=sampler)
    for epoch in range(3):
        sampler.set_epoch(epoch)
        assert indices(loader) == list(sampler)


def shuffler(batched=False):
    sampler = torch.utils.data.DistributedSampler(range(SIZE), num_replicas=2, rank=1)
    if batched:
        return {"batch_sampler": torch.utils.data.BatchSampler(sampler, 7, drop_last=False)}
    return {"batch_size": 7, "sampler": sampler}


def order_of_torch(epoch):
    sampler = shuffler()["sampler"]
    sampler.set_epoch(epoch)
    return list(sampler)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("through_sampler", [False, True])
def test_set_epoch_reaches_the_users_sampler(numbered, batched, through_sampler):
    loader = dlcache.Loader(numbered, **shuffler(batched))
    for epoch in (0, 0, 3, 3, 1):
        (loader.sampler if through_sampler else loader).set_epoch(epoch)
        assert indices(loader) == order_of_torch(epoch)


@pytest.mark.parametrize("batched", [False, True])
def test_a_sampler_whose_epoch_nobody_sets_follows_the_loader(numbered, batched):
    loader = dlcache.Loader(numbered, **shuffler(batched))
    assert [indices(loader) for _ in range(3)] == [order_of_torch(epoch) for epoch in range(3)]
    loader.set_epoch(7)
    assert [indices(loader) for _ in range(2)] == [order_of_torch(7), order_of_torch(8)]


@pytest.mark.parametrize(
    "order",
    [{"shuffle": True}, {"sampler": [5, 3, 1]}, {"shuffle": True, "rank": 1, "world_size": 7}],
)
def test_a_loaders_sampler_sets_the_epoch_and_gives_its_indices(numbered, order):
    loader, twin = (dlcache.Loader(numbered, 4, seed=0, **order) for _ in range(2))
    loader.sampler.set_epoch(5)
    twin.set_epoch(5)
    assert loader.state_dict()["epoch"] == 5
    listed = list(loader.sampler)
    assert next(iter(loader.batch_sampler)) == listed[:4]
    assert listed == indices(loader) == indices(twin)
    assert len(loader.sampler) == len(listed)


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor])
def test_a_batch_sampler_may_give_lists_or_arrays(numbered, kind):
    batches = [[4], [59, 0, 7], [2, 2]]
    loader = dlcache.Loader(numbered, batch_sampler=[kind(batch) for batch in batches])
    assert [batch["index"].tolist() for batch in loader] == batches
    assert loader.config()["batch_sampler"] == batches


@pytest.mark.parametrize("saved", [False, True])
def test_a_followed_sampler_is_given_epochs_that_torch_can_seed_with_and_load(numbered, saved):
    class Seeded:
        epoch = 0

        def set_epoch(self, epoch):
            self.epoch = epoch

        def __iter__(self):
            generator = torch.Generator().manual_seed(self.epoch)
            return iter(torch.randperm(SIZE, generator=generator).tolist())

    if saved:
        Seeded.state_dict = lambda self: {"epoch": self.epoch}
    loader = dlcache.Loader(numbered, 7, sampler=Seeded())
    for epoch in range(2):
        assert indices(loader) == list(loader.sampler)
        assert loader.sampler.epoch == epoch
        assert not saved or type(loader.sampler.epoch) is int


def test_weighted_draws_in_proportion_and_anew_in_each_epoch(numbered):
    weights = np.arange(SIZE) % 4
    loader = dlcache.Loader(
        numbered, 5000, sampler=samplers.Weighted(weights, 45_000), fields=["label"], seed=0
    )
    first, second = indices(loader), indices(loader)
    counts, expected = np.bincount(first, minlength=SIZE), 500 * weights
    assert counts.sum() == 45_000
    assert np.all(np.abs(counts - expected) <= 4 * np.sqrt(expected))
    assert first != second


def test_a_block_shuffle_gives_each_sample_once_from_a_few_runs_at_a_time(numbered):
    loader = dlcache.Loader(numbered, 15, sampler=samplers.BlockShuffle(5, 3), seed=0)
    assert sorted(indices(loader)) == list(range(SIZE))
    assert indices(loader) != indices(loader)
    for batch in loader:
        own = set(batch["index"])
        assert sum((index + 1) % SIZE not in own for index in own) <= 3


def test_a_mosaic_takes_its_samples_from_its_own_window(numbered):
    options = {"transforms": [T.Mosaic(4, fill=255)], "fields": ["image"], "seed": 0}
    for batch in dlcache.Loader(numbered, 12, sampler=samplers.BlockShuffle(1, 12), **options):
        assert set(np.unique(batch["image"])) - {255} == set(batch["index"])
        assert np.mean([len(np.unique(image)) for image in batch["image"]]) > 3


@pytest.mark.parametrize(
    "order",
    [
        {"sampler": range(10, 20)},
        {"batch_sampler": [range(10, 15), range(15, 20)]},
        {"sampler": samplers.Weighted([10 <= i < 20 for i in range(SIZE)])},
    ],
)
def test_no_sample_that_the_sampler_leaves_out_is_mixed_in_or_redrawn(numbered, order):
    def choosy(sample, rng):
        return sample if rng.random() < 0.3 else None

    options = {"transforms": [T.Mosaic(4, fill=10)], "fields": ["image"], "seed": 0, "map": choosy}
    seen = {
        x for batch in dlcache.Loader(numbered, **order, **options) for x in batch["image"].flat
    }
    assert seen == set(range(10, 20))


@pytest.mark.parametrize(
    "sampler", [[4, 2, 2], samplers.Weighted(np.arange(SIZE) / 7, 9), samplers.BlockShuffle(4, 2)]
)
def test_a_sampler_survives_pickling_and_a_configuration(numbered, sampler):
    loader = dlcache.Loader(numbered, 4, sampler=pickle.loads(pickle.dumps(sampler)))
    rebuilt = dlcache.Loader.from_config(json.loads(json.dumps(loader.config())))
    assert rebuilt.config() == loader.config()
    assert contents(rebuilt) == contents(loader)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: samplers.Weighted([1, -1]), ValueError, "weight 1 is -1"),
        (lambda: samplers.Weighted([1, np.nan]), ValueError, "weight 1 is nan"),
        (lambda: samplers.Weighted([0, 0]), ValueError, "add up to 0"),
        (lambda: samplers.Weighted([1e308] * 2), ValueError, "add up to inf"),
        (lambda: samplers.Weighted([[1, 2]]), TypeError, "sequence of numbers"),
        (lambda: samplers.Weighted([1], 0), ValueError, "count must be from 1"),
        (lambda: samplers.BlockShuffle(0), ValueError, "block must be from 1"),
        (lambda: samplers.BlockShuffle(mix=1.5), TypeError, "mix"),
        (lambda: {"sampler": samplers.Weighted([1, 2])}, ValueError, "2 weights for 60 samples"),
        (lambda: {"sampler": [0], "shuffle": True}, ValueError, "Remove shuffle"),
        (lambda: {"sampler": [0], "batch_sampler": [[0]]}, ValueError, "Remove those arguments"),
        (lambda: {"sampler": [60]}, ValueError, "from 0 to 59, not 60"),
        (lambda: {"sampler": [0.5]}, TypeError, "sequence of integers"),
        (lambda: {"sampler": np.ones(60, bool)}, TypeError, "holds bool"),
        (lambda: {"sampler": [True] * 60}, TypeError, "holds booleans"),
        (lambda: {"sampler": list(np.ones(60, bool))}, TypeError, "holds booleans"),
        (lambda: {"sampler": list(torch.ones(60) > 0)}, TypeError, "holds booleans"),
        (lambda: {"sampler": iter([0])}, TypeError, "cannot be an iterator"),
        (lambda: {"sampler": samplers.BlockShuffle}, TypeError, "one of dlcache.samplers"),
    ],
)
def test_a_wrong_sampler_is_refused_by_name(numbered, make, error, message):
    with pytest.raises(error, match=message):
        dlcache.Loader(numbered, **make())
