"""A build publishes the same whole cache every time, or nothing."""

import resource
import shutil
import signal
import subprocess

import pytest
from compiling import (
    column,
    command,
    encode,
    noise,
    read_files,
    run,
    run_json,
    write_files,
    write_links,
)
from PIL import Image

import dlcache


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def start_long_build(source, cache):
    """Returns once the build has begun to write a shard."""
    write_links(source, encode(Image.new("L", (1500, 1500))), 3000)
    process = subprocess.Popen(
        command("build", source, cache, "--size", "8x8", "--overwrite"),
        stderr=subprocess.PIPE,
        text=True,
    )
    while not any(cache.glob("shards/*.unfinished")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.01)
    return process


@pytest.mark.parametrize("codec", ["raw", "zstd"])
def test_any_number_of_jobs_gives_the_same_bytes(tmp_path, source, codec):
    formats = ["JPEG", "PNG", "WEBP", "BMP"]
    images = [encode(noise(9 + 7 * n, 150 - 3 * n, seed=n), formats[n % 4]) for n in range(20)]
    write_files(source, {f"{n % 3}/{n}.jpg": images[n % 20] for n in range(300)})
    for jobs in (1, 2, 7):
        dlcache.build(source, tmp_path / str(jobs), short_side=24, codec=codec, jobs=jobs)
    assert read_files(tmp_path / "1") == read_files(tmp_path / "2") == read_files(tmp_path / "7")


def test_the_source_is_not_written_to(source, cache):
    before = read_files(write_files(source, ["cat/a.png", "dog/a.png"]))
    dlcache.build(source, cache, prune=True)
    assert read_files(source) == before


def test_a_failed_build_leaves_the_earlier_cache_as_it_was(source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    before = read_files(cache)
    write_files(source, {"b.png": encode(noise()), "c.png": b""})
    assert run("build", source, cache, "--prune").returncode == 1
    assert read_files(cache) == before


def test_a_failed_write_is_named_and_leaves_nothing(source, cache):
    write_files(source, ["a.png"])
    result = run("build", source, cache, "--size", "999x999", preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert f'cannot write "{cache}' in result.stderr
    assert not cache.exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_build_leaves_nothing(source, cache, stop):
    with start_long_build(source, cache) as process:
        process.send_signal(stop)
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == -stop
    assert not cache.exists()


def test_a_killed_build_spoils_neither_the_earlier_cache_nor_the_next(tmp_path, source, cache):
    small = write_files(tmp_path / "small", ["a.png"])
    dlcache.build(small, cache)
    before = read_files(cache)
    with start_long_build(source, cache) as process:
        process.kill()
    assert run_json("verify", cache)["samples"] == 1
    dlcache.build(small, cache)
    assert read_files(cache) == before


def test_a_second_build_waits_for_the_first(tmp_path, source, cache):
    small = write_files(tmp_path / "small", ["a.png"])
    with start_long_build(source, cache) as first:
        first.send_signal(signal.SIGSTOP)
        with subprocess.Popen(command("build", small, cache), stderr=subprocess.PIPE) as second:
            waited = any(b"waiting for another build" in line for line in second.stderr)
            first.terminate()
            first.send_signal(signal.SIGCONT)
            second.communicate()
    assert (waited, second.returncode) == (True, 0)
    assert list(column(cache)) == ["a.png"]


def test_a_build_that_will_not_fit_says_so_before_it_starts(tmp_path, source, cache):
    count = 2 * shutil.disk_usage(tmp_path).free // (2000 * 2000 * 6) + 1
    if count > 200_000:
        pytest.skip("the disk is too large to outgrow")
    write_links(source, encode(noise(1, 1)), count)
    options = ["--size", "2000x2000", "--dtype", "uint16", "--interpolation", "nearest-exact"]
    # With the limit, a build that did start could not fill the disk.
    result = run("build", source, cache, *options, preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("needs about", "free", "--codec packed"))
    assert not cache.exists()


def test_earlier_shards_stay_until_they_are_pruned(source, cache):
    write_files(source, ["a.png", "b.png"])
    first = dlcache.build(source, cache)
    reader = dlcache.Dataset(cache)
    write_files(source, ["c.png"])
    assert "add --prune to delete them" in run("build", source, cache).stderr
    assert run_json("info", cache)["unused_bytes"] == first["bytes"]
    assert reader[1]["image"].shape == (9, 13, 3)

    write_files(cache, {"shards/notes.txt": b""})
    pruned = dlcache.build(source, cache, prune=True)
    assert (pruned["pruned_bytes"], pruned["unused_bytes"]) == (first["bytes"], 0)
    assert sum(map(len, read_files(cache / "shards").values())) == pruned["bytes"]
    assert (cache / "shards/notes.txt").exists()
    assert run_json("verify", cache)["ok"]
