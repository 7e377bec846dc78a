"""The caches that the integrations keep for themselves."""

import copy
import functools
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from compiling import key_that_ends_a_shard

import dlcache
from dlcache import fields
from dlcache.integrations import _automatic, _storage

SCHEMA = {"image": fields.Image(), "label": fields.Label()}


class Files:
    """Each holds one byte, which fills its image."""

    def __init__(self, folder, count=5, side=8):
        self.paths = [folder / f"{number}.bin" for number in range(count)]
        for number, path in enumerate(self.paths):
            path.write_bytes(bytes([number]))
        self.labels = list(range(count))
        self.side = side
        self.loaded = set()

    def load(self, path):
        self.loaded.add(path.name)
        return {"image": np.full((self.side, self.side, 3), path.read_bytes()[0], np.uint8)}

    def ensure(self, origin="here", depends=None):
        self.loaded.clear()
        items = [
            _automatic.Item(
                path.name, [path], lambda p=path: self.load(p), {"label": label}, depends
            )
            for path, label in zip(self.paths, self.labels, strict=True)
        ]
        return _automatic.ensure("test", origin, SCHEMA, items)


def levels(data):
    return [int(data[i]["image"].max()) for i in range(len(data))]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    monkeypatch.delenv("DLCACHE_CODEC", raising=False)
    return Files(tmp_path)


def test_an_unchanged_source_is_neither_loaded_nor_written(files, capfd):
    assert levels(files.ensure()) == [0, 1, 2, 3, 4]
    assert "writing 5 samples" in capfd.readouterr().err
    time.sleep(3.1)  # A file's times count only once they are this old.
    files.ensure()
    capfd.readouterr()
    assert levels(files.ensure()) == [0, 1, 2, 3, 4]
    assert files.loaded == set()
    assert capfd.readouterr().err == ""


def test_files_that_were_touched_or_copied_are_not_loaded_again(files):
    files.ensure()
    for path in files.paths:
        path.write_bytes(path.read_bytes())
    assert (levels(files.ensure()), files.loaded) == ([0, 1, 2, 3, 4], set())


def test_an_interrupted_build_goes_on_and_its_exception_reaches_the_trainer(files):
    def load(number):
        if number == stop:
            raise LookupError("no such frame")
        loaded.add(number)
        return {"image": np.full((100, 100, 3), number, np.uint8)}

    # The last key has so small a hash that the first look at the sizes leaves it out.
    keys = [*map(str, range(58)), key_that_ends_a_shard("a"), key_that_ends_a_shard("b")]
    items = [
        _automatic.Item(key, [], functools.partial(load, number)) for number, key in enumerate(keys)
    ]
    schema, loaded, stop = {"image": fields.Image(codec="raw")}, set(), 59
    with pytest.raises(LookupError, match="no such frame"):
        _automatic.ensure("test", "", schema, items)
    stop = None
    loaded.clear()
    assert levels(_automatic.ensure("test", "", schema, items)) == list(range(60))
    assert loaded == {59}


def test_an_edit_of_the_same_size_and_time_loads_that_file_alone(files):
    files.ensure()
    before = files.paths[2].stat()
    while files.paths[2].stat().st_ctime_ns == before.st_ctime_ns:
        files.paths[2].write_bytes(bytes([9]))
    os.utime(files.paths[2], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert levels(files.ensure()) == [0, 1, 9, 3, 4]
    assert files.loaded == {"2.bin"}


@pytest.mark.parametrize("side", [8, 2400])
def test_new_labels_and_a_new_order_load_nothing(files, side):
    files.paths, files.labels, files.side = files.paths[:2], [0, 1], side
    earlier = files.ensure()
    files.paths.reverse()
    files.labels = [7, 8]
    data = files.ensure()
    assert (levels(data), data.column("label").tolist(), files.loaded) == ([1, 0], [7, 8], set())
    assert levels(earlier) == [0, 1]


def test_what_loading_depends_on_is_compared_by_content(files):
    files.ensure(depends={"a": np.arange(2000), "b": [1, "2"]})
    files.ensure(depends={"b": [1, "2"], "a": np.arange(2000)})
    assert files.loaded == set()
    files.ensure(depends={"b": [1, "2"], "a": np.where(np.arange(2000) == 999, 0, np.arange(2000))})
    assert len(files.loaded) == 5


def test_damaged_pixels_are_loaded_again_and_not_copied(files):
    shard = next((files.ensure().path / "shards").glob("*.pixels"))
    content = shard.read_bytes()
    shard.chmod(0o644)
    shard.write_bytes(content.replace(bytes([3] * 192), bytes([4] * 192)))
    files.paths, files.labels = files.paths[1:], files.labels[1:]
    assert levels(files.ensure()) == [1, 2, 3, 4]
    assert files.loaded == {"3.bin"}


def test_lossy_pixels_are_never_encoded_twice(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_CODEC", "jpeg")
    assert files.ensure().fields["image"].codec == "jpeg"
    files.labels[0] = 9
    shards = set(files.ensure().path.glob("shards/*.pixels"))
    assert (len(shards), files.loaded) == (1, set())


def test_of_several_jobs_one_loads(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_CODEC", "raw")
    jobs = [copy.deepcopy(files) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(Files.ensure, jobs))
    assert [levels(data) for data in results] == [[0, 1, 2, 3, 4]] * 3
    assert sorted(len(job.loaded) for job in jobs) == [0, 0, 5]


def test_each_origin_has_its_own_cache(files):
    assert files.ensure("train").path != files.ensure("val").path


def test_a_cache_that_cannot_fit_is_refused_early(files, tmp_path):
    def read(start, stop):
        raise AssertionError("no row is needed to see that")

    rows = dlcache.RowSource((1 << 20, 1 << 20, 3), read)
    items = [_automatic.Item(str(number), [], lambda: {"image": rows}) for number in range(400)]
    with pytest.raises(dlcache.Error, match="DLCACHE_DIR to put the cache on another disk"):
        _automatic.ensure("test", "", {"image": fields.Image()}, items)
    assert list((tmp_path / "caches").iterdir()) == []


def codec_of(data):
    return data.fields["image"].codec


def test_raw_is_chosen_if_it_fits_the_ram_budget_and_otherwise_packed(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", f"{5 * 192}B")
    assert codec_of(files.ensure("fits")) == "raw"
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", f"{5 * 192 - 1}B")
    data = files.ensure("does not fit")
    assert (codec_of(data), levels(data)) == ("packed", [0, 1, 2, 3, 4])
    assert sorted(files.loaded) == [path.name for path in files.paths]


def test_packed_is_chosen_if_raw_would_not_fit_the_disk(files, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert codec_of(files.ensure()) == "packed"


@pytest.mark.parametrize(
    ("first", "then", "codec"), [("0B", "1GB", "packed"), ("1GB", "0B", "raw")]
)
def test_a_cache_keeps_its_codec_when_the_memory_changes(files, monkeypatch, first, then, codec):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", first)
    files.ensure()
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", then)
    files.labels[0] = 9
    assert (codec_of(files.ensure()), files.loaded) == (codec, set())


def test_a_dataset_that_has_outgrown_raw_is_packed(files, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", "1kB")
    codecs = [codec_of(Files(tmp_path, count).ensure()) for count in range(2, 10)]
    assert codecs == ["raw"] * 6 + ["packed"] * 2
    assert capsys.readouterr().err.count("has outgrown") == 1


def test_ranks_agree_on_the_codec_though_the_room_changes_between_them(files, monkeypatch):
    fits = iter([True, False, False])
    monkeypatch.setattr(_storage, "raw_fits", lambda size: time.sleep(0.05) or next(fits))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: codec_of(files.ensure()), range(3))) == ["raw"] * 3


def test_a_codec_that_was_asked_for_is_used_whatever_fits(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", "0B")
    files.ensure()
    monkeypatch.setenv("DLCACHE_CODEC", "raw")
    assert codec_of(files.ensure()) == "raw"


def test_nothing_takes_zstd_unasked_that_is_slow_to_read_with_it(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", "0B")
    rows = dlcache.RowSource((2, 2, 3), lambda start, stop: np.zeros((stop - start, 2, 3), "uint8"))
    item = _automatic.Item("", [], lambda: {"image": rows}, {"size": [2, 2]})
    for dtype, codec in [("uint8", "packed"), ("float32", "raw")]:
        schema = {"image": fields.Image(dtype), "size": fields.Array("int64", (2,))}
        data = _automatic.ensure("test", "", schema, [item])
        assert (codec_of(data), data.fields["size"].codec) == (codec, "raw")


def test_what_jpeg_cannot_hold_takes_zstd(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_CODEC", "jpeg")
    item = _automatic.Item("", [], lambda: {"image": np.zeros((2, 2, 4), np.uint8)})
    data = _automatic.ensure("test", "", {"image": fields.Image(channels=4)}, [item])
    assert data.fields["image"].codec == "zstd"


def test_the_environment_sets_the_ram_budget(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_RAM_BUDGET", "0GB")
    assert dlcache.Loader(files.ensure()).config()["dataset"]["ram_budget"] == 0


def test_a_ram_budget_beyond_the_memory_is_not_taken_for_a_stale_cache(files, monkeypatch):
    files.ensure()

    def refuse_to_hold(path, **options):
        if options.get("cache") != "disk":
            raise dlcache.Error("too little memory")
        return dlcache.Dataset(path, **options)

    monkeypatch.setattr(_automatic, "Dataset", refuse_to_hold)
    with pytest.raises(dlcache.Error, match="too little memory"):
        files.ensure()
    assert files.loaded == set()


def test_an_unknown_codec_names_the_variable(files, monkeypatch):
    monkeypatch.setenv("DLCACHE_CODEC", "png")
    with pytest.raises(ValueError, match="DLCACHE_CODEC must be"):
        files.ensure()


def test_a_dataset_without_samples_is_refused_and_its_cache_is_kept(files):
    files.ensure()
    with pytest.raises(dlcache.Error, match="no samples"):
        _automatic.ensure("test", "here", SCHEMA, [])
    files.ensure()
    assert files.loaded == set()
