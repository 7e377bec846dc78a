"""Files that cannot be decoded, and --on-error."""

import os

import pytest
from compiling import column, encode, noise, png_of_rows, run, run_json, write_files

import dlcache


def bad_files():
    """Each with the cause that its message must give."""
    jpeg, png = encode(noise(64, 64), "JPEG"), encode(noise(64, 64))
    twelve_bit = bytearray(jpeg)
    twelve_bit[jpeg.index(b"\xff\xc0") + 4] = 12
    run_length = bytearray(encode(noise(mode="P"), "BMP"))
    run_length[30] = 1
    no_palette = bytearray(encode(noise(), "BMP"))
    no_palette[28] = 8
    return {
        "empty.jpg": (b"", "empty"),
        "page.jpg": (b"<html>Not found</html>", "<html>"),
        "half.jpg": (jpeg[: len(jpeg) // 2], "truncated"),
        "half-with-an-end.jpg": (jpeg[: len(jpeg) // 2] + jpeg[-2:], "premature end"),
        "twelve-bit.jpg": (bytes(twelve_bit), "12"),
        "flipped.png": (png[:500] + bytes([png[500] ^ 1]) + png[501:], "PNG"),
        "enormous.png": (png_of_rows([], 100_000, 100_000, 8, 2), "100000x100000"),
        "run-length.bmp": (bytes(run_length), "compression"),
        "no-palette.bmp": (bytes(no_palette), "damaged"),
        "phone.heic": (b"\0\0\0\x18ftypheic" + bytes(20), "HEIC"),
        "web.avif": (b"\0\0\0\x1cftypavif" + bytes(20), "AVIF"),
        "avif-named.jpg": (b"\0\0\0\x1cftypavif" + bytes(20), "AVIF"),
        "moving.gif": (encode(noise(), "GIF")[:-20], "truncated"),
        "frameless.gif": (b"GIF89a\1\0\1\0\0\0\0;", "no frame"),
        "enormous.gif": (b"GIF87a" + 4 * b"\xff" + encode(noise(), "GIF")[10:], "65535x65535"),
        "enormous.ppm": (b"P6 100000 100000 255 abc", "100000x100000"),
        "no-levels.pgm": (b"P5 1 1 0 a", "maximum value"),
        "too-bright.pgm": (b"P2 2 1 15 15 16 ", "from 0 to 15"),
        "floats.pfm": (encode(noise(mode="F"), "PPM"), "not a JPEG"),
    }


@pytest.fixture
def causes(source):
    write_files(source, ["a/good.png", "z/good.png"])
    write_files(source / "m", {name: content for name, (content, _) in bad_files().items()})
    os.mkfifo(source / "m/pipe.png")
    return {f"m/{name}": cause for name, (_, cause) in bad_files().items()} | {
        "m/pipe.png": "not a regular file"
    }


def unexplained(causes, text):
    """The files for which no line of `text` gives the cause after the name."""
    lines = text.splitlines()
    return [
        key
        for key, cause in causes.items()
        if not any(cause in line.partition(f'"{key}": ')[2] for line in lines)
    ]


def test_the_build_fails_and_lists_every_unreadable_file(source, cache, causes):
    result = run("build", source, cache)
    assert (result.returncode, result.stdout) == (1, "")
    assert unexplained(causes, result.stderr) == []
    assert "--on-error skip" in result.stderr
    assert not cache.exists()


def test_skipped_files_are_left_out_and_shown_by_info(source, cache, causes):
    result = run("build", source, cache, "--on-error", "skip")
    assert f"skipped {len(causes)} unreadable" in result.stderr
    assert column(cache, "label") == {"a/good.png": 0, "z/good.png": 2}
    assert [file["key"] for file in run_json("info", cache)["build"]["skipped"]] == sorted(causes)
    shown = run("info", cache).stdout
    assert unexplained(causes, shown) == []
    assert 'Its first bytes are "<html>' in shown


def test_skipping_every_file_is_a_failure(source, cache):
    write_files(source, {"a.png": b""})
    with pytest.raises(dlcache.Error, match="1 of 1 file"):
        dlcache.build(source, cache, on_error="skip")
    assert not cache.exists()


@pytest.mark.parametrize(
    ("format", "options", "spare"),
    [
        ("JPEG", {}, 2),
        ("JPEG", {"progressive": True}, 2),
        ("JPEG", {"restart_marker_blocks": 1}, 2),
        ("PNG", {}, 12),
        ("WEBP", {}, 0),
        ("WEBP", {"lossless": True}, 0),
        ("BMP", {}, 0),
        ("GIF", {}, 1),
        ("PPM", {}, 0),
    ],
)
def test_a_file_cut_at_any_byte_of_its_pixels_is_refused(source, cache, format, options, spare):
    whole = encode(noise(20, 10), format, **options)
    write_files(source, {f"{size}.jpg": whole[:size] for size in range(len(whole) - spare)})
    write_files(source, {"whole.jpg": whole})
    dlcache.build(source, cache, on_error="skip")
    assert list(column(cache)) == ["whole.jpg"]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM"])
def test_a_wrong_byte_in_a_header_never_ends_the_build(source, cache, format):
    whole = encode(noise(8, 8, "L"), format, orientation=6)
    files = {
        f"{at}-{bit}.jpg": whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :]
        for at in range(min(len(whole), 200))
        for bit in (1, 0x80)
    }
    write_files(source, files | {"whole.jpg": whole})
    report = dlcache.build(source, cache, on_error="skip", size="4x4", dtype="uint8")
    assert report["samples"] + len(report["build"]["skipped"]) == len(files) + 1
