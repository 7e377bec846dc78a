"""Which files are samples, and which folders are classes and splits."""

import pytest
from compiling import column, encode, noise, read_files, run, run_json, write_files

import dlcache


def test_classes_and_labels_are_those_of_torchvision(source, cache):
    from torchvision.datasets import ImageFolder  # Seconds to import, and needed only here.

    classes = ["b", "B", "a", "a b", "a-b", "a.b", "a_b", "10", "2", "é", "고양이", "a\u3000z"]
    write_files(source, [f"{c}/{f}" for c in classes for f in ("x.png", "deep/er/y.png")])
    dlcache.build(source, cache)
    reference = ImageFolder(source)
    assert dlcache.Dataset(cache).classes == reference.classes
    assert {str(source / k): v for k, v in column(cache, "label").items()} == dict(
        reference.samples
    )


def test_samples_are_in_the_byte_order_of_their_keys(source, cache):
    names = ["a/z.png", "a/b/c.png", "a/b.png", "a/b0.png", "a-b/a.png", "B/a.png"]
    dlcache.build(write_files(source, names), cache)
    assert list(column(cache)) == sorted(names)


def test_litter_is_neither_a_sample_nor_a_class(source, cache):
    write_files(source, ["cat/a.png", "dog/b.png", "cat/._a.png", "__MACOSX/cat/a.png"])
    write_files(source, [".ipynb_checkpoints/a.png", "cat/.ipynb_checkpoints/a.png"])
    litter = [".DS_Store", "Thumbs.db", "cat/Thumbs.db", "README", "cat/README.md", "docs/a.txt"]
    write_files(source, dict.fromkeys(litter, b"BM is how a bitmap starts"))
    assert dlcache.build(source, cache)["classes"] == ["cat", "dog"]
    assert column(cache, "label") == {"cat/a.png": 0, "dog/b.png": 1}


@pytest.mark.parametrize(
    "folders",
    [("train", "val", "test"), ("Train", "VALID", "Test"), ("TRAIN", "Validation", "TEST")],
)
def test_split_folders_share_one_class_map(source, cache, folders):
    train, val, test = folders
    parts = {
        "train": {f"{train}/ant/a.png": 0, f"{train}/bee/a.png": 1, f"{train}/cat/a.png": 2},
        "val": {f"{val}/ant/a.png": 0, f"{val}/cat/a.png": 2},
        "test": {f"{test}/cat/a.png": 2},
    }
    dlcache.build(write_files(source, [key for part in parts.values() for key in part]), cache)
    assert {split: column(cache, "label", split) for split in parts} == parts


def test_a_class_without_training_images_is_pointed_out(source, cache):
    write_files(source, ["train/cat/a.png", "val/ant/a.png", "val/cat/a.png"])
    assert 'no training images: "ant"' in run("build", source, cache).stderr
    assert column(cache, "label", "train") == {"train/cat/a.png": 1}


def test_a_split_without_class_folders_gets_minus_one(source, cache):
    write_files(source, ["train/cat/a.png", "train/dog/a.png", "test/a.png"])
    assert "label -1" in run("build", source, cache).stderr
    assert column(cache, "label") == {"test/a.png": -1, "train/cat/a.png": 0, "train/dog/a.png": 1}


def test_a_class_may_be_called_train(source, cache):
    write_files(source, ["bus/a.png", "train/a.png"])
    assert dlcache.build(source, cache)["classes"] == ["bus", "train"]


def test_splits_beside_other_folders_need_the_format(source, cache):
    write_files(source, ["train/cat/a.png", "val/cat/a.png", "extra/a.png"])
    with pytest.raises(dlcache.Error, match=r'(?s)"extra".*--format splits'):
        dlcache.build(source, cache)
    splits = dlcache.build(source, cache, format="splits")["splits"]
    assert splits == {"extra": 1, "train": 1, "val": 1}
    assert dlcache.build(source, cache, format="classes")["classes"] == ["extra", "train", "val"]
    assert dlcache.build(source, cache, format="images")["classes"] == []


def test_two_folders_for_one_split_are_refused(source, cache):
    write_files(source, ["val/cat/a.png", "valid/cat/a.png"])
    with pytest.raises(dlcache.Error, match='"val/" and "valid/"'):
        dlcache.build(source, cache)


def test_numbered_classes_sort_as_text_with_a_notice(source, cache):
    write_files(source, ["1/a.png", "2/a.png", "10/a.png"])
    assert "--class-order numeric" in run("build", source, cache).stderr
    assert column(cache, "label") == {"1/a.png": 0, "10/a.png": 1, "2/a.png": 2}


def test_numeric_order_compares_runs_of_digits(source, cache):
    classes = ["1", "02", "10", "class2", "class10"]
    write_files(source, [f"{name}/a.png" for name in classes])
    assert dlcache.build(source, cache, class_order="numeric")["classes"] == classes
    assert column(cache, "label") == {f"{name}/a.png": n for n, name in enumerate(classes)}


def test_images_without_class_folders_have_no_labels(source, cache):
    dlcache.build(write_files(source, ["a.png", "b.png"]), cache)
    data = dlcache.Dataset(cache, split="train")
    assert (len(data), data.classes, list(data.fields)) == (2, [], ["image", "original_size"])


def test_a_stray_image_beside_the_classes_is_left_out_with_a_notice(source, cache):
    write_files(source, ["cover.png", "cat/a.png", "dog/a.png"])
    (source / "empty").mkdir()
    notices = run("build", source, cache).stderr
    assert "skipped 1 image" in notices
    assert 'without images: "empty"' in notices
    assert column(cache, "label") == {"cat/a.png": 0, "dog/a.png": 1}


def test_a_folder_beside_many_loose_images_is_not_taken_for_a_class(source, cache):
    write_files(source, ["a.png", "b.png", "old/a.png"])
    with pytest.raises(dlcache.Error, match="--format images"):
        dlcache.build(source, cache)


def test_the_classes_that_were_found_are_named(source, cache):
    write_files(source, ["cat/a.png", "dog/a.png"])
    assert '"cat", "dog"' in run("build", source, cache).stderr


def test_links_are_followed_and_keep_their_own_names(tmp_path, source, cache):
    elsewhere = write_files(tmp_path / "elsewhere", ["folder/a.png", "blob"])
    write_files(source, ["cat/a.png"])
    (source / "dog").symlink_to(elsewhere / "folder")
    (source / "cat/b.png").symlink_to(elsewhere / "blob")
    (source / "cat/loop").symlink_to(source)
    (source / "cat/self").symlink_to(".")
    dlcache.build(source, cache)
    assert column(cache, "label") == {"cat/a.png": 0, "cat/b.png": 0, "dog/a.png": 1}


@pytest.mark.parametrize("name", ["cat/b.png", "dog", "st.bernard"])
@pytest.mark.parametrize("circular", [False, True])
def test_a_dangling_link_is_an_unreadable_file(source, cache, name, circular):
    write_files(source, ["cat/a.png", "fox/a.png"])
    (source / name).symlink_to(source / (name if circular else "gone"))
    assert name in run_json("build", source, cache, status=1)["error"]
    assert dlcache.build(source, cache, on_error="skip")["samples"] == 2


@pytest.mark.parametrize("place", ["cache", "cat/cache", "caches/first"])
def test_a_cache_inside_the_source_is_not_scanned(source, place):
    write_files(source, ["cat/a.png", "dog/a.png"])
    dlcache.build(source, source / place)
    write_files(source / place, ["preview.png"])
    dlcache.build(source, source / place)
    assert column(source / place, "label") == {"cat/a.png": 0, "dog/a.png": 1}


@pytest.mark.parametrize("target", ["other", "other/manifest.json", "source"])
@pytest.mark.parametrize("flag", ["--prune", "--dry-run"])
def test_a_target_that_is_not_a_cache_is_refused_and_untouched(tmp_path, source, target, flag):
    write_files(source, ["a.png"])
    write_files(tmp_path / "other", {"manifest.json": b"{}", "shards/a": encode(noise())})
    before = read_files(tmp_path)
    assert "not a cache" in run_json("build", source, tmp_path / target, flag, status=1)["error"]
    assert read_files(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "No such file"), ("notes.txt", "SOURCE must be a folder"), ("", "no images")],
)
def test_a_source_without_images_is_named(source, cache, name, cause):
    write_files(source, {"notes.txt": b"text"})
    error = run_json("build", source / name, cache, status=1)["error"]
    assert cause in error
    assert str(source / name) in error
    assert not cache.exists()
