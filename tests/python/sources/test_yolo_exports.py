"""YOLO datasets as labelling tools write them, and as people move them about."""

import io
import shutil

import numpy as np
import pytest
from compiling import encode, noise, run
from labelling import assert_near, compiled, follow, notices, refusal, write
from PIL import Image

ROW = "1 0.5 0.5 0.2 0.4"
OTHER_ROW = "0 0.5 0.5 0.2 0.4"
BOX = [80, 30, 120, 70]
NAMES = "cat\ndog\n"
YAML_NAMES = "\nnames: [cat, dog]"


def pairs(images, labels, splits=("",), row=ROW, stem="a"):
    """An image and its label file for each split, which takes the place of {} in the folders."""
    files = {}
    for split in splits:
        files[f"{images.format(split)}/{stem}.png".lstrip("/")] = None
        files[f"{labels.format(split)}/{stem}.txt".lstrip("/")] = row
    return files


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def categories(data):
    return {key: sample["categories"].tolist() for key, sample in data.items()}


BOTH = ("train", "val")
FLAT = pairs("images", "labels")
BESIDE = pairs("", "")
USUAL = pairs("images/{}", "labels/{}", BOTH)
ROBOFLOW = pairs("{}/images", "{}/labels", ("train", "valid"))
NOTES = {"categories": [{"id": 1, "name": "dog"}, {"id": 0, "name": "cat"}]}
ONE, TWO = {"train": 1}, {"train": 1, "val": 1}
DARKNET = "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names\n"


def described(files, yaml, name="data.yaml"):
    return files | {name: yaml + YAML_NAMES}


EXPORTS = {
    "labelImg": (BESIDE | {"classes.txt": NAMES}, ONE),
    "Label Studio": (FLAT | {"classes.txt": NAMES, "notes.json": NOTES}, ONE),
    "only notes.json": (FLAT | {"notes.json": NOTES}, ONE),
    "numbered names": (FLAT | {"labels/labels.txt": "\ufeff0: cat \r\n\r\n1: dog"}, ONE),
    "only names in the YAML": (described(USUAL, ""), TWO),
    "Roboflow's darknet": (
        pairs("{}", "{}", ("train", "valid"))
        | {"train/_darknet.labels": "cat", "valid/_darknet.labels": NAMES},
        TWO,
    ),
    "CVAT": (
        pairs("obj_train_data", "obj_train_data")
        | {"obj.data": DARKNET, "obj.names": NAMES, "train.txt": "data/obj_train_data/a.png"},
        ONE,
    ),
    "darknet's lists": (
        pairs("obj", "obj")
        | pairs("obj", "obj", stem="b")
        | {"obj.data": DARKNET, "obj.names": NAMES}
        | {"train.txt": "D:\\me\\obj\\a.png", "test.txt": "/home/me/obj/b.png"},
        TWO,
    ),
    "lists alone": (
        FLAT
        | pairs("images", "labels", stem="b")
        | {"cfg/pets.names": NAMES, "train.txt": "/x/images/a.png", "val.txt": "/x/images/b.png"},
        TWO,
    ),
    "any sibling": (pairs("pics/{}", "boxes/{}", BOTH) | {"classes.txt": NAMES}, TWO),
    "splits in names": (pairs("{}_photos", "{}_yolo", BOTH) | {"classes.txt": NAMES}, TWO),
    "labels below": (pairs("{}", "{}/txt", BOTH) | {"classes.txt": NAMES}, TWO),
    "a wrapper": (
        within("x/y", described(ROBOFLOW, "train: ../train/images\nval: ../valid/images")),
        TWO,
    ),
    "Colab": (described(ROBOFLOW, "train: /c/p-1/train/images\nval: /c/p-1/valid/images"), TWO),
    "Windows": (described(USUAL, "path: C:\\p\ntrain: images\\train\nval: images\\val"), TWO),
    "rearranged": (described(ROBOFLOW, "train: C:/p/images/train/\nval: C:/p/images/val/"), TWO),
    "YAML elsewhere": (
        described(within("sets/p", USUAL), "train: /c/images/train\nval: /c/images/val", "c/p.yml"),
        TWO,
    ),
    "paths to nowhere": (described(USUAL, "train: /c/one\nval: /c/two"), TWO),
    "CVAT's YAML": (
        described(pairs("images/train", "labels/train"), "path: .\nTrain: train.txt")
        | {"train.txt": "data/images/train/a.png"},
        ONE,
    ),
    "only val": (described(pairs("images/val", "labels/val"), "val: ./images/val/"), {"val": 1}),
    "empty val": (
        described(pairs("images/train", "labels/train"), "train: images/train\nval: images/val")
        | {"images/val/.keep": ""},
        ONE,
    ),
    "omitted val": (described(USUAL, "train: images/train"), TWO),
    "YAML and a sibling": (described(pairs("pics", "boxes"), "train: pics"), ONE),
    "stale lists": (
        described(USUAL, "train: images/train\nval: images/val")
        | {"autosplit_val.txt": "./images/train/a.png"},
        TWO,
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_with_no_options_and_again_with_its_format(source, cache, export):
    files, splits = EXPORTS[export]
    report, data = compiled(write(source, files), cache)
    assert (report["classes"], report["splits"]) == (["cat", "dog"], splits)
    assert categories(data) == {name: [1] for name in files if name.endswith(".png")}
    for sample in data.values():
        assert_near(sample["boxes"], [BOX])
    assert run("verify", cache, "--source").returncode == 0


def test_classes_without_names_keep_their_numbers(source, cache):
    report, data = compiled(write(source, pairs("images", "labels", row="2 .5 .5 .2 .4")), cache)
    assert report["classes"] == ["class_0", "class_1", "class_2"]
    assert categories(data) == {"images/a.png": [2]}


def test_a_folder_without_any_labels_is_not_taken_for_backgrounds(source, cache):
    more = {"images/train/b.png": None, "images/test/a.png": None}
    report, data = compiled(write(source, USUAL | more), cache)
    assert [len(sample["boxes"]) for sample in data.values()] == [1, 0, 1]
    assert "images/test/a.png" in notices(report)


def test_frames_of_one_name_get_their_own_videos_labels(source, cache):
    files = pairs("v/1", "t/1") | pairs("v/2", "t/2", row=OTHER_ROW) | {"t/1/b.txt": ROW}
    data = compiled(write(source, files | {"v/2/b.png": None}), cache)[1]
    assert categories(data) == {"v/1/a.png": [1], "v/2/a.png": [0], "v/2/b.png": []}


def test_a_split_of_only_bad_rows_is_reported(source, cache):
    files = USUAL | {"labels/val/a.txt": "1 100 50 40 40"}
    assert "not pixels" in refusal(write(source, files), cache)


@pytest.mark.parametrize(
    "text",
    [
        "a photo of 2 cats",
        "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59",
        "imagesource:GoogleEarth\ngsd:0.14\n10 10 40 10 40 30 10 30 plane 0",
        "0 1 0 0 1 0 0",
        "0.25 0.5 0.5 0.2 0.4",
    ],
)
def test_other_text_is_not_taken_for_rows(source, cache, text):
    write(source, pairs("images", "labels", row=text) | {"classes.txt": NAMES})
    assert "not detected" in refusal(source, cache)


def test_a_stray_label_file_does_not_make_class_folders_a_yolo_dataset(source, cache):
    files = {f"{name}/{name}{i}.png": None for name in ("cat", "dog") for i in range(4)}
    report, data = compiled(write(source, files | {"cat/cat0.txt": ROW}), cache)
    assert [int(sample["label"]) for sample in data.values()] == [0] * 4 + [1] * 4
    assert "cat0.txt" in notices(report)


def test_keypoints_without_a_yaml_file_are_never_a_polygon(source, cache):
    write(source, pairs("images", "labels", row=f"{ROW} .5 .5 1 .45 .4 0"))
    sample = compiled(source, cache)[1]["images/a.png"]
    assert_near(sample["keypoints"], [[[100, 50, 1], [0, 0, 0]]])
    write(source, {"labels/a.txt": f"{ROW} .5 .5 .45 .4"})
    assert "kpt_shape: [2, 2]" in refusal(source, cache)
    write(source, {"data.yaml": "kpt_shape: [2, 2]" + YAML_NAMES})
    assert_near(compiled(source, cache)[1]["images/a.png"]["boxes"], [BOX])


def test_what_a_trainer_leaves_behind_is_passed_over(source, cache):
    pixels = io.BytesIO()
    np.save(pixels, np.zeros((4, 4, 3), np.uint8))
    litter = {"labels.cache": b"\x93NUMPY", "images/a.npy": pixels.getvalue()}
    litter |= {"runs/detect/train/args.yaml": "data: data.yaml\nnames: x\nval: true"}
    litter |= pairs("runs/detect/predict", "runs/detect/predict/labels", row=OTHER_ROW)
    report, data = compiled(write(source, FLAT | litter | {"classes.txt": NAMES}), cache)
    assert (categories(data), notices(report)) == ({"images/a.png": [1]}, "")


@pytest.mark.parametrize(("given", "start"), [("", ".."), ("", "{}"), ("data.yaml", "..")])
def test_a_neighbour_is_never_read_for_what_is_inside(tmp_path, cache, given, start):
    write(tmp_path, pairs("{}/images", "{}/labels", ("train", "test"), OTHER_ROW, "b"))
    start = start.format(tmp_path)
    yaml = f"train: {start}/train/images\ntest: {start}/test/images"
    source = write(tmp_path / "pets", described(pairs("train/images", "train/labels"), yaml))
    assert categories(compiled(source / given, cache)[1]) == {"train/images/a.png": [1]}


@pytest.mark.parametrize("given", ["", "data.yaml"])
@pytest.mark.parametrize("path", ["../sets/pets", "{}/sets/pets"])
def test_a_yaml_file_may_point_elsewhere(tmp_path, cache, given, path):
    write(tmp_path / "sets/pets", USUAL)
    yaml = f"path: {path.format(tmp_path)}\ntrain: images/train\nval: images/val"
    data = compiled(write(tmp_path / "project", described({}, yaml)) / given, cache)[1]
    assert categories(data) == {"images/train/a.png": [1], "images/val/a.png": [1]}


def test_a_split_may_join_its_own_folder_and_another_datasets(tmp_path, cache):
    write(tmp_path / "more", pairs("images", "labels", row=OTHER_ROW))
    source = write(tmp_path / "pets", described(FLAT, "train: [../more/images, images]"))
    data = compiled(source, cache)[1]
    assert categories(data) == {"../more/images/a.png": [0], "images/a.png": [1]}


def test_a_missing_split_is_not_another_folder_of_images(source, cache):
    yaml = "train: ../train/images\ntest: ../test/images"
    files = described(pairs("train/images", "train/labels"), yaml) | {"images/b.png": None}
    report = compiled(write(source, files), cache)[0]
    assert report["splits"] == ONE
    assert "`test` in" in notices(report)


def test_a_missing_part_of_a_split_is_an_error(source, cache):
    write(source, described(FLAT, "train: [images, more]"))
    assert '"more", where no images were found' in refusal(source, cache)


def test_a_listed_image_is_not_its_namesake_in_another_split(source, cache):
    files = described(pairs("images/train", "labels/train"), "train: images/train\nval: val.txt")
    write(source, files | {"val.txt": "/c/images/val/a.png"})
    assert 'val.txt", line 1: the file does not exist' in refusal(source, cache)


def test_a_yaml_file_that_is_given_adds_no_split_but_tells_of_it(source, cache):
    report = compiled(write(source, described(USUAL, "train: images/train")) / "data.yaml", cache)[
        0
    ]
    assert report["splits"] == ONE
    assert 'does not list: "images/val/a.png"' in notices(report)


@pytest.mark.parametrize(("images", "name"), [("photos", "a.png"), ("photos/{}_rgb", "a_rgb.png")])
def test_images_and_labels_may_lie_anywhere(tmp_path, source, cache, images, name):
    write(tmp_path, {f"photos/{name}": None, "boxes/a.txt": ROW, "boxes/classes.txt": NAMES})
    source.mkdir(exist_ok=True)
    report, data = compiled(source, cache, images=tmp_path / images, labels=tmp_path / "boxes")
    assert (report["classes"], categories(data)) == (["cat", "dog"], {name: [1]})


OTHER = pairs("images/{}", "labels/{}", BOTH, OTHER_ROW)
SPLITS = "train: images/train\nval: images/val"
KEYS = ["images/train/a.png", "images/val/a.png"]
AMBIGUOUS = {
    "two YAML files": (
        within("a", described(USUAL, SPLITS)) | within("b", described(OTHER, SPLITS)),
        [{key: [0] for key in KEYS}, {key: [1] for key in KEYS}],
    ),
    "two YAML files elsewhere": (
        within("a", USUAL)
        | within("b", OTHER)
        | described({}, "train: /x/a/images/train", "c/a.yaml")
        | described({}, "train: /x/b/images/train", "c/b.yaml"),
        [{"b/images/train/a.png": [0]}, {"a/images/train/a.png": [1]}],
    ),
    "two places for a path": (
        described(within("a", USUAL) | within("b", OTHER), "train: /x/images/train"),
        [{key: [1] for key in KEYS}, {key: [0] for key in KEYS}],
    ),
    "two datasets": (
        within("a", USUAL) | within("b", OTHER),
        [{key: [1] for key in KEYS}, {key: [0] for key in KEYS}],
    ),
    "two datasets' names": (
        within("a", BESIDE | {"classes.txt": NAMES})
        | within("b", pairs("", "", row=OTHER_ROW) | {"classes.txt": "cow"}),
        [{"a.png": [1]}, {"a.png": [0]}],
    ),
    "two splits' names": (
        USUAL | {"labels/train/classes.txt": NAMES, "labels/val/classes.txt": "dog\ncat"},
        [{KEYS[0]: [1]}, {KEYS[1]: [1]}],
    ),
    "two folders of labels": (
        pairs("pics", "new") | pairs("pics", "old", row=OTHER_ROW),
        [{"pics/a.png": [0]}, {"pics/a.png": [1]}],
    ),
    "two folders of images": (
        pairs("{}/day", "{}/boxes", BOTH) | pairs("{}/night", "{}/boxes", BOTH),
        [{f"{split}/{name}/a.png": [1] for split in BOTH} for name in ("day", "night")],
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_what_is_ambiguous_is_refused_with_a_command_for_each_reading(source, cache, case):
    files, expected = AMBIGUOUS[case]
    assert [categories(data) for data in follow(write(source, files), cache)] == expected


def test_names_files_that_disagree_can_each_be_chosen(source, cache):
    write(source, FLAT | {"a.names": "cow\nhen", "classes.txt": NAMES})
    assert [categories(data) for data in follow(source, cache)] == [{"images/a.png": [1]}] * 2
    assert '"cat" 0, "dog" 1' in run("info", cache).stdout
    shutil.rmtree(cache)
    assert compiled(source, cache, labels=source / "a.names")[0]["classes"] == ["cow", "hen"]


@pytest.mark.parametrize(
    ("row", "cause"), [("1 10.5 10 40 30", "not pixels"), (f"{ROW} 0.9", "has 6 numbers")]
)
def test_rows_that_are_all_of_another_format_are_refused_with_the_cause(source, cache, row, cause):
    write(source, pairs("images", "labels", row=f"{row}\n{row}") | {"classes.txt": NAMES})
    assert cause in refusal(source, cache)
    assert [list(data) for data in follow(source, cache)] == [["images/a.png"]]


@pytest.mark.parametrize(
    "files",
    [
        {"label.txt": NAMES},
        {"pet_labels.txt": NAMES, "file_names.txt": "x\ny\nz"},
        {"classes.txt": "cat, dog"},
        {"data.yaml": "train: images\nclasses: [cat, dog]"},
        {"data.yaml": "train: images\nnc: 2", "classes.txt": NAMES},
        {"data.yaml": "train: images\nnames: obj.names", "obj.names": NAMES},
    ],
)
def test_the_names_are_found_where_other_trainers_keep_them(source, cache, files):
    report = compiled(write(source, pairs("images", "labels") | files), cache)[0]
    assert report["classes"] == ["cat", "dog"]


def test_a_yaml_file_that_names_class_folders_is_no_sign_of_boxes(source, cache):
    files = {"train/cat/a.png": None, "train/dog/a.png": None}
    write(source, files | {"data.yaml": "train: train" + YAML_NAMES})
    assert compiled(source, cache)[1]["train/dog/a.png"]["label"] == 1


def test_splits_are_found_in_doubled_folders(source, cache):
    files = pairs("{0}/{0}/images", "{0}/{0}/labels", BOTH)
    write(source, described(files, "train: ../train/images\nval: ../val/images"))
    assert compiled(source, cache)[0]["splits"] == TWO


def test_a_folders_own_images_count_before_a_neighbour_that_its_yaml_names(source, cache):
    own = pairs("photos", "photos") | {"data.yaml": "train: ../train/images" + YAML_NAMES}
    write(source, within("pets", own) | pairs("train/images", "train/labels", row=OTHER_ROW))
    data = compiled(source / "pets", cache)[1]
    assert {key: one["categories"].tolist() for key, one in data.items()} == {"photos/a.png": [1]}


def test_two_yaml_files_for_other_images_get_a_command_each(source, cache):
    for name in "ab":
        files = pairs(f"{name}/images", f"{name}/labels")
        write(source, files | {f"{name}.yaml": f"train: {name}/images" + YAML_NAMES})
    assert list(map(list, follow(source, cache))) == [["b/images/a.png"], ["a/images/a.png"]]


@pytest.mark.parametrize(
    ("mask", "more"),
    [
        ("photos/a.bmp", {}),
        ("photos/a_mask.png", {}),
        ("photos/a_mask.png", {"data.yaml": "train: photos" + YAML_NAMES}),
        ("gt/a.png", {}),
    ],
)
def test_a_mask_is_neither_a_background_nor_the_labelled_image(source, cache, mask, more):
    values = Image.fromarray(np.kron([[0, 1], [2, 0]], np.ones((50, 100))).astype(np.uint8))
    files = pairs("photos", mask.split("/")[0]) | {mask: encode(values, mask[-3:].upper())}
    data = follow(write(source, files | more), cache)[-1]
    assert list(data) == ["photos/a.png"]
    assert_near(data["photos/a.png"]["boxes"], [BOX])


def test_a_box_with_keypoints_may_be_larger_than_the_image(source, cache):
    files = pairs("images", "labels", row="1 0.5 0.5 1.1 0.4 0.5 0.5 2")
    write(source, files | {"data.yaml": "train: images\nkpt_shape: [1, 3]" + YAML_NAMES})
    assert_near(compiled(source, cache)[1]["images/a.png"]["boxes"], [[0, 30, 200, 70]])


def test_a_listed_copy_of_a_labelled_image_is_no_background(source, cache):
    files = {f"obj/{name}.png": None for name in "abc"}
    files |= {f"obj/{name}.txt": "0 .5 .5 .2 .2" for name in "abc"}
    files |= {"test/b.png": None, "test/c.png": encode(noise(200, 100, seed=1))}
    lists = {"train.txt": "obj/a.png", "val.txt": "test/b.png\ntest/c.png"}
    settings = {"data.yaml": "train: train.txt\nval: val.txt\nnames: [cat]"}
    data = compiled(write(source, files | lists | settings), cache, format="yolo")[1]
    assert [len(data[f"test/{name}.png"]["boxes"]) for name in "bc"] == [1, 0]


@pytest.mark.parametrize("start", ["path: ../other\ntrain: ", "path: {}\ntrain: ", "train: {}/"])
def test_a_given_yaml_file_s_path_counts_before_the_images_beside_it(source, cache, start):
    for folder, row in [("own", OTHER_ROW), ("other", ROW)]:
        write(source / folder, {"train/images/a.png": None, "train/labels/a.txt": row})
    text = start.format(source / "other") + "train/images\nnames: [cat, dog]"
    data = compiled(write(source, {"own/data.yaml": text}) / "own/data.yaml", cache)[1]
    assert [one["categories"].tolist() for one in data.values()] == [[1]]
