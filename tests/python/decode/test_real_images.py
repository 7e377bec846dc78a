"""Public image files, from the folder that DLCACHE_TEST_DATA names."""

import cv2
import numpy as np
import pytest
from compiling import column, difference, read_files, real_data, unlike_pillow, upright
from PIL import Image

import dlcache


def images_in(folder):
    suffixes = (".jpg", ".mpo", ".png", ".webp", ".bmp")
    return {
        name: content for name, content in read_files(folder).items() if name.endswith(suffixes)
    }


# With the JPEG variants, the PNG suite and the rasters, these are all the folders.
@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(
    "name",
    [
        "webp-bmp",
        "exif-orientation",
        "frames",
        "coco",
        "coco8-seg",
        "coco8-pose",
        "dlc-reaching",
        "dlc-montblanc",
        "dlc-csv-variants",
    ],
)
def test_real_files_are_stored_as_pillow_reads_them(cache, name):
    dlcache.build(real_data(name), cache, format="images")
    stored, files = column(cache), images_in(real_data(name))
    assert stored.keys() == files.keys()
    assert unlike_pillow(stored, files) == []


def test_every_jpeg_variant_but_twelve_bits_is_stored_as_pillow_reads_it(cache):
    files = images_in(real_data("jpeg-variants"))
    report = dlcache.build(real_data("jpeg-variants"), cache, on_error="skip")
    assert [file["key"] for file in report["build"]["skipped"]] == ["libjpeg-turbo/monkey12.jpg"]
    del files["libjpeg-turbo/monkey12.jpg"]
    assert unlike_pillow(column(cache), files) == []


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
def test_the_png_suite_is_stored_as_pillow_reads_it(cache):
    files = images_in(real_data("pngsuite"))
    report = dlcache.build(real_data("pngsuite"), cache, dtype="uint8", on_error="skip")
    # This file is blue throughout, and only its alpha varies.
    assert [file["key"] for file in report["build"]["skipped"]] == ["tm3n3p02.png"]
    del files["tm3n3p02.png"]
    stored = column(cache)
    # Pillow's conversion clips 16-bit grey, where it takes the high byte of 16-bit colour.
    for name in [name for name, content in files.items() if upright(content).mode == "I;16"]:
        high_bytes = np.asarray(upright(files.pop(name))) >> 8
        np.testing.assert_array_equal(stored[name], np.dstack([high_bytes] * 3))
    assert unlike_pillow(stored, files) == []


def test_the_png_suite_keeps_all_sixteen_bits_as_opencv_does(cache):
    files = images_in(real_data("pngsuite"))
    dlcache.build(real_data("pngsuite"), cache, dtype="uint16", on_error="skip")
    stored = column(cache)
    assert len(stored) == 160
    for name in [name for name in files if name.endswith("16.png")]:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        expected = cv2.imdecode(np.frombuffer(files[name], np.uint8), flags)[..., ::-1]
        np.testing.assert_array_equal(stored[name], expected, strict=True, err_msg=name)


def test_every_corrupt_file_of_the_png_suite_is_refused_by_name(cache):
    folder = real_data("pngsuite-corrupt")
    with pytest.raises(dlcache.Error, match="14 of the 14 files") as caught:
        dlcache.build(folder, cache)
    assert [name for name in images_in(folder) if f'"{name}": ' not in str(caught.value)] == []


@pytest.mark.parametrize(("short_side", "mean"), [(256, 4), (48, 5)])
def test_resized_photos_are_close_to_pillow(cache, short_side, mean):
    folder = real_data("coco/images/val")
    dlcache.build(folder, cache, short_side=short_side)
    for name, image in column(cache).items():
        photo = upright((folder / name).read_bytes()).convert("RGB")
        assert difference(image, photo.resize(image.shape[1::-1], Image.BICUBIC)).mean() < mean
