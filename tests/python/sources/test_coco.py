import json
import math

import numpy as np
import pytest
from compiling import encode, noise, real_data
from labelling import assert_near, changes, compiled, fill, refusal, rings, write
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO

import dlcache

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
CATEGORIES = [{"id": 90, "name": "dog"}, {"id": 3, "name": "cat"}]
BOX = {"id": 41, "image_id": 7, "category_id": 90, "bbox": [10, 20, 30, 40]}


def document(*annotations, categories=CATEGORIES, **image):
    return {
        "annotations": [BOX | annotation for annotation in annotations or [{}]],
        "images": [{"id": 7, "file_name": "a.png", "width": 200, "height": 100} | image],
        "categories": categories,
    }


def coco(folder, content):
    return write(folder, {"labels.json": content, "a.png": None})


def test_categories_become_contiguous_and_the_ids_are_kept(source, cache):
    content = document({}, {"category_id": 3, "iscrowd": 1})
    content["images"].append({"id": 9, "file_name": "b.png"})
    report, data = compiled(write(coco(source, content), {"b.png": None}), cache, long_side=100)
    assert (report["classes"], report["metadata"]) == (["cat", "dog"], {"category_ids": [3, 90]})
    assert_near(data["a.png"]["boxes"], [[5, 10, 20, 30]] * 2)
    assert data["a.png"]["categories"].tolist() == [1, 0]
    assert data["a.png"]["crowd"].tolist() == [False, True]
    assert (data["b.png"]["image_id"], data["b.png"]["boxes"].shape) == (9, (0, 4))


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("annotations/instances_{}2017.json", "{}2017/a.png"),
        ("annotations/{}.json", "images/{}/a.png"),
        ("{}/_annotations.coco.json", "{}/a.png"),
        ("{}.json", "{}/images/a.png"),
    ],
)
def test_each_split_finds_its_own_images(source, cache, labels, images):
    for split in ("train", "val"):
        write(source, {labels.format(split): document(), images.format(split): None})
    report, data = compiled(source, cache)
    assert report["splits"] == {"train": 1, "val": 1}
    assert list(data) == [images.format("train"), images.format("val")]
    assert compiled(source / labels.format("val"), cache, overwrite=True)[0]["splits"] == {"val": 1}


def test_images_elsewhere_need_the_option(tmp_path, source, cache):
    write(tmp_path, {"source/labels.json": document(file_name="x\\a.png"), "far/x/a.png": None})
    assert "--images" in refusal(source, cache)
    assert list(compiled(source, cache, images=tmp_path / "far")[1]) == ["x/a.png"]


def test_polygons_keep_their_rings_and_give_a_missing_box(source, cache):
    shape = [[1, 2, 9, 2, 9, 8], [5, 5], [20, 20, 30, 20, 30, 30.5]]
    content = document({"segmentation": []}, {"segmentation": shape, "bbox": None})
    report, data = compiled(coco(source, content), cache)
    assert rings(data["a.png"], 0) == []
    assert_near(rings(data["a.png"], 1), np.reshape(shape[::2], (2, 3, 2)))
    assert_near(data["a.png"]["boxes"][1], [1, 2, 30, 30.5])
    assert changes(report) == {"short_polygons_left_out": 1}


@pytest.mark.parametrize("compressed", [False, True])
def test_run_lengths_cover_exactly_the_pixels_that_pycocotools_decodes(source, cache, compressed):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:100, :200]
    shapes = [
        np.hypot(x - 90, y - 50) % 20 < 9,
        x >= 0,
        (x + y < 30) & ((x + y) % 2 == 0),
        x % 9 < 2,
    ]
    shapes += [np.kron(rng.random((20, 40)) < share, np.ones((5, 5))) > 0 for share in (0.2, 0.8)]
    annotations = []
    for shape in shapes:
        edges = np.flatnonzero(np.diff(shape.ravel("F"), prepend=False))
        runs = {"size": [100, 200], "counts": np.diff([0, *edges, shape.size]).tolist()}
        packed = masks.frPyObjects(runs, 100, 200)
        assert np.array_equal(masks.decode(packed), shape)
        runs["counts"] = packed["counts"].decode() if compressed else runs["counts"]
        annotations.append({"segmentation": runs})
    sample = compiled(coco(source, document(*annotations)), cache)[1]["a.png"]
    assert [np.array_equal(fill(sample, i), shape) for i, shape in enumerate(shapes)] == [True] * 6


def test_keypoints_have_names_and_twins(source, cache):
    categories = [{"id": 90, "name": "dog", "keypoints": ["left_ear", "nose", "right_ear"]}]
    content = document({"keypoints": [5, 6, 1, 7, 8, 0, 900, 9, 2]}, {}, categories=categories)
    report, data = compiled(coco(source, content), cache)
    assert_near(data["a.png"]["keypoints"], [[[5, 6, 1], [0, 0, 0], [0, 0, 0]], np.zeros((3, 3))])
    assert report["metadata"]["flip_index"] == [2, 1, 0]
    assert changes(report) == {"outside_keypoints_left_out": 1}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("frame", ["file", "upright"])
def test_labels_land_on_their_pixels_under_any_orientation(source, cache, orientation, frame):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[20:60, 10:40] = 255
    write(source, {"a.png": encode(Image.fromarray(pixels), orientation=orientation)})
    stored = compiled(source, cache)[1]["a.png"]["image"]
    y, x = np.nonzero(stored[..., 0])
    box = [int(v) for v in (x.min(), y.min(), x.max() + 1, y.max() + 1)]
    content = document()
    if frame == "upright" or orientation < 5:  # The sizes then cannot show the file's frame.
        upright = {"bbox": [*box[:2], box[2] - box[0], box[3] - box[1]]}
        content = document(upright, width=stored.shape[1], height=stored.shape[0])
    write(source, {"labels.json": content})
    assert_near(compiled(source, cache)[1]["a.png"]["boxes"], [box])


def test_labels_for_another_size_are_refused(source, cache):
    write(source, {"labels.json": document(), "a.png": encode(noise(100, 200))})
    assert "is 100x200, but its labels were made for a 200x100" in refusal(source, cache)


@pytest.mark.parametrize(
    ("box", "size", "stored"),
    [
        ([-2, 20, 30, 81], {}, [0, 20, 28, 100]),
        ([-14, 20, 30, 40], {"width": None}, [0, 20, 16, 60]),
        ([150, 90, 40, 95], {}, [150, 90, 190, 100]),
        ([-50, -50, 300, 200], {}, [0, 0, 200, 100]),
    ],
)
def test_a_box_that_overhangs_is_clipped_and_counted(source, cache, box, size, stored):
    report, data = compiled(coco(source, document({"bbox": box}, **size)), cache)
    assert_near(data["a.png"]["boxes"], [stored])
    assert changes(report) == {"boxes_clipped": 1}


def test_a_box_that_is_mostly_outside_is_clipped_without_a_size_too(source, cache):
    content = document({"bbox": [150, 90, 40, 95]}, width=None)
    assert_near(compiled(coco(source, content), cache)[1]["a.png"]["boxes"], [[150, 90, 190, 100]])


@pytest.mark.parametrize(
    "annotations",
    [[{"bbox": [100, 20, 190, 40], "area": 1800}], [{"bbox": [100, 20, 190, 40]}] * 4],
)
def test_two_corners_do_not_pass_for_a_box_that_overhangs(source, cache, annotations):
    assert "would fit if it were read as two corners" in refusal(
        coco(source, document(*annotations)), cache
    )
    report = compiled(coco(source, document(*annotations, {"bbox": [50, 5, 9, 9]})), cache)[0]
    assert changes(report) == {"boxes_clipped": len(annotations)}


@pytest.mark.parametrize("side", [-1, 0, None, ""])
def test_a_size_that_is_not_known_is_taken_from_the_image(source, cache, side):
    data = compiled(coco(source, document(width=side, height=side)), cache)[1]
    assert_near(data["a.png"]["boxes"], [[10, 20, 40, 60]])


def test_nan_and_infinity_are_read_where_they_are_not_used(source, cache):
    name = 'NaN \\" Infinity\\'
    unused = {"area": math.nan, "score": [math.inf, -math.inf], "keypoints": [math.nan, 0, 0]}
    content = document(unused, categories=[{"id": 90, "name": name}])
    # The file is read in blocks, and some of these words lie across their ends.
    content["info"] = {"a": [math.inf] * 120_000}
    report, data = compiled(coco(source, content), cache)
    assert report["classes"] == [name]
    assert_near(data["a.png"]["boxes"], [[10, 20, 40, 60]])


def test_numbers_in_quotes_and_a_byte_order_mark_are_read(source, cache):
    content = document({"image_id": "7", "category_id": 90.0, "bbox": ["10", "20", "30", "40"]})
    data = compiled(coco(source, "\ufeff" + json.dumps(content)), cache)[1]
    assert_near(data["a.png"]["boxes"], [[10, 20, 40, 60]])


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"bbox": [250, 20, 30, 40]}, "wholly outside"),
        ({"bbox": [100, 20, 600, 400]}, "more than a whole image's size outside"),
        ({"segmentation": [[1, 2, 900, 2, 9, 8]]}, "the polygon extends"),
        ({"bbox": [1, 2, math.nan, 4]}, "`bbox` must contain a number, not NaN"),
        ({"segmentation": [[1, 2, 3, 4, 5, -math.inf]]}, "not NaN or Infinity"),
        ({"keypoints": [math.nan, 2, 2]}, "not NaN"),
        ({"category_id": math.nan}, "not NaN"),
        ({"bbox": [0.1, 0.2, 0.3, 0.4]}, "not fractions"),
        ({"bbox": [1, 2, -3, 4]}, "negative"),
        ({"bbox": [1, 2, 3]}, "x, y, width and height"),
        ({"bbox": [1, 2, 3, None]}, "null"),
        ({"bbox": None}, "no `bbox`"),
        ({"category_id": 4}, "no category has the id 4"),
        ({"image_id": 8}, 'no image has the id "8"'),
        ({"keypoints": [1, 2]}, "multiple of 3"),
        ({"segmentation": [[1, 2, 3, 4, 5, 6, 7]]}, "multiple of 2"),
        ({"segmentation": {"size": [100, 200], "counts": [5, 4_000_000_000]}}, "add up to"),
        ({"segmentation": {"size": [10**9, 10**9], "counts": [1]}}, "but the image is"),
        ({"segmentation": {"size": [100, 200], "counts": "o" * 99}}, "damaged"),
    ],
)
def test_a_bad_annotation_is_named_by_its_id_and_can_be_skipped(source, cache, annotation, cause):
    content = document(annotation)
    content["images"].append({"id": 9, "file_name": "b.png"})
    message = refusal(write(coco(source, content), {"b.png": None}), cache)
    assert 'labels.json", annotation id 41: ' in message
    assert cause in message
    assert len(dlcache.build(source, cache, on_error="skip")["build"]["skipped"]) == 1


BAD_FILES = {
    "line 2": '{"images": [],\n"annotations": [Nan]}',
    "`width` must contain a number, not NaN": document(width=math.nan),
    "nested more than 64": '{"info": ' + "[" * 100_000,
    "contains a list": "[{}]",
    "has no `categories`": document(categories=[]),
    "also has the id 3": document(categories=[*CATEGORIES, {"id": 3, "name": "cow"}]),
    "entry 1 of `images`: `file_name` is missing": document(file_name=None),
    "contains a NUL byte": document(file_name="a.png\0.jpg"),
    "found no labels": document() | {"annotations": []},
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(source, cache, cause):
    assert cause in refusal(coco(source, BAD_FILES[cause]) / "labels.json", cache)


def test_real_labels_equal_those_of_pycocotools(cache):
    path = real_data("coco/annotations/instances_train2017.json")
    report, data = compiled(path, cache)
    theirs = COCO(path)
    assert len(data) == len(theirs.imgs)
    for key, sample in data.items():
        image = theirs.imgs[int(sample["image_id"])]
        annotations = theirs.imgToAnns[image["id"]]
        assert key == "images/train/" + image["file_name"]
        assert len(annotations) == len(sample["boxes"])
        for i, annotation in enumerate(annotations):
            x, y, width, height = annotation["bbox"]
            category = report["metadata"]["category_ids"][sample["categories"][i]]
            assert (category, sample["crowd"][i]) == (
                annotation["category_id"],
                annotation["iscrowd"],
            )
            assert np.allclose(sample["boxes"][i], [x, y, x + width, y + height], atol=0.02)
            if annotation["iscrowd"]:
                assert np.array_equal(fill(sample, i), theirs.annToMask(annotation))
            else:
                assert_near(
                    np.concatenate(rings(sample, i)).ravel(), np.hstack(annotation["segmentation"])
                )
