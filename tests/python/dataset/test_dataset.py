import os
import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from programs import run
from samples import EVERY_KIND, image_dataset, noise, sample_of_every_kind

import dlcache


def test_samples_come_back_as_they_were_written(every_kind):
    np.testing.assert_equal(list(every_kind), [sample_of_every_kind(i) for i in range(12)])
    assert {n: f.shape for n, f in every_kind.fields.items()} == {
        n: f.shape for n, f in EVERY_KIND.items()
    }
    assert every_kind.classes == ["a", "b", "c"]
    assert [every_kind.key(i) for i in (0, 1, -1)] == [None, "사진/1", "사진/11"]


@given(
    st.integers(0, 11),
    st.sampled_from(["image", "bands", "mask", "signal", "tracks"]),
    st.lists(st.builds(slice, *[st.none() | st.integers(-320, 920)] * 2), max_size=2),
)
def test_a_region_equals_a_numpy_slice(every_kind, index, field, region):
    expected = sample_of_every_kind(index)[field][tuple(region)]
    np.testing.assert_array_equal(every_kind.read(index, field, region), expected, strict=True)


def test_a_column_is_stacked_unless_its_shape_varies(every_kind):
    assert every_kind.column("label").tolist() == [0, 1, 2] * 4
    assert [len(boxes) for boxes in every_kind.column("boxes")] == [0, 1, 2, 3] * 3


def test_a_subset_takes_indices_or_a_mask(photos):
    assert photos.subset([7, -1, 7]).subset([1, 2]).column("label").tolist() == [49, 7]
    assert photos.subset(photos.column("label") > 47).key(0) == "48.png"
    assert len(photos.subset([])) == 0
    with pytest.raises(IndexError, match="index 50"):
        photos.subset([50])


def test_changing_a_sample_leaves_the_cache_alone(photos):
    before = photos[0]["image"].copy()
    photos[0]["image"][...] = 0
    assert np.array_equal(photos[0]["image"], before)


def test_a_pickled_dataset_stays_on_its_version_of_the_cache(tmp_path):
    data = image_dataset(tmp_path, [np.full((2, 2, 3), i, "uint8") for i in range(3)])
    pickled = pickle.dumps(data.subset([2, 0]))
    image_dataset(tmp_path, [np.full((2, 2, 3), 9, "uint8")])
    assert [sample["image"][0, 0, 0] for sample in pickle.loads(pickled)] == [2, 0]
    assert len(dlcache.Dataset(tmp_path)) == 1


def test_it_fits_a_stock_dataloader_with_workers(photos):
    batches = list(torch.utils.data.DataLoader(photos, num_workers=2))
    assert [int(batch["label"]) for batch in batches] == list(range(50))
    assert np.array_equal(batches[49]["image"][0], photos[49]["image"])


def test_a_cache_can_be_moved_and_opened_by_a_relative_path(photos, tmp_path, monkeypatch):
    shutil.copytree(photos.path, tmp_path / os.fsdecode(b"caf\xe9"))
    monkeypatch.chdir(tmp_path)
    moved = dlcache.Dataset(b"caf\xe9", cache="disk")
    monkeypatch.chdir("/")
    np.testing.assert_equal(moved[3], photos[3])
    assert len(next(iter(dlcache.Loader(moved)))["image"]) == 1


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda d: dlcache.Dataset(d.path / "absent"), dlcache.Error, "absent.*does not exist"),
        (lambda d: dlcache.Dataset(d.path / "shards"), dlcache.Error, "is not a cache"),
        (lambda d: dlcache.Dataset(d.path, "val"), ValueError, '"val".*"train"'),
        (lambda d: dlcache.Dataset(d.path, cache="gpu"), ValueError, 'cache must be.*"gpu"'),
        (lambda d: d[50], IndexError, "50 samples"),
        (lambda d: d.read(0, "img"), ValueError, 'no field "img"'),
        (lambda d: d.read(0, "image", slice(0, 9, 2)), ValueError, "cannot have a step"),
    ],
)
def test_a_mistake_is_named(photos, act, error, message):
    with pytest.raises(error, match=message):
        act(photos)


@pytest.mark.parametrize("codec", ["raw", "packed", "zstd"])
def test_a_damaged_image_names_its_sample_and_the_loader_goes_on(tmp_path, codec):
    image_dataset(tmp_path, noise(np.random.default_rng(0), (3, 32, 32, 3)), codec)
    [shard] = tmp_path.glob("shards/*.pixels")
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.chmod(0o644)
    shard.write_bytes(content)
    batches = iter(dlcache.Loader(dlcache.Dataset(tmp_path, verify=codec == "raw")))
    assert next(batches)["label"] == 0
    with pytest.raises(dlcache.Error, match=rf'"1\.png".*{shard.name}.*checksum'):
        next(batches)
    assert next(batches)["label"] == 2


def test_a_shard_cut_short_is_refused_on_opening(tmp_path):
    image_dataset(tmp_path, noise(np.random.default_rng(0), (3, 32, 32, 3)))
    [shard] = tmp_path.glob("shards/*.pixels")
    shard.chmod(0o644)
    os.truncate(shard, 100)
    with pytest.raises(dlcache.Error, match=f"{shard.name}.*100 bytes"):
        dlcache.Dataset(tmp_path)


def test_subsets_and_views_share_the_class_names(tmp_path):
    names = [f"class {number}" for number in range(20_000)]
    with dlcache.Writer(tmp_path, {"image": dlcache.fields.Image()}, classes=names) as out:
        out.add({"image": np.zeros((4, 4, 3), "uint8")})
    data = dlcache.Dataset(tmp_path)
    tracemalloc.start()
    try:
        parts = [data.subset([0]) for _ in range(20)]
        parts += [dlcache.views.Windows(part, 2).subset([3, 0]) for part in parts]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 500_000  # One copy of the names takes 1.3 MB.
    parts[0].classes.clear()
    for part in parts[0], pickle.loads(pickle.dumps(parts[-1])):
        assert (part.classes, part.splits) == (names, ["train"])
    assert parts[-1].column("origin").tolist() == [[2, 2], [0, 0]]


@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_a_child_forked_just_after_opening_keeps_its_version_through_a_prune(tmp_path, cache):
    images = noise(np.random.default_rng(0), (3, 8, 8, 3))
    image_dataset(tmp_path / "cache", images)
    program = f"""
        import shutil, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # It is about forking with threads.
        result = []
        for trial in range(10):
            copy = shutil.copytree(path / "cache", path / str(trial))
            reading, writing = os.pipe()
            data = dlcache.Dataset(copy, cache={cache!r})
            if os.fork() == 0:
                try:
                    shutil.rmtree(copy / "shards")
                    batch = dlcache.Loader(data, 3).peek()
                    os.write(writing, b"%d" % (batch["image"].sum() + batch["label"].sum()))
                finally:
                    os._exit(0)
            os.close(writing)
            result.append(int(os.read(reading, 100) or -1))
            os.wait()
    """
    assert run(program, tmp_path) == [images.sum() + 3] * 10


@pytest.mark.parametrize("cache", ["ram", "disk"])
@pytest.mark.parametrize("tile", [16, 17], ids=["adjacent", "with gaps"])
def test_an_image_in_bands_of_rows_is_loaded_as_it_was_written(tmp_path, cache, tile):
    image = noise(np.random.default_rng(0), (100, 16, 3))
    with dlcache.Writer(tmp_path, {"image": dlcache.fields.Image(tile=tile)}) as out:
        out.add({"image": image})
    windows = dlcache.views.Windows(dlcache.Dataset(tmp_path, cache=cache), (40, 16), stride=5)
    for batch in dlcache.Loader(windows):
        top = batch["origin"][0, 0]
        assert np.array_equal(batch["image"][0].transpose(1, 2, 0), image[top : top + 40])
