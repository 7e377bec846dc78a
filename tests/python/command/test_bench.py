"""The figures depend on the machine, so only what follows from them is checked."""

import json
import os
import subprocess

import numpy as np
import pytest
from samples import image_dataset, noise

import dlcache
from dlcache import transforms as T
from dlcache._command import EXECUTABLE


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    images = noise(np.random.default_rng(0), (40, 64, 64, 3))
    return image_dataset(tmp_path_factory.mktemp("bench"), images)


def bench(data, *options, status=0):
    command = [EXECUTABLE, "bench", data.path, "--seconds", "0.05", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


def test_it_describes_the_machine_and_tries_both_modes_and_the_worker_counts(data):
    result = json.loads(bench(data, "--json").stdout)
    cores = dlcache.Loader(data).num_workers
    kind = subprocess.check_output(["df", "--output=fstype", data.path], text=True).split()[1]
    assert (result["cores"], result["filesystem"], result["samples"]) == (cores, kind, 40)
    assert (
        0
        < result["available_memory_bytes"]
        <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    )
    tried = {(trial["cache"], trial["num_workers"]): trial for trial in result["trials"]}
    assert {("ram", 1), ("ram", cores), ("disk", cores)} <= tried.keys()
    chosen = tried[result["recommended"]["cache"], result["recommended"]["num_workers"]]
    assert result["epoch_seconds"] == pytest.approx(40 / chosen["samples_per_second"])


def test_a_slow_step_sets_the_epochs_time_and_needs_one_worker(data, tmp_path):
    view = dlcache.views.Windows(data, 32)
    loader = dlcache.Loader(view, 8, True, transforms=[T.RandomCrop(8)], rank=1, world_size=2)
    (tmp_path / "loader.json").write_text(
        json.dumps(loader.config() | {"map": True, "collate_fn": True, "output": "image"})
    )
    options = ["--config", tmp_path / "loader.json", "--step-ms", "1500"]
    result = json.loads(bench(data, *options, "--json").stdout)
    assert (result["epoch_seconds"], result["bottleneck"]) == (1.5 * len(loader), "none")
    done = bench(data, *options)
    assert 'cache="ram", num_workers=1' in done.stdout
    assert "15 s for 10 batches. The loader is not the bottleneck" in done.stdout
    assert "map function is not run" in done.stderr


@pytest.mark.parametrize("mode", [{}, {"cache": "disk"}, {"ram_budget": 100_000}])
def test_it_says_when_the_prediction_is_not_for_the_configured_cache_mode(data, tmp_path, mode):
    config = dlcache.Loader(dlcache.Dataset(data.path, **mode), 8).config()
    (tmp_path / "loader.json").write_text(json.dumps(config))
    done = bench(data, "--config", tmp_path / "loader.json")
    assert ("not for the configuration's cache mode" in done.stderr) == bool(mode)


def test_it_estimates_the_packed_size_and_recommends_that_where_zstd_is_too_slow(tmp_path):
    images = np.random.default_rng(0).integers(0, 8, (8, 600, 520, 3), np.uint8)
    caches = {c: image_dataset(tmp_path / c, images, c) for c in ("raw", "packed", "zstd")}
    config = dlcache.Loader(caches["raw"], 8, transforms=[T.Resize(8, "nearest")]).config()
    (tmp_path / "loader.json").write_text(json.dumps(config))
    results = {
        codec: json.loads(bench(data, "--json", "--config", tmp_path / "loader.json").stdout)
        for codec, data in caches.items()
    }
    for codec in ("raw", "zstd"):
        assert results[codec]["packed_bytes"] == pytest.approx(results["packed"]["bytes"], rel=0.05)
    assert results["packed"]["packed_bytes"] is None
    assert results["raw"]["recommended"]["codec"] is None
    too_slow = results["zstd"]["bottleneck"] == "decoding"
    assert results["zstd"]["recommended"]["codec"] == ("packed" if too_slow else None)


@pytest.mark.parametrize("step", ["0", "-1", "1,5", "nan"])
def test_a_step_that_is_not_a_time_is_wrong_usage(data, step):
    assert "--step-ms must be a number above 0" in bench(data, "--step-ms", step, status=2).stderr
