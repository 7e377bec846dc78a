"""`dlcache stage` keeps a sound copy of a cache in a folder that is not its own."""

import concurrent.futures
import fcntl
import json
import os
import pathlib
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
import xxhash
from compiling import command, read_files, run, run_json, writable, write_files

import dlcache


def write(cache, seed=0, label=0, count=140, side=20):
    """Three files: pixels, annotations, and the list of the split "odd"."""
    images = np.random.default_rng(seed).integers(0, 256, (count, side, side, 3), np.uint8)
    schema = {"image": dlcache.fields.Image(), "label": dlcache.fields.Label()}
    with dlcache.Writer(cache, schema) as out:
        for i, image in enumerate(images):
            out.add({"image": image, "label": label}, split=["train", "odd"][: 1 + i % 2])
    return images


def content(cache):
    return {name: data for name, data in read_files(cache).items() if name != "dlcache.lock"}


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def flip_byte(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    writable(path).write_bytes(data)


@pytest.fixture
def scratch(tmp_path):
    return tmp_path / "scratch"


def test_the_copy_equals_the_cache_and_nothing_else_is_touched(cache, scratch):
    images = write(cache)
    (cache / "dlcache.lock").unlink()
    before = read_files(cache)
    others = {"notes.txt": b"mine", "cache/manifest.json": b"mine too"}
    copy = dlcache.stage(cache, write_files(scratch, others))
    assert copy.parent == scratch
    assert copy.name.startswith("cache-")
    assert content(copy) == before == read_files(cache)
    assert np.array_equal(dlcache.Dataset(copy, split="odd")[3]["image"], images[7])
    assert run("stage", cache, scratch).stdout == f"{copy}\n"
    shutil.rmtree(copy)
    assert read_files(scratch) == others


def test_a_copy_belongs_to_the_real_path_of_its_cache(tmp_path, scratch):
    one, other = tmp_path / "a/photos", tmp_path / "b/photos"
    write(one), write(other, seed=1)
    (tmp_path / "link").symlink_to(one)
    copies = [dlcache.stage(cache, scratch) for cache in (one, other, tmp_path / "link", f"{one}/")]
    assert copies[0] == copies[2] == copies[3] != copies[1]
    assert (content(copies[0]), content(copies[1])) == (content(one), content(other))


def test_odd_names_survive(tmp_path):
    cache, scratch = tmp_path / os.fsdecode(b"-\xff $(x)"), tmp_path / os.fsdecode(b"\xfe\n")
    write(cache)
    assert content(dlcache.stage(cache, scratch)) == content(cache)


def test_an_up_to_date_copy_needs_no_lock_and_is_not_written_to(cache, scratch):
    write(cache)
    copy = dlcache.stage(cache, scratch)
    times = {path: path.stat().st_mtime_ns for path in scratch.rglob("*")}
    with open(copy / "dlcache.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert run_json("stage", cache, scratch)["copied_bytes"] == 0
    assert times == {path: path.stat().st_mtime_ns for path in scratch.rglob("*")}


def test_what_a_cleaner_took_is_copied_again(cache, scratch):
    write(cache)
    copy = dlcache.stage(cache, scratch)
    only(copy, "shards/*.split").unlink()
    os.truncate(writable(only(copy, "shards/*.annotations")), 10)
    lost = sum(only(cache, f"shards/*.{kind}").stat().st_size for kind in ("split", "annotations"))
    assert run_json("stage", cache, scratch)["copied_bytes"] == lost
    assert content(copy) == content(cache)


def test_a_rebuilt_cache_costs_its_new_files_and_leaves_readers_alone(cache, scratch):
    write(cache)
    copy = dlcache.stage(cache, scratch)
    reader = dlcache.Dataset(copy, cache="disk")
    write(cache, label=5)
    size = only(copy, "shards/*.annotations").stat().st_size
    result = run_json("stage", cache, scratch)
    assert (result["copied_bytes"], result["unused_bytes"]) == (size, size)
    assert (reader[9]["label"], dlcache.Dataset(copy)[9]["label"]) == (0, 5)
    dlcache.stage(cache, scratch, prune=True)
    assert (len(content(copy)), len(content(cache))) == (4, 5)


@pytest.mark.parametrize(
    ("kind", "at"),
    [
        ("pixels", 3),
        ("pixels", 20),
        ("pixels", 5000),
        ("pixels", -30),
        ("annotations", 70),
        ("split", 40),
    ],
)
def test_a_damaged_cache_is_named_and_not_published(cache, scratch, kind, at):
    write(cache)
    damaged = only(cache, f"shards/*.{kind}")
    flip_byte(damaged, at)
    assert f'"{damaged}" is damaged' in run_json("stage", cache, scratch, status=1)["error"]
    assert not [*scratch.glob("*/manifest.json"), *scratch.rglob(damaged.name)]


def test_a_failed_update_leaves_the_earlier_copy_readable(cache, scratch):
    images = write(cache)
    copy = dlcache.stage(cache, scratch)
    write(cache, seed=1)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = run("stage", cache, scratch, preexec_fn=limit)
    assert (result.returncode, result.stdout) == (1, "")
    assert f'cannot write "{copy}' in result.stderr
    assert np.array_equal(dlcache.Dataset(copy)[5]["image"], images[5])
    assert not list(copy.rglob("*.unfinished"))


def test_after_a_kill_only_sound_finished_files_are_kept(cache, scratch):
    write(cache)
    copy = dlcache.stage(cache, scratch)
    (copy / "manifest.json").unlink()
    split, annotations = only(copy, "shards/*.split"), only(copy, "shards/*.annotations")
    lost = split.stat().st_size + annotations.stat().st_size
    write_files(copy, {f"incoming.unfinished/shards/{split.name}": bytes(split.stat().st_size)})
    split.unlink()
    flip_byte(annotations, 70)
    assert run_json("stage", cache, scratch)["copied_bytes"] == lost
    assert content(copy) == content(cache)


def write_sparse(cache, size):
    """A cache whose pixels seem to take `size` bytes."""
    write(cache)
    pixels = only(cache, "shards/*.pixels")
    text = (cache / "manifest.json").read_text().split("\n", 1)[1]
    text = text.replace(f'"size": {pixels.stat().st_size}', f'"size": {size}')
    checksum = xxhash.xxh3_128_hexdigest(text.encode())
    (cache / "manifest.json").write_text(f'{{"dlcache_checksum": "{checksum}",\n{text}')
    os.truncate(writable(pixels), size)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_copy_is_not_published_and_can_be_run_again(cache, scratch, stop):
    write_sparse(cache, 1 << 30)
    with subprocess.Popen(command("stage", cache, scratch), stderr=subprocess.PIPE) as process:
        while not any(scratch.glob("*/*.unfinished/shards/*.pixels")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.002)
        process.send_signal(stop)
        process.communicate()
    assert process.returncode == -stop
    assert not list(scratch.glob("*/manifest.json"))
    assert any(scratch.glob("*/*.unfinished")) == (stop == signal.SIGKILL)
    write(cache)
    assert content(dlcache.stage(cache, scratch)) == content(cache)


def test_too_little_space_is_refused_before_anything_is_copied(tmp_path, cache, scratch):
    size = 2 * shutil.disk_usage(tmp_path).free
    if size > 1 << 43:
        pytest.skip("the disk is too large to outgrow")
    write_sparse(cache, size)

    def limit():  # So that a copy that did start could not fill the disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = run("stage", cache, scratch, preexec_fn=limit)
    (only(cache, "shards/*.pixels")).unlink()
    assert result.returncode == 1
    assert "needs" in result.stderr
    assert f'"{scratch}" has' in result.stderr
    assert not list(scratch.iterdir())


def test_of_many_ranks_one_copies(cache, scratch):
    write(cache, side=100)

    def published(folder):  # Other ranks' leases come and go beside these files.
        return (folder / "manifest.json").read_bytes(), read_files(folder / "shards")

    def rank(_):
        result = run_json("stage", cache, scratch)
        return result["copied_bytes"], published(pathlib.Path(result["path"])) == published(cache)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        results = sorted(pool.map(rank, range(8)))
    assert results == [(0, True)] * 7 + [(run_json("info", cache)["bytes"], True)]
    assert content(only(scratch, "*")) == content(cache)


def test_other_data_in_the_way_is_left_alone(tmp_path, cache, scratch):
    write(cache)
    copy = dlcache.stage(cache, scratch)
    shutil.rmtree(copy)
    write_files(copy, {"thesis.tex": b"", "manifest.json": json.dumps({}).encode()})
    write(tmp_path / "other", seed=1)
    before = read_files(tmp_path)
    for folder in (scratch, tmp_path / "other", cache):
        with pytest.raises(dlcache.Error, match="did not change it"):
            dlcache.stage(cache, folder)
    with pytest.raises(dlcache.Error, match="Not a directory"):
        dlcache.stage(cache, copy / "thesis.tex")
    with pytest.raises(dlcache.Error, match="does not exist"):
        dlcache.stage(tmp_path / "absent", scratch)
    with pytest.raises(ValueError, match="not a valid path"):
        dlcache.stage(cache, "")
    assert read_files(tmp_path) == before
