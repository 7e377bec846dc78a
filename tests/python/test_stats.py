"""Each bottleneck is made to outweigh the others many times over, so that no speed is assumed."""

import gc
import json
import logging
import time

import numpy as np
import pytest
from programs import run
from samples import image_dataset

import dlcache
from dlcache import _loader
from dlcache import transforms as T

# Beside other work, the workers may really lack a core.
CROWDED = "cores"


@pytest.fixture(autouse=True)
def short_collections():
    """Collecting all that earlier tests have left would pause for longer than any wait here."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    rng = np.random.default_rng(0)
    images = list(rng.integers(0, 16, (32, 512, 512, 3), np.uint8))
    folder = tmp_path_factory.mktemp("stats")
    return {codec: image_dataset(folder / codec, images, codec) for codec in ("raw", "zstd")}


def train(data, step=0.0, epochs=2, batch_size=4, **options):
    loader = dlcache.Loader(data, batch_size, **{"num_workers": 1} | options)
    list(loader)
    loader.stats(reset=True)
    for _ in range(epochs):
        for _ in loader:
            time.sleep(step)
    return loader.stats()


def test_there_is_no_verdict_before_there_are_batches(photos):
    stats = dlcache.Loader(photos).stats()
    assert (stats["bottleneck"], stats["batches"], stats["wait"]["share"]) == ("unknown", 0, 0)
    assert json.loads(json.dumps(stats, allow_nan=False)) == stats


def test_a_slow_step_is_not_blamed_on_the_loader(caches):
    stats = train(caches["raw"], 0.1, epochs=1, transforms=[T.CenterCrop(8)])
    assert stats["bottleneck"] == "none"
    assert stats["verdict"].startswith("The loader is not the bottleneck.")
    assert (stats["batches"], stats["samples"], stats["bytes_read"]) == (8, 32, 0)
    assert stats["seconds"]["elapsed"] >= 0.8


def test_decoding_is_named(caches):
    stats = train(caches["zstd"], epochs=8, transforms=[T.Resize(16, "nearest")])
    assert stats["bottleneck"] in ("decoding", CROWDED)
    assert stats["seconds"]["decoding"] > sum(stats["seconds"]["transforms"].values())
    assert stats["wait"]["share"] > 0.5
    assert stats["wait"]["worst_ms"] >= stats["wait"]["p99_ms"] >= stats["wait"]["median_ms"] > 0


def test_the_slowest_transform_is_named(caches):
    steps = [T.RandomApply([T.GaussianBlur(51, 9)], p=1), T.RandomEqualize(p=1)]
    stats = train(caches["raw"], transforms=steps)
    passes = stats["seconds"]["transforms"]
    assert passes.keys() == {"geometry", "GaussianBlur", "RandomEqualize"}
    assert max(passes, key=passes.get) == "GaussianBlur"
    assert stats["bottleneck"] == CROWDED or "led by GaussianBlur" in stats["verdict"]


def slow_map(sample, rng):
    time.sleep(0.003)
    return sample


def test_a_slow_map_is_named(caches):
    stats = train(caches["raw"], transforms=[T.CenterCrop(8)], map=slow_map)
    assert stats["bottleneck"] == "python"
    assert "`map`" in stats["verdict"]
    assert stats["seconds"]["python"] >= 64 * 0.003


def test_waits_at_the_start_of_each_epoch_are_named(tmp_path):
    images = [np.zeros((side, side, 3), np.uint8) for side in (2048, 32, 32, 32)]
    data = image_dataset(tmp_path, images)
    stats = train(data, batch_size=1, transforms=[T.GaussianBlur(51, 9)], persistent_workers=False)
    assert stats["bottleneck"] == "epoch_starts"
    assert "persistent_workers=True" in stats["verdict"]


def test_too_few_cores_are_named(caches):
    program = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        steps = [T.GaussianBlur(51, 9)]
        loader = dlcache.Loader(dlcache.Dataset(path), 8, transforms=steps, num_workers=8)
        list(loader), list(loader)
        result = loader.stats()
    """
    stats = run(program, caches["raw"].path)
    assert stats["bottleneck"] == "cores"
    assert "more workers do not help" in stats["verdict"]


@pytest.mark.parametrize(
    ("shim", "step", "bottleneck", "advice"),
    [("slow", 0, "storage", 'cache="ram"'), ("stall", 0.005, "stalls", "prefetch_factor=")],
)
def test_slow_and_stalling_storage_are_told_apart(caches, shim, step, bottleneck, advice):
    program = f"""
        data = dlcache.Dataset(path, cache="disk", verify=False)  # A check reads whole images.
        loader = dlcache.Loader(data, transforms=[T.CenterCrop(8)], prefetch_factor=2)
        for _ in range(3):
            for _ in loader:
                time.sleep({step})
        result = loader.stats()
    """
    stats = run(program, caches["raw"].path, shim)
    assert stats["bottleneck"] == bottleneck
    assert advice in stats["verdict"]
    assert 1 <= stats["bytes_read"] / (96 * 8 * 512 * 3) < 1.7
    assert stats["seconds"]["reading"] > 0.2


def test_starved_training_is_logged_once_and_fed_training_never(caches, caplog, monkeypatch):
    monkeypatch.setattr(_loader, "_PATIENCE", 0.05)
    for _ in dlcache.Loader(caches["raw"], 2, transforms=[T.CenterCrop(8)]):
        time.sleep(0.05)
    assert not caplog.records
    train(caches["raw"], epochs=4, transforms=[T.CenterCrop(8)], map=slow_map)
    [record] = caplog.records
    assert (record.name, record.levelno) == ("dlcache", logging.WARNING)
    assert "`map`" in record.message
