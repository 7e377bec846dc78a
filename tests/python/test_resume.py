import itertools
import json

import numpy as np
import pytest
from samples import contents

import dlcache
from dlcache import samplers
from dlcache import transforms as T

ORDERS = [
    {"shuffle": True},
    {},
    {"sampler": samplers.BlockShuffle(4, 3)},
    {"sampler": samplers.Weighted(np.arange(50), 40)},
    {"sampler": list(range(45, 5, -1))},
    {
        "shuffle": True,
        "map": lambda s, rng: s | {"x": rng.random()} if rng.random() < 0.7 else None,
    },
]


def make(data, batch_size=12, **options):
    return dlcache.Loader(data, batch_size, transforms=[T.RandomResizedCrop(8)], **options)


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def joined(loaders):
    """The rest of an epoch, with the ranks' batches side by side."""
    steps = itertools.zip_longest(*loaders)
    return [
        {name: np.concatenate([batch[name] for batch in step if batch]) for name in step[0]}
        for step in steps
    ]


@pytest.mark.parametrize("order", ORDERS)
def test_a_loader_resumes_at_any_batch_with_those_that_would_have_come(photos, order):
    for taken in range(len(make(photos, **order)) + 1):
        first = make(photos, **order)
        list(first)
        batches = iter(first)
        list(itertools.islice(batches, taken))
        second = make(photos, **order)  # It draws another seed.
        next(iter(second))
        second.load_state_dict(saved(first))
        assert saved(second) == saved(first)
        assert contents([second.peek()]) == contents([first.peek()])
        assert contents(second) == contents(batches)
        assert contents(second) == contents(first)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 1), (1, 4)])
def test_it_resumes_on_another_number_of_ranks(photos, order, before, after):
    def ranks(count, seed):
        options = {"world_size": count, "seed": seed, **order}
        return [make(photos, 12 // count, rank=rank, **options) for rank in range(count)]

    earlier, later = ranks(before, 5), ranks(after, 6)
    for loader in earlier:
        next(iter(loader))
    assert all(saved(loader) == saved(earlier[0]) for loader in earlier)
    for loader in later:
        loader.load_state_dict(saved(earlier[0]))
    expected, found = list(make(photos, seed=5, **order))[1:], joined(later)
    found[-1] = {name: values[: len(expected[-1]["index"])] for name, values in found[-1].items()}
    assert contents(found) == contents(expected)


def test_a_state_from_between_epochs_starts_the_next_at_any_batch_size(photos):
    first, second = make(photos, shuffle=True), make(photos, 5, shuffle=True)
    list(first)
    second.load_state_dict(first.state_dict())
    assert (saved(first)["epoch"], saved(first)["batches"]) == (1, 0)
    assert np.array_equal(*(np.concatenate([b["image"] for b in each]) for each in (first, second)))


def test_set_epoch_keeps_the_place_in_that_epoch_alone(photos):
    first, second = make(photos, shuffle=True), make(photos, shuffle=True)
    first.set_epoch(7)
    next(iter(first))
    for epoch, count in [(7, 4), (8, 5)]:
        second.load_state_dict(first.state_dict())
        second.set_epoch(epoch)
        assert len(list(second)) == count


def test_a_state_that_would_give_other_batches_is_refused(photo_caches, photos):
    first = make(photos.subset(range(40)), shuffle=True)
    next(iter(first))
    same = first.dataset
    for other, changes, message in [
        (make(dlcache.Dataset(photo_caches["zstd"])), {}, "the cache's id was"),
        (make(photos.subset(range(1, 41)), shuffle=True), {}, "the dataset was"),
        (make(same), {}, 'the order was "shuffle" and is now "sequential"'),
        (make(same, 6, shuffle=True), {}, "times the ranks was 12 and is now 6"),
        (first, {"version": 2}, "Upgrade dlcache"),
        (first, {"batches": -1}, "batches must be from 0"),
    ]:
        before = other.state_dict()
        with pytest.raises(ValueError, match=message):
            other.load_state_dict(first.state_dict() | changes)
        assert other.state_dict() == before
    with pytest.raises(ValueError, match='the state lacks "version"'):
        first.load_state_dict({"model": 1})


def test_a_state_of_version_1_stays_readable(photos):
    state = {
        "version": 1,
        "epoch": 3,
        "batches": 4,
        "next_epoch": 4,
        "seed": 42,
        "order": "shuffle",
    }
    state |= {"dataset": "split train", "epoch_size": 50, "global_batch_size": 12}
    loader = make(photos, shuffle=True)
    loader.load_state_dict(state | {"cache_id": loader.config()["dataset"]["id"]})
    assert [batch["index"].tolist() for batch in loader] == [[30, 21]]
