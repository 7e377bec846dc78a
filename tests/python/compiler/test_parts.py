"""Parts and their merge give what one build gives, or say which part is wrong."""

import concurrent.futures
import fcntl
import json
import shutil
import subprocess

import numpy as np
import pytest
from compiling import (
    column,
    command,
    encode,
    key_that_ends_a_shard,
    noise,
    png16,
    read_files,
    run,
    run_json,
    writable,
    write_files,
)
from PIL import Image

import dlcache

NAMES = [f"{animal}/{n}.png" for animal in ("cat", "dog") for n in range(6)]


def build_parts(source, cache, count, numbers=None, **options):
    """All at once."""

    def build(number):
        return dlcache.build(source, cache, part=(number, count), quiet=True, **options)

    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(build, range(count) if numbers is None else numbers))


def everything(cache):
    """All that a cache says, but for how it is cut into shards."""
    manifest = json.loads((cache / "manifest.json").read_text())
    data = dlcache.Dataset(cache, split=None)
    samples = [
        (data.key(i), {name: np.asarray(value).tolist() for name, value in data[i].items()})
        for i in range(len(data))
    ]
    kept = ("fields", "classes", "splits", "metadata", "build")
    return samples, {name: manifest[name] for name in kept}


def refusal(cache, *options):
    """The merge's error, which has cost nothing."""
    before = read_files(cache)
    error = run_json("merge", cache, *options, status=1)["error"]
    assert before == {
        name: content for name, content in read_files(cache).items() if ".damaged" not in name
    }
    return error


def is_locked(cache):
    with open(cache / "dlcache.lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_parts_that_can_end_with_shards_give_the_very_same_files(tmp_path, source, cache):
    files = {f"{n:02}.png": encode(noise(seed=n)) for n in range(60)}
    files |= {key_that_ends_a_shard(n): encode(noise(100, 100, seed=n)) for n in (15, 28, 46)}
    # These are nearer to the even cuts, but one is too small to end a shard and one is unreadable.
    files |= {key_that_ends_a_shard(21): encode(noise()), key_that_ends_a_shard(41): b""}
    whole = dlcache.build(write_files(source, files), tmp_path / "whole", on_error="skip")
    parts = build_parts(source, cache, 3, on_error="skip")
    assert [(part["part"], part["samples"]) for part in parts] == [
        ("0/3", 16),
        ("1/3", 34),
        ("2/3", 14),
    ]
    inodes = {path.stat().st_ino for path in cache.glob("parts/*/shards/*")}
    assert dlcache.merge(cache)["id"] == whole["id"]
    assert read_files(cache) == read_files(tmp_path / "whole")
    assert {path.stat().st_ino for path in cache.glob("shards/*")} == inodes
    assert not (cache / "parts").exists()


@pytest.mark.parametrize("count", [1, 2, 7])
def test_labels_counts_and_scattered_splits_are_those_of_one_build(tmp_path, source, cache, count):
    picture = encode(noise(20, 10))
    files = {"data.yaml": b"train: train.txt\nval: val.txt\nnames: [a, b, c]\n"}
    for n in range(300):
        files[f"images/{n:03}.png"] = picture if n % 70 else b""
        box = f"{n % 3} {0.755 if n % 97 == 96 else 0.5} 0.5 0.5 0.5\n"
        files[f"labels/{n:03}.txt"] = box.encode() * (n % 5 > 0)
    for split, first in (("train", 0), ("val", 1)):
        files[f"{split}.txt"] = "".join(
            f"./images/{n:03}.png\n" for n in range(first, 300, 2)
        ).encode()
    whole = dlcache.build(write_files(source, files), tmp_path / "whole", on_error="skip")
    assert whole["build"]["changes"]["boxes_clipped"]["count"] == 2
    build_parts(source, cache, count, on_error="skip")
    result = run("merge", cache)
    assert everything(cache) == everything(tmp_path / "whole")
    assert ("a different id" in result.stderr) == (run_json("info", cache)["id"] != whole["id"])
    assert run_json("verify", cache)["ok"]


def test_mask_values_are_counted_over_all_parts(tmp_path, source, cache):
    for n in range(6):
        mask = Image.fromarray(np.full((9, 13), n % 4, np.uint8))
        write_files(source, {f"images/{n}.png": encode(noise()), f"masks/{n}.png": encode(mask)})
    dlcache.build(source, tmp_path / "whole", codec="zstd")
    build_parts(source, cache, 3, codec="zstd")
    dlcache.merge(cache, quick=True)
    assert everything(cache) == everything(tmp_path / "whole")


def test_parts_may_be_empty_or_hold_only_unreadable_files(tmp_path, source, cache):
    write_files(source, {"a.png": b"", "b.png": png16(np.ones((2, 2, 3))), "c.png": b"x"})
    dlcache.build(source, tmp_path / "whole", on_error="skip")
    assert sum(part["samples"] for part in build_parts(source, cache, 5, on_error="skip")) == 1
    dlcache.merge(cache)
    assert everything(cache) == everything(tmp_path / "whole")
    write_files(source, {"b.png": b""})
    build_parts(source, cache, 2, on_error="skip")
    assert "could read any image" in refusal(cache)


def test_only_the_part_with_an_unreadable_file_must_run_again(source, cache):
    write_files(write_files(source, NAMES), {"dog/3.png": b""})
    build_parts(source, cache, 2, [0])
    with pytest.raises(dlcache.Error, match=r"dog/3\.png"):
        build_parts(source, cache, 2, [1])
    assert "1 of its 2 parts: 1/2" in refusal(cache)
    build_parts(write_files(source, ["dog/3.png"]), cache, 2, [1])
    assert dlcache.merge(cache)["samples"] == 12


def test_missing_parts_and_those_of_another_count_are_named(source, cache):
    build_parts(write_files(source, NAMES), cache, 6, [0, 4])
    assert "4 of its 6 parts: 1/6 to 3/6, 5/6" in refusal(cache)
    build_parts(source, cache, 2)
    assert "different values of N in --part K/N: 0/2 to 1/2, 0/6, 4/6" in refusal(cache)


def test_a_part_with_other_options_is_named_and_can_run_again(source, cache):
    build_parts(write_files(source, NAMES), cache, 3, [1, 2], short_side=8)
    build_parts(source, cache, 3, [0])
    error = refusal(cache)
    assert "part 0/3 does not match" in error
    assert "--short-side is unset instead of 8" in error
    build_parts(source, cache, 3, [0], short_side=8)
    assert dlcache.merge(cache)["unused_bytes"] == 0


def test_a_part_of_another_listing_is_named(source, cache):
    build_parts(write_files(source, NAMES), cache, 3, [1])
    (source / "cat/0.png").rename(source / "cat/00.png")
    build_parts(source, cache, 3, [0, 2])
    error = refusal(cache)
    assert "part 1/3 does not match" in error
    assert "up to date with the source" in error


@pytest.mark.parametrize(
    ("content", "words"),
    [(png16(np.ones((2, 2, 3))), "uint16"), (encode(noise(mode="RGBA")), "4")],
    ids=["depth", "channels"],
)
def test_parts_that_disagree_on_the_fields_are_named(source, cache, content, words):
    build_parts(write_files(source, NAMES), cache, 2, [0], channels="all")
    build_parts(write_files(source, dict.fromkeys(NAMES, content)), cache, 2, [1], channels="all")
    error = refusal(cache)
    assert "part 1/2 does not match" in error
    assert "--dtype and --channels" in error
    assert words in error.split("The fields of part 1/2 are")[1].split('"label"')[0]


def test_neighbours_that_cut_differently_are_named(source, cache):
    key = key_that_ends_a_shard("cat/3")
    build_parts(write_files(source, [*NAMES, key]), cache, 2, [0])
    build_parts(write_files(source, {key: encode(noise(100, 100))}), cache, 2, [1])
    assert "part 0/2 ends before image 6, but part 1/2 starts with image 4" in refusal(cache)


@pytest.mark.parametrize("pattern", ["manifest.json", "shards/*.pixels", "shards/*.annotations"])
@pytest.mark.parametrize("harm", ["flip", "cut"])
def test_a_damaged_part_is_named_and_can_run_again(source, cache, pattern, harm):
    build_parts(write_files(source, NAMES), cache, 2)
    (path,) = (cache / "parts/1-of-2").glob(pattern)
    data = bytearray(path.read_bytes())
    data[70] ^= 1
    writable(path).write_bytes(data if harm == "flip" else data[:-1])
    quick = [] if (pattern, harm) == ("shards/*.pixels", "flip") else ["--quick"]
    error = refusal(cache, *quick)
    assert "part 1/2" in error
    assert f'"{path}" is damaged' in error
    build_parts(source, cache, 2, [1])
    dlcache.merge(cache)
    assert run_json("verify", cache)["ok"]


def test_a_merge_that_was_cut_short_can_run_again(source, cache):
    build_parts(write_files(source, NAMES), cache, 2)
    (cache / "shards").mkdir()
    for path in cache.glob("parts/0-of-2/shards/*"):
        path.rename(cache / "shards" / path.name)
    assert dlcache.merge(cache, prune=True)["samples"] == 12
    assert run_json("verify", cache)["ok"]
    assert "already merged" in refusal(cache)


def test_an_earlier_cache_stays_whole_until_the_merge(source, cache):
    first = dlcache.build(write_files(source, NAMES), cache)
    build_parts(source, cache, 2, short_side=4)
    assert run_json("verify", cache)["ok"]
    info = run_json("info", cache)
    assert (info["id"], info["pending_parts"]) == (first["id"], ["0/2", "1/2"])
    reader = dlcache.Dataset(cache, cache="disk")
    assert dlcache.merge(cache)["unused_bytes"] == first["bytes"]
    assert reader[0]["image"].shape == (9, 13, 3)
    build_parts(source, cache, 2, short_side=4)
    inodes = {path.stat().st_ino for path in cache.glob("shards/*")}
    assert dlcache.merge(cache, prune=True)["pruned_bytes"] == first["bytes"]
    assert {path.stat().st_ino for path in cache.glob("shards/*")} < inodes
    assert column(cache)["cat/0.png"].shape[0] == 4


def test_pending_parts_are_neither_opened_nor_built_over(source, cache):
    build_parts(write_files(source, NAMES), cache, 2)
    before = read_files(cache)
    for attempt in (
        lambda: dlcache.Dataset(cache),
        lambda: dlcache.stage(cache, source),
        lambda: dlcache.build(source, cache, prune=True),
        lambda: dlcache.Writer(cache, {"label": dlcache.fields.Label()}, prune=True),
    ):
        with pytest.raises(dlcache.Error, match=r"0/2 to 1/2.*dlcache merge"):
            attempt()
    assert read_files(cache) == before
    shutil.rmtree(cache / "parts")
    assert dlcache.build(source, cache)["samples"] == 12


def test_a_running_part_holds_up_the_merge_but_no_other_part(source, cache):
    write_files(source, NAMES)
    write_files(cache, {"dlcache.lock": b"", "parts/0-of-2/dlcache.lock": b""})
    with open(cache / "parts/0-of-2/dlcache.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Keeps part 0 from finishing.
        first = subprocess.Popen(command("build", source, cache, "--part", "0/2"))
        while not is_locked(cache):
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(0.01)
        build_parts(source, cache, 2, [1])
        merge = subprocess.Popen(command("merge", cache))
        with pytest.raises(subprocess.TimeoutExpired):
            merge.wait(0.2)
    assert (first.wait(60), merge.wait(60)) == (0, 0)
    assert len(dlcache.Dataset(cache)) == 12


def test_a_folder_without_parts_is_left_alone(source, cache):
    before = read_files(write_files(source, NAMES))
    assert "no parts to merge" in refusal(source)
    assert "no parts to merge" in refusal(cache)
    assert not cache.exists()
    assert (
        "did not change it" in run_json("build", source, source, "--part", "0/2", status=1)["error"]
    )
    assert read_files(source) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["4/4"], "counts from 0, so the last part is 3/4"),
        (["9/4"], "counts from 0"),
        (["0/0"], "from 1 to 10000"),
        (["/4"], "K/N"),
        (["2"], "K/N"),
        (["-1/4"], "K/N"),
        (["0/2", "--prune"], "dlcache merge"),
        (["0/2", "--dry-run"], "--dry-run"),
    ],
)
def test_wrong_usage_is_explained(source, cache, options, words):
    assert words in run_json("build", source, cache, "--part", *options, status=2)["error"]
