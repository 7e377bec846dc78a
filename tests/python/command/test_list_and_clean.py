"""`dlcache list` and `dlcache clean`."""

import gc
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from compiling import run, run_json, write_files

import dlcache
from dlcache import fields
from dlcache.integrations import _automatic


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "caches"))
    monkeypatch.delenv("DLCACHE_CODEC", raising=False)
    return tmp_path / "caches"


def automatic(origin="photos", level=0):
    item = _automatic.Item(
        "a", [], lambda: {"image": np.full((64, 64, 3), level, np.uint8)}, depends=level
    )
    return _automatic.ensure("trainer", origin, {"image": fields.Image()}, [item])


def closed(data):
    """A dataset's thread holds it for a moment after its last user."""
    path = data.path
    del data
    gc.collect()
    while run_json("list", path)["caches"][0]["use"] != "idle":
        time.sleep(0.01)
    return path


def actions(*options):
    return [cache["action"] for cache in run_json("clean", *options)["caches"]]


def test_a_list_shows_source_options_size_and_last_use(home):
    assert run_json("list") == {"caches": [], "bytes": 0}
    path = closed(automatic("/data/\x1b[2Jphotos"))
    (listed,) = run_json("list")["caches"]
    assert listed["bytes"] == sum(file.stat().st_size for file in path.glob("shards/*"))
    assert (listed["automatic"], listed["options"]["codec"], listed["samples"]) == (True, "raw", 1)
    assert abs(listed["last_use"] - time.time()) < 60
    text = run("list").stdout
    assert "/data/" in text
    assert "\x1b" not in text
    assert time.strftime("last use  %Y-%m-%d", time.gmtime(listed["last_use"])) in text


def test_clean_removes_automatic_caches_and_only_earlier_versions_of_others(home, source):
    path = closed(automatic())
    for size in ("4x4", "8x8"):
        dlcache.build(
            write_files(source, ["a.png"]), home / "own-0123456789ab.dlcache", size=size, quiet=True
        )
    with dlcache.Writer(home / "rows-0123456789ab.dlcache", {"label": fields.Label()}) as out:
        out.add({"label": 1})
    write_files(home, ["notes/a.png"])
    assert (actions("--dry-run"), path.exists()) == (["pruned", "kept", "removed"], True)
    assert actions() == ["pruned", "kept", "removed"]
    assert sorted(path.name[:4] for path in home.iterdir()) == ["note", "own-", "rows"]
    assert run_json("verify", home / "own-0123456789ab.dlcache")["ok"]
    assert actions() == ["kept", "kept"]


def test_a_cache_in_use_is_kept_until_its_last_reader_ends(home):
    path = closed(automatic())
    program = "import dlcache, sys; data = dlcache.Dataset(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as reader:
        reader.stdout.readline()
        assert actions() == actions("--assume-idle") == ["kept"]
        assert "in use" in run("list").stdout
        reader.kill()
    assert (actions(), list(home.iterdir())) == (["removed"], [])


def test_a_cache_that_is_being_written_is_kept(home):
    path = closed(automatic())
    with dlcache.Writer(path, {"label": fields.Label()}) as out:
        assert actions() == ["kept"]
        out.add({"label": 1})


def test_older_than_goes_by_the_last_use():
    path = closed(automatic())
    for file in path.rglob("*"):
        os.utime(file, (time.time() - 10 * 86400,) * 2)
    assert actions("--older-than", 11) == ["kept"]
    assert actions("--older-than", 9, "--dry-run") == ["removed"]
    closed(automatic())
    assert actions("--older-than", 9) == ["kept"]


def test_an_automatic_cache_frees_an_earlier_version_once_no_reader_holds_it():
    earlier = automatic(level=1)
    path = automatic(level=2).path
    assert (len(list(path.glob("shards/*.pixels"))), earlier[0]["image"].max()) == (2, 1)
    del earlier
    closed(dlcache.Dataset(path))
    assert automatic(level=2)[0]["image"].max() == 2
    assert len(list(path.glob("shards/*.pixels"))) == 1


def test_an_integrations_cache_from_a_writer_opens_and_is_replaced_or_removed():
    path = closed(automatic())
    schema = {"image": fields.Image(), "stamp": fields.Array("uint8", (16,))}
    with dlcache.Writer(path, schema, metadata={"stamp": "5f0c"}) as out:
        out.add(
            {"image": np.full((2, 2, 3), 7, np.uint8), "stamp": np.zeros(16, np.uint8)}, key="a"
        )
    assert dlcache.Dataset(path)[0]["image"].max() == 7
    closed(dlcache.Dataset(path))
    assert actions("--dry-run") == ["removed"]
    assert (automatic(level=3).path, list(automatic(level=3).fields)) == (path, ["image"])
