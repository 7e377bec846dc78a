"""The verdict on real bottlenecks, each of which outweighs the others many times over.

The programs run on the pretend clock of clock_shim.cpp, so other work on the machine cannot change
a verdict.
"""

import json
import logging
import textwrap

import numpy as np
import pytest
from programs import run
from samples import image_dataset

import dlcache

TRAINING = """
def train(step=0.0, epochs=2, batch_size=4, **options):
    data = dlcache.Dataset(path)
    time.sleep(100)  # Meanwhile, a background thread brings the whole cache into memory.
    loader = dlcache.Loader(data, batch_size, **{"num_workers": 1} | options)
    list(loader)
    loader.stats(reset=True)
    for _ in range(epochs):
        for _ in loader:
            time.sleep(step)
    return loader.stats()

def slow_map(sample, rng):
    time.sleep(0.003)
    return sample
"""


def run_on_pretend_clock(program, path, shim=None):
    return run(TRAINING + textwrap.dedent(program), path, shim, pretend_clock=True)


def train(path, arguments):
    return run_on_pretend_clock(f"result = train({arguments})", path)


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    rng = np.random.default_rng(0)
    images = list(rng.integers(0, 16, (32, 512, 512, 3), np.uint8))
    folder = tmp_path_factory.mktemp("stats")
    return {codec: image_dataset(folder / codec, images, codec).path for codec in ("raw", "zstd")}


def test_the_pretend_clock_counts_sleeps_but_not_waits_for_other_processes(tmp_path):
    program = """
        start = time.perf_counter()
        time.sleep(1000)
        os.system("LD_PRELOAD= sleep 0.5")
        result = time.perf_counter() - start
    """
    assert run_on_pretend_clock(program, tmp_path) == pytest.approx(1000, abs=0.2)


def test_there_is_no_verdict_before_there_are_batches(photos):
    stats = dlcache.Loader(photos).stats()
    assert (stats["bottleneck"], stats["batches"], stats["wait"]["share"]) == ("unknown", 0, 0)
    assert json.loads(json.dumps(stats, allow_nan=False)) == stats


def test_a_slow_step_is_not_blamed_on_the_loader(caches):
    stats = train(caches["raw"], "10, epochs=1, transforms=[T.CenterCrop(8)]")
    assert stats["bottleneck"] == "none"
    assert stats["verdict"].startswith("The loader is not the bottleneck.")
    assert (stats["batches"], stats["samples"], stats["bytes_read"]) == (8, 32, 0)
    assert stats["seconds"]["elapsed"] == pytest.approx(80, abs=0.5)


def test_decoding_is_named(caches):
    stats = train(caches["zstd"], "epochs=8, transforms=[T.Resize(16, 'nearest')]")
    assert stats["bottleneck"] == "decoding"
    assert "build the cache with --codec packed." in stats["verdict"]
    assert stats["seconds"]["decoding"] > sum(stats["seconds"]["transforms"].values())
    assert stats["wait"]["share"] > 0.5
    assert stats["wait"]["worst_ms"] >= stats["wait"]["p99_ms"] >= stats["wait"]["median_ms"] > 0


def test_the_slowest_transform_is_named(caches):
    steps = "[T.RandomApply([T.GaussianBlur(51, 9)], p=1), T.RandomEqualize(p=1)]"
    stats = train(caches["raw"], f"transforms={steps}")
    passes = stats["seconds"]["transforms"]
    assert passes.keys() == {"geometry", "GaussianBlur", "RandomEqualize"}
    assert max(passes, key=passes.get) == "GaussianBlur"
    assert stats["bottleneck"] == "transforms"
    assert "largest cost is GaussianBlur" in stats["verdict"]


def test_time_before_a_warp_is_counted_under_its_transform(caches):
    stats = train(caches["raw"], "transforms=[T.CenterCrop(64), T.RandAugment(6)]")
    assert stats["seconds"]["transforms"].keys() == {"geometry", "RandAugment"}


def test_a_slow_map_is_named(caches):
    stats = train(caches["raw"], "transforms=[T.CenterCrop(8)], map=slow_map")
    assert stats["bottleneck"] == "python"
    assert "`map`" in stats["verdict"]
    assert stats["seconds"]["python"] >= 64 * 0.003


def test_waits_at_the_start_of_each_epoch_are_named(tmp_path):
    images = [np.zeros((side, side, 3), np.uint8) for side in (2048, 32, 32, 32)]
    options = "batch_size=1, transforms=[T.GaussianBlur(51, 9)], persistent_workers=False"
    stats = train(image_dataset(tmp_path, images).path, options)
    assert stats["bottleneck"] == "epoch_starts"
    assert "persistent_workers=True" in stats["verdict"]


def test_too_few_cores_are_named(caches):
    stats = train(caches["raw"], "batch_size=8, transforms=[T.GaussianBlur(51, 9)], num_workers=8")
    assert stats["bottleneck"] == "cores"
    assert "more workers will not help" in stats["verdict"]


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
    stats = run_on_pretend_clock(program, caches["raw"], shim)
    assert stats["bottleneck"] == bottleneck
    assert advice in stats["verdict"]
    assert 1 <= stats["bytes_read"] / (96 * 8 * 512 * 3) < 1.7
    assert stats["seconds"]["reading"] > 0.2


def test_starved_training_is_logged_once_and_fed_training_never(caches):
    program = """
        import logging
        result = []
        logging.getLogger("dlcache").addFilter(lambda r: result.append([r.levelno, r.getMessage()]))
        train(5, transforms=[T.CenterCrop(8)])
        result.append("fed")
        train(epochs=4, transforms=[T.CenterCrop(8)], map=lambda s, rng: (time.sleep(1), s)[1])
    """
    fed, (level, message) = run_on_pretend_clock(program, caches["raw"])
    assert (fed, level) == ("fed", logging.WARNING)
    assert "`map`" in message
