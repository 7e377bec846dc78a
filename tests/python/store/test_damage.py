"""Damaged pixels are an error on every path to them, unless the user has turned the check off."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from benchmarks import storage
from samples import contents, image_dataset, noise

import dlcache
from dlcache import fields, samplers, views
from dlcache import transforms as T

MODES = [{"cache": "ram"}, {"cache": "disk"}, {"ram_budget": 12_288}]
REGION = (slice(3, 20), slice(5, 30))
COMMAND = [sys.executable, "-m", "dlcache"]


def flip(file, at, bit=0):
    """Changes one bit in place. A second call puts it back."""
    file.chmod(0o644)
    with file.open("r+b") as opened:
        opened.seek(at)
        byte = opened.read(1)[0]
        opened.seek(at)
        opened.write(bytes([byte ^ (1 << bit)]))


def pixel_files(cache):
    return list(cache.glob("shards/*.pixels"))


def verify(cache):
    """Runs `dlcache verify`, and returns whether it found the cache sound."""
    return subprocess.run([*COMMAND, "verify", cache], capture_output=True).returncode == 0


def batches(data, **options):
    with dlcache.Loader(data, 2, seed=0, num_workers=2, **options) as loader:
        return contents(loader)


PATHS = {
    "indexing": lambda data: contents(data[i] for i in range(len(data))),
    "regions": lambda data: [data.read(i, "image", REGION).tobytes() for i in range(len(data))],
    "pickled subset": lambda data: contents(pickle.loads(pickle.dumps(data.subset([5, 1, 2])))),
    "windows": lambda data: contents(views.Windows(data, 24)),
    "loader": batches,
    "loader of windows": lambda data: batches(views.RandomWindows(data, 16, count=12)),
    "loader of clips": lambda data: batches(views.Clips(data, 3)),
    "crops": lambda data: batches(data, shuffle=True, transforms=[T.RandomResizedCrop(16)]),
    "mosaics": lambda data: batches(data, transforms=[T.Mosaic(32), T.RandomAffine(20)]),
    "block shuffle": lambda data: batches(data, sampler=samplers.BlockShuffle(2, 2)),
    "map": lambda data: batches(data, map=lambda sample, rng: sample),
}


@pytest.mark.parametrize("mode", MODES, ids=["ram", "disk", "budget"])
@pytest.mark.parametrize("tile", [None, 16])
def test_a_flipped_bit_is_an_error_or_changes_nothing(tmp_path, mode, tile):
    rng = np.random.default_rng(0)
    schema = {"image": fields.Image(tile=tile), "video": fields.Array("int64", ())}
    with dlcache.Writer(tmp_path, schema) as out:
        for i in range(6):
            out.add({"image": noise(rng, (37, 41, 3)), "video": i // 3})
    [file] = pixel_files(tmp_path)
    for name, read in PATHS.items():
        expected, messages = read(dlcache.Dataset(tmp_path, **mode)), []
        for at, bit in rng.integers((file.stat().st_size, 8), size=(12, 2)):
            flip(file, at, bit)
            try:
                assert read(dlcache.Dataset(tmp_path, **mode)) == expected, (name, at, bit)
            except dlcache.Error as error:
                messages.append(str(error))
            flip(file, at, bit)
        assert messages, name
        assert all(f'{file.name}" is damaged' in message for message in messages)


@pytest.fixture
def images():
    return noise(np.random.default_rng(0), (3, 32, 32, 3))


@pytest.fixture
def damaged(tmp_path, images):
    """A cache in which one bit of the second image has changed."""
    image_dataset(tmp_path, images)
    [file] = pixel_files(tmp_path)
    flip(file, file.read_bytes().index(images[1].tobytes()))
    return tmp_path


@pytest.mark.parametrize("cache", ["ram", "disk"])
def test_verify_false_skips_the_check_and_survives_a_configuration(damaged, images, cache):
    images[1, 0, 0, 0] ^= 1
    loader = dlcache.Loader(dlcache.Dataset(damaged, cache=cache, verify=False), 3)
    for each in loader, dlcache.Loader.from_config(loader.config()):
        assert np.array_equal(each.peek()["image"].transpose(0, 2, 3, 1), images)
    with pytest.raises(dlcache.Error, match="checksum"):
        dlcache.Loader.from_config({"dataset": {"path": str(damaged)}, "batch_size": 3}).peek()


def test_a_chunk_is_checked_only_once(tmp_path, images):
    data = image_dataset(tmp_path, images)
    data[1]
    [file] = pixel_files(tmp_path)
    flip(file, file.read_bytes().index(images[1].tobytes()))
    assert data.subset([1])[0]["image"][0, 0, 0] == images[1, 0, 0, 0] ^ 1


@pytest.mark.parametrize("options", [{}, {"verify": False}, {"cache": "disk", "verify": False}])
def test_a_marked_shard_is_refused_on_opening(damaged, options):
    pickled = pickle.dumps(dlcache.Dataset(damaged, **options))
    assert not verify(damaged)
    message = f'{pixel_files(damaged)[0].name}" is marked as damaged'
    with pytest.raises(dlcache.Error, match=message):
        dlcache.Dataset(damaged, **options)
    with pytest.raises(dlcache.Error, match=message):
        pickle.loads(pickled)


def test_a_marked_shard_is_served_once_it_is_written_again(damaged, images):
    assert not verify(damaged)
    assert np.array_equal(image_dataset(damaged, images).column("image"), images)


def test_verify_clears_the_mark_of_a_restored_shard(damaged, images):
    assert not verify(damaged)
    [file] = pixel_files(damaged)
    flip(file, file.read_bytes().index(images[1].tobytes()[1:]) - 1)
    assert verify(damaged)
    assert np.array_equal(dlcache.Dataset(damaged).column("image"), images)


def test_the_sound_samples_can_be_read_after_the_mark_is_deleted(damaged, images):
    assert not verify(damaged)
    [mark] = damaged.glob("shards/*.damaged")
    with pytest.raises(dlcache.Error, match=f"delete .*{mark.name}"):
        dlcache.Dataset(damaged)
    mark.unlink()
    data = dlcache.Dataset(damaged)
    assert np.array_equal(data.subset([0, 2]).column("image"), images[::2])
    with pytest.raises(dlcache.Error, match="checksum"):
        data[1]


@pytest.fixture(scope="module")
def scene():
    """12 MB, with rows of an odd length."""
    return noise(np.random.default_rng(0), (2000, 2001, 3))


@pytest.mark.parametrize("mode", [{"cache": "ram"}, {"cache": "disk"}, {"ram_budget": "5MB"}])
def test_a_window_of_a_large_image_checks_only_the_rows_near_it(tmp_path, scene, mode):
    image_dataset(tmp_path, [scene])
    [file] = pixel_files(tmp_path)
    flip(file, file.read_bytes().index(scene[1990].tobytes()))
    data = dlcache.Dataset(tmp_path, **mode)
    assert np.array_equal(data.read(0, "image", slice(100, 1800)), scene[100:1800])
    windows = views.Windows(data, (300, 2001))
    for top, batch in zip(range(0, 1800, 300), dlcache.Loader(windows), strict=False):
        assert np.array_equal(batch["image"][0].transpose(1, 2, 0), scene[top : top + 300])
    with pytest.raises(dlcache.Error, match="checksum"):
        windows[6]
    with pytest.raises(dlcache.Error, match="checksum"):
        dlcache.Loader(data, transforms=[T.Resize(64)]).peek()


def test_the_first_window_of_a_large_image_reads_little_more_than_its_rows(tmp_path, scene):
    image_dataset(tmp_path, [scene])
    storage.make_cold(tmp_path)
    if storage.resident(tmp_path):
        pytest.skip("the temporary folder is not on a disk")
    data = dlcache.Dataset(tmp_path, cache="disk")
    with dlcache.Loader(data, transforms=[T.CenterCrop(256)], persistent_workers=False) as loader:
        before = storage.bytes_read()
        [batch] = loader
        read = storage.bytes_read() - before
    assert np.array_equal(batch["image"][0].transpose(1, 2, 0), scene[872:1128, 872:1128])
    assert read < 1.6 * scene[:256].nbytes
