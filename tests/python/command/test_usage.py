"""Help, the version, and wrong usage."""

import importlib.metadata
import inspect
import re
import shlex
import subprocess
import sys

import pytest
from archiving import pack
from compiling import encode, noise, run, run_json, write_files
from labelling import write
from masking import write_pairs

import dlcache


def test_the_version_is_that_of_the_package():
    shown = subprocess.check_output([sys.executable, "-m", "dlcache", "--version"], text=True)
    assert shown == f"dlcache {importlib.metadata.version('dlcache')}\n"


@pytest.mark.parametrize(
    "subcommand", [[], ["build"], ["info"], ["verify"], ["stage"], ["merge"], ["list"], ["clean"]]
)
def test_help_has_examples_that_work(tmp_path, monkeypatch, subcommand):
    monkeypatch.setenv("DLCACHE_DIR", str(tmp_path / "automatic"))
    (tmp_path / "scratch").mkdir()
    for name in ("photos.zip", *(f"shards/train-00{number}.tar" for number in range(3))):
        pack(tmp_path / name, {"a.png": encode(noise())})
    for folder in ("photos", "scans"):
        write_files(tmp_path / folder, ["a.png"])
    write_pairs(tmp_path / "roads", {"raw/a.jpg": "drawn/a_road.png"})
    write_pairs(tmp_path / "rooms", {"rgb/a.jpg": "depth/a.png"})
    write_files(tmp_path / "zoom", ["LR/1x4.png", "HR/1.png"])
    write(tmp_path / "leaves", {"a.png": None, "a.csv": "photo,farm,disease\na.png,north,rust"})
    dlcache.build(tmp_path / "photos", tmp_path / "photos.dlcache")
    result = run(*subcommand, "--help")
    examples = re.findall(r"^  dlcache (.*)", result.stdout, re.M)
    assert result.returncode == 0
    assert {run(*shlex.split(example), cwd=tmp_path).returncode for example in examples} == {0}


@pytest.mark.parametrize(
    "subcommand", ["build", "merge", "info", "verify", "preview", "bench", "stage", "list", "clean"]
)
def test_help_fits_a_terminal_and_explains_every_option_in_sentences(subcommand):
    text, examples = run(subcommand, "--help").stdout.split("\nExamples:\n")
    assert text.startswith(f"Usage: dlcache {subcommand} [OPTIONS]")
    assert max(map(len, text.splitlines())) <= 80
    assert all(line.startswith("  dlcache ") for line in examples.splitlines())
    groups = text[text.index("\nArguments:\n") :]
    entry = r"  \S.*\n      (?=[A-Z])(?:.*\n      )*.*\.\n"
    assert re.fullmatch(rf"(?:\n[A-Z][A-Za-z ]+:\n(?:{entry})+)+", groups)


def test_help_names_the_options_that_exclude_or_require_each_other():
    build, info = (" ".join(run(name, "--help").stdout.split()) for name in ("build", "info"))
    assert "It cannot be combined with `--short-side` or `--long-side`." in build
    assert "The default is `train`. It requires `--stats`." in info


def test_every_option_of_build_is_a_keyword_in_python():
    options = set(re.findall(r"^  --([a-z-]+)", run("build", "--help").stdout, re.M)) - {"json"}
    keywords = set(inspect.signature(dlcache.build).parameters) - {"source", "cache"}
    keywords -= {"schema", "classes", "num_workers"}  # These describe an object in Python.
    assert {option.replace("-", "_") for option in options} == keywords


def test_no_arguments_show_the_help_as_wrong_usage():
    result = run()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Examples:" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("biuld a b", '"biuld", "a", "b"'),
        ("build a", "CACHE"),
        ("info", "CACHE"),
        ("build a b surplus", "surplus"),
        ("build a b --shortside 256", "--shortside"),
        ("build --shortside 256 a b", "--shortside"),
        ("build a b --short-side 0", "--short-side"),
        ("build a b --short-side -5", "--short-side"),
        ("build a b --short-side 2.5", "--short-side"),
        ("build a b --long-side 99999999999", "--long-side"),
        ("build a b --short-side 8 --long-side 8", "--long-side"),
        ("build a b --size 8x8 --long-side 8", "--size"),
        ("build a b --size 256", "WIDTHxHEIGHT"),
        ("build a b --size 8x", "height in --size"),
        ("build a b --size 60000x60000", "--size"),
        ("build a b --short-side 60000", "--short-side"),
        ("build a b --codec gzip", "zstd"),
        ("build a b --interpolation cubic", "bicubic"),
        ("build a b --channels grey", "gray"),
        ("build a b --dtype float64", "--dtype"),
        ("build a b --format kitti", "--format"),
        ("build a b --on-error ignore", "--on-error"),
        ("build a b --jobs 0", "--jobs"),
        ("verify a --jobs many", "--jobs"),
    ],
)
def test_wrong_usage_is_named_with_status_two(tmp_path, arguments, named):
    result = run(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_wrong_usage_is_json_on_request():
    assert "--bogus" in run_json("info", "a", "--bogus", status=2)["error"]


def test_a_leading_zero_does_not_mean_octal(source, cache):
    report = run_json("build", write_files(source, ["a.png"]), cache, "--short-side", "010")
    assert report["build"]["options"]["short_side"] == 10


def test_a_folder_may_be_named_like_a_subcommand(tmp_path):
    write_files(tmp_path / "build", ["a.png"])
    assert run("build", "build", "info", cwd=tmp_path).returncode == 0
    assert run("verify", "info", cwd=tmp_path).returncode == 0
