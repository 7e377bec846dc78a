"""What holds for each annotated layout: odd names, litter, links, pipes and encodings."""

import functools
import os
import unicodedata

import pytest
from compiling import run
from labelling import compiled, notices, refusal, write
from layouts import LAYOUTS, coco, csv, deeplabcut, masks, voc, yolo

nfd = functools.partial(unicodedata.normalize, "NFD")

STEM, NAME = "사진 é", "café"
EVERY_FILE = [(layout, file) for layout in LAYOUTS for file in layout(STEM, NAME)]
EVERY_TEXT = [(layout, file) for layout, file in EVERY_FILE if not file.endswith(".png")]


def options(layout, source):
    return {"mask_colors": source / "colors.csv"} if layout is masks else {}


def result(layout, source, cache, **more):
    """What was read from the labels, and the notices."""
    report, data = compiled(source, cache, **options(layout, source), **more)
    values = [{field: value.tobytes() for field, value in one.items()} for one in data.values()]
    return values, report["classes"], report["metadata"], notices(report)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    @functools.cache
    def read(layout):
        folder = tmp_path_factory.mktemp("clean")
        return result(layout, write(folder / "source", layout("a", NAME)), folder / "cache")

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_litter_and_a_cache_beside_the_files_change_nothing(source, clean, layout):
    files = layout(STEM, NAME)
    write(source, files)
    for path in [source / file for file in files]:
        litter = [f"._{path.name}", f".ipynb_checkpoints/{path.name}", f"__MACOSX/{path.name}"]
        write(path.parent, dict.fromkeys([*litter, ".DS_Store", "Thumbs.db", "README"], b"\0\5"))
    cache = (source / next(iter(files))).with_name("cache")
    assert result(layout, source, cache) == result(layout, source, cache) == clean(layout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_file_may_be_a_link(tmp_path, source, cache, clean, layout):
    for number, (file, content) in enumerate(layout(STEM, NAME).items()):
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        (source / file).symlink_to(write(tmp_path, {str(number): content}) / str(number))
    assert result(layout, source, cache) == clean(layout)


@pytest.mark.parametrize("layout", [yolo, voc, deeplabcut, masks, csv])
def test_a_path_need_not_be_utf8(source, cache, clean, layout):
    files = layout(os.fsdecode(b"caf\xe9"), NAME)
    write(source, {f: os.fsencode(c) if isinstance(c, str) else c for f, c in files.items()})
    assert result(layout, source, cache) == clean(layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("decomposed", ["paths", "texts"])
def test_both_of_unicodes_spellings_are_the_same_name(source, cache, clean, layout, decomposed):
    for file, content in layout(STEM, NAME).items():
        if decomposed == "paths":
            write(source, {nfd(file): content})
        else:
            write(source, {file: nfd(content) if isinstance(content, str) else content})
    assert result(layout, source, cache) == clean(layout)


@pytest.mark.parametrize(("layout", "file"), EVERY_TEXT)
def test_a_file_saved_on_windows_is_read_or_its_encoding_is_named(
    source, cache, clean, layout, file
):
    file = file.replace(STEM, "é")
    files = layout("é", NAME)
    text = "\ufeff" + files[file].replace("\n", " \r\n\r\n")
    assert result(layout, write(source, files | {file: text}), cache) == clean(layout)
    saved = {"UTF-16": text.encode("utf-16-le"), "UTF-8": files[file].encode("cp1252")}
    for cause, content in saved.items():
        write(source, {file: content})
        if content.isascii() or (cause == "UTF-16" and file.endswith(".xml")):
            assert result(layout, source, cache) == clean(layout)
        else:
            assert cause in refusal(source, cache, **options(layout, source))


@pytest.mark.parametrize(
    ("layout", "file", "make"),
    [(*case, os.mkfifo) for case in EVERY_FILE]
    + [(yolo, file, functools.partial(os.symlink, "/dev/zero")) for file in yolo(STEM, NAME)],
)
def test_a_pipe_or_a_device_under_a_files_name_is_reported(source, cache, layout, file, make):
    write(source, layout(STEM, NAME))
    (source / file).unlink()
    make(source / file)
    colors = ["--mask-colors", source / "colors.csv"] if layout is masks else []
    done = run("build", source, cache, *colors)
    assert done.returncode in (0, 1)
    assert os.path.basename(file) in done.stderr or "layout was not detected" in done.stderr


@pytest.mark.parametrize("layout", [yolo, voc, deeplabcut, masks])
def test_an_image_that_cannot_be_decoded_is_never_passed_over(source, cache, layout):
    files = layout("a", NAME)
    write(source, files | {next(iter(files)): b"\0\0\0\x18ftypheic" + bytes(20)})
    assert "HEIC" in refusal(source, cache, **options(layout, source))


@pytest.mark.parametrize(("layout", "file"), [(coco, "val.json"), (csv, "val.csv")])
def test_a_split_whose_file_is_empty_gets_a_notice(source, cache, layout, file):
    write(source, layout("a", NAME) | {file: ""})
    assert (
        f'in which no labels were found: "{file}"'
        in result(layout, source, cache, format=layout.__name__)[-1]
    )


def two_classes(layout, first, second):
    if layout == "folders":
        return {f"train/{first}/a.png": None, f"val/{second}/b.png": None}
    if layout == "voc":
        return voc("a", first) | voc("b", second) | {"ImageSets/Main/train.txt": "a\nb"}
    return csv("b", "") | csv("a", f"{first}\nb.png,{second}")


@pytest.mark.parametrize("layout", ["folders", "voc", "csv"])
def test_both_of_unicodes_spellings_are_one_class(source, cache, layout):
    report = compiled(write(source, two_classes(layout, "새 é", nfd("새 é"))), cache)[0]
    assert (report["build"]["counts"]["classes"], notices(report)) == ([2], "")


@pytest.mark.parametrize("layout", ["folders", "voc", "csv"])
@pytest.mark.parametrize("other", ["É a", "é \uff41", "é\u00a0a", "é a\u200b"])
def test_classes_that_look_alike_get_a_notice(source, cache, layout, other):
    report = compiled(write(source, two_classes(layout, "é a", other)), cache)[0]
    assert report["build"]["counts"]["classes"] == [1, 1]
    assert "are spelled almost the same, but are stored as different classes" in notices(report)


@pytest.mark.parametrize("layout", [yolo, coco, deeplabcut])
def test_an_image_that_is_named_but_was_never_there_can_be_skipped(source, cache, layout):
    files = layout("a", NAME)
    for name, content in files.items():
        if name == "train.json":
            files[name] = content.replace('png"}', 'png"}, {"id": 2, "file_name": "b.png"}')
        elif name == "train.txt" or name.endswith(".csv"):
            files[name] += "\n" + content.splitlines()[-1].replace("a.png", "b.png")
    report = compiled(write(source, files), cache, on_error="skip")[0]
    assert (report["samples"], len(report["build"]["skipped"])) == (1, 1)
