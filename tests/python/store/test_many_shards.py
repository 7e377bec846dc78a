"""Thousands of shards, within a process's limits on open files and on mappings."""

import gc
import pathlib

import pytest
from benchmarks.workloads import shards

import dlcache
from dlcache import _command, samplers

MOST_MAPPINGS = int(pathlib.Path("/proc/sys/vm/max_map_count").read_text())


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    path = tmp_path_factory.mktemp("shards")
    shards.write_cache(path)
    return path


@pytest.fixture(autouse=True, scope="module")
def few_descriptors():
    """Not lifted between tests: a dropped loader's last reads would keep more files open."""
    with shards.few_descriptors():
        yield


@pytest.mark.parametrize("mode", shards.MODES)
def test_a_loader_reads_5000_shards_with_256_descriptors(cache, mode):
    loader = dlcache.Loader(dlcache.Dataset(cache, **shards.MODES[mode]), 64, shuffle=True)
    assert shards.count_right_samples(loader) == 5000


def test_so_does_one_that_reads_whole_blocks(cache):
    data = dlcache.Dataset(cache, cache="disk")
    loader = dlcache.Loader(data, 64, sampler=samplers.BlockShuffle(500, 2))
    assert shards.count_right_samples(loader) == 5000


def test_so_do_info_and_verify(cache):
    assert _command.run("info", [cache], {}, {})["shards"] == 5000
    assert _command.run("verify", [cache], {}, {})["damaged"] == []


def test_staging_copies_more_files_than_may_be_open(tmp_path):
    # Fewer, since each file is synced. The benchmark stages 5,000.
    shards.write_cache(tmp_path / "cache", 200)
    data = dlcache.Dataset(dlcache.stage(tmp_path / "cache", tmp_path / "node", quiet=True))
    assert shards.count_right_samples(dlcache.Loader(data, 64)) == 200


@pytest.mark.skipif(MOST_MAPPINGS > 100_000, reason="vm.max_map_count is too high to reach quickly")
def test_datasets_that_would_use_up_the_mappings_are_refused_when_opened(tmp_path):
    shards.write_cache(tmp_path, 1, repeats=MOST_MAPPINGS // 4)
    gc.collect()  # Earlier datasets count too.
    first = dlcache.Dataset(tmp_path)
    with pytest.raises(dlcache.Error, match=r"sysctl -w vm\.max_map_count="):
        dlcache.Dataset(tmp_path)
    assert first[len(first) - 1]["label"] == 0
