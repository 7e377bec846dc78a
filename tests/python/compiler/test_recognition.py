import pytest
from compiling import run
from labelling import compiled, notices, refusal, write

import dlcache

YOLO = {"images/a.png": None, "labels/a.txt": "0 .5 .5 .2 .2"}
YAML = "train: images\nnames: [cat]"


def test_the_build_says_what_it_recognised_and_what_else_is_there(source, cache):
    write(source, YOLO | {"pets.yaml": YAML, "masks/a.png": None})
    said = run("build", source, cache).stderr
    assert 'recognised YOLO labels, from "pets.yaml" (--format yolo)' in said
    assert "which --format masks reads" in said


@pytest.mark.parametrize(
    "files",
    [
        YOLO,
        {"train/a.png": None, "train/a.txt": ""},
        {"cat/a.png": None, "cat/a.json": "{}"},
        {"photos/a.png": None, "masks/a.png": None},
        {"VOC2012/JPEGImages/a.png": None, "VOC2012/Annotations/a.xml": "<annotation/>"},
        {"mice/labeled-data/video/a.png": None},
    ],
)
def test_annotated_data_is_not_taken_for_class_folders_unless_asked(source, cache, files):
    assert "looks like annotated data" in refusal(write(source, files), cache)
    assert dlcache.build(source, cache, format="classes")["classes"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_table_in_utf16_is_recognised_and_its_encoding_named(source, cache, encoding):
    write(source, {"photos/a.png": None, "pets.csv": "path,label\na.png,cat".encode(encoding)})
    assert "UTF-16" in refusal(source, cache)


def test_a_file_that_may_hold_labels_is_mentioned(source, cache):
    write(source, {"train/a.png": None, "breeds.csv": "id,breed\na,pug", "README.txt": ""})
    assert 'passed over "breeds.csv". If' in notices(compiled(source, cache)[0])


@pytest.mark.parametrize("format", ["yolo", "coco", "voc", "deeplabcut", "masks", "csv"])
def test_a_format_that_is_not_there_is_an_error(source, cache, format):
    assert str(source) in refusal(write(source, {"cat/a.png": None}), cache, format=format)


def test_the_format_reads_a_file_of_any_name(source, cache):
    write(source, YOLO | {"pets.cfg": YAML})
    assert "--format" in refusal(source / "pets.cfg", cache)
    assert compiled(source / "pets.cfg", cache, format="yolo")[0]["classes"] == ["cat"]


@pytest.mark.parametrize("option", ["images", "mask_colors"])
def test_an_option_of_another_layout_is_wrong_usage(source, cache, option):
    with pytest.raises(ValueError, match="read as yolo"):
        dlcache.build(write(source, YOLO | {"data.yaml": YAML}), cache, **{option: source})
