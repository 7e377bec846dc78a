"""Labels past a limit are refused by name in little memory, and those below it are not slow."""

import json
import os

import pytest
from compiling import capped, encode, noise
from labelling import compiled, write

YOLO = {"data.yaml": "train: images\nnc: 1", "images/a.png": None, "labels/a.txt": ""}
BOX = "<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>5</xmax><ymax>5</ymax></bndbox>"
OBJECT = f"<object><name>&pet;</name>{BOX}</object>"


def coco(annotations='{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}', info="0"):
    lists = '"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "a"}]'
    text = f'{{{lists}, "annotations": [{annotations}], "info": {info}}}'
    return {"a.png": None, "a.json": text}


def mask(counts, size=(100, 200)):
    runs = f'{{"size": {list(size)}, "counts": {counts}}}'
    return f'{{"image_id": 1, "category_id": 1, "segmentation": {runs}}}'


def voc(inner, start=""):
    return {"a.png": None, "a.xml": f"{start}<annotation>{inner}</annotation>"}


def cvat(shapes):
    return {
        "a.png": None,
        "a.xml": f'<annotations><image name="a.png">{shapes}</image></annotations>',
    }


def cvat_mask(runs):
    return f'<mask label="a" left="0" top="0" width="9" height="9" rle="{"0," * runs}81"/>'


def entities():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(20))
    return voc(OBJECT, f'<!DOCTYPE annotation [<!ENTITY e0 "ha">{levels}<!ENTITY pet "&e20;">]>')


PAST_A_LIMIT = {
    'a.txt", line 200001: an image can': lambda: YOLO | {"labels/a.txt": "0 0 0 0 0\n" * 2 * 10**6},
    "it is nested too deeply": lambda: YOLO | {"data.yaml": "a: " + "[" * 990_000},
    'a.json" is nested more than 64': lambda: coco(info="[" * 10**7),
    "262144 other values": lambda: coco(info='{"a": [' + "{}," * 3 * 10**6),
    "more than 4194304 runs": lambda: coco(mask(f'"{"0" * 10**7}"')),
    "runs in total": lambda: coco(",".join([mask(f'"{"0" * 3 * 10**6}"')] * 3)),
    'a.xml" has more than 4000000 tags': lambda: voc("<a>" * 2 * 10**7),
    'a.xml", line 1: it is nested more than 64': lambda: voc("<a>" * 10**5 + "</a>" * 10**5),
    'a.xml", line 1: it declares XML entities': entities,
    "a mask can have at most 4194304 runs": lambda: cvat(cvat_mask(5 * 10**6)),
    "line 1: an image can have at most": lambda: cvat('<skeleton label="a"/>' * 200_001),
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_labels_past_a_limit_are_refused(source, cache, cause):
    result = capped("build", write(source, PAST_A_LIMIT[cause]()), cache, "--jobs", "2")
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize(
    ("files", "name", "limit"),
    [
        (YOLO, "labels/a.txt", "64.0 MB"),
        (YOLO, "data.yaml", "1.0 MB"),
        (YOLO | {"data.yaml": "train: all.txt\nnc: 1", "all.txt": ""}, "all.txt", "4.0 GB"),
        (coco(), "a.json", "32.0 GB"),
        (voc(OBJECT), "a.xml", "64.0 MB"),
        (cvat(""), "a.xml", "1.0 GB"),
        ({"a.png": None, "a.csv": "path,label\na.png,1\n"}, "a.csv", "4.0 GB"),
    ],
)
def test_an_oversized_label_file_is_not_read(source, cache, files, name, limit):
    os.truncate(write(source, files) / name, 33 * 10**9)
    error = capped("build", source, cache, "--jobs", "2").stderr
    assert f'{name}" is 33.0 GB, which is above the limit of {limit}' in error


def test_a_configuration_of_nothing_but_brackets_is_refused(source, cache):
    compiled(write(source, {"a.png": None, "loader.json": "[" * 6 * 10**7}), cache)
    result = capped("preview", cache, "-o", source / "b.png", "--config", source / "loader.json")
    assert "nested more than 64" in result.stderr


# In quadratic time, each of these would outlast the limit that `run` gives a command.
def many_objects():
    return coco(info=json.dumps({name: [{}] * 250_000 for name in "abcd"}))


def many_accents():
    return {"a.png": None, "a.csv": "path,label\na.png,a" + "\u0301\u0323" * 200_000}


def masks_of_whole_columns():
    wide = {"a.png": encode(noise(10**6, 1, "1"))}
    return coco(",".join([mask([0, 10**6], (1, 10**6))] * 30_000)) | wide


@pytest.mark.parametrize("files", [many_objects, many_accents, masks_of_whole_columns])
def test_long_lists_take_linear_time(source, cache, files):
    result = capped("build", write(source, files()), cache, "--jobs", "2")
    assert result.returncode == 0, result.stderr
