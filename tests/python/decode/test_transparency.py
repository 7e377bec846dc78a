"""Drawings whose content is only in their alpha, and --background."""

import numpy as np
import pytest
import tifffile
from compiling import column, compile_files, encode, noise, png16, run, unlike_pillow, write_files
from image_files import ALPHA, drawing, over
from labelling import follow, refusal
from PIL import Image

import dlcache

FLAT = {"format": "images"}


def indexed(ink):
    image = Image.fromarray(ALPHA // 128, "P")
    image.putpalette(2 * Image.new("RGB", (1, 1), ink).tobytes())
    return image


def drawings(ink):
    return {
        "colour.png": encode(drawing(ink)),
        "grey.png": encode(drawing(ink, "LA")),
        "palette.png": encode(indexed(ink), transparency=b"\x20\xff"),
        "lossless.webp": encode(drawing(ink), "WEBP", lossless=True, exact=True),
        "lossy.webp": encode(drawing(ink), "WEBP"),
        "palette.gif": encode(indexed(ink), "GIF", transparency=0, optimize=False),
        "colour.tif": encode(drawing(ink), "TIFF"),
        "grey.tif": encode(drawing(ink, "LA"), "TIFF", compression="tiff_lzw"),
    }


@pytest.mark.parametrize(
    ("ink", "background"), [("black", "white"), ("white", "black"), ("navy", "white")]
)
def test_drawings_are_refused_with_the_background_that_shows_them(source, cache, ink, background):
    files = drawings(ink)
    message = refusal(write_files(source, files), cache, **FLAT)
    assert [
        name
        for name in files
        if f'"{name}": all of its content is in the alpha channel' not in message
    ] == []
    (stored,) = follow(source, cache, **FLAT)
    for name, content in files.items():
        np.testing.assert_array_equal(stored[name]["image"], over(content, background), name)


@pytest.mark.parametrize(
    ("inks", "background"), [(["#606060", "white"], "black"), (["#c0c0c0", "black"], "white")]
)
def test_a_set_gets_the_one_background_that_shows_all_of_it(source, cache, inks, background):
    files = {f"{i}.png": encode(drawing(ink)) for i, ink in enumerate(inks)}
    write_files(source, files)
    assert f"--background {background}" in refusal(source, cache, dry_run=True, **FLAT)
    write_files(source, ["photo.png"])
    skipped, kept = follow(source, cache, **FLAT)
    assert list(skipped) == ["photo.png"]
    for name, content in files.items():
        np.testing.assert_array_equal(kept[name]["image"], over(content, background))


def test_black_and_white_drawings_together_keep_their_alpha(source, cache):
    write_files(source, {f"{ink}.png": encode(drawing(ink)) for ink in ("black", "white")})
    (stored,) = follow(source, cache, **FLAT)
    for ink in "black", "white":
        np.testing.assert_array_equal(stored[f"{ink}.png"]["image"], drawing(ink))


@pytest.mark.parametrize("name", ["colour.png", "colour.tif"])
def test_a_background_that_hides_a_drawing_is_refused(source, cache, name):
    content = drawings("white")[name]
    whole, shown = follow(write_files(source, {name: content}), cache, background="white", **FLAT)
    np.testing.assert_array_equal(whole[name]["image"], drawing("white"))
    np.testing.assert_array_equal(shown[name]["image"], over(content, "black"))


@pytest.mark.parametrize("background", ["white", "black"])
@pytest.mark.parametrize(("channels", "mode"), [("rgb", "RGB"), ("gray", "L")])
def test_every_level_and_alpha_is_blended_as_by_pillow(tmp_path, background, channels, mode):
    level, alpha = np.meshgrid(*2 * [np.arange(256, dtype="u1")])
    image = Image.fromarray(np.dstack([level, 255 - level, level // 2, alpha]))
    files = {f"a.{format}": encode(image, format) for format in ("PNG", "TIFF")}
    files["opaque.png"] = encode(noise())
    stored = compile_files(tmp_path, files, background=background, channels=channels, **FLAT)
    for name, content in files.items():
        np.testing.assert_array_equal(stored[name], over(content, background, mode), name)


def test_sixteen_bits_and_premultiplied_alpha_are_blended_too(source, cache):
    alpha = ALPHA.astype("u2") * 256 + 3
    pixels = np.dstack([0 * alpha] * 3 + [alpha])
    write_files(source, {"a.png": png16(pixels)})
    tifffile.imwrite(source / "b.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    assert refusal(source, cache, **FLAT).count("all of its content is in the alpha channel") == 2
    for sample in follow(source, cache, **FLAT)[0].values():
        np.testing.assert_array_equal(sample["image"], np.dstack([65535 - alpha] * 3))


def test_other_pictures_with_alpha_only_lose_it(tmp_path):
    dotted = drawing("black")
    dotted.putpixel((23, 0), (0, 9, 0, 255))
    images = {
        "photo": noise(mode="RGBA"),
        "dotted": dotted,
        "clear": Image.new("RGBA", (4, 4)),
        "opaque": Image.new("RGBA", (4, 4), "red"),
    }
    files = {f"{n}.{f}": encode(image, f) for n, image in images.items() for f in ("PNG", "TIFF")}
    assert unlike_pillow(compile_files(tmp_path, files, **FLAT), files) == []


def test_chosen_bands_are_stored_as_they_are_and_take_no_background(source, cache):
    dlcache.build(
        write_files(source, {"a.png": encode(drawing("black"))}), cache, bands=[4], **FLAT
    )
    np.testing.assert_array_equal(column(cache)["a.png"][..., 0], ALPHA)
    for option in "--bands=4", "--channels=all":
        assert run("build", source, cache, option, "--background=white").returncode == 2
