import itertools
import json
import pickle

import numpy as np
import pytest
from samples import contents, image_dataset, sample_of_every_kind

import dlcache
from dlcache import transforms as T

STEPS = [T.RandomResizedCrop(128), T.RandomHorizontalFlip()]


def make(data, **options):
    usual = {"batch_size": 8, "shuffle": True, "seed": 3, "transforms": STEPS}
    return dlcache.Loader(data, **usual | options)


def epochs(loader, count):
    return [contents(loader) for _ in range(count)]


@pytest.mark.parametrize("workers", [0, 1, 2, 7])
@pytest.mark.parametrize("codec", ["raw", "zstd"])
@pytest.mark.parametrize("mode", ["ram", "disk"])
def test_batches_do_not_depend_on_workers_codec_or_cache_mode(
    photos, photo_caches, workers, codec, mode
):
    loader = make(dlcache.Dataset(photo_caches[codec], cache=mode), num_workers=workers)
    assert epochs(loader, 2) == epochs(make(photos, num_workers=0), 2)


@pytest.mark.parametrize(
    "options", [{"prefetch_factor": 1}, {"prefetch_factor": 20}, {"persistent_workers": False}]
)
def test_batches_do_not_depend_on_prefetching(photos, options):
    assert epochs(make(photos, **options), 3) == epochs(make(photos, num_workers=0), 3)


def test_each_sample_comes_once_an_epoch_in_a_new_order(photos):
    loader = make(photos)
    orders = [np.concatenate([batch["label"] for batch in loader]).tolist() for _ in range(3)]
    assert [sorted(order) for order in orders] == [list(range(50))] * 3
    assert len(set(map(tuple, orders))) == 3


@pytest.mark.parametrize(("drop_last", "sizes"), [(False, [20, 20, 10]), (True, [20, 20])])
def test_the_last_batch_is_short_or_dropped(photos, drop_last, sizes):
    loader = make(photos, batch_size=20, drop_last=drop_last)
    assert [len(batch["image"]) for batch in loader] == sizes
    assert len(loader) == len(sizes)


def test_an_empty_dataset_gives_no_batch(photos):
    assert list(make(photos.subset([]))) == list(make(photos.subset([]), drop_last=True)) == []


def test_without_transforms_a_batch_holds_the_stored_samples(photos):
    for i, batch in enumerate(dlcache.Loader(photos)):
        assert batch["index"].tolist() == [i]
        assert np.array_equal(batch["image"][0].transpose(1, 2, 0), photos[i]["image"])


def test_ragged_fields_are_concatenated_with_offsets(every_kind):
    ragged = ["boxes", "categories", "keypoints", "polygons", "tracks"]
    names = [*ragged, "signal", "caption", "blob"]
    batch = dlcache.Loader(every_kind, 4, fields=names).peek()
    assert batch["instance_offsets"].tolist() == [0, 0, 1, 3, 6]
    assert batch["tracks_offsets"].tolist() == [0, 0, 7, 907, 907]
    for name in names:
        values = [sample_of_every_kind(i)[name] for i in range(4)]
        np.testing.assert_equal(batch[name], np.concatenate(values) if name in ragged else values)


def test_a_kept_batch_is_never_overwritten(photos):
    loader = make(photos, prefetch_factor=1)
    kept = list(loader)
    epochs(loader, 3)
    loader.close()
    assert contents(kept) == contents(make(photos))


def test_changing_a_batch_changes_no_later_one(photos):
    loader = dlcache.Loader(photos.subset([0]))
    loader.peek()["image"][...] = 0
    for _ in range(10):
        [batch] = loader
        assert np.array_equal(batch["image"][0].transpose(1, 2, 0), photos[0]["image"])
        batch["image"][...] = 0


def test_set_epoch_names_the_next_epoch_and_later_ones_follow(photos):
    expected = epochs(make(photos), 4)
    loader = make(photos)
    for epoch in (2, 2, 0):
        loader.set_epoch(epoch)
        assert epochs(loader, 2) == expected[epoch : epoch + 2]


def test_peek_does_not_advance(photos):
    loader = make(photos)
    first, second = epochs(make(photos), 2)
    assert contents([loader.peek(), loader.peek()]) == [first[0]] * 2
    seen = [contents([batch, loader.peek()]) for batch in loader]
    assert seen == [list(pair) for pair in itertools.pairwise([*first, second[0]])]


def test_set_transforms_applies_from_the_next_batch(photos):
    loader = make(photos)
    batches = iter(loader)
    next(batches)
    loader.set_transforms([T.CenterCrop(9)])
    assert contents(batches) == contents(make(photos, transforms=[T.CenterCrop(9)]))[1:]


def test_two_loaders_run_at_once(photos):
    mixed = list(zip(make(photos), make(photos, seed=4), strict=True))
    assert contents(pair[0] for pair in mixed) == contents(make(photos))
    assert contents(pair[1] for pair in mixed) == contents(make(photos, seed=4))


def test_the_configuration_fills_in_every_choice_and_rebuilds_the_loader(photos):
    loader = make(photos, seed=None)
    config = json.loads(json.dumps(loader.config()))
    assert [name for name, value in config.items() if value is None] == ["batch_sampler", "sampler"]
    assert config["dataset"]["cache"] == "ram"
    rebuilt = dlcache.Loader.from_config(config)
    assert rebuilt.config() == config
    assert contents(rebuilt) == contents(loader)


def test_images_of_different_sizes_are_an_error_that_names_the_fix(photos):
    with pytest.raises(dlcache.Error, match=r'"0\.png".*"1\.png".*Resize'):
        list(dlcache.Loader(photos, 2))


def test_an_image_smaller_than_a_random_crop_is_named(photos):
    with pytest.raises(dlcache.Error, match=r'"0\.png".*pad_if_needed'):
        list(dlcache.Loader(photos, transforms=[T.RandomCrop(300)]))


def test_a_closed_loader_says_so(photos):
    with make(photos) as loader:
        next(iter(loader))
    with pytest.raises(ValueError, match="closed"):
        iter(loader)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "batch_size must be from 1"),
        ({"batch_size": "8"}, TypeError, "batch_size must be an integer"),
        ({"shuffle": "no"}, TypeError, "shuffle must be"),
        ({"batch_size": 51, "drop_last": True}, ValueError, "drop_last leaves no batch"),
        ({"drop_last": True, "rank": 0, "world_size": 7}, ValueError, "56 across 7 ranks"),
        ({"seed": -1}, ValueError, "seed"),
        ({"num_workers": -1}, ValueError, "num_workers must be from 0"),
        ({"num_workers": 0, "prefetch_factor": 2}, ValueError, "only if num_workers is above 0"),
        ({"memory_format": "nhwc"}, ValueError, "memory_format must be one of"),
        ({"fields": ["img"]}, ValueError, 'no field "img"'),
        ({"fields": "image"}, TypeError, "sequence of strings"),
        ({"fields": ["label"]}, ValueError, "needs an image"),
        ({"transforms": [5]}, TypeError, "must be callable"),
    ],
)
def test_a_wrong_option_is_named_at_construction(photos, options, error, message):
    with pytest.raises(error, match=message):
        make(photos, **options)


def test_the_prefetch_grows_with_the_workers_but_not_with_what_is_streamed(tmp_path):
    path = image_dataset(tmp_path, [np.zeros((2000, 2000, 3), np.uint8)]).path

    def depth(cache, workers, batch_size):
        data = dlcache.Dataset(path, cache=cache).subset([0] * batch_size)
        options = {"transforms": [T.Resize((8, 8))], "persistent_workers": False}
        loader = dlcache.Loader(data, batch_size, num_workers=workers, **options)
        return loader.config()["prefetch_factor"]

    assert [depth("ram", 2, 4), depth("ram", 8, 4), depth("ram", 8, 64)] == [4, 6, 4]
    assert depth("disk", 8, 64) == 2  # Each batch reads 768 MB.


def test_the_batch_size_cannot_be_changed_through_the_batch_sampler(photos):
    with pytest.raises(AttributeError, match="Create a new loader"):
        dlcache.Loader(photos, 4).batch_sampler.batch_size = 3


def test_pickling_a_loader_says_what_to_do_instead(photos):
    with pytest.raises(TypeError, match="Create it in the process that uses it"):
        pickle.dumps(dlcache.Loader(photos))


@pytest.mark.parametrize("name", ["transforms", "transform", "sampler", "shuffle", "batch_size"])
def test_an_option_cannot_be_assigned(photos, name):
    with pytest.raises(AttributeError, match="set_transforms" if "transform" in name else None):
        setattr(make(photos), name, [T.CenterCrop(9)])


def test_a_dataset_takes_no_transform(photos):
    with pytest.raises(AttributeError, match="Pass transforms= to the loader"):
        photos.transform = T.CenterCrop(9)


def test_a_chosen_prefetch_depth_follows_the_size_of_the_batches(photos):
    data = photos.subset(list(range(50)) * 20)
    options = {"num_workers": 16, "persistent_workers": False}

    def steps(size):
        return [T.RandomResizedCrop(size), T.ToDtype("float32")]

    def held(loader, batch_size):
        return loader.config()["prefetch_factor"] * batch_size * 3 * 224 * 224 * 4

    loader = dlcache.Loader(data, 256, transforms=steps(32), **options)
    assert held(loader, 256) > 2**30
    loader.set_transforms(steps(224))
    assert held(loader, 256) <= 2**30

    batches = [[0], list(range(512))]
    loader = dlcache.Loader(data, batch_sampler=batches, transforms=steps(224), **options)
    assert held(loader, 512) <= 2**30

    loader = dlcache.Loader(data, 256, transforms=steps(32), prefetch_factor=9, **options)
    loader.set_transforms(steps(224))
    assert loader.config()["prefetch_factor"] == 9


def test_a_new_reading_of_a_batch_sampler_never_raises_the_prefetch_depth(photos):
    batches = [list(range(50))]
    options = {"batch_size": 1, "shuffle": False, "num_workers": 16}
    loader = make(photos, batch_sampler=batches, **options)
    depth = loader.config()["prefetch_factor"]
    batches[0] = [0]
    assert len(list(loader)) == 1
    assert loader.config()["prefetch_factor"] == depth
    assert make(photos, batch_sampler=batches, **options).config()["prefetch_factor"] > depth


def test_a_chosen_prefetch_depth_falls_when_later_samples_are_far_larger(tmp_path):
    images = [np.zeros((side, side, 3), np.uint8) for side in (8, 2000)]
    data = image_dataset(tmp_path, images).subset([0, 1])
    options = {"transforms": [T.ToDtype("float32")], "persistent_workers": False}
    loader = dlcache.Loader(data, num_workers=16, **options)
    before = loader.config()["prefetch_factor"]
    largest = max(batch["image"].nbytes for batch in loader)
    assert loader.config()["prefetch_factor"] * largest <= 2**30 < before * largest
