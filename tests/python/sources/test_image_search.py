"""A label file's images are found in its own dataset, and a doubt is put to the user."""

import numpy as np
import pytest
from compiling import encode, pillow_pixels, run, write_files
from labelling import compiled, follow, refusal, write
from masking import tops, write_pairs
from PIL import Image

import dlcache


def table(*rows, header="path,label"):
    return "\n".join([header, *rows])


def coco(*names):
    return {
        "images": [{"id": id, "file_name": name} for id, name in enumerate(names)],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 1, "bbox": [1, 1, 5, 5]}],
        "categories": [{"id": 1, "name": "cat"}],
    }


def assert_pixels(samples, files):
    assert len(samples) == len(files)
    for sample, file in zip(samples.values(), files, strict=True):
        np.testing.assert_array_equal(sample["image"], pillow_pixels(file.read_bytes()))


@pytest.mark.parametrize("as_file", [False, True])
def test_a_neighbour_is_never_read(tmp_path, source, cache, as_file):
    write_files(tmp_path, ["source/photos/1.png", "cars_train/1.png", "images/1.png"])
    write(source, {"train.csv": table("1.png,gull")})
    said = run("build", source / "train.csv" if as_file else source, cache).stderr
    assert f'reading the images in "{source / "photos"}"' in said
    assert_pixels(compiled(source, cache)[1], [source / "photos/1.png"])


def test_a_neighbour_is_only_offered(tmp_path, source, cache):
    write_files(tmp_path, ["pictures/1.png"])
    write(source, {"pets.json": coco("1.png")})
    assert_pixels(follow(source / "pets.json", cache)[-1], [tmp_path / "pictures/1.png"])


@pytest.mark.parametrize(
    "written",
    ["/content/set/b/1.png", "C:\\data\\b\\1.png", "../../up/b/1.png", "b/1", "b//1.PNG"],
)
def test_another_machines_path_is_matched_by_its_longest_tail(source, cache, written):
    write(write_files(source, ["all/a/1.png", "all/b/1.png"]), {"pets.json": coco(written)})
    assert list(compiled(source / "pets.json", cache)[1]) == ["all/b/1.png"]


@pytest.mark.parametrize("folders", [("big", "small"), ("x/big", "x/small"), ("big", "big/old")])
def test_two_folders_that_could_be_meant_are_both_named(source, cache, folders):
    files = [f"{folder}/1.png" for folder in folders]
    write(write_files(source, files), {"pets.json": coco("1.png")})
    assert all(file in refusal(source, cache) for file in files)
    for found, file in zip(follow(source, cache), files, strict=True):
        assert_pixels(found, [source / file])


def test_the_command_for_a_folder_serves_every_split(source, cache):
    write_files(source, [f"{split}/{size}/1.png" for split in ("train", "val") for size in "ab"])
    write(source, {"train.json": coco("1.png"), "val.json": coco("1.png")})
    for found, size in zip(follow(source, cache), "ab", strict=True):
        assert_pixels(found, [source / f"{split}/{size}/1.png" for split in ("train", "val")])


def test_an_id_with_two_kinds_of_file_is_refused(source, cache):
    write(write_files(source, ["all/a.png", "all/a.tif"]), {"pets.json": coco("a")})
    assert [list(found) for found in follow(source, cache)] == [["a.png"], ["a.tif"]]


def test_files_of_another_type_are_only_offered(source, cache):
    write(write_files(source, ["all/a.png"]), {"pets.json": coco("a.jpg")})
    assert list(follow(source, cache)[-1]) == ["all/a.png"]


def test_a_pattern_marks_the_part_that_a_row_names(source, cache):
    write(write_files(source, ["all/7_red.png", "all/7_blue.png"]), {"pets.json": coco("7")})
    assert list(compiled(source, cache, images="all/{}_red.png")[1]) == ["7_red.png"]
    assert list(compiled(source, cache, images="all/*_red.png")[1]) == ["7_red.png"]


def test_masks_are_not_taken_for_the_images(source, cache):
    mask = encode(Image.fromarray(np.pad(np.full((20, 20), 255, np.uint8), 20)))
    write_files(source, ["pictures/1.png"])
    write(source, {"train_masks/1.png": mask, "annotations/train.json": coco("1.png")})
    found = compiled(source / "annotations/train.json", cache)[1]
    assert_pixels(found, [source / "pictures/1.png"])


def test_a_rows_class_decides_among_class_folders(source, cache):
    write_files(source, ["all/cat/1.png", "all/dog/1.png"])
    found = compiled(write(source, {"pets.csv": table("1.png,dog", "1.png,cat")}), cache)[1]
    assert {key: sample["label"] for key, sample in found.items()} == {
        "all/cat/1.png": 0,
        "all/dog/1.png": 1,
    }


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["train/1.png", "test/1.png", "test/2.png"], ["1.png", "2.png"]),
        (["all/cat/1.png", "all/dog/2.png"], ["cat/1.png", "cat/2.png"]),
    ],
)
def test_a_missing_image_is_not_replaced_by_a_namesake(source, cache, files, names):
    write(write_files(source, files), {"train.json": coco(*names)})
    assert "does not exist" in refusal(source / "train.json", cache)
    assert list(follow(source / "train.json", cache)[-1]) == files[:1]


def test_two_paths_cannot_share_one_file(source, cache):
    write(write_files(source, ["all/1.png"]), {"pets.json": coco("/a/1.png", "/b/1.png")})
    assert "one of the two images is missing" in refusal(source, cache)


def test_a_split_without_its_folder_does_not_get_another_splits_images(source, cache):
    write_files(source, ["train/1.png"])
    write(source, {"train.json": coco("1.png"), "test.json": coco("1.png")})
    assert '"test" has no images of its own' in refusal(source, cache)
    follow(source, cache)
    assert len(dlcache.Dataset(cache, split="test")) == 1


def test_validation_rows_may_name_other_images_of_the_training_folder(source, cache):
    write_files(source, ["train/1.png", "train/2.png"])
    write(source, {"train.json": coco("1.png"), "val.json": coco("2.png")})
    assert compiled(source, cache)[0]["splits"] == {"train": 1, "val": 1}


def test_a_path_that_leads_outside_is_followed_only_without_doubt(tmp_path, source, cache):
    outside = write_files(tmp_path / "old", ["all/1.png"]) / "all/1.png"
    write(source, {"pets.json": coco(str(outside))})
    assert_pixels(compiled(source, cache)[1], [outside])
    write(source, {"all/1.png": outside.read_bytes()})
    assert list(compiled(source, cache, overwrite=True)[1]) == ["all/1.png"]
    write(source, {"all/1.png": None})
    theirs, ours = follow(source, cache)
    assert_pixels(theirs, [outside])
    assert_pixels(ours, [source / "all/1.png"])


def test_ids_whose_zeros_a_spreadsheet_dropped_find_their_images(source, cache):
    write(source, {"005.png": None, "120.png": None, "a.csv": "id,label\n5,dog\n120,cat"})
    data = compiled(source, cache)[1]
    assert {key: int(one["label"]) for key, one in data.items()} == {"005.png": 1, "120.png": 0}


def test_names_with_words_around_the_ids_get_their_pattern(source, cache):
    images = {"img/x_a1_small.png": None, "img/x_b2_small.png": None}
    write(source, images | {"a.csv": "id,label\na1,dog\nb2,cat"})
    assert [int(one["label"]) for one in follow(source, cache)[-1].values()] == [1, 0]


def test_a_pattern_may_name_folders(source, cache):
    tops_by_key = write_pairs(source, {f"{s}/p/a.png": f"{s}/q/a.png" for s in ("train", "val")})
    assert tops(compiled(source, cache, images="*/p", masks="*/q")[1]) == tops_by_key


def test_many_folders_may_each_have_a_table_and_an_image_of_one_name(source, cache):
    for number in range(70):
        write(source / f"v{number}", {"a1.png": None, "labels.csv": f"id,label\na1,{number}"})
    data = compiled(source, cache, format="csv")[1]
    assert {key: one["label"] for key, one in data.items()} == {
        f"v{n}/a1.png": n for n in range(70)
    }
