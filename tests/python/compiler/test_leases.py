"""Builders exclude each other where file locks are missing, or stay on one node.

The shim's `speed` shortens the minute after which a silent builder's lease expires.
"""

import os
import signal
import subprocess
import sys

import pytest
from compiling import column, read_files, run_json, write_files
from rebuilding import (
    class_folders,
    finish,
    fresh,
    logged,
    picture,
    published,
    shimmed,
    start,
    succeed,
)

pytestmark = pytest.mark.parametrize("flock", ["noflock", "localflock"])

WRITER = """
import os, sys, dlcache
with dlcache.Writer(sys.argv[1], {"label": dlcache.fields.Label()}) as out:
    out.add({"label": 7}, key="row")
    if os.fork() == 0:
        sys.exit()
    os.wait()
    print(flush=True)
    sys.stdin.read()
"""


def start_writer(cache, flock):
    """Returns once it has the lock. It publishes when its input is closed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    program = [sys.executable, "-c", WRITER, cache]
    writer = subprocess.Popen(program, env=shimmed(flock=flock), text=True, **pipes)
    assert writer.stdout.readline() == "\n"
    return writer


def test_of_several_builders_at_once_only_one_works(source, cache, flock):
    class_folders(source)
    builders = [start(["build", source, cache, "--prune"], flock=flock) for _ in range(4)]
    works = [finish(builder)[1]["work"] for builder in builders]
    assert sorted(work["images_decoded"] for work in works) == [0, 0, 0, 12]
    assert published(cache) == fresh(source)
    assert sorted(os.listdir(cache)) == ["dlcache.lock", "ledger", "manifest.json", "shards"]


def test_parts_are_built_merged_and_staged(tmp_path, source, cache, flock):
    class_folders(source)
    parts = [start(["build", source, cache, f"--part={n}/2"], flock=flock) for n in range(2)]
    assert [finish(part)[0] for part in parts] == [0, 0]
    succeed("merge", cache, flock=flock)
    copy = succeed("stage", cache, tmp_path / "node", flock=flock)["path"]
    assert run_json("verify", copy, "--source")["ok"]


def test_an_idle_writer_is_waited_for_and_the_cause_is_named(source, cache, flock):
    with start_writer(cache, flock) as writer:
        arguments = ["build", write_files(source, ["a.png"]), cache, "--prune"]
        build = start(arguments, flock=flock, speed=20)
        assert flock in build.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            build.wait(4)  # A lease that is not renewed expires in three seconds.
        writer.communicate()
    assert (writer.returncode, "a Writer created it" in finish(build)[1]["error"]) == (0, True)
    assert column(cache, "label") == {"row": 7}


def test_a_killed_builders_lease_expires(source, cache, flock):
    with start_writer(cache, flock) as writer:
        writer.kill()
    succeed("build", class_folders(source), cache, flock=flock, speed=1000)
    assert published(cache) == fresh(source)
    assert not [name for name in read_files(cache) if "lease" in name or "unfinished" in name]


@pytest.mark.parametrize("call", ["write", "rename", "sync", "remove"])
def test_a_suspended_builder_does_not_harm_its_successor(tmp_path, source, cache, flock, call):
    """It would publish a new version, and prune the shards that its successor goes back to."""
    twin = tmp_path / "twin"
    for folder in (cache, twin):
        succeed("build", class_folders(source), folder)
    old = published(cache)
    new = write_files(class_folders(tmp_path / "new"), {"cat/a-0.png": picture(99)})
    calls = logged("build", new, twin, "--prune", fault_path=twin)[1]
    calls = [(name, path) for name, path in calls if name != "decode"]
    at = next(n for n, (name, path) in enumerate(calls) if name == call and "/shards/" in path)

    stop = {"fault": "stop", "fault_path": cache, "fault_at": at, "flock": flock}
    first = start(["build", new, cache, "--prune"], **stop)
    assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
    succeed("build", source, cache, flock=flock, speed=1000)
    first.send_signal(signal.SIGCONT)
    status, report = finish(first)
    assert published(cache) == old
    assert status == 1
    assert call == "rename" or flock in report["error"]
