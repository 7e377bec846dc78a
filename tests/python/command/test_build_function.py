"""dlcache.build()."""

import os
import signal
import subprocess
import sys

import pytest
from compiling import encode, run_json, write_files, write_links
from PIL import Image
from rebuilding import shimmed

import dlcache


def test_it_returns_what_info_says_and_prints_nothing_when_quiet(source, cache, capfd):
    report = dlcache.build(write_files(source, ["cat/a.png", "dog/a.png"]), cache, quiet=True)
    assert run_json("info", cache).items() <= report.items()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "options",
    [
        {"size": "16x8", "codec": "jpeg", "quality": 40, "tile": 16},
        {"long_side": 8, "bands": [3, 1], "dtype": "float32", "nodata": "nan", "max_pixels": 999},
    ],
)
def test_the_recorded_options_repeat_the_build(source, cache, options):
    recorded = dlcache.build(write_files(source, ["a.png"]), cache, **options)["build"]["options"]
    assert options.items() <= recorded.items()
    assert dlcache.build(source, cache, **recorded)["work"]["unchanged"]


@pytest.mark.parametrize("kind", [str, os.fsencode])
def test_relative_paths_are_never_taken_for_options(tmp_path, monkeypatch, kind):
    write_files(tmp_path / "--prune", ["a.png"])
    monkeypatch.chdir(tmp_path)
    dlcache.build(kind("--prune"), kind("-c"))
    assert len(dlcache.Dataset(tmp_path / "-c")) == 1


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"short_side": 0}, ValueError, "short-side"),
        ({"short_side": 8, "long_side": 8}, ValueError, "long-side"),
        ({"codec": "gzip"}, ValueError, "gzip"),
        ({"codec": ""}, ValueError, "codec"),
        ({"codec": "--prune"}, ValueError, "codec"),
        ({"dtype": "float64"}, ValueError, "dtype"),
        ({"size": (8, 8)}, TypeError, "WIDTHxHEIGHT"),
        ({"prune": "no"}, TypeError, "prune must be True or False"),
    ],
)
def test_a_wrong_argument_is_named(source, cache, options, error, named):
    with pytest.raises(error, match=named):
        dlcache.build(write_files(source, ["a.png"]), cache, **options)
    assert not cache.exists()


def test_a_problem_with_the_data_is_a_dlcache_error(source, cache):
    with pytest.raises(dlcache.Error, match="No such file"):
        dlcache.build(source, cache)


@pytest.fixture
def ignored_sigchld():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGCHLD, before)


def test_failures_raise_while_sigchld_is_ignored(tmp_path, source, cache, ignored_sigchld):
    with pytest.raises(dlcache.Error, match="No such file"):
        dlcache.build(source, cache)
    with pytest.raises(ValueError, match="short-side"):
        dlcache.build(source, cache, short_side=0)
    with pytest.raises(dlcache.Error, match="no parts"):
        dlcache.merge(cache)
    with pytest.raises(dlcache.Error, match="does not exist"):
        dlcache.stage(cache, tmp_path / "node")
    for _ in range(2):
        assert dlcache.build(write_files(source, ["a.png"]), cache)["samples"] == 1


def test_a_killed_build_raises_while_sigchld_is_ignored(
    source, cache, monkeypatch, ignored_sigchld
):
    for name, value in shimmed(fault="kill", fault_at=3, fault_path=cache).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(dlcache.Error, match="without reporting a result"):
        dlcache.build(write_files(source, ["a.png"]), cache)


def test_an_interrupt_of_python_alone_stops_the_build_and_leaves_nothing(source, cache):
    write_links(source, encode(Image.new("L", (1500, 1500))), 3000)
    script = "import dlcache, sys; dlcache.build(*sys.argv[1:], size='8x8')"
    arguments = [sys.executable, "-c", script, source, cache]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "found 3000 images" in next(line for line in process.stderr if "found" in line)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[1]
    assert not cache.exists()
