import unicodedata

import numpy as np
import pytest
from compiling import encode, noise, png16, real_data, run
from labelling import compiled, notices, refusal, write
from PIL import Image

VALUES = np.random.default_rng(0).integers(0, 3, (100, 200), np.uint8)
COLORS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 255]], np.uint8)
GRAY = encode(Image.fromarray(VALUES))
A = "images/a.png"


def paletted(**options):
    image = Image.fromarray(VALUES)
    image.putpalette(COLORS.tobytes())
    return encode(image, **options)


def pair(folder, mask=GRAY, **more):
    return write(folder, {A: None, "masks/a.png": mask, **more})


MASKS = {
    "grey": (GRAY, VALUES),
    "palette": (paletted(transparency=0), VALUES),
    "two bits": (paletted(bits=2), VALUES),
    "one bit": (encode(Image.fromarray(VALUES > 0)), (VALUES > 0).astype(np.uint8)),
    "grey as RGB": (encode(Image.fromarray(VALUES).convert("RGB")), VALUES),
    "16 bits": (png16(VALUES[..., None] * np.uint16(999)), VALUES * np.uint16(999)),
}


@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_keeps_its_values_and_is_resized_by_nearest_neighbour(source, cache, kind):
    content, values = MASKS[kind]
    mask = compiled(pair(source, content), cache, long_side=40, codec="zstd")[1][A]["mask"]
    assert mask.dtype == values.dtype
    assert np.array_equal(mask, values[2::5, 2::5])


@pytest.mark.parametrize(
    "table",
    [
        "name,r,g,b\nsky,0,0,0\nroad,128,0,0\ncar,0,128,255",
        "\ufeffColours\r\nID;Colour;Class\r\n0;#000000;sky\r\n1;800000;road\r\n2;#0080FF;car\r\n",
    ],
)
def test_a_colour_coded_mask_needs_a_table(tmp_path, source, cache, table):
    pair(source, encode(Image.fromarray(COLORS[VALUES])))
    write(tmp_path, {"colors.csv": table})
    assert "--mask-colors" in refusal(source, cache)
    report, data = compiled(source, cache, mask_colors=tmp_path / "colors.csv")
    assert np.array_equal(data[A]["mask"], VALUES)
    assert report["classes"] == ["sky", "road", "car"]
    assert "value 0 in 1 mask, value 1 in 1 mask, value 2 in 1 mask" in run("info", cache).stdout


@pytest.mark.parametrize("row", ["total,1,2,3", "bird,128,128,255"])
def test_a_class_may_be_called_total_or_have_the_sum_of_the_colours(source, cache, row):
    table = f"name,r,g,b\nsky,0,0,0\nroad,128,0,0\ncar,0,128,255\n{row}"
    pair(source, paletted(), **{"colors.csv": table})
    assert len(compiled(source, cache, mask_colors=source / "colors.csv")[0]["classes"]) == 4


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("sky,0,0,0\nroad,128,0,0", "the colour (0, 128, 255) at x"),
        ("sky,0,0,0\nroad,0,0,0", "line 3: an earlier class has the same colour"),
        (
            "sky,0,0,0\nroad,128,0,0\ncar,0,128,255\nTotal,128,128,255",
            'line 5: the row "Total" looks like a',
        ),
        ("sky,0,0,256", 'line 2: "256" is not a colour value'),
    ],
)
def test_a_bad_colour_table_is_refused(source, cache, rows, cause):
    pair(source, paletted(), **{"colors.csv": "name,r,g,b\n" + rows})
    assert cause in refusal(source, cache, mask_colors=source / "colors.csv")


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}/a.jpg", "masks/{}/a.png"),
        ("{}/Images/a.jpg", "{}/Labels/a_mask.png"),
        ("img_dir/{}/x/a.jpg", "ann_dir/{}/x/a.jpg.png"),
    ],
)
def test_folders_give_the_splits(source, cache, image, mask):
    for split in ("train", "valid"):
        write(source, {image.format(split): None, mask.format(split): GRAY})
    report = compiled(source, cache)[0]
    assert (report["splits"], report["classes"]) == ({"train": 1, "val": 1}, [])


@pytest.mark.parametrize("forms", [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_image_and_its_mask_may_spell_their_name_in_unicodes_two_ways(source, cache, forms):
    image, mask = (unicodedata.normalize(form, "사진/é.png") for form in forms)
    write(source, {f"images/{image}": None, f"masks/{mask}": GRAY})
    assert np.array_equal(compiled(source, cache)[1][f"images/{image}"]["mask"], VALUES)


def test_folders_of_any_name_can_be_given(source, cache):
    write(source, {"photos/a.jpg": None, "truth/a.png": GRAY})
    data = compiled(source / "truth", cache, format="masks", images=source / "photos")[1]
    assert np.array_equal(data["a.jpg"]["mask"], VALUES)


def test_voc_image_sets_choose_the_images(source, cache):
    files = {"JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None, "SegmentationClass/a.png": GRAY}
    write(source, files | {"ImageSets/Segmentation/val.txt": "a\nc"})
    report = compiled(source, cache)[0]
    assert report["splits"] == {"val": 1}
    assert 'ImageSets lists: "JPEGImages/c"' in notices(report)


@pytest.mark.parametrize("frame", ["file", "upright"])
def test_a_mask_in_the_frame_of_a_turned_file_is_turned_too(source, cache, frame):
    upright = np.rot90(VALUES, -1)
    mask = GRAY if frame == "file" else encode(Image.fromarray(upright))
    pair(source, mask, **{A: encode(noise(200, 100), "JPEG", orientation=6)})
    assert np.array_equal(compiled(source, cache)[1][A]["mask"], upright)


BAD_MASKS = {
    "it is 100x200, but its image is 200x100": encode(Image.fromarray(VALUES.T)),
    "it is 13x9": encode(noise(mode="L")),
    "must be a PNG": encode(Image.fromarray(VALUES), "JPEG"),
    "truncated": GRAY[:200],
    "alpha channel": encode(Image.fromarray(np.dstack([VALUES * 0, VALUES]))),
}


@pytest.mark.parametrize("cause", BAD_MASKS)
def test_a_bad_mask_is_named(source, cache, cause):
    message = refusal(pair(source, BAD_MASKS[cause]), cache)
    assert "masks/a.png" in message
    assert cause in message


def test_an_image_or_a_mask_without_its_partner_is_reported(source, cache):
    pair(source, **{"images/b.png": None, "masks/c.png": GRAY})
    assert '"images/b.png": it has no mask' in refusal(source, cache)
    assert '"masks/c.png"' in notices(compiled(source, cache, on_error="skip")[0])


def test_real_masks_equal_those_of_pillow(cache):
    data = compiled(real_data("coco"), cache, format="masks", on_error="skip")[1]
    assert len(data) == 132
    for key, sample in data.items():
        mask = real_data("coco") / key.replace("images", "masks").replace(".jpg", ".png")
        assert np.array_equal(sample["mask"], Image.open(mask))
