import itertools
import json

import numpy as np
import pytest
import torch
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
        rest = contents(batches)
        assert contents(second) == (rest or contents(first))
        assert contents(second) == contents(first)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("before", "after"), [(2, 3), (3, 1), (1, 4)])
def test_it_resumes_on_another_number_of_ranks(photos, order, before, after):
    def ranks(count, seed):
        options = {"world_size": count, "seed": seed, **order}
        return [make(photos, 12 // count, rank=rank, **options) for rank in range(count)]

    earlier, later = ranks(before, 5), ranks(after, 6)
    running = [iter(loader) for loader in earlier]
    for batches in running:
        next(batches)
    assert all(saved(loader) == saved(earlier[0]) for loader in earlier)
    for loader in later:
        loader.load_state_dict(saved(earlier[0]))
    expected, found = list(make(photos, seed=5, **order))[1:], joined(later)
    assert len(found) == len(expected)
    for name in expected[0]:
        values = np.concatenate([batch[name] for batch in expected])
        assert np.array_equal(
            np.concatenate([batch[name] for batch in found])[: len(values)], values
        )


def test_a_state_from_between_epochs_starts_the_next_at_any_batch_size(photos):
    first, second = make(photos, shuffle=True), make(photos, 5, shuffle=True)
    list(first)
    second.load_state_dict(first.state_dict())
    assert (saved(first)["epoch"], saved(first)["batches"]) == (1, 0)
    assert np.array_equal(*(np.concatenate([b["image"] for b in each]) for each in (first, second)))


def test_set_epoch_keeps_the_place_in_that_epoch_alone(photos):
    first, second = make(photos, shuffle=True), make(photos, shuffle=True)
    first.set_epoch(7)
    next(batches := iter(first))
    for epoch, count in [(7, 4), (8, 5)]:
        second.load_state_dict(first.state_dict())
        second.set_epoch(epoch)
        assert len(list(second)) == count
    assert len(list(batches)) == 4


def test_a_state_from_after_the_last_batch_resumes_at_the_next_epoch(photos):
    first, second = make(photos, shuffle=True), make(photos, shuffle=True)
    states = [saved(first) for _ in first]
    assert [state["epoch"] for state in states] == [0, 0, 0, 0, 1]
    expected = contents(first)
    second.load_state_dict(states[-1])
    assert contents(second) == expected

    # A program that saved its own epoch number finds nothing left of that epoch.
    second.load_state_dict(states[-1])
    for epoch, batches in [(0, []), (1, expected)]:
        second.set_epoch(epoch)
        assert contents(second) == batches


def test_nothing_is_left_of_a_saved_epoch_that_was_longer_than_the_first(photos):
    batches = [[i] for i in range(3)]
    first, second = (make(photos, 1, batch_sampler=batches) for _ in range(2))
    batches += [[3], [4]]
    states = [saved(first) for _ in first]
    second.load_state_dict(states[-1])
    second.set_epoch(0)
    assert [len(list(second)) for _ in range(2)] == [0, 5]


@pytest.mark.parametrize("taken", [0, 2, 4])
def test_a_look_leaves_a_loaded_state_as_it_is(photos, taken):
    first, second = make(photos, shuffle=True), make(photos, shuffle=True)
    batches = iter(first)
    list(itertools.islice(batches, taken))
    second.load_state_dict(saved(first))
    next(iter(second)), next(iter(second))
    assert saved(second) == saved(first)
    assert contents(second) == contents(batches)


def test_a_state_from_after_a_break_resumes_at_the_break(photos):
    first, second = make(photos, shuffle=True, seed=1), make(photos, shuffle=True)
    list(itertools.islice(first, 3))
    next(iter(first))
    second.load_state_dict(saved(first))
    assert contents(second) == contents(make(photos, shuffle=True, seed=1))[3:]


def test_a_run_of_looks_resumes_with_the_looks_that_would_have_come(photos):
    first, second = make(photos, shuffle=True), make(photos, shuffle=True)
    next(iter(first))
    second.load_state_dict(saved(first))
    for _ in range(3):
        assert contents([next(iter(second))]) == contents([next(iter(first))])


@pytest.mark.parametrize(("before", "after"), [(4, 1), (1, 4), (4, 2), (2, 4)])
def test_evened_batches_resume_on_another_number_of_ranks(photos, before, after):
    def ranks(count):
        data = photos.subset(range(33))
        return [make(data, 32 // count, rank=r, world_size=count) for r in range(count)]

    earlier = ranks(before)
    running = [iter(loader) for loader in earlier]
    seen = [index for batches in running for index in next(batches)["index"]]
    for loader in ranks(after):
        loader.load_state_dict(saved(earlier[0]))
        seen += [index for batch in loader for index in batch["index"]]
    assert seen == list(range(33))


def distributed_sampler(rank=0, seed=0):
    return torch.utils.data.DistributedSampler(range(50), num_replicas=2, rank=rank, seed=seed)


@pytest.mark.parametrize(
    "order",
    [
        lambda again: {"sampler": torch.utils.data.RandomSampler(range(50))},
        lambda again: {"sampler": distributed_sampler(seed=again)},
        lambda again: {"sampler": list(range(again, 40))},
        lambda again: {"batch_size": 1, "batch_sampler": [[0], [1], [2, 3][: 2 - again], [4]]},
    ],
)
def test_a_sampler_that_now_gives_other_indices_is_refused_inside_an_epoch(photos, order):
    first, second = make(photos, **order(0)), make(photos, **order(1))
    states = [saved(first) for _ in first]
    second.load_state_dict(states[1])
    for _ in range(2):
        with pytest.raises(ValueError, match=r"now yields different indices.*set_epoch\(0\)"):
            list(second)
    second.set_epoch(0)
    assert len(list(second)) == len(second)
    second.load_state_dict(states[-1])
    assert len(list(second)) == len(second)


def test_other_weights_are_refused_inside_an_epoch(photos):
    first, second = (make(photos, sampler=samplers.Weighted(np.arange(50) + k)) for k in (0, 1))
    next(batches := iter(first))
    with pytest.raises(ValueError, match="the checksum of the weights"):
        second.load_state_dict(first.state_dict())
    assert len(list(batches)) == 4


def test_every_rank_resumes_its_own_sampler_from_the_state_of_rank_0(photos):
    first = make(photos, 5, sampler=distributed_sampler())
    first.set_epoch(3)
    states = [saved(first) for _ in first]
    for rank in range(2):
        loader = make(photos, 5, sampler=distributed_sampler(rank))
        reference = distributed_sampler(rank)
        reference.set_epoch(3)
        loader.load_state_dict(states[1])
        assert [index for batch in loader for index in batch["index"]] == list(reference)[10:]


def test_a_state_that_would_give_other_batches_is_refused(photo_caches, photos):
    first = make(photos.subset(range(40)), shuffle=True)
    list(itertools.islice(first, 2))
    same = first.dataset
    for other, changes, message in [
        (make(dlcache.Dataset(photo_caches["zstd"])), {}, "the cache's id was"),
        (make(photos.subset(range(1, 41)), shuffle=True), {}, "the dataset was"),
        (make(same), {}, 'the sampling order was "shuffle" and is now "sequential"'),
        (make(same, 6, shuffle=True), {}, "times the number of ranks was 12 and is now 6"),
        (first, {"version": 2}, "Upgrade dlcache"),
        (first, {"batches": -1}, "batches must be from 0"),
    ]:
        before = other.state_dict()
        with pytest.raises(ValueError, match=message):
            other.load_state_dict(first.state_dict() | changes)
        assert other.state_dict() == before
    with pytest.raises(ValueError, match='missing the required entry "version"'):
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
    loader.load_state_dict(state | {"cache_id": loader.config()["dataset"]["id"], "batches": 5})
    assert (loader.state_dict()["epoch"], len(list(loader))) == (4, 5)
