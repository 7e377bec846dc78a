"""Counts in the command's output agree with their nouns and verbs."""

import re

import pytest
from compiling import run
from labelling import write

CLIPPED_BOX = "0 0.9 0.5 0.4 0.4"


def dataset(folder, count):
    """Returns a YOLO dataset with `count` of everything that the command counts."""
    files = {"data.yaml": f"train: images/train\nnames: {[f'c{i}' for i in range(count)]}\n"}
    for i in range(count):
        files[f"images/train/{i}.png"] = None
        files[f"labels/train/{i}.txt"] = CLIPPED_BOX
        files[f"labels/train/spare{i}.txt"] = CLIPPED_BOX
    return write(folder, files)


def output(*arguments):
    result = run(*arguments)
    return result.stderr + result.stdout


@pytest.mark.parametrize(
    ("count", "images", "classes", "boxes", "files", "samples"),
    [
        (1, "1 image", "1 class", "1 box", "1 label file", "1 sample"),
        (2, "2 images", "2 classes", "2 boxes", "2 label files", "2 samples"),
    ],
)
def test_nouns_agree_with_their_counts(tmp_path, count, images, classes, boxes, files, samples):
    source, cache = dataset(tmp_path / "source", count), tmp_path / "caches" / "cache"
    cache.parent.mkdir()
    built = output("build", source, cache)
    assert f"found {images} in {classes} (" in built
    assert f"ignored {files} without a listed image" in built
    assert f"clipped {boxes} to the image" in built
    assert f": {samples}, " in built
    assert f"based on {count} of {images}." in output("build", source, cache, "--dry-run")
    assert f"is intact: {samples}, " in output("verify", cache)
    assert f"1 of {samples} from" in output("preview", cache, "--count=1", "-o", tmp_path / "a.png")
    assert re.search(
        rf" in 1 shard\n.*over the {samples} of", output("info", cache, "--stats"), re.S
    )
    assert re.search(rf" {samples}, .*\n1 cache in ", output("list", cache.parent), re.S)


@pytest.mark.parametrize(
    ("count", "advice", "skipped"),
    [
        (1, "Fix or delete this file. Or, to skip it, run:", "skipped 1 unreadable file."),
        (2, "Fix or delete these files. Or, to skip them, run:", "skipped 2 unreadable files."),
    ],
)
def test_advice_agrees_with_the_number_of_unreadable_files(tmp_path, count, advice, skipped):
    source = write(tmp_path / "source", {"a.png": None} | {f"{i}.png": "?" for i in range(count)})
    assert advice in output("build", source, tmp_path / "cache")
    assert skipped in output("build", source, tmp_path / "cache", "--on-error=skip")
