"""`verify --source` says how a cache differs from its source, with or without the ledger."""

import shutil

import pytest
from compiling import encode, noise, run, run_json, write_files
from rebuilding import (
    class_folders,
    identities,
    mask,
    masked,
    overwrite,
    picture,
    shimmed,
    succeed,
    yolo,
)

import dlcache


def differences(cache):
    before = identities(cache, "**/*")
    report = run_json("verify", cache, "--source", status=1)
    assert (report["ok"], report["damaged"], report["source"]["stale"]) == (False, [], True)
    assert identities(cache, "**/*") == before
    return report["source"]


@pytest.mark.parametrize(
    "options",
    [
        [
            "--size=9x7",
            "--codec=jpeg",
            "--quality=40",
            "--interpolation=nearest-exact",
            "--tile=16",
        ],
        ["--long-side=20", "--bands=3,1", "--dtype=float32", "--nodata=nan", "--max-pixels=99999"],
        ["--short-side=5", "--channels=gray", "--nodata=7", "--codec=zstd", "--format=images"],
    ],
)
def test_a_cache_is_up_to_date_whatever_its_options(source, cache, options):
    succeed("build", masked(source), cache, *options)
    shutil.rmtree(cache / "ledger")
    result = run("verify", "--source", cache)
    assert (result.returncode, "up to date" in result.stdout) == (0, True), result.stderr


@pytest.mark.parametrize("ledger", [True, False])
def test_added_removed_changed_and_unreadable_files_are_named(source, cache, ledger):
    write_files(class_folders(source), {"cat/bad.png": b"", "dog/bad.png": b""})
    succeed("build", source, cache, "--on-error=skip")
    assert not succeed("verify", cache, "--source")["source"]["stale"]
    if not ledger:
        shutil.rmtree(cache / "ledger")
    (source / "dog/a-0.png").unlink()
    write_files(source, {"cat/a-0.png": picture(98), "cat/b-0.png": b"", "cat/bad.png": picture(9)})
    found = differences(cache)
    assert found["samples"] == [
        {"key": "cat/a-0.png", "state": "changed", "fields": ["image"]},
        {"key": "cat/b-0.png", "state": "unreadable", "reason": "the file is empty"},
        {"key": "cat/bad.png", "state": "added"},
        {"key": "dog/a-0.png", "state": "removed"},
    ]
    assert [found[state] for state in ("added", "removed", "changed", "unreadable")] == [1] * 4
    assert "1 added, 1 removed, 1 changed, 1 unreadable" in run("verify", cache, "--source").stdout
    assert run("verify", cache).returncode == 0


def test_edits_that_keep_the_size_are_named(source, cache):
    succeed("build", yolo(source), cache)
    overwrite(source / "labels/a-00.txt", b"1 0.5 0.5 0.4 0.3\n")
    overwrite(source / "val.txt", b"./images/b-0.png\n")
    overwrite(source / "data.yaml", (source / "data.yaml").read_bytes().replace(b"cat", b"cow"))
    found = differences(cache)
    assert found["settings"] == ["classes"]
    assert {sample["key"]: sample["fields"] for sample in found["samples"]} == {
        "images/a-0.png": ["splits"],
        "images/a-00.png": ["boxes", "categories"],
        "images/b-0.png": ["splits"],
    }
    succeed("build", source, cache)
    assert succeed("verify", cache, "--source")["ok"]


def test_an_edit_that_changes_no_time_is_named(source, cache):
    one, other = (encode(noise(seed=seed), "BMP") for seed in (1, 2))
    succeed("build", write_files(source, {"a.bmp": one}), cache, file_times=1000)
    overwrite(source / "a.bmp", other)
    result = run("verify", cache, "--source", env=shimmed(file_times=1000))
    assert 'changed "a.bmp": image' in result.stdout


def test_a_changed_mask_is_named(source, cache):
    succeed("build", masked(source), cache, "--codec=zstd")
    write_files(source, {"masks/a-0.png": mask(50)})
    assert [sample["fields"] for sample in differences(cache)["samples"]] == [["mask"]]


def test_a_source_that_has_moved_can_be_named(tmp_path, source, cache):
    succeed("build", class_folders(source), cache)
    moved = source.rename(tmp_path / "moved")
    assert "--source=PATH" in run_json("verify", cache, "--source", status=1)["error"]
    assert succeed("verify", cache, f"--source={moved}")["source"]["path"] == str(moved)


@pytest.mark.parametrize("name", ["", "labels.csv"])
def test_the_images_folder_moves_along_with_the_source(tmp_path, source, cache, name):
    write_files(source, {"pics/a.png": picture(0), "labels.csv": b"path,label\na.png,cat\n"})
    succeed("build", source / name, cache, "--images", source / "pics")
    copy = write_files(shutil.copytree(source, tmp_path / "copy"), {"pics/a.png": picture(1)})
    assert 'changed "a.png": image' in run("verify", cache, f"--source={copy / name}").stdout
    succeed("build", source / name, cache, "--images", copy / "pics")
    result = run("verify", cache, f"--source={source / name}")
    assert (result.returncode, f'--images still points to "{copy}/pics"' in result.stderr) == (
        0,
        True,
    )


def test_a_writers_cache_has_no_source(cache):
    with dlcache.Writer(cache, {"label": dlcache.fields.Label()}) as out:
        out.add({"label": 0})
    assert "no source" in run_json("verify", cache, "--source", status=1)["error"]
