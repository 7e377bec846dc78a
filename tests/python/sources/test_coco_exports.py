"""COCO as tools export it and as it is downloaded: which files and images are read."""

import numpy as np
import pytest
from compiling import encode, noise
from labelling import compiled, follow, notices, refusal, write
from PIL import Image

CATEGORIES = [{"id": 1, "name": "cat"}]
MASK = encode(Image.fromarray(np.kron([[0, 1], [2, 0]], np.ones((50, 100))).astype(np.uint8)))


def listing(*images):
    entries = [{"file_name": image} if isinstance(image, str) else image for image in images]
    return {"images": [{"id": i} | one for i, one in enumerate(entries)], "categories": CATEGORIES}


def labels(*images, left=10):
    box = {"category_id": 1, "bbox": [left, 20, 30, 40]}
    return listing(*images) | {"annotations": [{"image_id": i} | box for i in range(len(images))]}


def panoptic(image):
    segments = [{"id": 9, "category_id": 1, "bbox": [7, 20, 30, 40], "iscrowd": 0}]
    entry = {"image_id": 0, "file_name": "a.png", "segments_info": segments}
    return listing(image) | {"annotations": [entry]}


def captions(image):
    return listing(image) | {"annotations": [{"image_id": 0, "caption": "A cat."}]}


def lefts(samples):
    return {key: sample["boxes"][:, 0].tolist() for key, sample in samples.items()}


@pytest.mark.parametrize(
    ("file", "image"),
    [
        ("export/v3/annotations/instances_{}.json", "export/v3/images/{}/a.png"),
        ("{}/labels.json", "{}/data/a.png"),
        ("{}/annotations/instances_default.json", "{}/images/default/a.png"),
        ("{}_set/coco.JSON", "{}_set/a.png"),
    ],
)
def test_the_json_is_found_at_any_depth_with_its_split(source, cache, file, image):
    expected = {}
    for left, split in enumerate(["Train", "Validation"]):
        write(source, {file.format(split): labels("a.png", left=left), image.format(split): None})
        expected[image.format(split)] = [left]
    for options in ({}, {"format": "coco"}):
        report, data = compiled(source, cache, **options)
        assert (report["splits"], lefts(data)) == ({"train": 1, "val": 1}, expected)


@pytest.mark.parametrize(
    "name",
    [
        "/home/me/.local/share/label-studio/media/upload/3/0a-é b.png",
        "..\\..\\media\\upload\\3\\0a-é b.png",
        "/data/local-files/?d=photos%5C0a-%C3%A9%20b.png",
        "https://bucket.example/photos/0a-%C3%A9%20b.png?key=a/b.jpg",
    ],
)
def test_label_studios_paths_and_urls_lead_to_the_exported_image(source, cache, name):
    write(source, {"result.json": labels(name), "images/0a-é b.png": None})
    assert lefts(compiled(source, cache)[1]) == {"images/0a-é b.png": [10]}


def test_lvis_has_its_images_where_their_urls_say(source, cache):
    def image(path):
        return {"coco_url": f"http://images.example/{path}", "neg_category_ids": []}

    paths = ["train2017/1.png", "train2017/2.png", "val2017/3.png"]
    val = labels(image(paths[1]), image(paths[2]) | {"file_name": "COCO_val2014_3.png"}, left=5)
    write(source, {"lvis_v1_train.json": labels(image(paths[0])), "lvis_v1_val.json": val})
    report, data = compiled(write(source, dict.fromkeys(paths)), cache)
    assert report["splits"] == {"train": 1, "val": 2}
    assert lefts(data) == dict(zip(paths, [[10], [5], [5]], strict=True))


def test_a_mask_of_the_same_name_is_not_taken_for_the_image(source, cache):
    files = {"annotations/train.json": labels("1.png"), "train_masks/1.png": MASK}
    results = follow(write(source, files | {"images/1.png": None}), cache)
    assert lefts(results[-1]) == {"images/1.png": [10]}


def test_of_cocos_own_download_the_instances_are_read(source, cache):
    files = {"train2017/a.jpg": encode(noise(200, 100), "JPEG"), "panoptic_train2017/a.png": MASK}
    files |= {"test2017/b.png": None, "test2017/c.png": None}
    annotations = {
        "instances_train2017": labels("a.jpg"),
        "person_keypoints_train2017": labels("a.jpg", left=5),
        "captions_train2017": captions("a.jpg"),
        "panoptic_train2017": panoptic("a.jpg"),
        "image_info_test2017": listing("b.png", "c.png"),
        "image_info_test-dev2017": listing("c.png"),
        "image_info_val2017": listing("absent.png"),
    }
    files |= {f"annotations/{name}.json": content for name, content in annotations.items()}
    report, data = compiled(write(source, files), cache)
    assert report["splits"] == {"train": 1, "test": 2}
    assert lefts(data) == {"test2017/b.png": [], "test2017/c.png": [], "train2017/a.jpg": [10]}
    assert "stored no boxes for the images of 2 files" in notices(report)
    assert "ignored 3 JSON files" in notices(report)


def test_a_split_whose_images_were_not_fetched_gets_a_command_for_the_other(source, cache):
    files = {"instances_train2017.json": labels("a.png"), "instances_val2017.json": labels("b.png")}
    write(source / "annotations", files)
    results = follow(write(source, {"val2017/b.png": None}), cache)
    assert list(map(lefts, results)) == [{"val2017/b.png": [10]}]


def test_panoptic_is_refused_by_name_and_its_boxes_are_read_only_when_asked(source, cache):
    write(source, {"pan.json": panoptic("a.jpg"), "images/a.jpg": None, "pan/a.png": MASK})
    assert "is in the COCO panoptic" in refusal(source, cache)
    assert lefts(follow(source / "pan.json", cache)[-1]) == {"images/a.jpg": [7]}
    assert "not their masks" in notices(compiled(source, cache, format="coco", overwrite=True)[0])


def test_classes_of_whole_images_are_refused_by_name(source, cache):
    content = listing("cat/a.png") | {"annotations": [{"image_id": 0, "category_id": 1}]}
    write(source, {"labels.json": content, "cat/a.png": None, "dog/b.png": None})
    assert "contains COCO image-level classes" in refusal(source, cache)
    assert follow(source, cache)[-1]["dog/b.png"]["label"] == 1


def test_captions_alone_are_refused_by_name(source, cache):
    write(source, {"train.json": captions("a.png"), "images/a.png": None})
    assert "contains COCO captions" in refusal(source, cache)


@pytest.mark.parametrize(
    "names",
    [("day", "night"), ("a_train", "instances_train"), ("annotations/v1/a", "annotations/v2/a")],
)
def test_files_that_give_no_split_of_their_own_get_a_command_each(source, cache, names):
    write(source, {f"{name}.json": labels("a.png", left=i) for i, name in enumerate(names)})
    results = follow(write(source, {"images/a.png": None}), cache)
    assert list(map(lefts, results)) == [{"images/a.png": [0]}, {"images/a.png": [1]}]


def test_a_file_beside_a_whole_set_of_splits_is_not_dropped_unasked(source, cache):
    files = {"train.json": labels("a.png"), "val.json": labels("b.png")}
    write(source, files | {"all.json": labels("a.png", left=5), "a.png": None, "b.png": None})
    results = list(map(lefts, follow(source, cache)))
    assert results == [{"a.png": [5]}, {"a.png": [10], "b.png": [10]}]


def test_trainval_is_the_training_split_where_there_is_no_other(source, cache):
    files = {"trainval.json": labels("a.png"), "test.json": labels("b.png")}
    report = compiled(write(source, files | {"a.png": None, "b.png": None}), cache)[0]
    assert report["splits"] == {"train": 1, "test": 1}


def test_two_datasets_in_a_wrapper_are_not_joined_as_splits(source, cache):
    write(source, {"birds/train.json": labels("a.png"), "birds/a.png": None})
    write(source, {"cars/annotations/val.json": labels("b.png", left=5), "cars/x/b.png": None})
    assert list(map(lefts, follow(source, cache))) == [{"a.png": [10]}, {"x/b.png": [5]}]


def test_splits_that_number_their_classes_differently_get_a_command_each(source, cache):
    other = labels("b.png") | {"categories": [{"id": 1, "name": "dog"}]}
    write(source, {"train.json": labels("a.png"), "val.json": other, "a.png": None, "b.png": None})
    assert list(map(list, follow(source, cache))) == [["b.png"], ["a.png"]]


def test_roboflows_supercategory_may_have_the_name_of_its_class(source, cache):
    content = labels("a.png") | {"categories": [{"id": 0, "name": "cat"}, *CATEGORIES]}
    write(source, {"train/_annotations.coco.json": content, "train/a.png": None})
    assert compiled(source, cache)[1]["train/a.png"]["categories"].tolist() == [1]


def test_the_json_is_found_among_many_others_but_one_for_each_image_is_not_coco(source, cache):
    write(source, {f"logs/{i}.json": labels("a.png") for i in range(100)} | {"a.png": None})
    assert "needs a JSON file" in refusal(source, cache, format="coco")
    write(source, {"logs/annotations.json": labels("a.png", left=5)})
    assert lefts(compiled(source, cache, format="coco")[1]) == {"a.png": [5]}


@pytest.mark.parametrize(
    ("name", "split"), [("dev", "dev"), ("instances_eval", "eval"), ("minival2014", "minival")]
)
def test_a_file_for_a_split_of_another_name_keeps_that_name(source, cache, name, split):
    files = {"train.json": labels("a.png"), f"{name}.json": labels("b.png")}
    report = compiled(write(source, files | {"a.png": None, "b.png": None}), cache)[0]
    assert report["splits"] == {"train": 1, split: 1}


@pytest.mark.parametrize(
    ("folders", "splits"),
    [(["train2017", "val2017"], {"train": 1, "val": 1}), (["flask", "test tube"], {"train": 2})],
)
def test_one_file_for_all_images_takes_the_splits_of_their_folders(source, cache, folders, splits):
    images = [f"{folder}/a.png" for folder in folders]
    write(source, {"all.json": labels(*images)} | dict.fromkeys(images))
    assert compiled(source, cache)[0]["splits"] == splits


def test_a_split_whose_file_is_empty_is_not_dropped_unasked(source, cache):
    write(source, {"train.json": "", "val.json": labels("b.png"), "a.png": None, "b.png": None})
    assert 'train.json" should contain' in refusal(source, cache)
    assert list(map(lefts, follow(source, cache))) == [{"b.png": [10]}]


def test_an_image_entry_may_be_repeated(source, cache):
    content = labels("a.png")
    write(source, {"all.json": content | {"images": content["images"] * 2}, "a.png": None})
    assert lefts(compiled(source, cache)[1]) == {"a.png": [10]}


@pytest.mark.parametrize("folder", ["Visualization", "overlays"])
def test_pictures_of_the_labels_are_left_out(source, cache, folder):
    files = {"JPEGImages/a.png": None, f"{folder}/a.png": None}
    write(source, files | {"annotations.json": labels("JPEGImages/a.png")})
    report, samples = compiled(source, cache)
    assert lefts(samples) == {"JPEGImages/a.png": [10]}
    assert f"{folder}/a.png" in notices(report)
