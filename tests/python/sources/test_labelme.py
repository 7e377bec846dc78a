import json

import numpy as np
import pytest
from compiling import encode, noise, run
from labelling import assert_near, changes, compiled, follow, notices, refusal, rings, write

BOX = [10, 20, 40, 60]
TRIANGLE = [[10, 20], [40, 20], [40, 60]]


def shape(points=((10, 20), (40, 60)), kind="rectangle", label="cat", group=None, **more):
    return {"label": label, "points": points, "group_id": group, "shape_type": kind, **more}


def labelme(*shapes, **more):
    sizes = {"imageHeight": 100, "imageWidth": 200}
    start = {"version": "5.4.1", "flags": {}, "shapes": shapes}
    return start | {"imagePath": "a.png", "imageData": None} | sizes | more


def read(source, cache, *shapes, **more):
    files = {"a.png": None, "a.json": labelme(*shapes, **more)}
    report, data = compiled(write(source, files), cache)
    return report, data["a.png"]


@pytest.mark.parametrize(
    "points",
    [[[10, 20], [40, 60]], [[40, 20], [10, 60]], [[10, 20], [40, 20], [40, 60], [10, 60]]],
)
def test_a_rectangles_corners_may_come_in_any_order(source, cache, points):
    report, sample = read(source, cache, shape(points))
    assert_near(sample["boxes"], [BOX])
    assert list(sample) == ["image", "boxes", "categories", "original_size"]
    assert (report["classes"], report["splits"]) == (["cat"], {"train": 1})


def test_shapes_of_one_label_and_group_are_one_instance(source, cache):
    far = shape([[100, 10], [120, 30]], group=0)
    shapes = [shape(TRIANGLE, "polygon", group=0), shape(label="ball", group=0), far]
    sample = read(source, cache, *shapes, shape(TRIANGLE, None), shape(TRIANGLE, "rotation"))[1]
    assert_near(sample["boxes"], [[10, 10, 120, 60], BOX, BOX, BOX])
    assert sample["categories"].tolist() == [1, 0, 1, 1]
    assert [len(ring) for ring in rings(sample, 0)] == [3, 4]
    assert_near(rings(sample, 2), [TRIANGLE])


def test_a_circle_is_a_polygon_with_the_circles_extent(source, cache):
    sample = read(source, cache, shape([[50, 50], [62, 66]], "circle"))[1]
    assert_near(sample["boxes"], [[30, 30, 70, 70]])
    np.testing.assert_allclose(np.hypot(*(rings(sample, 0)[0] - 50).T), 20, atol=1e-3)


def test_what_overhangs_is_clipped_and_counted(source, cache):
    report, sample = read(source, cache, shape([[-30, 20], [40, 160]]), shape([[5, 5]], "polygon"))
    assert_near(sample["boxes"], [[0, 20, 40, 100]])
    assert changes(report) == {"boxes_clipped": 1, "short_polygons_left_out": 1}


def test_points_are_the_keypoints_of_their_groups_object(source, cache):
    left = shape([[15, 25]], "point", "left ear", 1)
    right = shape([[35, 25]], "point", "right ear", 2, difficult=True)
    report, sample = read(
        source, cache, left, shape(group=1), shape(group=2, difficult=True), right
    )
    assert_near(sample["keypoints"], [[[15, 25, 2], [0, 0, 0]], [[0, 0, 0], [35, 25, 1]]])
    assert report["metadata"] == {"keypoint_names": ["left ear", "right ear"], "flip_index": [1, 0]}
    assert sample["difficult"].tolist() == [False, True]


def test_flags_without_shapes_are_classes(source, cache):
    report, sample = read(source, cache, flags={"cat": False, "dog": True})
    assert report["classes"][sample["label"]] == "dog"


def test_flags_beside_shapes_are_a_field(source, cache):
    sample = read(source, cache, shape(), flags={"dark": True, "wet": True, "far": False})[1]
    assert sample["flags"] == "dark\nwet"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (shape(TRIANGLE), "the rectangle has 3 points"),
        (shape([[1, 2], [3, None]]), "not a number"),
        (shape([1, 2, 3, 4]), "a list of [x, y]"),
        (shape(label=" "), "a name is empty"),
        (7, "no label"),
    ],
)
def test_a_shape_that_cannot_be_read_is_named_and_can_be_skipped(source, cache, bad, cause):
    files = {"a.png": None, "a.json": labelme(shape(), bad)}
    write(source, files | {"b.png": None, "b.json": labelme(shape())})
    message = refusal(source, cache)
    assert 'a.json", shape 2: ' in message
    assert cause in message
    assert list(compiled(source, cache, on_error="skip")[1]) == ["b.png"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (labelme(shape([[0.1, 0.2], [0.4, 0.6]])), "not fractions"),
        (labelme(shape(), imageWidth=400), "Check whether it was resized"),
        (labelme(), "found no labels"),
        (json.dumps(labelme(shape()))[:-9], "a.json"),
        (json.dumps(labelme(shape(label="狗")), ensure_ascii=False).encode("gbk"), "UTF-8"),
        (json.dumps(labelme(shape())).encode("utf-16"), "UTF-16"),
        (json.dumps(labelme(shape()))[:-1] + ', "x": ' + "[" * 1000, "64"),
        (json.dumps(labelme(shape()))[:-1] + ', "x": [' + "0," * 4_000_000, "4000000 values"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(source, cache, content, cause):
    assert cause in refusal(write(source, {"a.png": None, "a.json": content}), cache)


@pytest.mark.parametrize(
    ("image", "file", "written", "split"),
    [
        ("a.png", "a.json", "C:\\old\\IMG_7.JPG", "train"),
        ("x/val/a.png", "x/val/a.json", "a.png", "val"),
        ("photos/a.png", "json/a.json", "..\\photos\\a.png", "train"),
        ("photos/test/a.png", "notes/test/a.json", "a.png", "test"),
        ("photos/a.png", "json/renamed.json", "D:\\a.png", "train"),
    ],
)
def test_a_file_finds_its_image(source, cache, image, file, written, split):
    content = labelme(shape(), imagePath=written, imageData="QUJD" * 20_000)
    text = "\ufeff" + json.dumps(content, sort_keys=True, indent=1).replace("\n", "\r\n")
    report, data = compiled(write(source, {image: None, file: text}), cache)
    assert_near(data[image]["boxes"], [BOX])
    assert report["splits"] == {split: 1}
    assert run("verify", cache, "--source").returncode == 0


def test_a_files_own_name_counts_before_a_stale_path(source, cache):
    files = {"a.json": labelme(shape(), imagePath="b.png"), "b.json": labelme()}
    report, data = compiled(
        write(source, files | dict.fromkeys(["a.png", "b.png", "c.png"])), cache
    )
    assert {key: len(sample["boxes"]) for key, sample in data.items()} == {"a.png": 1, "b.png": 0}
    assert "c.png" in notices(report)
    write(source, {"0.json": labelme(shape())})
    assert "which already has labels in" in refusal(source, cache)


def test_an_image_that_is_only_embedded_is_reported(source, cache):
    write(source, {"a.json": labelme(shape(), imageData="QUJD")})
    assert "does not read the embedded imageData" in refusal(source, cache)


def test_labels_are_in_the_upright_frame(source, cache):
    files = {"a.jpg": encode(noise(100, 200), "JPEG", orientation=6), "a.json": labelme(shape())}
    assert_near(compiled(write(source, files), cache)[1]["a.jpg"]["boxes"], [BOX])


def test_two_sets_of_files_are_refused_with_a_command_for_each(source, cache):
    files = {
        "photos/a.png": None,
        "ann/a.json": labelme(shape()),
        "bob/a.json": labelme(shape(), shape()),
    }
    results = follow(write(source, files), cache)
    assert [len(data["photos/a.png"]["boxes"]) for data in results] == [2, 1]


def test_two_images_of_one_name_are_refused_with_a_command_for_each(source, cache):
    files = {"x/a.jpg": None, "x/a.webp": None, "json/a.json": labelme(shape())}
    assert [list(data) for data in follow(write(source, files), cache)] == [["a.jpg"], ["a.webp"]]


@pytest.mark.parametrize(
    "other", [shape(kind="line"), shape(kind="mask"), shape([[1, 2]], "point")]
)
def test_shapes_without_a_field_are_left_out_only_when_asked(source, cache, other):
    write(source, {"a.png": None, "a.json": labelme(shape(), other)})
    assert 'a.json", shape 2, ' in refusal(source, cache)
    assert_near(follow(source, cache)[-1]["a.png"]["boxes"], [BOX])
    assert "skipped 1 shape that" in notices(compiled(source, cache, format="labelme")[0])
