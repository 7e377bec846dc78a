import pytest
from compiling import run
from labelling import commands, compiled, follow, notices, refusal, write
from masking import write_pairs

import dlcache

YOLO = {"images/a.png": None, "labels/a.txt": "0 .5 .5 .2 .2"}
YAML = "train: images\nnames: [cat]"


def test_the_build_says_what_it_recognised_and_which_folder_it_reads(source, cache):
    said = run("build", write(source, YOLO | {"pets.yaml": YAML}), cache).stderr
    assert 'detected YOLO labels, from "pets.yaml" (--format yolo)' in said
    assert f'reading the images in "{source}/images"' in said


def test_a_folder_that_fits_two_layouts_is_refused_with_a_command_for_each(source, cache):
    write_pairs(write(source, YOLO | {"pets.yaml": YAML}), {"images/a.png": "masks/a.png"})
    masks, boxes = (data["images/a.png"] for data in follow(source, cache))
    assert ("mask" in masks, "boxes" in masks) == (True, False)
    assert ("mask" in boxes, "boxes" in boxes) == (False, True)


@pytest.mark.parametrize(
    "files",
    [
        {"train/a.png": None, "train/a.txt": ""},
        {"cat/a.png": None, "cat/a.json": "{}"},
        {"photos/a.png": None, "masks/a.png": None},
        {"VOC2012/JPEGImages/a.png": None, "VOC2012/Annotations/a.xml": "<annotation/>"},
        {"mice/labeled-data/video/a.png": None},
    ],
)
def test_annotated_data_is_not_taken_for_class_folders_unless_asked(source, cache, files):
    assert commands(refusal(write(source, files), cache))
    assert dlcache.build(source, cache, format="classes")["classes"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_table_in_utf16_is_recognised_and_its_encoding_named(source, cache, encoding):
    write(source, {"photos/a.png": None, "pets.csv": "path,label\na.png,cat".encode(encoding)})
    assert "UTF-16" in refusal(source, cache)


def test_a_file_that_may_hold_labels_is_mentioned(source, cache):
    write(source, {"cat/a.png": None, "dog/b.png": None, "breeds.csv": "breed,size\npug,small"})
    assert 'found: "breeds.csv"' in notices(compiled(source, cache)[0])


@pytest.mark.parametrize("format", ["yolo", "coco", "voc", "deeplabcut", "masks", "csv"])
def test_a_format_that_is_not_there_is_an_error(source, cache, format):
    assert str(source) in refusal(write(source, {"cat/a.png": None}), cache, format=format)


def test_the_format_reads_a_file_of_any_name(source, cache):
    write(source, YOLO | {"pets.cfg": YAML})
    assert "--format" in refusal(source / "pets.cfg", cache)
    assert compiled(source / "pets.cfg", cache, format="yolo")[0]["classes"] == ["cat"]


@pytest.mark.parametrize("option", [{"mask_colors": "auto"}, {"mask_threshold": 128}])
def test_an_option_of_another_layout_is_wrong_usage(source, cache, option):
    with pytest.raises(ValueError, match="read as --format yolo"):
        dlcache.build(write(source, YOLO | {"data.yaml": YAML}), cache, **option)


def test_a_relative_path_that_leads_to_two_folders_is_refused(tmp_path, source, cache, monkeypatch):
    write(source, {"photos/a.png": None})
    write(tmp_path, {"photos/b.png": None})
    monkeypatch.chdir(tmp_path)
    results = follow(source, cache, images="photos")
    assert [[key[-5:] for key in data] for data in results] == [["b.png"], ["a.png"]]
    assert list(compiled(source, tmp_path / "other", images="./photos")[1]) == list(results[0])
