"""Describing and checking a cache, sound or damaged."""

import numpy as np
import pytest
from compiling import noise, read_files, run, run_json, writable, write_files

import dlcache

KEYS = ["train/cat/a.png", "train/dog/b.png", "val/cat/c.png"]


@pytest.fixture
def shards(source, cache):
    dlcache.build(write_files(source, KEYS), cache)
    return sorted((cache / "shards").iterdir())


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    writable(path).write_bytes(content)


def test_info_describes_the_cache(source, cache, shards):
    info = run_json("info", cache)
    assert (info["samples"], info["splits"]) == (3, {"train": 2, "val": 1})
    assert info["classes"] == ["cat", "dog"]
    assert [field["name"] for field in info["fields"]] == ["image", "label", "original_size"]
    assert info["bytes"] == sum(shard.stat().st_size for shard in shards)
    assert (info["build"]["source"], info["build"]["options"]["format"]) == (str(source), "splits")
    text = run("info", cache).stdout
    assert all(part in text for part in ('"train": 2', '"cat", "dog"', "uint8", info["id"]))


def test_both_take_a_cache_from_a_writer(cache):
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}, metadata={"a": "é"}) as writer:
        writer.add({"label": 1})
    assert run_json("info", cache)["metadata"] == {"a": "é"}
    assert '{"a":"é"}' in run("info", cache).stdout
    assert run_json("verify", cache)["ok"]


def test_a_moved_cache_is_sound_and_is_not_written_to(tmp_path, cache, shards):
    moved = cache.rename(tmp_path / "moved")
    before = read_files(moved)
    result = run("verify", moved)
    assert (result.returncode, run("info", moved).returncode) == (0, 0)
    assert "is intact: 3 samples" in result.stdout
    assert read_files(moved) == before


def test_verify_names_the_sample_with_a_wrong_pixel(cache, shards):
    pixels = np.asarray(noise(seed=1)).tobytes()
    (shard,) = (shard for shard in shards if pixels in shard.read_bytes())
    flip(shard, shard.read_bytes().index(pixels) + 100)
    (damaged,) = run_json("verify", cache, status=1)["damaged"]
    assert (damaged["path"], damaged["samples"]) == (str(shard), [{"index": 1, "key": KEYS[1]}])
    assert f'sample 1 "{KEYS[1]}"' in run("verify", cache).stdout


def test_verify_finds_a_wrong_bit_anywhere_in_a_shard(cache, shards):
    for shard in shards:
        for at in np.linspace(0, shard.stat().st_size - 1, 12, dtype=int):
            flip(shard, at)
            damaged = run_json("verify", cache, status=1)["damaged"]
            assert [file["path"] for file in damaged] == [str(shard)]
            flip(shard, at)


@pytest.mark.parametrize("size", [None, 0, 100])
def test_missing_and_truncated_shards_are_named(cache, shards, size):
    for shard in shards:
        shard.unlink() if size is None else writable(shard).write_bytes(shard.read_bytes()[:size])
    result = run("verify", cache)
    assert result.returncode == 1
    assert all(shard.name in result.stdout for shard in shards)
    error = run_json("info", cache, status=1)["error"]
    assert any(shard.name in error for shard in shards)


def test_building_again_repairs_a_damaged_cache(source, cache, shards):
    flip(shards[0], 70)
    shards[1].unlink()
    flip(cache / "manifest.json", 200)
    dlcache.build(source, cache)
    assert run_json("verify", cache)["ok"]


@pytest.mark.parametrize("subcommand", ["info", "verify"])
def test_what_is_not_a_sound_manifest_is_a_problem_with_the_data(source, cache, shards, subcommand):
    flip(cache / "manifest.json", 200)
    assert "manifest.json" in run_json(subcommand, cache, status=1)["error"]
    assert "not a cache" in run_json(subcommand, source, status=1)["error"]
    assert "does not exist" in run_json(subcommand, source / "absent", status=1)["error"]
