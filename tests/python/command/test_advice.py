"""Advice to build again is a whole command, which does the job when it is pasted into a shell."""

import os
import re
import shutil
import subprocess

import pytest
from compiling import column, read_files, run, run_json, write_files
from rebuilding import published, rot

import dlcache
from dlcache._command import EXECUTABLE

OPTIONS = {"size": "16x8", "bands": [3, 1], "dtype": "float32", "nodata": "-inf", "codec": "zstd"}
NAMES = ["plain", 'it\'s $(touch x) `y` "z" \\x41 사진', "a\nb\x1b\u202e'", os.fsdecode(b"\xff")]


def paste(text):
    """Runs the last command in `text`."""
    command = re.findall(r"(?:run: |:\n  )(dlcache .*)", text)[-1]
    assert command.isprintable()
    path = {"PATH": f"{EXECUTABLE.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", command], env=path, cwd="/", check=True, timeout=120)


@pytest.fixture
def built(source, cache):
    dlcache.build(write_files(source, ["a.png", "b.png"]), cache, **OPTIONS)
    return published(cache)


@pytest.mark.parametrize("name", NAMES, ids=["plain", "quotes", "controls", "bytes"])
def test_verify_gives_the_command_that_repairs_a_cache(tmp_path, name):
    source, cache = tmp_path / name, tmp_path / f"{name}.dlcache"
    dlcache.build(write_files(source, ["a.png"]), cache, **OPTIONS)
    sound = read_files(cache)
    rot(next(cache.glob("shards/*.pixels")), 70)
    paste(run("verify", cache.name, cwd=tmp_path).stdout)
    assert read_files(cache) == sound


def test_verify_gives_the_command_that_updates_it_from_a_moved_source(
    tmp_path, source, cache, built
):
    moved = write_files(shutil.move(source, tmp_path / "moved"), ["c.png"])
    paste(run("verify", cache, f"--source={moved}").stdout)
    assert [image.shape for image in column(cache).values()] == [(8, 16, 2)] * 3


def test_info_gives_the_command_that_prunes(source, cache, built):
    dlcache.build(source, cache)
    dlcache.build(source, cache, **OPTIONS)
    paste(run("info", cache).stdout)
    assert (published(cache), run_json("info", cache)["unused_bytes"]) == (built, 0)


def test_a_refused_build_gives_the_command_that_overwrites(source, cache, built):
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 0})
    with pytest.raises(dlcache.Error) as refusal:
        dlcache.build(source, cache, **OPTIONS)
    paste(str(refusal.value))
    assert published(cache) == built


def test_a_failed_build_gives_the_command_that_skips(source, cache):
    write_files(write_files(source, ["a.png"]), {"b.png": b""})
    paste(run("build", source, cache, "--size=4x2").stderr)
    assert column(cache)["a.png"].shape == (2, 4, 3)


def test_damage_in_a_copy_or_its_cache_gives_the_command_for_that_one(tmp_path, cache, built):
    copy = dlcache.stage(cache, tmp_path / "a node")
    for folder in (cache, copy):
        rot(next(folder.glob("shards/*.pixels")), 70)
    advice = run("verify", copy).stdout
    paste(run("stage", cache, copy.parent).stderr)
    paste(advice)
    assert published(copy) == published(cache) == built


@pytest.mark.parametrize("fault", ["missing", "damaged", "other options"])
def test_a_refused_merge_gives_the_command_for_the_part(source, cache, fault):
    write_files(source, ["a.png", "b.png", "c.png"])
    for number in range(3):
        dlcache.build(source, cache, part=(number, 3), **OPTIONS)
    if fault == "missing":
        shutil.rmtree(cache / "parts/1-of-3")
    elif fault == "damaged":
        rot(next(cache.glob("parts/1-of-3/shards/*.pixels")), 70)
    else:
        dlcache.build(source, cache, part="1/3")
    paste(run("merge", cache).stderr)
    assert OPTIONS.items() <= dlcache.merge(cache)["build"]["options"].items()


def test_nobody_is_told_to_build_over_a_writers_cache(cache):
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 0})
    rot(next(cache.glob("shards/*")), 64)
    advice = run("verify", cache).stdout
    assert "the program that wrote it" in advice
    assert "dlcache build" not in advice
