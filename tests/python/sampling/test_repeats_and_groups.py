"""RepeatedAugmentation against timm's sampler, and GroupByAspect against torchvision's rule."""

import collections
import itertools
import json
import pickle

import numpy as np
import pytest
import torch
from samples import contents, noise
from timm.data.distributed_sampler import RepeatAugSampler

import dlcache
from dlcache import fields, views
from dlcache import transforms as T
from dlcache.samplers import GroupByAspect, RepeatedAugmentation

SIZE = 301
# Heights and widths. The first three lie on boundaries, and the last is alone in its group.
SHAPES = np.array(
    [(8, 8), (8, 16), (16, 8), *np.random.default_rng(0).integers(9, 18, (SIZE - 4, 2)), (17, 2)]
)
BOTH = [RepeatedAugmentation(), RepeatedAugmentation(2.5, 280), GroupByAspect()]
CROP = [T.RandomResizedCrop(4)]


@pytest.fixture(scope="module")
def shaped(tmp_path_factory):
    """The first channel of image i holds its group for k=0. Each mask lies the other way."""
    path, rng = tmp_path_factory.mktemp("shaped"), np.random.default_rng(1)
    schema = {"turned": fields.Mask(), "image": fields.Image(), "label": fields.Label()}
    with dlcache.Writer(path, schema, codec="raw") as out:
        for i, (height, width) in enumerate(SHAPES):
            image = noise(rng, (height, width, 3))
            image[..., 0] = 100 * (width >= height)
            out.add({"turned": np.zeros((width, height), np.uint8), "image": image, "label": i})
    return dlcache.Dataset(path)


def make(data, batch_size, sampler, **options):
    usual = {
        "seed": 3,
        "num_workers": 0,
        "fields": ["image" if "transforms" in options else "label"],
    }
    return dlcache.Loader(data, batch_size, sampler=sampler, **usual | options)


def ranks(data, global_batch, sampler, count, **options):
    return [
        make(data, global_batch // count, sampler, rank=rank, world_size=count, **options)
        for rank in range(count)
    ]


def batches(loader):
    return [batch["index"].tolist() for batch in loader]


def flat(lists):
    return list(itertools.chain.from_iterable(lists))


def joined(loaders):
    """The rest of an epoch, with the ranks' batches side by side."""
    return [
        {name: np.concatenate([batch[name] for batch in step]) for name in step[0]}
        for step in zip(*loaders, strict=True)
    ]


def groups_of(shapes, k):
    """torchvision's groups, in integers: the number of j for which width / height >= 2^(j / k)."""
    power = max(k, 1)
    return np.array(
        [
            sum(w**power * 2**k >= h**power * 2 ** (j + k) for j in range(-k, k + 1))
            for h, w in shapes.tolist()
        ]
    )


@pytest.mark.parametrize("repeats", [1, 2, 3, 4.0, 2.5, 1.1])
@pytest.mark.parametrize(("count", "global_batch"), [(1, 20), (2, 16), (4, 32), (8, 40)])
def test_each_global_batch_has_timms_samples(shaped, monkeypatch, repeats, count, global_batch):
    shuffled = list(make(shaped, 1, None, shuffle=True).sampler)
    monkeypatch.setattr(torch, "randperm", lambda *_, **__: torch.tensor(shuffled))
    theirs = [
        torch.utils.data.BatchSampler(
            RepeatAugSampler(shaped, count, rank, num_repeats=repeats), global_batch // count, False
        )
        for rank in range(count)
    ]
    sampler = RepeatedAugmentation(repeats, count=SIZE // 256 * 256)
    ours = [loader.batch_sampler for loader in ranks(shaped, global_batch, sampler, count)]
    assert list(map(len, ours)) == list(map(len, theirs))
    assert [sorted(flat(step)) for step in zip(*ours, strict=True)] == [
        sorted(flat(step)) for step in zip(*theirs, strict=True)
    ]


@pytest.mark.parametrize("repeats", [2, 3, 4, 7])
@pytest.mark.parametrize("count", [2, 3, 4, 5, 8])
def test_repeats_go_to_different_ranks(shaped, repeats, count):
    for batch_size in (1, 2, 3, 7, 16):
        sampler = RepeatedAugmentation(repeats)
        loaders = ranks(shaped, batch_size * count, sampler, count, drop_last=True)
        for step in zip(*(loader.batch_sampler for loader in loaders), strict=True):
            for index, times in collections.Counter(flat(step)).items():
                holders = sum(index in batch for batch in step)
                assert holders == times if count >= repeats else holders > 1 or times < repeats


def test_each_repeat_has_its_own_draws(shaped):
    loader = make(shaped, 30, RepeatedAugmentation(), transforms=CROP, matrix=True)
    batch = next(iter(loader))
    assert set(collections.Counter(batch["index"]).values()) == {3}
    assert len({image.tobytes() for image in batch["image"]}) >= 27


def test_an_epoch_of_repeats_is_as_long_as_the_dataset_unless_counted(shaped):
    for size in (0, 1, 2, 100, SIZE):
        loader = make(shaped.subset(np.arange(size)), 8, RepeatedAugmentation())
        assert len(loader.sampler) == len(flat(batches(loader))) == size
    whole = make(shaped, 8, RepeatedAugmentation(3, count=3 * SIZE))
    assert sorted(flat(batches(whole))) == np.repeat(range(SIZE), 3).tolist()


def test_later_epochs_repeat_the_other_samples(shaped):
    loader = make(shaped, SIZE, RepeatedAugmentation())
    epochs = [set(flat(batches(loader))) for _ in range(30)]
    assert {len(epoch) for epoch in epochs} == {101}
    assert set.union(*epochs) == set(range(SIZE))


@pytest.mark.parametrize("k", [0, 1, 3, 100])
@pytest.mark.parametrize("batch_size", [1, 7, 16, SIZE, 400])
def test_each_sample_comes_once_and_only_neighbouring_groups_share_a_batch(shaped, k, batch_size):
    groups = groups_of(SHAPES, k)
    loader = make(shaped, batch_size, GroupByAspect(k))
    for _ in range(3):
        listed, epoch = list(loader.batch_sampler), batches(loader)
        assert listed == epoch
        assert len(epoch) == len(loader)
        assert sorted(flat(epoch)) == list(range(SIZE))
        assert all(len(batch) == batch_size for batch in epoch[:-1])
        # In the right order, the batches are consecutive parts of the samples sorted by group.
        assert flat(sorted(sorted(groups[batch]) for batch in epoch)) == sorted(groups)


def test_the_batches_and_their_members_are_shuffled_anew(shaped):
    groups, loader = groups_of(SHAPES, 0), make(shaped, 7, GroupByAspect(0))
    first, second = batches(loader), batches(loader)
    assert not set(map(frozenset, first)) & set(map(frozenset, second))
    assert np.count_nonzero(np.diff([groups[batch[0]] for batch in first])) > len(first) / 4


def test_drop_last_leaves_out_other_samples_in_each_epoch(shaped):
    loader, dropped = make(shaped, 16, GroupByAspect(), drop_last=True), np.zeros(SIZE)
    for epoch in range(200):
        loader.set_epoch(epoch)
        listed = list(loader.sampler)
        assert len(listed) == len(set(listed)) == SIZE // 16 * 16
        dropped += np.bincount(listed, minlength=SIZE) == 0
    assert dropped.max() < 25
    assert np.mean(dropped > 0) > 0.95


@pytest.mark.parametrize(("count", "global_batch"), [(2, 12), (4, 12), (7, 14), (8, 32)])
def test_ranks_take_equal_steps_and_pad_from_the_last_batch(shaped, count, global_batch):
    alone = batches(make(shaped, global_batch, GroupByAspect()))
    loaders = ranks(shaped, global_batch, GroupByAspect(), count)
    steps = list(zip(*map(batches, loaders), strict=True))
    assert all(len(set(map(len, step))) == 1 for step in steps)
    assert list(map(flat, steps[:-1])) == alone[:-1]
    assert set(flat(steps[-1])) == set(alone[-1])


def test_shapes_are_those_of_the_subset_and_of_the_named_field(shaped):
    rows = np.random.default_rng(2).integers(SIZE, size=90)
    for field, shapes in [(None, SHAPES[rows]), ("turned", SHAPES[rows, ::-1])]:
        groups = groups_of(shapes, 1)
        epoch = batches(make(shaped.subset(rows), 4, GroupByAspect(1, field)))
        assert flat(sorted(sorted(groups[batch]) for batch in epoch)) == sorted(groups)
    assert batches(make(shaped.subset(rows[:0]), 4, GroupByAspect())) == []


def test_clips_are_grouped_by_their_frames_and_windows_are_one_group(tmp_path):
    with dlcache.Writer(tmp_path, {"mask": fields.Mask(), "video": fields.Label()}) as out:
        for video, _ in itertools.product(range(4), range(5)):
            out.add({"mask": np.zeros((4, 6) if video % 2 else (6, 4), np.uint8), "video": video})
    frames = dlcache.Dataset(tmp_path)
    clips = make(views.Clips(frames, 2), 4, GroupByAspect(), fields=["mask"])
    assert sorted(batch["mask"].shape[-1] for batch in clips) == [4, 4, 6, 6]
    windows = make(views.Windows(frames, 2), 7, GroupByAspect(), fields=["mask"])
    assert sorted(flat(batches(windows))) == list(range(120))


def test_samples_that_are_mixed_in_come_from_the_same_group(shaped):
    loader = make(shaped, 16, GroupByAspect(0), transforms=[T.Mosaic(16, fill=255)])
    for batch in loader:
        for index, image in zip(batch["index"], batch["image"], strict=True):
            height, width = SHAPES[index]
            assert set(np.unique(image[0])) - {255} == {100 * (width >= height)}


def test_a_redraw_stays_in_its_group_unless_the_map_refuses_all_of_that(shaped):
    def choosy(sample, rng):
        return None if sample["index"] == SIZE - 1 or rng.random() < 0.4 else sample

    groups, planned = groups_of(SHAPES, 3), np.array(list(make(shaped, 8, GroupByAspect()).sampler))
    given = np.array(flat(batches(make(shaped, 8, GroupByAspect(), map=choosy))))
    assert np.mean(given != planned) > 0.3
    assert planned[groups[given] != groups[planned]].tolist() == [SIZE - 1]


def test_a_redraw_among_repeats_is_a_sample_of_that_epoch(shaped):
    planned = list(make(shaped, 8, RepeatedAugmentation()).sampler)
    loader = make(
        shaped, 8, RepeatedAugmentation(), map=lambda s, rng: s if rng.random() < 0.5 else None
    )
    given = flat(batches(loader))
    assert given != planned
    assert set(given) <= set(planned)


@pytest.mark.parametrize("sampler", BOTH)
@pytest.mark.parametrize(("before", "after"), [(1, 1), (2, 4), (4, 1)])
def test_a_state_resumes_exactly_on_any_number_of_ranks(shaped, sampler, before, after):
    data, options = shaped.subset(np.arange(296)), {"transforms": CROP}
    earlier = ranks(data, 32, sampler, before, **options)
    for loader in earlier:
        loader.set_epoch(4)
    running = list(map(iter, earlier))
    for _ in range(4):
        list(map(next, running))
    later = ranks(data, 32, sampler, after, seed=9, num_workers=2, **options)
    for loader in later:
        loader.load_state_dict(json.loads(json.dumps(earlier[0].state_dict())))
    assert contents(joined(later)) == contents(joined(running))
    assert contents(joined(later)) == contents(joined(earlier))


@pytest.mark.parametrize(
    ("saved", "other", "message"),
    [
        (RepeatedAugmentation(3), RepeatedAugmentation(2), r"RepeatedAugmentation\(3\).*\(2\)"),
        (RepeatedAugmentation(3), RepeatedAugmentation(3, 256), "was 301 and is now 256"),
        (GroupByAspect(3), GroupByAspect(0), r"GroupByAspect\(3\).*\(0\)"),
        (GroupByAspect(3), GroupByAspect(3, "turned"), "turned"),
    ],
)
def test_a_state_of_another_order_is_refused(shaped, saved, other, message):
    with pytest.raises(ValueError, match=message):
        make(shaped, 8, other).load_state_dict(make(shaped, 8, saved).state_dict())


@pytest.mark.parametrize("sampler", [*BOTH, GroupByAspect(np.int64(1), "turned")])
def test_they_survive_pickling_and_a_configuration(shaped, sampler):
    loader = make(shaped, 16, pickle.loads(pickle.dumps(sampler)))
    rebuilt = dlcache.Loader.from_config(json.loads(json.dumps(loader.config())))
    assert rebuilt.config() == loader.config()
    assert batches(rebuilt) == batches(loader)


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (RepeatedAugmentation(), [6, 10, 6, 6, 12, 10, 12, 10, 4, 4, 12, 4, 1, 1]),
        (RepeatedAugmentation(1.5), [6, 10, 6, 12, 12, 1, 4, 1, 13, 7, 7, 2, 3, 3]),
        (GroupByAspect(1), [10, 4, 9, 12, 11, 3, 2, 5, 7, 13, 0, 1, 8, 6]),
    ],
)
def test_they_keep_their_pinned_orders(shaped, sampler, expected):
    """These values decide users' batches, so a failure here is a breaking change."""
    loader = make(shaped.subset(np.arange(14)), 4, sampler, seed=42)
    loader.set_epoch(3)
    assert flat(batches(loader)) == expected


@pytest.mark.parametrize(
    ("sampler", "error", "message"),
    [
        (lambda: RepeatedAugmentation(0), ValueError, "repeats must be from 1 to 65536, not 0"),
        (lambda: RepeatedAugmentation(1e30), ValueError, "repeats must be from 1"),
        (lambda: RepeatedAugmentation(np.nan), ValueError, "RepeatedAugmentation"),
        (lambda: RepeatedAugmentation(True), TypeError, "repeats must be a number"),
        (lambda: RepeatedAugmentation(count=0), ValueError, "count must be from 1"),
        (lambda: RepeatedAugmentation(count=0.5), TypeError, "count must be an integer"),
        (lambda: RepeatedAugmentation(2, 603), ValueError, "301 samples, it can be at most 602"),
        (lambda: GroupByAspect(-1), ValueError, "k must be from 0 to 100"),
        (lambda: GroupByAspect(1.5), TypeError, "k must be an integer"),
        (lambda: GroupByAspect(field=0), TypeError, "field must be a string"),
        (lambda: GroupByAspect(field="label"), ValueError, 'not "label".*"turned", "image"'),
        (lambda: GroupByAspect(field="photo"), ValueError, 'not "photo"'),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(shaped, sampler, error, message):
    with pytest.raises(error, match=message):
        make(shaped, 8, sampler())


def test_a_dataset_without_images_cannot_be_grouped(tmp_path):
    with dlcache.Writer(tmp_path, {"label": fields.Label()}) as out:
        out.add({"label": 0})
    with pytest.raises(ValueError, match="needs an image or a mask"):
        make(dlcache.Dataset(tmp_path), 1, GroupByAspect())
