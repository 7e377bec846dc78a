"""Images past a limit are refused by name, in little memory."""

import json
import os
import struct

import numpy as np
import pytest
from compiling import capped, column, encode, noise, png_of_rows, write_files
from labelling import refusal, write

import dlcache

SIDE = 100_000


def reasons(source, cache):
    """Why each sample is left out."""
    result = capped("build", source, cache, "--on-error", "skip", "--jobs", "2", "--json")
    assert result.returncode == 0, result.stderr
    return {file["key"]: file["reason"] for file in json.loads(result.stdout)["build"]["skipped"]}


def grey_tiff(side, tags):
    """Its entries are all long numbers."""
    tags = {256: side, 257: side, 258: 8, 259: 8, 262: 1, 277: 1} | tags
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(20)


def sparse_tiff(side):
    """One strip, which is a hole."""
    return grey_tiff(side, {273: 0, 278: side, 279: 0})


def webp_canvas(side):
    """An animation, whose canvas may be larger than its frames."""
    content = encode(noise(), "WEBP", save_all=True, append_images=[noise(seed=1)])
    return content[:24] + 2 * (side - 1).to_bytes(3, "little") + content[30:]


def enormous_files():
    """Each with the size that it declares. A JPEG and a WebP have no room for larger numbers."""
    files = {
        "a.png": (png_of_rows([], SIDE, SIDE, 16, 6), SIDE),
        "b.png": (png_of_rows([], 2**31 - 1, 2**31 - 1, 16, 6), 2**31 - 1),
        "c.webp": (webp_canvas(65_000), 65_000),
        "d.tif": (sparse_tiff(SIDE), SIDE),
        "e.tif": (grey_tiff(SIDE, {273: 8, 278: SIDE, 279: 10}), SIDE),
        "f.tif": (grey_tiff(SIDE, {259: 1, 273: 8, 278: SIDE, 279: 10}), SIDE),
        "g.tif": (grey_tiff(32_000, {322: 32_000, 323: 32_000, 324: 0, 325: 0}), 32_000),
        "h.tif": (sparse_tiff(2**20), 2**20),
    }
    bmp = encode(noise(), "BMP")
    files["i.bmp"] = (bmp[:18] + struct.pack("<ii", SIDE, SIDE) + bmp[26:], SIDE)
    for name, marker in {"j.jpg": b"\xff\xc0", "k.jpg": b"\xff\xc2"}.items():
        jpeg = encode(noise(), "JPEG", progressive=marker == b"\xff\xc2")
        at = jpeg.index(marker) + 5
        files[name] = (jpeg[:at] + struct.pack(">HH", 65_500, 65_500) + jpeg[at + 4 :], 65_500)
    return files


@pytest.mark.parametrize("folder", ["images", "masks"])
def test_a_tiny_file_that_declares_an_enormous_image_is_refused(source, cache, folder):
    files, plain = enormous_files(), encode(noise(mode="L"))
    names = [*files, "z.png"]
    write(source, {f"{parent}/{name}": plain for parent in ("images", "masks") for name in names})
    write(source / folder, {name: content for name, (content, _) in files.items()})
    found = reasons(source, cache)
    for name, (_, side) in files.items():
        assert f"{side}x{side}" in found[f"images/{name}"]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "BMP", "TIFF"])
def test_the_limit_on_pixels_can_be_lowered(source, cache, format):
    write_files(source, {"a.png": encode(noise(13, 9), format)})
    assert "limit of 116. To read it, pass --max-pixels 117" in refusal(
        source, cache, max_pixels=116
    )
    assert dlcache.build(source, cache, max_pixels=117, size="40x40")["samples"] == 1


def test_the_limit_on_pixels_can_be_raised(source, cache):
    side = 16_400
    write_files(source, {"a.webp": webp_canvas(40_000), "b.jpg": flat_jpeg(side, scans=0)})
    assert f"--max-pixels {side * side}" in refusal(source, cache)
    report = dlcache.build(source, cache, max_pixels=2**40, long_side=4, on_error="skip")
    assert "Only a TIFF" in report["build"]["skipped"][0]["reason"]
    np.testing.assert_array_equal(column(cache)["b.jpg"], np.full((4, 4, 3), 128))


def test_a_scene_of_holes_is_read_once_the_limit_is_raised(source, cache):
    write_files(source, {"a.tif": sparse_tiff(SIDE)})
    estimate = dlcache.build(source, cache, max_pixels=SIDE**2, channels="all", dry_run=True)
    assert estimate["codecs"]["raw"]["bytes"] == pytest.approx(SIDE**2, rel=0.01)


def flat_jpeg(side, scans):
    """Mid-grey. With `scans` it is progressive, and has the same scan so many times."""

    def segment(kind, data):
        return struct.pack(">BBH", 0xFF, kind, len(data) + 2) + data

    # Each table has one code, a zero bit, for no difference or for the end of a block.
    tables = b"".join(segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0, 16))
    frame = segment(0xC2 if scans else 0xC0, struct.pack(">BHH", 8, side, side) + b"\1\1\x11\0")
    scan = segment(0xDA, bytes([1, 1, 0, 0, 0 if scans else 63, 0]))
    scan += bytes((side // 8) ** 2 // (8 if scans else 4))
    start = b"\xff\xd8" + segment(0xDB, b"\0" + b"\1" * 64)
    return start + frame + tables + scan * max(scans, 1) + b"\xff\xd9"


def test_a_jpeg_has_at_most_500_scans(source, cache):
    write_files(source, {"a.jpg": flat_jpeg(32, 500), "b.jpg": flat_jpeg(32, 501)})
    assert reasons(source, cache) == {"b.jpg": "the JPEG has more than 500 scans"}


def test_an_oversized_image_file_is_not_read(source, cache):
    write_files(source, ["a.png", "b.png"])
    os.truncate(source / "a.png", 3 * 10**9)
    assert "above the limit of 2.1 GB" in reasons(source, cache)["a.png"]
