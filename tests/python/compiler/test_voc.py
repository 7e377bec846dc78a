import pytest
from compiling import encode, noise
from labelling import assert_near, compiled, notices, refusal, write

BOX = "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax></bndbox>"
HAND = f"<part><name>hand</name>{BOX.replace('11', '30')}</part>"
XML = f"""<annotation>
<filename>old.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>dog</name>{HAND}<difficult>1</difficult>
{BOX}</object>
</annotation>"""


def test_boxes_count_pixels_from_one_and_image_sets_give_the_splits(source, cache):
    files = {f"JPEGImages/{name}.png": None for name in "abcd"}
    files |= {"Annotations/a.xml": XML, "Annotations/b.xml": XML.replace("dog", "cat")}
    files |= {"Annotations/c.xml": XML, "SegmentationClass/a.png": None}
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
    assert 'several XML files claim: "old.png"' in notices(compiled(source, cache)[0])


def test_a_box_in_the_frame_of_a_turned_file_is_turned_too(source, cache):
    write(source, {"a.xml": XML, "a.jpg": encode(noise(200, 100), "JPEG", orientation=6)})
    assert_near(compiled(source, cache)[1]["a.jpg"]["boxes"], [[40, 10, 80, 40]])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (">11<", ">NaN<", 'line 4: <xmin> is "NaN"'),
        ("<xmin>11</xmin>", "", "line 4: <xmin> is missing"),
        (">11<", ">50<", "line 4: the box's maximum is below"),
        (">60<", ">160<", "line 4: the box reaches"),
        (">dog<", "><", "line 3: a name is empty"),
        ("</object>", "", "line 5: it is not valid XML"),
        ("object>", "thing>", "is not in an <object>"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_can_be_skipped(source, cache, old, new, cause):
    write(source, {"a.xml": XML.replace(old, new), "a.png": None, "b.xml": XML, "b.png": None})
    message = refusal(source, cache)
    assert 'a.xml", line' in message
    assert cause in message
    assert list(compiled(source, cache, on_error="skip")[1]) == ["b.png"]
