"""What each mode reads and keeps, as the kernel counts it."""

import os
import pathlib
import pickle
import shutil
import tempfile

import numpy as np
import pytest
from benchmarks import storage
from programs import run
from samples import contents, image_dataset, noise, sample_of_every_kind

import dlcache
from dlcache import fields, samplers
from dlcache import transforms as T

MODES = [{"cache": "disk"}, {"ram_budget": 400_000}, {"cache": "disk", "verify": False}]
MOSAICS = [T.Resize((64, 64)), T.Mosaic(64), T.RandomAffine(20), T.RandomCrop(48), T.MixUp()]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """59 MB of images. No process has it open."""
    rng = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("large")
    with dlcache.Writer(path, {"image": fields.Image(), "label": fields.Label()}) as out:
        for i in range(300):
            out.add({"image": noise(rng, (256, 256, 3)), "label": i})
    return path


@pytest.fixture
def cold(large):
    storage.make_cold(large)
    before = storage.bytes_read()
    storage.files(large)[0].read_bytes()
    storage.make_cold(large)
    if storage.resident(large) or storage.bytes_read() == before:
        pytest.skip("the temporary folder is not on a disk whose reads are counted")
    return large


def epochs(path, dataset, loader="shuffle=True", shim=None, count=3):
    """Each epoch's reads, and the most that was resident, as shares of the cache."""
    program = f"""
        reads, resident, total = [], 0, 0
        mark = storage.bytes_read()
        data = dlcache.Dataset(path, {dataset})
        loader = dlcache.Loader(data, 10, seed=0, persistent_workers=False, {loader})
        for _ in range({count}):
            for batch in loader:
                total += int(batch["image"].sum())
                resident = max(resident, storage.resident(path))
            reads.append(storage.bytes_read() - mark)
            mark += reads[-1]
        size = storage.size(path)
        result = [[count / size for count in reads], resident / size, total]
    """
    return run(program, path, shim)


@pytest.mark.parametrize("codec", ["raw", "zstd"])
@pytest.mark.parametrize("steps", [[T.RandomResizedCrop(32)], MOSAICS])
@pytest.mark.parametrize("sampler", [None, samplers.BlockShuffle(4, 3)])
def test_batches_are_the_same_in_every_mode(photo_caches, codec, steps, sampler):
    def load(workers, **mode):
        data = dlcache.Dataset(photo_caches[codec], **mode)
        options = {"sampler": sampler, "fields": ["image"], "num_workers": workers}
        loader = dlcache.Loader(data, 8, not sampler, seed=1, transforms=steps, **options)
        return contents([*loader, *loader])

    expected = load(2, cache="ram")
    for workers, mode in enumerate(MODES):
        assert load(workers, **mode) == expected


@pytest.mark.parametrize("mode", MODES)
def test_every_kind_of_field_is_streamed_as_it_was_written(every_kind, mode):
    data = dlcache.Dataset(every_kind.path, **mode)
    assert contents(data[i] for i in range(12)) == contents(every_kind[i] for i in range(12))
    assert contents(dlcache.Loader(data)) == contents(dlcache.Loader(every_kind))
    region = (slice(100, 800), slice(3, 9))
    assert np.array_equal(data.read(2, "tracks", region), sample_of_every_kind(2)["tracks"][region])


def test_disk_reads_each_byte_once_and_keeps_none(cold):
    reads, resident, _ = epochs(cold, "cache='disk'", shim="watching")
    assert all(0.99 < share < 1.05 for share in reads[1:])
    assert resident < 0.01


def test_disk_reads_only_the_rows_of_a_crop(cold):
    reads, *_ = epochs(cold, "cache='disk'", "transforms=[T.RandomCrop(64)]")
    assert 0.25 < reads[-1] < 0.29


def test_ram_reads_nothing_after_the_first_epoch(cold):
    reads, resident, _ = epochs(cold, "cache='ram'")
    assert max(reads[1:]) < 0.01
    assert resident >= 1


@pytest.mark.parametrize("shim", [None, "no_open", "no_read"])
def test_holding_two_fifths_saves_two_fifths_with_or_without_direct_reads(cold, shim):
    reads, resident, total = epochs(cold, "ram_budget=0.4 * storage.size(path)", shim=shim, count=2)
    assert 0.55 < reads[-1] < 0.65
    # Without direct reads, those in progress pass through the page cache.
    assert 0.39 < resident < (0.75 if shim else 0.41)
    assert storage.resident(cold) < 0.42 * storage.size(cold)
    assert total == 2 * sum(int(batch["image"].sum()) for batch in dlcache.Loader(_disk(cold), 50))


def _disk(path):
    return dlcache.Dataset(path, cache="disk")


def test_a_block_shuffle_reads_the_samples_of_mosaics_once_and_lets_go_of_them(cold):
    mosaics = "fields=['image'], transforms=[T.Mosaic(256), T.Resize(8)], prefetch_factor=2"
    scattered, *_ = epochs(cold, "cache='disk'", f"shuffle=True, {mosaics}", count=2)
    nearby, resident, _ = epochs(
        cold, "cache='disk'", f"sampler=samplers.BlockShuffle(15, 2), {mosaics}", count=2
    )
    assert scattered[-1] > 3
    assert nearby[-1] < 1.3
    assert resident < 0.6


def test_every_mode_works_for_a_stranger_who_may_only_read(photo_caches):
    with tempfile.TemporaryDirectory() as folder:
        copy = pathlib.Path(shutil.copytree(photo_caches["zstd"], f"{folder}/cache"))
        everything = [copy.parent, copy, *copy.rglob("*")]
        for path in everything:
            path.chmod(0o555)
        program = """
            if os.getuid() == 0:
                os.setuid(65534)
            result = []
            for mode in [{"cache": "ram"}, {"cache": "disk"}, {"ram_budget": "1MB"}]:
                loader = dlcache.Loader(dlcache.Dataset(path, **mode), seed=0)
                result.append(sum(int(batch["image"].sum()) for batch in loader))
        """
        totals = run(program, copy)
        for path in everything:
            path.chmod(0o755)
    data = dlcache.Dataset(photo_caches["raw"])
    assert totals == 3 * [sum(int(data[i]["image"].sum()) for i in range(len(data)))]


def test_the_choice_is_shown_and_survives_pickling(photo_caches):
    def choice(**mode):
        data = pickle.loads(pickle.dumps(dlcache.Dataset(photo_caches["raw"], **mode)))
        shown = dlcache.Loader.from_config(dlcache.Loader(data).config()).config()["dataset"]
        return shown["cache"], shown["ram_budget"]

    assert choice() == choice(ram_budget="1 GB") == choice(ram_budget=1e9) == ("ram", None)
    assert choice(cache="disk") == choice(ram_budget=0) == ("disk", 0)
    assert choice(ram_budget="1.5MB") == ("disk", 1_500_000)
    assert choice(cache="ram", ram_budget="1MiB") == choice(ram_budget="1m") == ("disk", 2**20)


@pytest.mark.parametrize("budget", [0.4, 1, -5, "40%", "1,5GB", "lots", float("inf"), True, [1]])
def test_a_budget_that_is_not_a_size_is_refused(photo_caches, budget):
    with pytest.raises((ValueError, TypeError), match="ram_budget must be a number of bytes"):
        dlcache.Dataset(photo_caches["raw"], ram_budget=budget)


def test_streaming_goes_on_after_its_shards_are_deleted(tmp_path):
    images = [noise(np.random.default_rng(i), (100, 100, 3)) for i in range(4)]
    image_dataset(tmp_path, images)
    data = _disk(tmp_path)
    data.column("label"), data.read(0, "image", slice(0, 0))
    for path in storage.files(tmp_path):
        os.remove(path)
    assert np.array_equal(dlcache.Loader(data, 4).peek()["image"].transpose(0, 2, 3, 1), images)


@pytest.mark.parametrize("codec", ["raw", "zstd"])
@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_rows_are_gathered_as_numpy_indexes_them(tmp_path, codec, cache):
    rng = np.random.default_rng(0)
    shapes = {"signal": ((2, 541), "float32"), "odd": ((67,), "uint8"), "one": ((), "int16")}
    columns = {name: noise(rng, (1500, *shape), dtype) for name, (shape, dtype) in shapes.items()}
    schema = {name: fields.Array(dtype, shape) for name, (shape, dtype) in shapes.items()}
    with dlcache.Writer(tmp_path, schema, codec=codec) as out:
        out.add_batch(columns)
    data = dlcache.Dataset(tmp_path, cache=cache)
    for order in [{"shuffle": True}, {"sampler": samplers.BlockShuffle(100, 12)}]:
        loader = dlcache.Loader(data, 1100, **order)  # One batch of over 4 MiB.
        for batch in [*loader, *loader]:
            assert all(
                np.array_equal(batch[name], columns[name][batch["index"]]) for name in shapes
            )


def test_streamed_zstd_rows_leave_nothing_resident(cold, tmp_path):
    with dlcache.Writer(tmp_path, {"x": fields.Array("uint8", (5000,))}, codec="zstd") as out:
        out.add_batch({"x": np.random.default_rng(0).integers(0, 2, (12_000, 5000), np.uint8)})
    storage.make_cold(tmp_path)
    batches = iter(dlcache.Loader(_disk(tmp_path), 64, shuffle=True))
    for _ in range(30):
        next(batches)
    assert storage.resident(tmp_path) < 0.05 * storage.size(tmp_path)
