"""Several iterators of one loader, looks and breaks."""

import itertools

import numpy as np
import pytest
from samples import contents

import dlcache
from dlcache import samplers
from dlcache import transforms as T

OPTIONS = [
    {},
    {"num_workers": 0},
    {"persistent_workers": False},
    {"prefetch_factor": 1},
    {"shuffle": False, "sampler": samplers.BlockShuffle(4, 3)},
    {"map": lambda sample, rng: sample | {"draw": rng.random()}},
]
ON_RANK_0 = {"rank": 0, "world_size": 2}


def make(data, **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 3, "transforms": [T.RandomResizedCrop(8)]}
    return dlcache.Loader(data, **usual | options)


def epochs(loader, count):
    return [contents(loader) for _ in range(count)]


def indices(batches):
    return [int(index) for batch in batches for index in batch["index"]]


def look(loader):
    return next(iter(loader))


@pytest.fixture(params=["ram", "disk"])
def data(request, photo_caches):
    return dlcache.Dataset(photo_caches["raw"], cache=request.param)


@pytest.mark.parametrize("options", [*OPTIONS, ON_RANK_0])
def test_a_look_inside_the_loop_changes_neither_that_epoch_nor_the_next(data, options):
    loader = make(data, **options)
    for expected in epochs(make(data, **options), 3):
        found = []
        for batch in loader:
            before = loader.state_dict()
            look(loader)
            assert loader.state_dict() == before
            found.append(batch)
        assert contents(found) == expected


@pytest.mark.parametrize("step", range(1, 6))
@pytest.mark.parametrize("options", [*OPTIONS[:3], ON_RANK_0 | {"batch_size": 4}])
def test_a_whole_pass_inside_the_loop_is_the_next_epoch_and_keeps_the_place(photos, options, step):
    loader = make(photos, **options)
    first, _, third = epochs(make(photos, **options), 3)
    found = []
    for batch in loader:
        found.append(batch)
        if len(found) == step + 1:
            assert len(set(indices(loader))) == len(loader.sampler)
            state = loader.state_dict()
    assert contents(found) == first
    assert contents(loader) == third
    loader.load_state_dict(state)
    assert epochs(loader, 2) == [first[step + 1 :], third]


def endless(loader):
    while True:
        yield from loader


@pytest.mark.parametrize("options", [{}, ON_RANK_0])
def test_an_iterator_for_previews_changes_no_later_epoch(photos, options):
    loader = make(photos, **options)
    previews = iter(loader)
    for epoch, expected in enumerate(epochs(make(photos, **options), 4)):
        next(previews)
        assert contents(loader) == expected or (epoch == 0 and not options)
        assert (loader.state_dict()["epoch"], loader.state_dict()["batches"]) == (epoch + 1, 0)


@pytest.mark.parametrize("period", [2, 3, 4, 5, 7])
def test_a_slower_second_stream_does_not_hold_the_saved_place_back(photos, period):
    loader = make(photos)
    second = endless(loader)
    for epoch in range(20):
        for step, _ in enumerate(loader):
            if step % period == 0:
                next(second)
        assert loader.state_dict()["epoch"] > epoch
        assert loader.state_dict()["batches"] == 0


def test_two_endless_streams_never_give_the_same_batch(photos):
    loader = make(photos, drop_last=True)
    pairs = itertools.islice(zip(endless(loader), endless(loader), strict=True), 30)
    assert len({tuple(batch["index"]) for pair in pairs for batch in pair}) == 60

    loader = make(photos, **ON_RANK_0)
    with pytest.raises(ValueError, match="would yield the same batches"):
        list(itertools.islice(zip(endless(loader), endless(loader), strict=True), 2))


def test_an_iterator_that_shows_its_end_late_repeats_no_epoch(photos):
    loader = make(photos)
    expected = epochs(make(photos), 3)
    late = iter(loader)
    list(itertools.islice(late, len(loader)))
    assert contents(loader) == expected[1]
    assert list(late) == []
    assert contents(loader) == expected[2]


@pytest.mark.parametrize("options", OPTIONS)
def test_zip_gives_two_whole_passes_in_different_orders(data, options):
    loader = make(data, **options)
    for expected in epochs(make(data, **options), 2):
        left, right = zip(*zip(loader, loader, strict=True), strict=True)
        assert contents(left) == expected
        assert sorted(indices(right)) == list(range(50))
        assert indices(right) != indices(left)


def test_zip_on_several_ranks_covers_the_samples_twice(photos):
    loaders = [make(photos, batch_size=5, rank=rank, world_size=2) for rank in range(2)]
    look(loaders[0])
    left, right = zip(
        *(pair for each in loaders for pair in zip(each, each, strict=True)), strict=True
    )
    assert sorted(indices(left)) == sorted(indices(right)) == list(range(50))
    assert indices(left) != indices(right)


@pytest.mark.parametrize("batch_size", [8, 50])
def test_looks_differ_and_leave_the_epoch_alone(photos, batch_size):
    loader = make(photos, batch_size=batch_size)
    looks = {tuple(look(loader)["index"]) for _ in range(150)}
    assert len(looks) == 150
    assert loader.state_dict()["epoch"] == 0
    assert sorted(indices(loader)) == list(range(50))
    assert contents(loader) == epochs(make(photos, batch_size=batch_size), 2)[1]


def test_set_epoch_undoes_the_looks(photos):
    loader = make(photos)
    next(kept := iter(loader))
    loader.set_epoch(0)
    assert loader.state_dict() == make(photos).state_dict()
    assert contents(loader) == contents(make(photos))
    assert len(list(kept)) == 6


@pytest.mark.parametrize("options", [{}, ON_RANK_0])
def test_breaking_out_and_iterating_again_starts_the_next_epoch(photos, options):
    loader = make(photos, **options)
    for expected in epochs(make(photos, **options), 3):
        assert contents(itertools.islice(loader, 2)) == expected[:2]


def test_an_iterator_that_is_never_used_changes_nothing(photos):
    loader = make(photos)
    unused = iter(loader)
    iter(loader)
    assert epochs(loader, 2) == epochs(make(photos), 2)
    assert sorted(indices(unused)) == list(range(50))


@pytest.mark.parametrize("options", [{}, ON_RANK_0])
def test_a_look_that_is_kept_holds_up_no_epoch(photos, options):
    loader = make(photos, **options)
    expected = epochs(make(photos, **options), 3)
    kept = iter(loader)
    next(kept)
    found = []
    for epoch in range(3):
        assert loader.state_dict()["epoch"] == epoch
        found.append(contents(loader))
    assert found[0 if options else 1 :] == expected[0 if options else 1 :]
    assert contents(kept) == expected[0][1:]
    assert loader.state_dict()["epoch"] == 3


def test_an_iterator_that_is_kept_halfway_lets_the_epochs_go_on(photos):
    loader = make(photos)
    kept = iter(loader)
    next(kept), next(kept)
    orders = [indices(loader) for _ in range(4)]
    assert len(set(map(tuple, orders))) == 4
    assert loader.state_dict()["epoch"] == 5


def test_looks_on_one_rank_change_nothing_for_its_epochs(photos):
    loader = make(photos, **ON_RANK_0)
    for expected in epochs(make(photos, **ON_RANK_0), 3):
        look(loader), look(loader)
        assert contents(loader) == expected


def test_training_on_looks_that_cannot_differ_is_refused(photos):
    loader = make(photos, **ON_RANK_0)
    for _ in range(100):
        look(loader)
    with pytest.raises(ValueError, match="every such iterator yields the same batch"):
        look(loader)
    loader.set_epoch(1)
    assert contents(loader) == epochs(make(photos, **ON_RANK_0), 2)[1]


def test_each_iterator_keeps_its_own_reading_of_a_sampler(photos):
    order = list(range(20))
    loader = make(photos, shuffle=False, sampler=order)
    first = iter(loader)
    next(first), order.reverse(), order.pop()
    second = iter(loader)
    next(second)
    loader.set_transforms([T.CenterCrop(5)])
    rests = list(first), list(second)
    assert [indices(rest) for rest in rests] == [list(range(8, 20)), list(range(11, 0, -1))]
    assert {batch["image"].shape[2:] for rest in rests for batch in rest} == {(5, 5)}


@pytest.mark.parametrize("seed", range(10))
def test_any_interleaving_gives_whole_passes_that_do_not_depend_on_the_workers(data, seed):
    def history(**options):
        rng, loader = np.random.default_rng(seed), make(data, **options)
        running, seen = {}, []
        for _ in range(150):
            slot, action = rng.integers(3), rng.random()
            if slot not in running or action < 0.05:
                running[slot] = iter(loader), []
            elif action < 0.08:
                loader.set_epoch(int(rng.integers(4)))
            elif action < 0.15:
                seen.append(contents([loader.peek()]))
            elif (batch := next(running[slot][0], None)) is None:
                assert sorted(indices(running.pop(slot)[1])) == list(range(50))
            else:
                running[slot][1].append(batch)
                seen.append(contents([batch]))
            seen.append(loader.state_dict())
        return seen

    order = OPTIONS[4] if seed % 2 else {}
    assert history(**order, persistent_workers=seed % 3 > 0) == history(**order, num_workers=0)
