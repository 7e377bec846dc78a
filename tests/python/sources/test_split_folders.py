"""Every layout takes the same splits from the same folders."""

import pytest
from labelling import compiled, samples, write
from masking import write_pairs

import dlcache

XML = """<annotation><object><name>cat</name>
<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>
</object></annotation>"""
SHAPE = {"label": "cat", "points": [[10, 20], [40, 60]], "shape_type": "rectangle"}
BOX_LAYOUTS = ["yolo", "labelme", "voc"]


def labelled(source, layout, folders):
    """Writes an image and its labels into each folder, and returns the images' keys."""
    keys = [f"{folder}/images/{name}.png" for folder, name in zip(folders, "abc", strict=False)]
    write(source, dict.fromkeys(keys))
    if layout == "masks":
        write_pairs(source, {key: key.replace("/images/", "/masks/") for key in keys})
    elif layout == "csv":
        rows = [f"{key},{number}" for number, key in enumerate(keys)]
        write(source, {"labels.csv": "\n".join(["file,label", *rows])})
    elif layout != "images":
        for key in keys:
            extension, content = {
                "yolo": ("txt", "0 .5 .5 .2 .2"),
                "labelme": ("json", {"shapes": [SHAPE], "imagePath": key[-5:]}),
                "voc": ("xml", XML),
            }[layout]
            write(source, {key[:-3] + extension: content})
    return keys


def keys_by_split(source, cache):
    return {name: list(samples(cache, name)) for name in compiled(source, cache)[0]["splits"]}


@pytest.mark.parametrize("name", ["dev", "eval", "evaluation", "holdout"])
@pytest.mark.parametrize("layout", ["images", "masks", "csv", *BOX_LAYOUTS])
def test_a_split_of_another_name_keeps_it_and_joins_no_other(source, cache, layout, name):
    names = ["train", "val", name]
    keys = labelled(source, layout, names)
    assert keys_by_split(source, cache) == {n: [key] for n, key in zip(names, keys, strict=True)}


@pytest.mark.parametrize("layout", BOX_LAYOUTS)
@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        (["test_project"], ["train"]),
        (["test_project/cars_train", "test_project/cars_val"], ["train", "val"]),
        (["export/obj_test_data"], ["test"]),
    ],
)
def test_a_wrapper_with_a_split_s_word_gives_no_split(source, cache, layout, folders, splits):
    keys = labelled(source, layout, folders)
    assert keys_by_split(source, cache) == {s: [key] for s, key in zip(splits, keys, strict=True)}


def test_flat_folders_called_train_and_eval_are_no_classes(source, cache):
    report = dlcache.build(write(source, {"train/a.png": None, "eval/b.png": None}), cache)
    assert (report["splits"], report["classes"]) == ({"eval": 1, "train": 1}, [])


def test_a_class_called_dev_needs_no_option_where_there_are_no_splits(source, cache):
    report = dlcache.build(write(source, {"dev/a.png": None, "raj/b.png": None}), cache)
    assert report["classes"] == ["dev", "raj"]
