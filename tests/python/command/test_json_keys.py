"""`--json` and `config()` have exactly the keys that docs/reference/json.md lists."""

import re

import pytest
from compiling import run_json, write_files
from programs import ROOT

import dlcache


def documented(heading):
    section = (
        (ROOT / "docs/reference/json.md")
        .read_text()
        .split(f"\n## {heading}\n")[1]
        .split("\n## ")[0]
    )
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))))


@pytest.fixture
def built(source, cache):
    return run_json("build", write_files(source, ["cat/a.png", "dog/b.png"]), cache)


def test_a_build_and_a_merge_have_the_keys_of_info_and_their_own(built, source, cache):
    assert set(built) == documented("info") | documented("build")
    assert set(run_json("build", source, cache, "--dry-run")) == documented("build --dry-run")
    assert set(run_json("build", source, cache, "--part", "0/1")) == {*built, "part"}
    assert set(run_json("merge", cache)) == set(built) - {"work"}


@pytest.mark.parametrize(
    "words",
    [
        "info",
        "verify",
        "list",
        "clean",
        "stage {}/node",
        "preview -o {}/sheet.png",
        "bench --seconds 0.01",
    ],
)
def test_a_subcommand_has_the_listed_keys(built, cache, tmp_path, words):
    name, *options = (word.format(tmp_path) for word in words.split())
    assert set(run_json(name, cache, *options)) == documented(name)


def test_a_configuration_has_the_listed_keys(built, cache):
    config = dlcache.Loader(dlcache.Dataset(cache)).config()
    assert set(config) == documented("A loader's configuration")
