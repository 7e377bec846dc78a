"""What the masks of a set store, and their classes."""

import numpy as np
import pytest
from compiling import encode, run
from labelling import compiled, follow, notices, refusal, write
from masking import painted, paletted, photos, saved, shape
from PIL import Image

BLACK, RED, GREEN, WHITE = (0, 0, 0), (255, 0, 0), (0, 255, 0), (255, 255, 255)
ONE_BIT = saved(shape() > 0)


def dataset(source, *masks, **more):
    files = {f"masks/{n}.png": mask for n, mask in enumerate(masks)}
    return write(source, files | photos(*(f"images/{n}.jpg" for n in range(len(masks)))) | more)


def assert_values(found, *values):
    """Each mask has the rectangle with its value, on a ground of 0."""
    np.testing.assert_array_equal([one["mask"] for one in found.values()], [*map(shape, values)])


@pytest.mark.parametrize(
    "small",
    [
        ONE_BIT,
        saved(shape() > 0, "TIFF"),
        saved(shape() > 0, "PPM"),
        paletted(shape(), [BLACK, WHITE]),
        saved(shape(255), "GIF"),
    ],
    ids=["PNG", "TIFF", "PBM", "palette", "GIF"],
)
@pytest.mark.parametrize("white", [1, 255])
def test_masks_of_one_bit_and_of_eight_agree_on_white(source, cache, small, white):
    dataset(source, saved(shape(0)), saved(shape(white)), small)
    assert_values(compiled(source, cache)[1], 0, white, white)


def test_a_mask_is_compiled_again_when_others_change_its_white(source, cache):
    assert_values(compiled(dataset(source, ONE_BIT), cache)[1], 1)
    assert_values(compiled(dataset(source, ONE_BIT, saved(shape(255))), cache)[1], 255, 255)


def test_a_mask_is_compiled_again_for_another_threshold_or_new_colours(source, cache):
    dataset(source, saved(shape(100)))
    for options, value in [({}, 100), ({"mask_threshold": 50}, 1), ({"mask_threshold": 101}, 0)]:
        assert_values(compiled(source, cache, **options)[1], value)
    assert_values(compiled(source, cache, mask_colors="auto")[1], 1)
    dataset(source, saved(shape(100)), saved(shape(50)))
    assert_values(compiled(source, cache, mask_colors="auto")[1], 2, 1)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "GIF"])
def test_palettes_that_disagree_are_refused_or_numbered_by_colour(source, cache, format):
    dataset(source, *(paletted(shape(), [BLACK, color], format) for color in (RED, GREEN)))
    message = refusal(source, cache)
    assert all(word in message for word in ("masks/0.png", "masks/1.png", "#ff0000", "#00ff00"))
    assert_values(*follow(source, cache), 2, 1)


def test_one_colour_at_two_indices_is_a_disagreement(source, cache):
    dataset(source, paletted(shape(), [BLACK, RED]), paletted(shape(2), [BLACK, GREEN, RED]))
    assert_values(*follow(source, cache), 1, 1)


def test_palettes_may_differ_where_no_pixel_uses_them(source, cache):
    dataset(source, paletted(shape(), [BLACK, RED, BLACK]), paletted(shape(2), [BLACK, RED, GREEN]))
    assert_values(compiled(source, cache)[1], 1, 2)


def test_grey_palettes_that_were_compacted_give_their_levels(source, cache):
    dataset(source, saved(shape(3), "GIF"), saved(shape(7), "GIF"))
    assert_values(compiled(source, cache)[1], 3, 7)


def test_a_pgm_keeps_its_levels(source, cache):
    dataset(source, b"P5 64 48 5\n" + shape(4).tobytes())
    assert_values(compiled(source, cache)[1], 4)


@pytest.mark.parametrize("first", [saved(shape(0)), painted(shape(), [BLACK, BLACK])], ids="LC")
def test_colours_without_a_table_can_be_numbered(source, cache, first):
    dataset(source, first, painted(shape(), [BLACK, RED]), painted(shape(), [BLACK, GREEN]))
    assert_values(follow(source, cache)[-1], 0, 2, 1)
    assert "#00ff00" in run("info", cache).stdout


def test_too_many_colours_are_not_numbered(source, cache):
    dataset(source, photos("a.png")["a.png"])
    assert "auto" not in refusal(source, cache)
    assert "more than 256 colours" in refusal(source, cache, mask_colors="auto")


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_mask_of_two_levels_can_be_thresholded(source, cache, mode):
    dataset(source, encode(Image.fromarray(shape(255)).convert(mode), "JPEG"))
    assert "--mask-threshold 128" in refusal(source, cache)
    assert_values(*follow(source, cache), 1)


@pytest.mark.parametrize("colors", [[BLACK, (2, 2, 2)], [BLACK, (128, 128, 128)], [RED, GREEN]])
def test_no_threshold_is_advised_where_it_would_lose_classes(source, cache, colors):
    dataset(source, saved(np.array(colors, np.uint8)[shape()], "JPEG"))
    assert "--mask-threshold" not in refusal(source, cache)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("table", [{}, {"labelmap.txt": "background:0,0,0::"}], ids=["", "table"])
def test_a_mask_that_is_only_in_its_alpha_is_not_stored_as_zeros(source, cache, format, table):
    dataset(source, saved(np.dstack([shape(0)] * 3 + [shape(255)]), format), **table)
    assert "only its alpha channel varies" in refusal(source, cache)
    assert_values(*follow(source, cache), 1)


COLOR_TABLES = {
    "labelmap.txt": "# label:color_rgb\nsky:0,0,0::\nold car:0,255,0::\nbus:255,0,0::",
    "label_colors.txt": "0 0 0\t\tsky\r\n0 255 0\told car\r\n255 0 0 bus\r\n",
    "meta/class_dict.csv": "name, r, g, b\nsky, 0, 0, 0\nold car, 0, 255, 0\nbus, 255, 0, 0",
}


@pytest.mark.parametrize("table", COLOR_TABLES)
def test_the_datasets_own_colour_table_is_followed(source, cache, table):
    masks = painted(shape(), [BLACK, GREEN]), paletted(shape(), [BLACK, RED])
    report, found = compiled(dataset(source, *masks, **{table: COLOR_TABLES[table]}), cache)
    assert report["classes"] == ["sky", "old car", "bus"]
    assert_values(found, 1, 2)


def test_class_numbers_are_kept_beside_a_colour_table(source, cache):
    dataset(source, saved(shape(2)), **{"labelmap.txt": COLOR_TABLES["labelmap.txt"]})
    report, found = compiled(source, cache)
    assert_values(found, 2)
    assert "labelmap.txt" in notices(report)


@pytest.mark.parametrize(("value", "classes"), [(2, ["sky", "car", "bus"]), (1, [])])
def test_a_colour_table_names_numbers_that_reach_its_last_row(source, cache, value, classes):
    table = "class_names,r,g,b\nsky,0,0,0\ncar,0,0,200\nbus,255,0,0"
    report, found = compiled(dataset(source, saved(shape(value)), **{"colors.csv": table}), cache)
    assert_values(found, value)
    assert report["classes"] == classes


def test_class_numbers_survive_being_saved_as_a_gif(source, cache):
    assert_values(compiled(dataset(source, *[saved(shape(7), "GIF")] * 2), cache)[1], 7, 7)


def test_each_of_two_colour_tables_gets_a_command(source, cache):
    tables = {"a.txt": "sky:0,0,0\nbus:255,0,0", "b.txt": "sky:0,0,0\ncar:0,0,9\nbus:255,0,0"}
    files = photos("images/x.jpg") | {"masks/x.png": painted(shape(), [BLACK, RED])}
    second, first = follow(write(source, files | tables), cache)
    assert_values(first, 1)
    assert_values(second, 2)


def test_a_colour_that_the_table_lacks_is_named(source, cache):
    dataset(source, painted(shape(), [BLACK, RED]), **{"labelmap.txt": "sky:0,0,0::"})
    assert "the colour (255, 0, 0) at x=10" in refusal(source, cache)
    assert_values(*follow(source, cache), 1)


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("masks/_classes.csv", "Pixel Value, Class\n0, background\n2, bus\n1, car"),
        ("class_names.txt", "background\ncar\nbus"),
        ("labels.txt", "__ignore__\nbackground\ncar\nbus\n"),
    ],
)
def test_the_datasets_own_list_names_the_values(source, cache, table, text):
    report, found = compiled(dataset(source, saved(shape(2)), **{table: text}), cache)
    assert report["classes"] == ["background", "car", "bus"]
    assert_values(found, 2)


def test_a_list_that_does_not_reach_the_values_names_nothing(source, cache):
    report = compiled(dataset(source, saved(shape(255)), **{"codes.txt": "sky\ncar"}), cache)[0]
    assert report["classes"] == []
    assert "no name for the mask value 255" in notices(report)


def test_lists_that_name_one_value_differently_are_refused(source, cache):
    lists = {"codes.txt": "sky\ncar", "masks/class_names.txt": "sky\nbus"}
    assert 'named "bus" here, but "car" in' in refusal(dataset(source, ONE_BIT, **lists), cache)
