import numpy as np
import pytest
from compiling import encode, noise
from labelling import assert_near, changes, compiled, follow, notices, refusal, rings, write
from PIL import Image

BOX = "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>"
HAND = f"<part><name>hand</name>{BOX.replace('11', '30')}</part>"
XML = f"""<annotation>
<filename>old.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>dog</name>{HAND}<difficult>1</difficult>
{BOX}</object>
</annotation>"""
CAT = XML.replace("dog", "cat").replace(">11<", ">6<")
MASK = encode(Image.fromarray(np.kron([[0, 1], [2, 0]], np.ones((50, 100))).astype(np.uint8)))


def lefts(samples):
    """The left edge of each image's box, which is 10 for XML and 5 for CAT."""
    return {key: sample["boxes"][0, 0] for key, sample in samples.items()}


def test_boxes_count_pixels_from_one_and_image_sets_give_the_splits(source, cache):
    files = {f"JPEGImages/{name}.png": None for name in "abcd"}
    files |= {"Annotations/a.xml": XML, "Annotations/b.xml": XML.replace("dog", "cat")}
    files |= {"Annotations/c.xml": XML}
    sets = {"train": "a\r\n", "val": "b", "trainval": "a\nb\n", "dog_train": "a 1"}
    files |= {f"ImageSets/Main/{name}.txt": text for name, text in sets.items()}
    report, data = compiled(write(source, files), cache)
    sample = data["JPEGImages/a.png"]
    assert_near(sample["boxes"], [[10, 20, 40, 60]])
    assert (sample["categories"].tolist(), sample["difficult"].tolist()) == ([1], [True])
    assert report["splits"] == {"train": 1, "trainval": 2, "val": 1}
    assert 'does not list: "Annotations/c.xml"' in notices(report)
    assert "JPEGImages/d.png" in notices(report)


@pytest.mark.parametrize(
    ("xml", "image"),
    [
        ("{}/a.xml", "{}/a.png"),
        ("{}/annotations/a.xml", "{}/images/a.png"),
        ("annotations/{}/a.xml", "images/{}/old.png"),
    ],
)
def test_folders_give_the_splits(source, cache, xml, image):
    for split, name in [("train", "dog"), ("valid", "cat")]:
        write(source, {xml.format(split): XML.replace("dog", name), image.format(split): None})
    report, data = compiled(source, cache)
    assert report["splits"] == {"train": 1, "val": 1}
    assert [sample["categories"][0] for sample in data.values()] == [1, 0]


@pytest.mark.parametrize(
    "xml",
    [
        "\ufeff" + XML.replace("\n", "\r\n"),
        XML.encode("utf-16"),
        XML.replace(">11<", ">\n 11.0 <").replace(">dog<", "><![CDATA[dog]]><"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?><!-- é -->{XML}'.encode("latin-1"),
        '<!DOCTYPE annotation SYSTEM "voc.dtd">' + XML,
        XML.replace(">11<", ">11,0<"),
        XML.replace(">200<", ">0<"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_box(source, cache, xml):
    report, data = compiled(write(source, {"a.xml": xml, "a.png": None}), cache, format="voc")
    assert_near(data["a.png"]["boxes"], [[10, 20, 40, 60]])
    assert report["classes"] == ["dog"]


def test_frames_of_one_name_go_with_the_files_in_folders_like_theirs(source, cache):
    videos = [f"{split}/{video}" for split in ("train", "val") for video in "abc"]
    for video in videos:
        xml = XML.replace("dog", video)
        write(source, {f"Annotations/{video}/0.xml": xml, f"Data/{video}/0.png": None})
    report, data = compiled(source, cache, format="voc")
    found = {key: report["classes"][sample["categories"][0]] for key, sample in data.items()}
    assert found == {f"Data/{video}/0.png": video for video in videos}
    write(source, {"Copy/val/c/0.png": None})
    assert "could belong to any of" in refusal(source, cache, format="voc")


def test_an_image_that_two_files_claim_gets_a_notice(source, cache):
    write(source, {"old.xml": XML, "old - Copy.xml": XML, "old.png": None})
    assert 'several XML files refer to: "old.png"' in notices(compiled(source, cache)[0])


def test_a_box_in_the_frame_of_a_turned_file_is_turned_too(source, cache):
    write(source, {"a.xml": XML, "a.jpg": encode(noise(200, 100), "JPEG", orientation=6)})
    assert_near(compiled(source, cache)[1]["a.jpg"]["boxes"], [[40, 10, 80, 40]])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (">11<", ">NaN<", 'line 4: <xmin> is "NaN"'),
        ("<xmin>11</xmin>", "", "line 4: <xmin> is missing"),
        (">11<", ">50<", "line 4: the box's xmax or ymax is less than"),
        (">60<", ">600<", "line 4: the box extends"),
        (">dog<", "><", "line 3: a name is empty"),
        ("</object>", "", "line 5: it is not valid XML"),
        ("object>", "thing>", "must be in an <object>"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_can_be_skipped(source, cache, old, new, cause):
    write(source, {"a.xml": XML.replace(old, new), "a.png": None, "b.xml": XML, "b.png": None})
    message = refusal(source, cache)
    assert 'a.xml", line' in message
    assert cause in message
    assert list(compiled(source, cache, on_error="skip")[1]) == ["b.png"]


@pytest.mark.parametrize(
    ("xml", "image"),
    [
        ("annots/a.xml", "images/a.png"),
        ("boxes v2/a.XML", "photos/a.png"),
        ("VOCdevkit/VOC2012/Annotations/a.xml", "VOCdevkit/VOC2012/JPEGImages/a.png"),
        ("Segmentation/day/1/a.xml", "Segmentation/day/1/a.png"),
    ],
)
def test_the_xml_may_lie_in_any_folder_among_other_xml(source, cache, xml, image):
    write(source, {xml: XML, image: None, "cascade.xml": "<storage><annotation/></storage>"})
    assert lefts(compiled(source, cache)[1]) == {image: 10}
    assert lefts(compiled(source, cache, format="voc")[1]) == {image: 10}


def test_each_dataset_in_a_wrapper_has_its_own_lists_and_a_command(source, cache):
    for year, name, xml, split in [("VOC2007", "a", XML, "test"), ("VOC2012", "b", CAT, "val")]:
        files = {f"Annotations/{name}.xml": xml, f"JPEGImages/{name}.png": None}
        write(source / "VOCdevkit" / year, files | {f"ImageSets/Main/{split}.txt": name})
    both = {"VOCdevkit/VOC2007/JPEGImages/a.png": 10, "VOCdevkit/VOC2012/JPEGImages/b.png": 5}
    results = list(map(lefts, follow(source, cache)))
    assert results == [both, {"JPEGImages/a.png": 10}, {"JPEGImages/b.png": 5}]
    assert compiled(source, cache, format="voc", overwrite=True)[0]["splits"] == {
        "test": 1,
        "val": 1,
    }


@pytest.mark.parametrize(("images", "key"), [("far", "a.png"), ("far/{}_rgb.png", "a_rgb.png")])
def test_options_say_where_the_images_and_labels_are(tmp_path, source, cache, images, key):
    write(tmp_path, {"far/a.png": None, "far/a_rgb.png": None, "mine/a.xml": CAT})
    write(source, {"a.xml": XML})
    assert lefts(compiled(source, cache, images=tmp_path / images)[1]) == {key: 10}
    for labels in (tmp_path / "mine", tmp_path / "mine/a.xml"):
        data = compiled(source, cache, images=tmp_path / images, labels=labels, overwrite=True)[1]
        assert lefts(data) == {key: 5}


def test_a_folder_of_xml_alone_gets_a_command_for_the_images_beside_it(source, cache):
    write(source, {"Annotations/a.xml": XML, "JPEGImages/a.png": None, "masks/a.png": MASK})
    (data,) = follow(source / "Annotations", cache)
    assert lefts(data) == {"a.png": 10}
    assert np.array_equal(data["a.png"]["image"], noise(200, 100))


@pytest.mark.parametrize("other", ["old/{}/a.xml", "labels/{}/a.xml"])
def test_two_folders_of_labels_for_the_same_images_get_a_command_each(source, cache, other):
    for split in ("train", "val"):
        files = {"Annotations/{}/a.xml": XML, other: CAT, "images/{}/a.png": None}
        write(source, {name.format(split): content for name, content in files.items()})
    results = [list(lefts(data).values()) for data in follow(source, cache)]
    assert results == [[5, 5], [10, 10]]


def test_the_labels_beside_the_images_can_be_chosen_over_a_copy_below_them(source, cache):
    write(source, {"a.xml": XML, "a.png": None, "backup/a.xml": CAT})
    assert list(map(lefts, follow(source, cache))) == [{"a.png": 5}, {"a.png": 10}]


@pytest.mark.parametrize("place", ["{1}/a.png", "{0}/{1}/a.png", "{1}/{0}/a.png"])
def test_two_folders_of_images_get_a_command_each(source, cache, place):
    splits = ["train", "val"] if "{0}" in place else ["all"]
    for split in splits:
        files = {f"xml/{split}/a.xml": XML, place.format(split, "images"): None}
        write(source, files | {place.format(split, "night"): encode(noise(200, 100, seed=1))})
    for seed, data in zip([1, 0], follow(source, cache), strict=True):
        same = [np.array_equal(one["image"], noise(200, 100, seed=seed)) for one in data.values()]
        assert same == [True] * len(splits)


@pytest.mark.parametrize("folder", ["SegmentationClass", "masks/all", "maps", "JPEGImages"])
def test_a_mask_never_stands_in_for_an_image(source, cache, folder):
    photo = encode(noise(200, 100), "JPEG")
    files = {f"Annotations/{name}.xml": XML.replace("old.jpg", f"{name}.png") for name in "ab"}
    write(source, files | {f"{folder}/{name}.png": MASK for name in "ab"})
    write(source, {"JPEGImages/a.jpg": photo})
    assert "found no image" in refusal(source, cache, format="voc")
    assert list(compiled(source, cache, format="voc", on_error="skip")[1]) == ["JPEGImages/a.jpg"]


def test_masks_beside_the_boxes_are_not_dropped_unasked(source, cache):
    files = {"Annotations/a.xml": XML, "JPEGImages/a.png": None, "SegmentationClass/a.png": MASK}
    results = follow(write(source, files), cache)
    assert [lefts(data) for data in results if "boxes" in next(iter(data.values()))] == [
        {"JPEGImages/a.png": 10}
    ]


def test_drawings_are_images_all_the_same(source, cache):
    write(
        source,
        {
            f"{split}/a.{kind}": content
            for split in ("train", "val")
            for kind, content in [("xml", XML), ("png", MASK)]
        },
    )
    assert lefts(compiled(source, cache)[1]) == {"train/a.png": 10, "val/a.png": 10}


def test_a_file_whose_image_is_missing_does_not_take_another_splits(source, cache):
    write(source, {"train/a.xml": XML, "train/a.png": None, "val/a.xml": CAT})
    assert "found no image for this file" in refusal(source, cache)
    assert lefts(compiled(source, cache, on_error="skip")[1]) == {"train/a.png": 10}


@pytest.mark.parametrize(
    ("lists", "splits"),
    [
        ({"default": "a\nb\n", "dog_default": "a  1\nb -1\n"}, {"train": 2}),
        ({"Train": "a", "Validation": "b"}, {"train": 1, "val": 1}),
        ({"Train": "a", "Night": "b"}, {"train": 1, "Night": 1}),
    ],
)
def test_cvats_export_has_its_subsets_as_splits(source, cache, lists, splits):
    files = {"Annotations/a.xml": XML, "Annotations/b.xml": CAT}
    files |= {"JPEGImages/a.png": None, "JPEGImages/b.png": None}
    files["labelmap.txt"] = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:9,9,9::\n"
    for task in ("Main", "Action", "Layout"):
        files |= {f"ImageSets/{task}/{name}.txt": text for name, text in lists.items()}
    report = compiled(write(source, files), cache)[0]
    assert (report["splits"], notices(report)) == (splits, "")


def test_roboflows_polygons_are_kept_and_an_overhang_is_clipped(source, cache):
    points = [[10, 20], [40, 20.5], [25, 130]]
    polygon = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(points, 1))
    xml = XML.replace(f"\n{BOX}", f"{BOX.replace('60', '130')}<polygon>{polygon}</polygon>")
    report, data = compiled(write(source, {"valid/a.xml": xml, "valid/a.png": None}), cache)
    assert_near(rings(data["valid/a.png"], 0), [points])
    assert_near(data["valid/a.png"]["boxes"], [[10, 20, 40, 100]])
    assert changes(report) == {"boxes_clipped": 1}
    write(source, {"valid/a.xml": xml.replace("<y3>130</y3>", "")})
    assert "<y3> is missing" in refusal(source, cache)


def test_a_stray_file_in_class_folders_does_not_leave_the_other_images_out(source, cache):
    images = ["cats/a.png", "cats/b.png", "dogs/c.png"]
    boxes, classes = follow(write(source, dict.fromkeys(images) | {"cats/a.xml": XML}), cache)
    assert lefts(boxes) == {"cats/a.png": 10}
    assert [classes[key]["label"] for key in images] == [0, 0, 1]


def test_only_a_test_split_may_have_no_xml_at_all(source, cache):
    files = {"Annotations/a.xml": XML, "JPEGImages/a.png": None, "JPEGImages/b.png": None}
    lists = {"ImageSets/Main/train.txt": "# A comment\na", "ImageSets/Main/test.txt": "b"}
    report, data = compiled(write(source, files | lists), cache)
    assert report["splits"] == {"train": 1, "test": 1}
    assert data["JPEGImages/b.png"]["boxes"].shape == (0, 4)
    assert "stored no boxes for 1 test image without" in notices(report)
    write(source, {"ImageSets/Main/val.txt": "b"})
    assert "but it has no XML file" in refusal(source, cache)


def test_folders_that_have_a_split_among_their_words_pair_up(source, cache):
    files = {"train_xml/a.xml": XML, "val_xml/a.xml": CAT}
    write(source, files | {"train_images/a.png": None, "valid_images/a.png": None})
    report, data = compiled(source, cache)
    assert lefts(data) == {"train_images/a.png": 10, "valid_images/a.png": 5}
    assert report["splits"] == {"train": 1, "val": 1}
