"""Any bytes may be in a path, and all output stays printable UTF-8."""

import json
import os

import pytest
from compiling import column, run, run_json, write_files

import dlcache

LATIN = os.fsdecode(b"caf\xe9")
NAMES = ["two words", "café", "고양이", LATIN, 'q"u\\ote', "new\nline", "\x1b[31mred", "{}%s", "-x"]


def is_printable(text):
    return text.replace("\n", "").isprintable()


def test_keys_are_the_names_of_the_files(tmp_path):
    keys = [f"{folder}/{name}.png" for folder in NAMES for name in NAMES]
    source = write_files(tmp_path / f"{LATIN} 사진", keys)
    cache = tmp_path / f"{LATIN} 캐시"
    assert dlcache.build(source, cache)["samples"] == len(keys)
    assert sorted(column(cache)) == sorted(keys)


def test_classes_and_splits_in_a_legacy_encoding_stay_distinct(source, cache):
    names = [os.fsdecode(name) for name in (b"\xb0\xb3", b"\xb0\xf5")]
    write_files(source, [f"{split}/{name}/a.png" for split in names for name in names])
    report = dlcache.build(source, cache, format="splits")
    escaped = [r"\xb0\xb3", r"\xb0\xf5"]
    assert report["classes"] == dlcache.Dataset(cache, split=None).classes == escaped
    assert report["splits"] == dict.fromkeys(escaped, 2)
    assert list(column(cache, "label", escaped[1]).values()) == [0, 1]


def test_json_gives_text_as_it_is_and_other_bytes_escaped(source, cache):
    write_files(source, ["good.png"])
    write_files(source, {f"{name}.png": b"" for name in NAMES})
    expected = {rf"{name}.png".replace(LATIN, r"caf\xe9") for name in NAMES}
    listings = [
        run_json("build", source, cache, "--dry-run")["unreadable"],
        run_json("build", source, cache, "--on-error", "skip")["build"]["skipped"],
        run_json("info", cache)["build"]["skipped"],
    ]
    assert [{file["key"] for file in listing} for listing in listings] == [expected] * 3


@pytest.mark.parametrize("name", [LATIN, "\x1b[31mred"], ids=["latin", "escape"])
def test_nothing_unprintable_reaches_the_terminal(tmp_path, name):
    source, cache = tmp_path / name, tmp_path / f"{name}.cache"
    write_files(source, [f"{name}/{name}.png", "고양이/a.png"])
    write_files(source, {f"{name}/bad {name}.png": b"\x1b[2J\xff"})
    (source / name / f"link {name}.png").symlink_to("gone")
    results = [
        run("build", source, cache),
        run("build", source, cache, "--dry-run"),
        run("build", source, cache, "--on-error", "skip"),
        run("info", cache),
        run("verify", cache),
        run("info", source),
        run("info", cache, name),
        run("build", source, cache, "--codec", name),
    ]
    assert [result.returncode for result in results] == [1, 0, 0, 0, 0, 1, 2, 2]
    assert [r.args for r in results if not is_printable(r.stdout + r.stderr)] == []
    assert "고양이" in results[3].stdout


def test_json_escapes_all_that_a_terminal_would_obey(tmp_path):
    name = "\x7f\x85\x9b\u061c\u200b\u2028\u202e\u2066\ufeff\U000e0041"
    source, cache = (
        write_files(tmp_path / name, [f"{name}/a.png", "z/a.png"]),
        tmp_path / f"{name}.cache",
    )
    commands = [
        ["build", source, cache, "--part=0/1"],
        ["merge", cache],
        ["build", source, cache],
        ["verify", cache, "--source"],
        ["stage", cache, tmp_path / f"{name}.node"],
        ["preview", cache, "-o", tmp_path / f"{name}.png"],
        ["info", source],
        ["info", cache],
    ]
    for words in commands:
        result = run(*words, "--json")
        assert is_printable(result.stdout + result.stderr), words
    assert json.loads(result.stdout)["classes"] == ["z", name]
    assert is_printable(run("info", cache).stdout)
    # The id and the checksum are digests of this text, so it stays as it always was.
    assert name in (cache / "manifest.json").read_text()
