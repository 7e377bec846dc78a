"""Folders are classes only if they look like classes, and a refusal says what else to run."""

import numpy as np
import pytest
from compiling import column, encode, noise, run, run_json, write_files
from labelling import compiled, follow, refusal, write
from PIL import Image

import dlcache


def labels_by_split(cache):
    splits = run_json("info", cache)["splits"]
    return {split: column(cache, "label", split) for split in splits}


def scene(seed):
    """A smooth picture that is unlike those of other seeds."""
    return noise(5, 4, seed=seed).resize((80, 64), Image.Resampling.BICUBIC)


def blob(seed):
    pixels = np.zeros((64, 80), np.uint8)
    pixels[10 : 30 + seed, 20:50] = 255
    return Image.fromarray(pixels)


@pytest.mark.parametrize("wrapper", ["flowers", "download/flowers", "images"])
def test_a_wrapper_folder_is_no_class(source, cache, wrapper):
    keys = [f"{wrapper}/rose/a.png", f"{wrapper}/tulip/b.png"]
    write(write_files(source, keys), {"LICENSE.txt": "Free"})
    assert f'reading the images in "{source / wrapper}"' in run("build", source, cache).stderr
    assert dlcache.Dataset(cache).classes == ["rose", "tulip"]
    assert column(cache, "label") == dict(zip(keys, [0, 1], strict=True))
    assert run("verify", cache, "--source").returncode == 0


def test_a_cache_of_a_wrapped_source_is_compared_with_its_moved_copy(tmp_path, source, cache):
    dlcache.build(write_files(source, ["set/rose/a.png", "set/tulip/b.png"]), cache)
    assert run("verify", cache, f"--source={source.rename(tmp_path / 'moved')}").returncode == 0


@pytest.mark.parametrize(
    "pattern",
    [
        "data/{split}/{name}/a.png",
        "{name}/{split}/a.png",
        "seg_{split}/seg_{split}/{name}/a.png",
        "{split}2019/{name}/a.png",
        "{split}/images/{name}/a.png",
        "{split}/{name}/images/a.png",
    ],
)
def test_splits_and_classes_are_found_wherever_they_lie(source, cache, pattern):
    expected = {
        split: {pattern.format(split=split, name=name): label for label, name in enumerate("pq")}
        for split in ("test", "train")
    }
    dlcache.build(write_files(source, [key for keys in expected.values() for key in keys]), cache)
    assert (dlcache.Dataset(cache).classes, labels_by_split(cache)) == (["p", "q"], expected)
    assert run("verify", cache, "--source").returncode == 0


@pytest.mark.parametrize("folder", ["images", "test", "unknown"])
def test_the_one_folder_of_a_test_set_shifts_no_label(source, cache, folder):
    keys = {"train/xerus/a.png": 0, "train/yak/a.png": 1, f"test/{folder}/a.png": -1}
    dlcache.build(write_files(source, list(keys)), cache)
    assert column(cache, "label") == keys


def test_a_class_with_a_splits_word_stays_a_class(source, cache):
    names = ["bullet_train", "cat", "test_tube"]
    assert (
        dlcache.build(write_files(source, [f"{n}/a.png" for n in names]), cache)["classes"] == names
    )


@pytest.mark.parametrize("name", ["cats", "images"])
def test_one_class_is_refused_and_either_command_works(source, cache, name):
    write_files(source, [f"{name}/a.png", f"{name}/b.png"])
    as_class, unlabelled = follow(source, cache)
    assert [sample["label"] for sample in as_class.values()] == [0, 0]
    assert [list(sample) for sample in unlabelled.values()] == [["image", "original_size"]] * 2


def test_a_class_called_images_is_refused_and_can_be_read_alone(source, cache):
    write_files(source, ["docs/plot.png", "images/cat/a.png", "images/dog/b.png"])
    as_classes, inside = follow(source, cache)
    assert len(as_classes) == 3
    assert {key: sample["label"] for key, sample in inside.items()} == {
        "images/cat/a.png": 0,
        "images/dog/b.png": 1,
    }


def test_folders_with_the_same_folders_are_not_taken_for_classes(source, cache):
    write_files(source, [f"{site}/{name}/a.png" for site in ("north", "south") for name in "pq"])
    as_classes, _ = follow(source, cache)
    assert [sample["label"] for sample in as_classes.values()] == [0, 0, 1, 1]
    assert labels_by_split(cache)["south"] == {"south/p/a.png": 0, "south/q/a.png": 1}


def test_folders_with_the_same_folders_in_wrappers_are_not_taken_for_classes(source, cache):
    write_files(source, [f"{site}/images/{name}/a.png" for site in ("web", "lab") for name in "pq"])
    follow(source, cache)
    assert labels_by_split(cache)["lab"] == {"lab/images/p/a.png": 0, "lab/images/q/a.png": 1}


@pytest.mark.parametrize("other", ["dev", "train_extra"])
def test_a_folder_with_the_classes_of_a_split_is_a_split(source, cache, other):
    keys = [f"{split}/{name}/a.png" for split in ("train", other) for name in "pq"]
    dlcache.build(write_files(source, keys), cache)
    assert labels_by_split(cache)[other] == {keys[2]: 0, keys[3]: 1}


def test_a_doubled_folder_of_unlabelled_images_is_no_class(source, cache):
    keys = {"train/p/a.png": 0, "train/q/a.png": 1, "pred/pred/a.png": -1}
    dlcache.build(write_files(source, list(keys)), cache, format="splits")
    assert column(cache, "label") == keys


@pytest.mark.parametrize("beside", ["small/p/a.png", "train/p/a.png", "other/train/p/a.png"])
def test_a_folder_with_its_own_splits_and_classes_is_no_class(source, cache, beside):
    keys = [f"{split}/{name}/a.png" for split in ("test", "train") for name in "pq"]
    write_files(source, [beside, beside.replace("/p/", "/q/"), *(f"xray/{key}" for key in keys)])
    assert list(follow(source, cache)[-1]) == keys
    assert labels_by_split(cache)["test"] == {keys[0]: 0, keys[1]: 1}


def test_the_command_for_splits_of_one_class_keeps_the_splits(source, cache):
    follow(write_files(source, ["train/good/a.png", "test/good/b.png"]), cache)
    assert labels_by_split(cache) == {
        "train": {"train/good/a.png": 0},
        "test": {"test/good/b.png": 0},
    }


def test_a_file_of_splits_that_is_not_read_is_refused(source, cache):
    write(write_files(source, ["p/a.png", "q/b.png"]), {"train_test_split.txt": "1 1\n2 0\n"})
    assert "may define the splits" in refusal(source, cache)
    assert [len(data) for data in follow(source, cache)] == [2]


def test_folders_named_for_an_input_and_its_target_are_not_classes(source, cache):
    write_files(source, [f"{name}/{n}.png" for name in ("rgb", "depth") for n in range(3)])
    assert "has a counterpart in" in refusal(source, cache)


def test_classes_may_number_their_files_alike(source, cache):
    files = {
        f"{name}/{n}.png": encode(scene(10 * k + n))
        for k, name in enumerate("pq")
        for n in range(10)
    }
    assert dlcache.build(write_files(source, files), cache)["classes"] == ["p", "q"]


def test_a_set_of_nothing_but_drawings_has_no_masks(source, cache):
    files = {f"{name}/{name}{n}.png": encode(blob(n)) for name in "pq" for n in range(3)}
    assert dlcache.build(write_files(source, files), cache)["classes"] == ["p", "q"]


@pytest.mark.parametrize(
    "partner",
    [
        lambda image: image.point(lambda value: value // 3),
        lambda image: image.resize((20, 16)),
        lambda image: noise(80, 64, "L", image.getpixel((0, 0))[0]),
    ],
    ids=["darker", "smaller", "depth"],
)
def test_folders_of_inputs_and_targets_are_not_classes(source, cache, partner):
    files = {f"p/{n}.png": encode(scene(n)) for n in range(4)}
    files |= {f"q/{n}.png": encode(partner(scene(n))) for n in range(4)}
    assert 'each image in "p" has a counterpart in "q"' in refusal(
        write_files(source, files), cache
    )
    assert len(follow(source, cache)[0]) == 8


def test_folders_with_the_same_irregular_names_are_not_classes(source, cache):
    write_files(source, [f"{name}/{n * n}.png" for name in "pq" for n in range(9)])
    assert "has a counterpart in" in refusal(source, cache)


def test_flat_images_among_photographs_are_not_samples(source, cache):
    files = {f"p/photo{n}.png": encode(scene(n)) for n in range(4)}
    files |= {f"q/{name}.png": encode(blob(n)) for n, name in enumerate("wxyz")}
    assert "only a few distinct values" in refusal(write_files(source, files), cache)
    assert len(follow(source, cache)[0]) == 8


@pytest.mark.parametrize(
    "files",
    [
        {"answers.json": {"a.png": "cat", "b.png": "dog"}},
        {"answers.xml": '<all><one file="a.png"/><one file="b.png"/></all>'},
        {"a.pts": "1 2", "b.pts": "3 4"},
        {"more/a.png.npy": b"\x93NUMPY", "more/b.png.npy": b"\x93NUMPY"},
        {"GT_a.mat": b"MATLAB", "GT_b.mat": b"MATLAB"},
        {"labels.txt": "3\n5\n"},
        {"scores.xlsx": b"PK"},
        {"bad.txt": "b.png\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_labels_that_no_layout_reads_are_not_dropped_unasked(source, cache, files):
    write(write_files(source, ["a.png", "b.png"]), files)
    assert next(iter(files)) in refusal(source, cache)
    assert list(follow(source, cache)[0]) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    "files",
    [
        {"README.txt": "cat/a.png is a cat, and dog/b.png a dog."},
        {"sums.txt": f"{'0f' * 16}  cat/a.png\n{'1e' * 16}  dog/b.png\n"},
        {"files.txt": "cat/a.png\ndog/b.png\n"},
        {"labels.txt": "cat\ndog\n"},
        {"cat/a.xmp": "<x/>", "dog/b.xmp": "<x/>"},
        {"sample_submission.csv": "id,label\na.png,0\nb.png,0\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_files_that_hold_no_labels_do_not_stop_class_folders(source, cache, files):
    write(write_files(source, ["cat/a.png", "dog/b.png"]), files)
    assert compiled(source, cache)[0]["classes"] == ["cat", "dog"]


def test_a_refused_dry_run_ends_with_a_dry_run(source, cache):
    said = run("build", write_files(source, ["cats/a.png"]), cache, "--dry-run").stderr
    assert said.rstrip().endswith("--format images --dry-run")


@pytest.mark.parametrize(
    "names", [["face", "mask"], ["Audi", "Ford GT"], ["caps", "hats", "masks"]]
)
def test_photographs_in_a_folder_with_a_mask_s_word_are_a_class(source, cache, names):
    files = {
        f"{name}/{n}.png": encode(scene(10 * k + n))
        for k, name in enumerate(names)
        for n in range(4)
    }
    assert dlcache.build(write_files(source, files), cache)["classes"] == names


def test_a_log_of_epochs_does_not_name_numbered_images(source, cache):
    write_files(
        source, [f"{name}/{n + 10 * k}.png" for k, name in enumerate("pq") for n in range(10)]
    )
    write(source, {"history.csv": "epoch,loss\n" + "".join(f"{n},0.5\n" for n in range(12))})
    assert dlcache.build(source, cache)["classes"] == ["p", "q"]
