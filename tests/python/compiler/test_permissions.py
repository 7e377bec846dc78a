"""Shards are read-only, and a staged copy is no more open than its cache."""

import os
import pathlib
import stat
import tempfile

import pytest
from compiling import write_files

import dlcache


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def shard_modes(cache):
    return {mode(path) for path in cache.glob("shards/*")}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def public():
    """Holds the cache `public / "cache"`, which anybody can read. pytest's folders are private."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        dlcache.build(write_files(folder / "source", ["a.png"]), folder / "cache")
        yield folder


def test_every_way_of_writing_makes_shards_read_only(tmp_path, source, cache):
    with dlcache.Writer(tmp_path / "rows", {"label": dlcache.fields.Label()}) as out:
        for n in range(140):
            out.add({"label": n}, split="ab"[n % 2])
    dlcache.build(write_files(source, ["a.png"]), cache)
    dlcache.build(source, tmp_path / "merged", part="0/1")
    dlcache.merge(tmp_path / "merged")
    for folder in (tmp_path / "rows", cache, tmp_path / "merged"):
        assert shard_modes(folder) == {0o444}
    assert shard_modes(dlcache.stage(cache, tmp_path / "node")) == {0o400}


def test_a_rebuild_makes_the_shards_that_it_keeps_read_only(source, cache):
    dlcache.build(write_files(source, ["a.png"]), cache)
    for path in cache.glob("shards/*"):
        path.chmod(0o640)
    dlcache.build(source, cache, on_error="skip")
    assert shard_modes(cache) == {0o440}


def test_the_copy_of_a_public_cache_is_public(public):
    copy = dlcache.stage(public / "cache", public / "node")
    assert (mode(copy), mode(copy / "manifest.json"), shard_modes(copy)) == (0o755, 0o644, {0o444})


@pytest.mark.parametrize("staged_before", [False, True])
@pytest.mark.parametrize(
    ("closed", "bits"),
    [
        ("cache", 0o700),
        ("cache", 0o750),
        ("cache", 0o500),
        (".", 0o700),
        ("cache/shards", 0o700),
        ("cache/manifest.json", 0o600),
    ],
)
def test_the_copy_of_a_private_cache_is_private(public, tmp_path, closed, bits, staged_before):
    if staged_before:
        dlcache.stage(public / "cache", tmp_path)
    (public / closed).chmod(bits)
    assert mode(dlcache.stage(public / "cache", tmp_path)) == 0o700


def test_a_private_shard_stays_private(public):
    next(public.glob("cache/shards/*.pixels")).chmod(0o600)
    copy = dlcache.stage(public / "cache", public / "node")
    assert mode(next(copy.glob("shards/*.pixels"))) == 0o400
