import shutil

import numpy as np
import pytest
from compiling import encode, noise, real_data, run
from labelling import assert_near, changes, compiled, notices, refusal, rings, samples, write

import dlcache

YAML = "train: images/train\nnames: [cat, dog]\n"
POSE = YAML + "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n"
ROW = "1 0.5 0.5 0.2 0.4"
BOX = [80, 30, 120, 70]
A = "images/train/a.png"


def yolo(folder, rows=ROW, yaml=YAML, **more):
    return write(folder, {"data.yaml": yaml, A: None, "labels/train/a.txt": rows, **more})


@pytest.mark.parametrize("given", ["", "data.yaml"])
def test_boxes_are_rescaled_with_the_image(source, cache, given):
    report, data = compiled(yolo(source) / given, cache, size="100x300")
    assert_near(data[A]["boxes"], [[40, 90, 60, 210]])
    assert (data[A]["categories"].tolist(), report["classes"]) == ([1], ["cat", "dog"])
    assert list(data[A]) == ["image", "boxes", "categories", "original_size"]


@pytest.mark.parametrize(
    "rows",
    [
        f"\ufeff{ROW}\r\n",
        f"\n\n  {ROW}  \r\r",
        "1.0\t5e-1\t.5\t+0.2\t4E-1",
        "1 0,5 0,5 0,2 0,4",
        "1,0.5,0.5,0.2,0.4",
        "1, 0.5, 0.5, 0.2, 0.4",
        "1;0,5;0,5;0,2;0,4",
    ],
)
def test_a_row_as_people_save_it_gives_the_same_box(source, cache, rows):
    assert_near(compiled(yolo(source, rows), cache)[1][A]["boxes"], [BOX])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1 100 50 40 40", "not pixels"),
        ("1 10 10 40 10 40 30", "not pixels"),
        ("1 .9 .1 1.3 .1 1.3 .5", "1.3 is not between"),
        ("1 0.5 0.5", "has 3 numbers"),
        ("1 nan 0.5 0.2 0.4", '"nan" is not a number'),
        ("2 0.5 0.5 0.2 0.4", "whole number from 0 to 1"),
        ("-1 0.5 0.5 0.2 0.4", "whole number from 0 to 1"),
        ("0.5 0.5 0.5 0.2 0.4", "whole number from 0 to 1"),
        ("cat 0.5 0.5 0.2 0.4", '"cat" is not a number'),
        ("1 0.5 0.5 0.2", "has 4 numbers"),
        ("1 0.5 0.5 0.2 0.4 0.9", "has 6 numbers"),
        ("1 0.5 0.5 -0.005 0.4", "negative"),
        ("1,0,5,0,5,0,2,0,4", "commas"),
        ("1 0,0 0,1 1,0 0,1", "commas could be"),
    ],
)
def test_a_bad_row_is_named_with_its_file_and_line(source, cache, row, cause):
    message = refusal(yolo(source, f"{ROW}\r\n\r\n{row}"), cache)
    assert 'labels/train/a.txt", line 3: ' in message
    assert cause in message


def test_utf16_is_never_read_as_background(source, cache):
    assert "UTF-16" in refusal(yolo(source, ROW.encode("utf-16")), cache)


def test_skipping_leaves_out_the_image_of_a_bad_label(source, cache):
    yolo(source, **{"images/train/b.png": None, "labels/train/b.txt": "7 0.5 0.5 0.1 0.1"})
    assert list(compiled(source, cache, on_error="skip")[1]) == [A]
    assert 'b.txt", line 1: the class is 7' in run("info", cache).stdout


def test_a_missing_or_empty_file_is_a_background(source, cache):
    more = {"images/train/b.png": None, "images/train/c.png": None, "labels/train/c.txt": ""}
    report, data = compiled(yolo(source, **more, **{"labels/train/B.txt": ROW}), cache)
    assert [sample["boxes"].shape for sample in data.values()] == [(1, 4), (0, 4), (0, 4)]
    assert report["build"]["counts"] == {"classes": [0, 1], "instances": 1, "backgrounds": 2}
    assert 'without a listed image: "labels/train/B.txt"' in notices(report)


def test_no_labels_at_all_is_an_error_that_says_where_they_belong(source, cache):
    assert "labels/train/a.txt" in refusal(write(source, {"data.yaml": YAML, A: None}), cache)


def test_what_is_clipped_or_left_out_is_counted(source, cache):
    rows = f"0 0.1 0.5 0.21 0.4\n{ROW}\n{ROW}\n0 0.5 0.5 0 0.1"
    report, data = compiled(yolo(source, rows), cache)
    assert_near(data[A]["boxes"], [[0, 30, 41, 70], BOX])
    expected = {"boxes_clipped": 1, "repeated_rows_left_out": 1, "empty_boxes_left_out": 1}
    assert changes(report) == expected
    shown = run("info", cache).stdout
    assert f'clipped 1 box to the image, first in "{A}"' in shown
    assert 'instances 2; 0 images have none\nby class  "cat" 1, "dog" 1\n' in shown


def test_a_polygon_of_one_or_two_points_is_left_out_and_counted(source, cache):
    polygons = "".join(f"1 .4 .3 .6 .3 .{i} .7\n" for i in (4, 5, 6))
    report, data = compiled(yolo(source, f"{polygons}0 .5 .5\n0 .2 .4 .201 .4\n{ROW}"), cache)
    assert_near(data[A]["boxes"], [BOX] * 4)
    assert changes(report) == {"short_polygons_left_out": 2}


def test_oriented_boxes_and_plain_ones_may_be_mixed(source, cache):
    sample = compiled(yolo(source, f"{ROW}\n0 .5 .1 .9 .5 .5 .9 .1 .5"), cache)[1][A]
    assert_near(sample["boxes"], [BOX, [20, 10, 180, 90]])
    expected = [[100, 10, 1, 0], [180, 50, 1, 0], [100, 90, 1, 0], [20, 50, 1, 0]]
    assert_near(sample["polygons"], expected)


@pytest.mark.parametrize(
    ("size", "points", "visibility"), [(3, ".5 .25 2 .3 .3 0", 2), (2, ".5 .25 -1 -1", 1)]
)
def test_an_absent_keypoint_is_zeros(source, cache, size, points, visibility):
    yaml = YAML + f"kpt_shape: [2, {size}]\nkpt_names: {{0: [earL, earR], 1: [earL, earR]}}"
    report, data = compiled(yolo(source, f"{ROW} {points}", yaml), cache)
    assert_near(data[A]["keypoints"], [[[100, 25, visibility], [0, 0, 0]]])
    assert report["metadata"] == {"keypoint_names": ["earL", "earR"], "flip_index": [1, 0]}


@pytest.mark.parametrize(
    "yaml",
    [
        "train: ../images/train\ntest: ../images/test\nnc: 2\nnames: {1: dog, 0: cat}",
        "\ufeffpath: C:\\data\r\ntrain: images\\train\r\nnames:\r\n- cat\r\n- dog\r\n",
        "path: ../datasets/pets\ntrain: [images/train]\nnames: [cat, dog]",
        "path: images\ntrain: train\nnames: [cat, dog]",
        "train: lists/near.txt\nnames: [cat, dog]",
        "train: lists/root.txt\nnames: [cat, dog]",
    ],
)
def test_every_form_of_the_yaml_file_finds_the_images(source, cache, yaml):
    lists = {"lists/near.txt": f"./../{A}\r\n\r\n", "lists/root.txt": "images\\train\\a.png"}
    report, data = compiled(yolo(source, yaml=yaml, **lists), cache)
    assert (report["classes"], report["splits"]) == (["cat", "dog"], {"train": 1})
    assert_near(next(iter(data.values()))["boxes"], [BOX])


def test_a_download_script_is_never_run(tmp_path, source, cache):
    yaml = YAML + f"val: absent\ndownload: touch {tmp_path / 'ran'}"
    assert 'points to "absent"' in notices(compiled(yolo(source, yaml=yaml), cache)[0])
    assert not (tmp_path / "ran").exists()


def test_an_image_in_two_splits_is_stored_once(source, cache):
    yaml = "train: [images/train, images/train]\nval: images/train\nnc: 2"
    report = dlcache.build(yolo(source, yaml=yaml), cache)
    assert (report["samples"], report["splits"]) == (2, {"train": 2, "val": 1})


def test_labels_are_found_from_a_link_and_not_from_its_target(tmp_path, source, cache):
    write(tmp_path, {"store/a.png": None})
    write(source, {"data.yaml": YAML, "labels/train/a.txt": ROW, "images/.keep": ""})
    (source / "images/train").symlink_to(tmp_path / "store")
    assert_near(compiled(source, cache)[1][A]["boxes"], [BOX])


def test_labels_are_in_the_upright_frame(source, cache):
    yolo(source, **{A: encode(noise(100, 200), "JPEG", orientation=6)})
    assert_near(compiled(source, cache)[1][A]["boxes"], [BOX])


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
BAD_YAML = {
    "`nc` is 3": YAML + "nc: 3",
    "0 to 1, each used once": "train: images/train\nnames: {0: cat, 2: dog}",
    "must be a list": "train: images/train\nnames: cat, dog",
    "`names` is missing": "train: images/train",
    "where no images were found": "train: [images/train, x]\nnames: [cat]",
    "not valid YAML": "names: [cat\ntrain: x",
    "indented with tabs": "train: images/train\nnames:\n\t0: cat",
    "no-break spaces": "train:\u00a0images/train\nnames: [cat]",
    "it must also map j to i": YAML + "kpt_shape: [2, 3]\nflip_idx: [1, 2]",
    "requires 11": POSE,
    "itself a list": LAUGHS + "train: images/train\nnames: *a60",
    "expands beyond": f"a: &a {'x' * 100_000}\nnames: [{'*a, ' * 1000}]",
    "nested too deeply": "names: " + "[" * 5000,
    "above the limit": YAML + "#" * 1_000_000,
}


@pytest.mark.parametrize("cause", BAD_YAML)
def test_a_bad_yaml_file_is_refused_with_its_cause(source, cache, cause):
    assert cause in refusal(yolo(source, yaml=BAD_YAML[cause]), cache)


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_OFFLINE", "true")
        patch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("ultralytics")))
        yield pytest.importorskip("ultralytics.data.dataset")


def assert_like_ultralytics(ultralytics, source, cache, task, split):
    report = dlcache.build(source, cache, quiet=True, format="yolo")
    ours = samples(cache, split)
    data = {"names": dict(enumerate(report["classes"])), "channels": 3}
    if task == "pose":
        data["kpt_shape"] = next(iter(ours.values()))["keypoints"].shape[1:]
    images = str(source / "images" / split)
    theirs = ultralytics.YOLODataset(images, data=data, task=task, augment=False).labels
    assert len(theirs) == len(ours)
    for label in theirs:
        sample, size = ours[label["im_file"].removeprefix(f"{source}/")], label["shape"][::-1]
        centres, halves = label["bboxes"][:, :2], label["bboxes"][:, 2:] / 2
        corners = np.hstack([centres - halves, centres + halves]).clip(0, 1)
        assert_near(sample["boxes"], corners * np.tile(size, 2))
        assert_near(sample["categories"], label["cls"][:, 0])
        for instance, segment in enumerate(label["segments"]):
            assert_near(rings(sample, instance), [segment * size])
        if task == "pose":
            points = label["keypoints"]
            assert_near(sample["keypoints"], points * (*size, 1) * (points[..., 2:] > 0))


@pytest.mark.parametrize(
    ("task", "count"), [("detect", 4), ("segment", 14), ("obb", 8), ("pose", 10)]
)
def test_generated_labels_equal_those_of_ultralytics(ultralytics, source, cache, task, count):
    numbers = np.random.default_rng(0).random((9, count)).round(6)
    if task == "pose":
        numbers[:, 6::3] = np.rint(numbers[:, 6::3] * 2)
    rows = "\n".join(" ".join(map(str, [i % 2, *row])) for i, row in enumerate(numbers))
    yolo(source, rows, POSE if task == "pose" else YAML)
    assert_like_ultralytics(ultralytics, source, cache, task, "train")


def test_vertices_past_the_edge_are_read_as_in_ultralytics(ultralytics, source, cache):
    yolo(source, "0 .75 .25 1.2 .25 1.2 .75 .75 .75\n1 -.3 -.1 .4 .2 .3 .6 .1 .5")
    assert_like_ultralytics(ultralytics, source, cache, "obb", "train")
    assert changes(dlcache.build(source, cache, quiet=True)) == {"boxes_clipped": 2}


@pytest.mark.parametrize(
    ("name", "task"), [("coco", "detect"), ("coco8-seg", "segment"), ("coco8-pose", "pose")]
)
def test_real_labels_equal_those_of_ultralytics(ultralytics, source, cache, name, task):
    shutil.copytree(real_data(name), source)  # Ultralytics writes beside the labels.
    for split in ("train", "val"):
        assert_like_ultralytics(ultralytics, source, cache, task, split)
