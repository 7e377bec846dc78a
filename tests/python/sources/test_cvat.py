import numpy as np
import pytest
from compiling import encode, noise
from labelling import assert_near, changes, compiled, fill, follow, notices, refusal, rings, write

BOX = '<box label="dog" occluded="1" xtl="10" ytl="20.5" xbr="40" ybr="60" z_order="0"/>'


def image(shapes=BOX, name="a.png", subset=None):
    more = f' subset="{subset}"' if subset else ""
    return f'<image id="0" name="{name}"{more} width="200" height="100">\n{shapes}</image>\n'


def document(*images, labels=("dog", "cat"), meta=""):
    names = "".join(f"<label><name>{name}</name></label>" for name in labels)
    task = f"<task><labels>{names}</labels>{meta}</task><dumped>today</dumped>"
    head = f'<?xml version="1.0"?>\n<annotations><version>1.1</version><meta>{task}</meta>\n'
    return f"{head}{''.join(images)}</annotations>"


def read(source, cache, shapes, **parts):
    write(source, {"annotations.xml": document(image(shapes), **parts), "images/a.png": None})
    report, data = compiled(source, cache)
    return report, data["images/a.png"]


def test_the_classes_are_those_of_meta_in_their_order(source, cache):
    shapes = BOX + BOX.replace("dog", "ant").replace('"1"', '"0"').replace('"60"', '"120"')
    report, sample = read(source, cache, shapes)
    assert (report["classes"], report["splits"]) == (["dog", "cat", "ant"], {"train": 1})
    assert_near(sample["boxes"], [[10, 20.5, 40, 60], [10, 20.5, 40, 100]])
    assert (sample["categories"].tolist(), sample["occluded"].tolist()) == ([0, 2], [True, False])
    assert (changes(report), "polygons" in sample) == ({"boxes_clipped": 1}, False)


def test_a_rotated_box_turns_clockwise_about_its_centre(source, cache):
    angle = np.degrees(np.arctan2(3, 4))
    shape = f'<box label="dog" xtl="40" ytl="45" xbr="60" ybr="55" rotation="{angle}"/>'
    sample = read(source, cache, shape)[1]
    assert_near(rings(sample, 0), [[[45, 40], [61, 52], [55, 60], [39, 48]]])
    assert_near(sample["boxes"], [[39, 40, 61, 60]])


def test_polygons_and_ellipses_have_their_extent_as_their_box(source, cache):
    shapes = '<polygon label="cat" points="1,2;9.5,2; 9,8"><attribute name="a">b</attribute>'
    shapes += '</polygon><ellipse label="dog" cx="50" cy="40" rx="30" ry="10" rotation="90"/>'
    report, sample = read(source, cache, shapes)
    assert_near(sample["boxes"], [[1, 2, 9.5, 8], [40, 10, 60, 70]])
    assert_near(rings(sample, 0), [[[1, 2], [9.5, 2], [9, 8]]])
    assert_near(np.hypot(*((rings(sample, 1)[0] - [50, 40]) / [10, 30]).T), np.ones(64))
    assert "attributes of the shapes are not stored" in notices(report)


@pytest.mark.parametrize("share", [0.3, 0.8, 1])
def test_a_mask_covers_exactly_the_pixels_of_its_runs(source, cache, share):
    patch = np.random.default_rng(0).random((23, 41)) < share
    edges = np.flatnonzero(np.diff(patch.ravel(), prepend=False))
    runs = ", ".join(map(str, np.diff([0, *edges, patch.size])))
    shape = f'<mask label="cat" rle="{runs}" left="30" top="7" width="41" height="23"/>'
    sample = read(source, cache, shape)[1]
    assert np.array_equal(fill(sample, 0), np.pad(patch, [(7, 70), (30, 129)]))
    assert_near(sample["boxes"], [[30, 7, 71, 30]])


def test_a_skeletons_points_are_keypoints_in_the_order_of_meta(source, cache):
    names = ["left_ear", "nose", "right_ear"]
    labels = ["dog", *(f"{name}</name><parent>dog</parent><name>" for name in names)]
    points = '<points label="right_ear" points="30,40" outside="0" occluded="1"/>'
    points += '<points label="nose" points="1,1" outside="1"/>'
    points += '<points label="left_ear" points="10,20"/>'
    report, sample = read(
        source, cache, f'<skeleton label="dog">{points}</skeleton>', labels=labels
    )
    assert_near(sample["keypoints"], [[[10, 20, 2], [0, 0, 0], [30, 40, 1]]])
    assert report["metadata"] == {"keypoint_names": names, "flip_index": [2, 1, 0]}
    assert report["classes"] == ["dog"]


def test_a_tag_is_the_images_label(source, cache):
    xml = document(image('<tag label="cat"/>'), image("", "b.png"))
    data = compiled(write(source, {"cvat.xml": xml, "a.png": None, "b.png": None}), cache)[1]
    assert [sample["label"] for sample in data.values()] == [1, -1]
    assert "boxes" not in data["a.png"]


def test_a_projects_subsets_are_splits_with_their_own_images(source, cache):
    subsets = {"Train": "train", "Validation": "val", "Night": "Night", "default": "default"}
    images = [image(BOX.replace('"10"', f'"{i}"'), subset=name) for i, name in enumerate(subsets)]
    write(source, {f"export/images/{name}/a.png": None for name in subsets})
    write(source, {"export/annotations.xml": document(*images)})
    for options in ({}, {"format": "cvat"}):
        report, data = compiled(source, cache, **options)
        assert report["splits"] == dict.fromkeys(subsets.values(), 1)
        lefts = [data[f"export/images/{name}/a.png"]["boxes"][0, 0] for name in subsets]
        assert lefts == [0, 1, 2, 3]


@pytest.mark.parametrize(("subset", "split"), [("default", "train"), ("Test", "test")])
def test_a_tasks_subset_is_its_split(source, cache, subset, split):
    assert read(source, cache, BOX, meta=f"<subset>{subset}</subset>")[0]["splits"] == {split: 1}


def test_each_split_may_have_its_own_file_with_its_own_order_of_labels(source, cache):
    for split, labels in [("train", ["cat", "dog"]), ("val", ["dog", "cat"])]:
        files = {"annotations.xml": document(image(), labels=labels), "images/a.png": None}
        write(source / split, files)
    report, data = compiled(source, cache)
    assert report["splits"] == {"train": 1, "val": 1}
    assert [sample["categories"].tolist() for sample in data.values()] == [[1], [1]]
    assert list(compiled(source / "val/annotations.xml", cache, overwrite=True)[1]) == [
        "images/a.png"
    ]


def test_two_jobs_in_a_wrapper_get_a_command_each(source, cache):
    for name in "ab":
        files = {"annotations.xml": document(image(name=name)), f"images/{name}.png": None}
        write(source / f"job_{name}", files)
    assert list(map(list, follow(source, cache))) == [["images/a.png"], ["images/b.png"]]


def test_labels_for_another_size_are_refused(source, cache):
    write(source, {"a.xml": document(image()), "a.png": encode(noise(100, 50))})
    assert "its labels were made for a 200x100" in refusal(source, cache)


def test_the_format_for_video_is_refused_by_name(source, cache):
    track = f'<track id="0" label="dog">{BOX}</track>'
    write(source, {"annotations.xml": document(track), "images/frame_000000.png": None})
    assert 'line 3: the file is in the format "CVAT for video"' in refusal(source, cache)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ('<tag label="dog"/><tag label="cat"/>', "the image has a second <tag>"),
        (BOX.replace('"10"', '"NaN"'), '`xtl` is "NaN"'),
        (BOX.replace('xtl="10"', ""), "`xtl` is missing"),
        (BOX.replace('"10"', '"50"'), "the box's `xbr` or `ybr` is less than"),
        (BOX.replace('"60"', '"600"'), "the box extends"),
        (BOX.replace("dog", ""), "a name is empty"),
        ('<polygon label="dog" points="1,2;3;4,5"/>', '`points` contains "3"'),
        ('<polygon label="dog" points="1,2;4,5"/>', "`points` must have at least 3"),
        (
            '<mask label="a" rle="1, 2" left="0" top="0" width="2" height="2"/>',
            "`rle` adds up to 3",
        ),
        (
            '<skeleton label="dog"><points label="x" points="1,1"/></skeleton>',
            "in <meta>, the skeleton",
        ),
    ],
)
def test_a_shape_that_is_not_read_is_named_with_its_line_and_can_be_skipped(
    source, cache, shapes, cause
):
    xml = document(image(shapes), image(name="b.png"))
    write(source, {"a.xml": xml, "a.png": None, "b.png": None})
    assert f'a.xml", line 4: {cause}' in refusal(source, cache)
    assert list(compiled(source, cache, on_error="skip")[1]) == ["b.png"]


@pytest.mark.parametrize("kind", ["polyline", "points"])
def test_shapes_without_a_field_are_left_out_only_when_asked(source, cache, kind):
    xml = document(image(f'{BOX}<{kind} label="dog" points="1,2;3,4"/>'))
    write(source, {"a.xml": xml, "a.png": None})
    assert f'the "{kind}" in "{source}/a.xml", line 4' in refusal(source, cache)
    assert_near(follow(source, cache)[-1]["a.png"]["boxes"], [[10, 20.5, 40, 60]])
    assert "skipped 1 shape that" in notices(compiled(source, cache, format="cvat")[0])
