"""The three resize options and --interpolation, against Pillow. Tolerances are in levels of 255."""

import cv2
import numpy as np
import pytest
from compiling import (
    column,
    compile_files,
    difference,
    encode,
    noise,
    unlike_pillow,
    upright,
    waves,
)
from PIL import Image

SIZES = [(64, 48), (48, 64), (50, 50), (100, 33), (7, 10), (1, 1)]
FILTERS = {
    "area": Image.BOX,
    "bilinear": Image.BILINEAR,
    "bicubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
    "nearest-exact": Image.NEAREST,
}


def stored_sizes(tmp_path, sizes, **options):
    files = {f"{number}.png": encode(noise(*size)) for number, size in enumerate(sizes)}
    return [image.shape[1::-1] for image in compile_files(tmp_path, files, **options).values()]


def shift(stored, expected):
    """How far the content of `waves` has moved along x and along y, in pixels."""
    shifts = []
    for plane, axis in [(0, 1), (1, 0)]:
        wanted = np.asarray(expected, float)[..., plane]
        slope = np.gradient(wanted, axis=axis)
        shifts.append(abs(((stored[..., plane] - wanted) * slope).sum() / (slope**2).sum()))
    return max(shifts)


def test_the_short_side_rounds_the_other_down_as_torchvision_does(tmp_path):
    expected = [(26, 20), (20, 26), (20, 20), (60, 20), (20, 28), (20, 20)]
    assert stored_sizes(tmp_path, SIZES, short_side=20) == expected


def test_the_long_side_rounds_the_other_to_the_nearest(tmp_path):
    expected = [(20, 15), (15, 20), (20, 20), (20, 7), (14, 20), (20, 20), (1, 20)]
    assert stored_sizes(tmp_path, [*SIZES, (1, 5000)], long_side=20) == expected


def test_a_size_is_width_by_height(tmp_path, cache):
    assert stored_sizes(tmp_path, SIZES, size="30x20") == [(30, 20)] * len(SIZES)
    assert [tuple(size[::-1]) for size in column(cache, "original_size").values()] == SIZES


def test_a_sliver_is_not_enlarged_beyond_thirty_two_short_sides(tmp_path):
    sizes = [(1, 5000), (5000, 1), (2, 128), (2, 64)]
    expected = [(1, 5000), (5000, 1), (10, 640), (20, 640)]
    assert stored_sizes(tmp_path, sizes, short_side=20) == expected


@pytest.mark.parametrize("interpolation", FILTERS)
def test_an_image_of_the_right_size_is_untouched(tmp_path, interpolation):
    files = {"a.jpg": encode(noise(30, 20), "JPEG")}
    stored = compile_files(tmp_path, files, short_side=20, interpolation=interpolation)
    assert unlike_pillow(stored, files) == []


@pytest.mark.parametrize(
    ("interpolation", "mean", "worst"),
    [("area", 1, 4), ("bilinear", 1, 6), ("bicubic", 1, 4), ("lanczos", 1, 4)],
)
def test_smooth_content_is_close_to_pillow_and_does_not_move(tmp_path, interpolation, mean, worst):
    sizes = [(333, 251), (192, 128), (131, 97), (55, 41), (301, 45)]
    files = {f"{width}.png": encode(waves(width, height)) for width, height in sizes}
    stored = compile_files(tmp_path, files, size="96x64", interpolation=interpolation)
    # Pillow's box filter takes whole pixels, which moves content back and forth.
    reference = Image.BILINEAR if interpolation == "area" else FILTERS[interpolation]
    for name, content in files.items():
        expected = upright(content).resize((96, 64), reference)
        assert difference(stored[name], expected).mean() < mean, name
        assert difference(stored[name], expected).max() <= worst, name
        assert shift(stored[name], expected) < 0.02, name


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos"])
def test_each_filter_enlarges_noise_as_its_namesake_does(tmp_path, interpolation):
    image = noise(20, 20)
    files = {"a.png": encode(image)}
    stored = compile_files(tmp_path, files, short_side=70, interpolation=interpolation)["a.png"]
    errors = {n: difference(stored, image.resize((70, 70), f)).mean() for n, f in FILTERS.items()}
    assert min(errors, key=errors.get) == interpolation
    assert errors[interpolation] < 5 < errors["nearest-exact"]


@pytest.mark.parametrize("size", [(333, 251), (31, 7), (192, 128), (40001, 3), (3, 70001)])
def test_nearest_picks_the_pixels_that_pillow_picks(tmp_path, size):
    image = noise(*size)
    stored = compile_files(
        tmp_path, {"a.png": encode(image)}, size="128x64", interpolation="nearest-exact"
    )
    np.testing.assert_array_equal(stored["a.png"], image.resize((128, 64), Image.NEAREST))


@pytest.mark.parametrize("size", [(10, 10), (10, 60), (10, 61), (10, 200)])
def test_area_averages_fine_stripes_whatever_the_other_axis_does(tmp_path, size):
    stripes = Image.fromarray(np.tile(np.uint8([255, 0, 0, 0, 0]), (60, 20)))
    files = {"a.png": encode(stripes)}
    stored = compile_files(tmp_path, files, size="{}x{}".format(*size))["a.png"]
    assert np.unique(stored).tolist() == [51]


def test_a_reduced_jpeg_decode_is_close_to_a_full_one_and_does_not_move(tmp_path):
    # Decoded at a half, a quarter and an eighth, with and without a partial last pixel.
    sizes = [(193, 129), (192, 128), (385, 257), (403, 299), (769, 513), (775, 519), (1601, 1203)]
    files = {f"{w}.jpg": encode(waves(w, h), "JPEG", quality=95) for w, h in sizes}
    stored = compile_files(tmp_path, files, size="48x32")
    for name, content in files.items():
        expected = upright(content).resize((48 * 16, 32 * 16), Image.BICUBIC).reduce(16)
        assert difference(stored[name], expected).mean() < 1, name
        assert difference(stored[name], expected).max() <= 4, name
        assert shift(stored[name], expected) < 0.02, name


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_size_applies_to_the_upright_image(tmp_path, format):
    files = {f"{turn}.{format}": encode(waves(403, 299), format, turn) for turn in range(1, 9)}
    stored = compile_files(tmp_path, files, size="48x32")
    for name, content in files.items():
        expected = upright(content).resize((48 * 16, 32 * 16), Image.BICUBIC).reduce(16)
        assert difference(stored[name], expected).mean() < 1.5, name


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [(150, 100), (100, 50), (299, 199), (123, 77), (300, 9), (1, 1)])
def test_area_is_within_one_level_of_opencvs(tmp_path, size, channels):
    pixels = np.random.default_rng(0).choice(np.uint8([0, 3, 128, 255]), (200, 300, channels))
    files = {"a.png": encode(Image.fromarray(pixels.squeeze()))}
    [stored] = compile_files(tmp_path, files, size="{}x{}".format(*size), channels="all").values()
    expected = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).reshape(stored.shape)
    assert np.abs(stored.astype(int) - expected).max() <= 1
